/* The same loop wherever it is written, on one line, until the thread has used that much CPU time. */
#include <time.h>

static inline double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + 1e-9 * now.tv_nsec;
}

#define SPIN(seconds)                                                                              \
  for (double end = cpu_seconds() + (seconds); cpu_seconds() < end;)                               \
    for (volatile int turn = 0; turn < 100000; turn++) {                                           \
    }

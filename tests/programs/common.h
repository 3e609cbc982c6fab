/* What the test programs share. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (printf("failed: %s (errno %d)\n", #condition, errno), fflush(stdout), _exit(99)))

/* The tests put a breakpoint here, so each write is an event that can be counted exactly. */
#define WATCHED ((volatile long *)0x200000000)

static inline void write_watched(int times)
{
    mmap((void *)WATCHED, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    for (int i = 0; i < times; i++)
        *WATCHED = i;
}

static inline void *writer(void *times)
{
    write_watched((long)times);
    return NULL;
}

static inline pthread_t start_thread(void *(*routine)(void *), long argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, routine, (void *)argument) == 0);
    return thread;
}

static inline void run_thread(void *(*routine)(void *), long argument)
{
    CHECK(pthread_join(start_thread(routine, argument), NULL) == 0);
}

static inline int status_of(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    return status;
}

static inline double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

/* Whether the first argument, which chooses what a program does, is `name`. */
#define MODE(name) (argc > 1 && strcmp(argv[1], name) == 0)

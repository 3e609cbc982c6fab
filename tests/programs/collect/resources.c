/* Uses known amounts of what is always recorded. Its thread is still alive at exit. */
#include "../common.h"
#include <sched.h>

static pthread_barrier_t finished;

static void *use(void *unused)
{
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    CHECK(sched_setaffinity(0, sizeof here, &here) == 0);
    printf("%9d", sched_getcpu());
    fflush(stdout);

    size_t bytes = 5000 * sysconf(_SC_PAGESIZE);
    char *block = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(block, bytes, MADV_NOHUGEPAGE);
    memset(block, 1, bytes);
    CHECK(read(open("/dev/zero", O_RDONLY), block, 3000) == 3000);
    CHECK(write(open("/dev/null", O_WRONLY), block, 70000) == 70000);
    munmap(block, bytes);
    for (int i = 0; i < 50; i++)
        usleep(1000);
    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < 0.2)
        for (volatile int i = 0; i < 100000; i++)
            ;
    pthread_barrier_wait(&finished);
    pause();
    return unused;
}

int main(void)
{
    pthread_barrier_init(&finished, NULL, 2);
    start_thread(use, 0);
    pthread_barrier_wait(&finished);
    /* This is still in its buffer when the exit handlers run. */
    printf("%100s", "");
}

/* Its constructor waits for threads that make the process's first calls of hooked functions, while
 * `dlopen` holds the loader's lock. With INNER it is the library that those threads call into. */
#include "../common.h"

#ifdef INNER
void count(int *members)
{
#pragma omp critical
    ++*members;
    (void)*(volatile int *)members;
}
#else
void count(int *members);

static void *first_calls(void *unused)
{
    int members = 0;
    putenv("A=1");
#pragma omp parallel num_threads(2)
    count(&members);
    printf("%d members\n", members);
    return unused;
}

__attribute__((constructor)) static void start(void) { run_thread(first_calls, 0); }
#endif

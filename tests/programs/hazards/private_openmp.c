/* A call that reached another copy of the runtime would find the wrong team there. */
#include <omp.h>
#include <stdio.h>

void run(void)
{
    int members = 0, arrived = 0, complete = 0;
    omp_set_num_threads(THREADS);
#pragma omp parallel
    {
#pragma omp atomic
        members += 1 << omp_get_thread_num();
#pragma omp critical
        arrived++;
#pragma omp barrier
#pragma omp atomic
        complete += arrived == omp_get_num_threads();
    }
    printf("members %x, %d saw all arrive\n", members, complete);
}

/* A library whose constructor runs before the profiler's. */
#include "../common.h"

__attribute__((constructor)) static void early(int argc, char **argv)
{
    if (MODE("exit"))
        exit(5);
    run_thread(writer, 12);
    int members = 0;
#pragma omp parallel num_threads(2)
    {
        write_watched(3);
#pragma omp barrier
#pragma omp critical
        members++;
    }
    printf("%d members\n", members);
}

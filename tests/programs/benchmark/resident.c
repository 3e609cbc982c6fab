/* resident THREADS: prints its resident kilobytes while that many OpenMP workers are alive. */
#include "../common.h"

int main(int argc, char **argv)
{
    char line[200];
    long kilobytes;
#pragma omp parallel num_threads(1 + atoi(argv[argc - 1]))
    {
#pragma omp barrier
    }
    FILE *memory = fopen("/proc/self/smaps_rollup", "r");
    while (fgets(line, sizeof line, memory))
        if (sscanf(line, "Rss: %ld", &kilobytes) == 1)
            printf("%ld\n", kilobytes);
}

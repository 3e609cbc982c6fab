/* A library with a parallel region, to be built for another runtime than its caller's. */
#include <unistd.h>

void inner_region(void)
{
#pragma omp parallel num_threads(2)
    usleep(100000);
}

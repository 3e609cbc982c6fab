/* With no OpenMP: each rank computes for 0.1 s of CPU time in short bursts between collectives,
 * while rank 1 also sleeps, and rank 0 polls for it. */
#include "../common.h"
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 20; step++) {
        double start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
        while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < start + 0.005)
            ;
        usleep(15000 * rank);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
}

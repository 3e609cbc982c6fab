/* Polls of known length between bits of work. Prints the seconds that it spent in them. */
#include "../common.h"
#include <mpi.h>

extern double poll_seconds, seconds_in_polls;

static void work(double seconds)
{
    double start = seconds_on(CLOCK_MONOTONIC);
    while (seconds_on(CLOCK_MONOTONIC) < start + seconds)
        ;
}

int main(int argc, char **argv)
{
    MPI_Request pending, done = MPI_REQUEST_NULL;
    int flag;
    MPI_Init(&argc, &argv);
    MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &pending);
#pragma omp parallel num_threads(1)
    for (int i = 1; i <= 400000; i++) {
        int rare = i % 10000 == 0;
        poll_seconds = MODE("long-polls") && rare ? 20e-3 : MODE("in-step") && i % 4 ? 0 : 1.6e-6;
        int finds = MODE("work-after-finds") && rare;
        MPI_Test(finds ? &done : &pending, &flag, MPI_STATUS_IGNORE);
        work(finds ? 20e-3 : 0.8e-6);
        if (MODE("in-pairs") && i % 2 == 0)
            MPI_Barrier(MPI_COMM_SELF);
        if (MODE("pause") && i == 60000)
            MPI_Pcontrol(0), sleep(2), MPI_Pcontrol(1);
    }
    MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
    MPI_Wait(&pending, MPI_STATUS_IGNORE);
    MPI_Finalize();
    printf("%f\n", seconds_in_polls);
}

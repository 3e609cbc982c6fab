/* Makes MPI_Test take as long as the program says, as a busier MPI would, and adds up that time. */
#include "../common.h"
#include <mpi.h>

double poll_seconds, seconds_in_polls;

int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
    double start = seconds_on(CLOCK_MONOTONIC), now;
    int result = PMPI_Test(request, flag, status);
    while ((now = seconds_on(CLOCK_MONOTONIC)) < start + poll_seconds)
        ;
    seconds_in_polls += now - start;
    return result;
}

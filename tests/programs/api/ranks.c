/* Each rank counts for itself, and pauses the launcher inside a region. */
#include <mpi.h>

#include "watched.h"

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    OK(ps_hwpc_init());
    OK(ps_hwpc_start());
    OK(ps_region_begin("work"));
    touch(10 * (rank + 1));
    MPI_Pcontrol(0);
    touch(100);
    MPI_Pcontrol(1);
    touch(1);
    MPI_Barrier(MPI_COMM_WORLD);
    OK(ps_region_end("work"));
    OK(ps_hwpc_stop("own/rank"));
    OK(ps_hwpc_shutdown());
    return MPI_Finalize();
}

// An error handler throws through an MPI call; later calls must still count.
#define OMPI_SKIP_MPICXX
#include <mpi.h>
#include <stdexcept>

static void raise_error(MPI_Comm *, int *, ...) { throw std::runtime_error("MPI"); }

int main(int argc, char **argv)
{
    MPI_Errhandler handler;
    int caught = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_create_errhandler(raise_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    try {
        MPI_Send(&argc, 1, MPI_INT, 99, 0, MPI_COMM_WORLD);
    } catch (const std::runtime_error &) {
        caught = 1;
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return !caught;
}

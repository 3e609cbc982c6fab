/* Makes known numbers of MPI calls. It is also compiled as C++. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank, sum = 0, other, fetched = 0, exposed = 100;
    MPI_Request request;
    MPI_Comm copy;
    MPI_Win window;
    MPI_File file;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 7; i++)
        MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < 3 + rank; i++)
        MPI_Barrier(MPI_COMM_SELF);
    MPI_Irecv(&other, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &request);
    MPI_Send(&rank, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);

    int *base;
    /* MPICH 4.0 lets the ranks' windows overlap if they are very small. */
    MPI_Win_allocate(64, sizeof exposed, MPI_INFO_NULL, copy, &base, &window);
    *base = exposed;
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    /* That fence need not wait for the other rank to fill its window. This does. */
    MPI_Sendrecv(&rank, 1, MPI_INT, 1 - rank, 5, &other, 1, MPI_INT, 1 - rank, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1 - rank, 0, window);
    MPI_Rget_accumulate(&rank, 1, MPI_INT, &fetched, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, MPI_SUM, window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_unlock(1 - rank, window);
    MPI_Win_free(&window);

    MPI_File_open(copy, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, rank * sizeof rank, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
#if MPI_VERSION >= 4
    MPI_Bcast_c(&sum, 1, MPI_INT, 0, MPI_COMM_WORLD);
#endif
    MPI_Finalize();
    return !(sum == 1 && other == 1 - rank && fetched == exposed);
}

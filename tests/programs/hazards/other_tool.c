/* Another PMPI tool. */
#include <mpi.h>
#include <stdio.h>

static int barriers;

int MPI_Init(int *argc, char ***argv) { return PMPI_Init(argc, argv); }
int MPI_Barrier(MPI_Comm comm) { return barriers++, PMPI_Barrier(comm); }

int MPI_Finalize(void)
{
    int rank;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0)
        printf("the tool saw %d barriers\n", barriers);
    return PMPI_Finalize();
}

/* Calls MPI_Barrier as often as its argument says. */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  for (int left = atoi(argv[1]); left > 0; left--) {
    MPI_Barrier(MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}

/* Rank N works for N + 1 fifths of a second, and again while measurement is paused. */
#include <mpi.h>

#include "spin.h"

__attribute__((noinline)) void solve(double seconds) { SPIN(seconds) }
__attribute__((noinline)) void unwatched(void) { SPIN(0.1) }

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  solve(0.2 * (rank + 1));
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Pcontrol(0);
  unwatched();
  MPI_Pcontrol(1);
  return MPI_Finalize();
}

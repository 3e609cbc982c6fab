/* Heat flow along a rod, split across MPI ranks and, within each rank, OpenMP threads.
 * Later ranks get more cells, so that the profile has something to find. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 200000, STEPS = 400 };

static void exchange_edges(double *heat, int cells, int rank, int ranks)
{
    int left = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    int right = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
    MPI_Sendrecv(&heat[1], 1, MPI_DOUBLE, left, 0, &heat[cells + 1], 1, MPI_DOUBLE, right, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&heat[cells], 1, MPI_DOUBLE, right, 1, &heat[0], 1, MPI_DOUBLE, left, 1,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Returns the sum of the squared changes. */
__attribute__((noinline)) static double diffuse(const double *heat, double *next, int cells)
{
    double change = 0;
#pragma omp parallel for reduction(+ : change)
    for (int i = 1; i <= cells; i++) {
        double conductivity = 0.25 / (1 + heat[i] / (300 + heat[i]));
        double flow = conductivity * (heat[i - 1] - 2 * heat[i] + heat[i + 1]);
        next[i] = heat[i] + flow;
        change += flow * flow;
    }
    return change;
}

int main(int argc, char **argv)
{
    int rank, ranks, provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    int cells = CELLS * (1 + 2 * rank);
    double *heat = calloc(cells + 2, sizeof *heat), *next = calloc(cells + 2, sizeof *next);
    if (!heat || !next)
        MPI_Abort(MPI_COMM_WORLD, 1);
    for (int i = 1; i <= cells; i++)
        heat[i] = 20 + i % 1000;

    double change = 0;
    for (int step = 0; step < STEPS; step++) {
        exchange_edges(heat, cells, rank, ranks);
        change = diffuse(heat, next, cells);
        MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        double *previous = heat;
        heat = next;
        next = previous;
    }
    if (rank == 0)
        printf("%d ranks, %d steps, last change %.4f\n", ranks, STEPS, change);

    free(heat);
    free(next);
    MPI_Finalize();
    return 0;
}

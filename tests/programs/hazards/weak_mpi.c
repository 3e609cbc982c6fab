/* Uses MPI only if it finds it. */
#include <stdio.h>

__attribute__((weak)) int MPI_Init(int *, char ***), MPI_Finalize(void);

int main(int argc, char **argv)
{
    if (!MPI_Init)
        puts("no MPI");
    else if (MPI_Init(&argc, &argv) != 0)
        puts("MPI failed"), MPI_Finalize();
}

/* With "siblings", it forks the other ranks of its node before MPI_Init, as ALPS has rank 0 do. */
#include "../common.h"
#include <dlfcn.h>

int MPI_Init(int *, char ***), MPI_Barrier(int), MPI_Finalize(void);

void run(void) { printf("%d\n", MPI_Barrier(40)); }

int main(int argc, char **argv)
{
    int rank = 0;
    pid_t sibling = 0;
    write_watched(100);
    if (MODE("siblings") && (sibling = fork()) == 0)
        rank = 1, setenv(argv[2], "1", 1);
    MPI_Init(&argc, &argv);
    write_watched(10 + rank);
    if (MODE("dlerror"))
        dlopen("absent.so", RTLD_NOW), unsetenv("A");
    run();
    if (MODE("dlerror"))
        printf("error kept: %d\n", dlerror() != NULL);
    MPI_Finalize();
    if (sibling)
        status_of(sibling);
}

/* A serial stand-in for MPI, with no PMPI_ names. */
int MPI_Init(int *argc, char ***argv) { return (void)argc, (void)argv, 0; }
int MPI_Barrier(int comm) { return comm + STUBS; }
int MPI_Finalize(void) { return 0; }

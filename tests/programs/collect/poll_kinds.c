/* Each kind of poll, 60,000 times in a thread of its own. With "find" each succeeds, else none does. */
#include "../common.h"
#include <mpi.h>

static MPI_Request request = MPI_REQUEST_NULL;
static int source = MPI_PROC_NULL, finds;

static void *poll_often(void *kind)
{
    MPI_Status status;
    MPI_Message message;
    int answer, index;
    for (int i = 0; i < 60000; i++) {
        switch ((long)kind) {
        case 0: MPI_Test(&request, &answer, &status); break;
        case 1: MPI_Testany(1, &request, &index, &answer, &status); break;
        case 2: MPI_Testall(1, &request, &answer, &status); break;
        case 3: MPI_Testsome(1, &request, &answer, &index, &status); break;
        case 4: MPI_Request_get_status(request, &answer, &status); break;
        case 5: MPI_Iprobe(source, 1, MPI_COMM_SELF, &answer, &status); break;
        case 6: MPI_Improbe(source, 1, MPI_COMM_SELF, &answer, &message, &status); break;
        }
        CHECK(!!answer == finds);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &(int){0});
    if (!(finds = MODE("find")))
        MPI_Irecv(NULL, 0, MPI_INT, source = 0, 0, MPI_COMM_SELF, &request);
    for (int kind = 0; kind <= 6; kind++)
        run_thread(poll_often, kind);
    MPI_Send(NULL, 0, MPI_INT, source, 0, MPI_COMM_SELF);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Finalize();
}

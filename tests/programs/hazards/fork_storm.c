/* Forks while other threads are creating and joining threads. */
#include "../common.h"

static volatile int done;

static void *churn(void *unused)
{
    while (!done)
        run_thread(writer, 0);
    return unused;
}

/* As OpenBLAS does, from a handler that runs after those registered later. */
static void join_a_thread(void) { run_thread(writer, 0); }

int main(int argc, char **argv)
{
    struct rlimit before, after;
    pthread_t threads[8];
    int forks = atoi(argv[argc - 1]), clean = 0;
    getrlimit(RLIMIT_NOFILE, &before);
    pthread_atfork(join_a_thread, NULL, NULL);
    for (int i = 0; i < 8; i++)
        threads[i] = start_thread(churn, 0);
    for (int i = 0; i < forks; i++) {
        pid_t child = fork();
        if (child == 0) {
            run_thread(writer, 0);
            getrlimit(RLIMIT_NOFILE, &after);
            _exit(before.rlim_cur != after.rlim_cur);
        }
        clean += status_of(child) == 0;
    }
    done = 1;
    for (int i = 0; i < 8; i++)
        pthread_join(threads[i], NULL);
    printf("%d children ended well\n", clean);
}

/* Writes 10 times, and exits with status 5 in some way. */
#include "../common.h"

static pthread_barrier_t together;

static void *exit_now(void *racing)
{
    if (racing) {
        pthread_barrier_wait(&together);
        _exit(5);
    }
    exit(5);
}

static void exit_from_handler(int signal) { _exit(signal > 0 ? 5 : 0); }
static void write_five(void) { write_watched(5); }

int main(int argc, char **argv)
{
    write_watched(5);
    if (MODE("atexit"))
        atexit(write_five);
    else if (MODE("quick_exit"))
        at_quick_exit(write_five);
    else
        write_five();

    if (MODE("_exit")) _exit(5);
    if (MODE("_Exit")) _Exit(5);
    if (MODE("quick_exit")) quick_exit(5);
    if (MODE("thread")) run_thread(exit_now, 0);
    if (MODE("handler")) {
        signal(SIGTERM, exit_from_handler);
        raise(SIGTERM);
    }
    if (MODE("race")) {
        pthread_barrier_init(&together, NULL, 5);
        for (int i = 0; i < 4; i++)
            start_thread(exit_now, 1);
        pthread_barrier_wait(&together);
    }
    return 5;
}

/* Writes 10 times, 20 in a thread and 30 in a child; then ends as its argument says. */
#include "../common.h"

static void leave(int signal) { _exit(signal); }

int main(int argc, char **argv)
{
    write_watched(10);
    run_thread(writer, 20);
    pid_t child = fork();
    if (child == 0)
        return write_watched(30), 0;
    status_of(child);
    printf("uid %d\n", (int)geteuid());
    fflush(stdout);
    if (MODE("kill"))
        raise(SIGKILL);
    if (MODE("signal-parent")) {
        signal(SIGUSR1, leave);
        close(creat("running", 0644));
        for (;;)
            pause();
    }
    if (MODE("grow")) {
        volatile char *block = malloc(64 << 20);
        for (int i = 0; i < 64 << 20; i += 4096)
            block[i] = 1;
        while (seconds_on(CLOCK_PROCESS_CPUTIME_ID) < 0.3)
            ;
        usleep(200000);
    }
    return 6;
}

/* Writes 100 times before making a child in some way, and 11 times after. */
#include "../common.h"
#include <spawn.h>
#include <sys/syscall.h>

int main(int argc, char **argv)
{
    char *missing[] = {"/no/such/program", NULL};
    pid_t child;
    write_watched(100);
    if (MODE("fork")) {
        if ((child = fork()) == 0)
            exit(0);
        printf("%d\n", status_of(child));
    } else if (MODE("raw-fork")) {
        if ((child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)) == 0)
            exit(4);
        printf("%d\n", status_of(child));
    } else if (MODE("vfork")) {
        if ((child = vfork()) == 0) {
            signal(SIGTERM, SIG_DFL);
            execv(missing[0], missing);
            execl("/dev/null", "null", NULL);
            _exit(errno);
        }
        printf("%d\n", status_of(child));
    } else if (MODE("system")) {
        printf("%d\n", system("/no/such/program 2>/dev/null"));
    } else if (MODE("popen")) {
        printf("%d\n", pclose(popen("/no/such/program 2>/dev/null", "r")));
    } else if (MODE("spawn")) {
        printf("%d\n", posix_spawn(&child, missing[0], NULL, NULL, missing, environ));
    } else if (MODE("daemon")) {
        CHECK(daemon(1, 1) == 0);
    }
    write_watched(11);
}

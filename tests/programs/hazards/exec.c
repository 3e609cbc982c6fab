/* Writes 10 times, fails an exec, writes 20 times, and becomes an image that writes 7 times. */
#include "../common.h"

static int become(int argc, char **argv, const char *path)
{
    char *arguments[] = {"exec", "second", "2", "3", "4", "5", "6", "7", "8", "9", NULL};
    if (MODE("execve")) return execve(path, arguments, environ);
    if (MODE("execv")) return execv(path, arguments);
    if (MODE("execvp")) return execvp(path, arguments);
    if (MODE("execvpe")) return execvpe(path, arguments, environ);
    if (MODE("fexecve")) return fexecve(open(path, O_RDONLY | O_CLOEXEC), arguments, environ);
    if (MODE("execveat")) return execveat(AT_FDCWD, path, arguments, environ, 0);
    if (MODE("execl")) return execl(path, "exec", "second", "2", "3", "4", "5", "6", "7", "8", "9", NULL);
    if (MODE("execlp")) return execlp(path, "exec", "second", "2", "3", "4", "5", "6", "7", "8", "9", NULL);
    return execle(path, "exec", "second", "2", "3", "4", "5", "6", "7", "8", "9", NULL, environ);
}

int main(int argc, char **argv)
{
    if (MODE("second")) {
        for (int i = 0; i < argc; i++)
            printf("%s ", argv[i]);
        write_watched(7);
        return 3;
    }
    write_watched(10);
    int result = become(argc, argv, "/dev/null");
    printf("%d, errno %d\n", result, errno);
    fflush(stdout);
    if (MODE("killed"))
        raise(SIGKILL);
    write_watched(20);
    become(argc, argv, "./exec");
}

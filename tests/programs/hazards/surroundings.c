/* Changes what the profiler might rely on. */
#include "../common.h"

int main(int argc, char **argv)
{
    write_watched(10);
    if (MODE("chdir"))
        CHECK(chdir("/") == 0 && system("true") == 0);
    if (MODE("clearenv"))
        CHECK(clearenv() == 0 && system("true") == 0);
    if (MODE("scribble")) {
        for (char **entry = environ; *entry; entry++)
            memset(*entry, 'x', strlen(*entry));
        memset(argv[0], 'y', strlen(argv[0]));
    }
    if (MODE("close-stderr"))
        close(2);
    if (MODE("lose-directory") || MODE("reuse-stderr"))
        CHECK(rmdir("out") == 0 || errno == ENOENT);
    if (MODE("reuse-stderr")) {
        close(2);
        CHECK(open("data", O_WRONLY | O_CREAT | O_TRUNC, 0644) == 2 && write(2, "data", 4) == 4);
    }
    if (MODE("annotate"))
        setenv("PS_HWPC_ANNOTATION", "phase <2>", 1);
    if (MODE("time-zone")) {
        struct tm local;
        setenv("TZ", "XXX-7", 1);
        printf("%d\n", localtime_r(&(time_t){0}, &local)->tm_hour);
    }
    puts("done");
}

/* The main thread writes 10 times and its threads 1, 2 and 3 times; a child writes 20 times and
 * its thread 4 times, and then becomes a program that writes 30 times. */
#include "../common.h"

int main(int argc, char **argv)
{
    if (MODE("again"))
        return write_watched(30), 0;
    write_watched(10);
    for (int i = 1; i <= 3; i++)
        run_thread(writer, i);
    pid_t child = fork();
    if (child == 0) {
        write_watched(20);
        run_thread(writer, 4);
        execl(argv[0], argv[0], "again", NULL);
    }
    return status_of(child);
}

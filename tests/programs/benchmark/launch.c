/* launch TIMES COMMAND...: prints the mean nanoseconds from starting the command to its end. */
#include "../common.h"
#include <spawn.h>

int main(int argc, char **argv)
{
    int times = argc > 2 ? atoi(argv[1]) : 0;
    double start = seconds_on(CLOCK_MONOTONIC);
    posix_spawn_file_actions_t silent;
    posix_spawn_file_actions_init(&silent);
    posix_spawn_file_actions_addopen(&silent, 1, "/dev/null", O_WRONLY, 0);
    for (int i = 0; i < times; i++) {
        pid_t child;
        CHECK(posix_spawnp(&child, argv[2], &silent, NULL, argv + 2, environ) == 0 && status_of(child) == 0);
    }
    printf("%f\n", (seconds_on(CLOCK_MONOTONIC) - start) * 1e9 / times);
}

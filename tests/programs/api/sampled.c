/* Writes from two functions, of which one runs only while the counters are suspended. */
#include <sys/wait.h>
#include <unistd.h>

#include "watched.h"

/* It sleeps now and then, so that the samples are collected even on a loaded machine. */
__attribute__((noinline)) void measured(int times) {
    while (times-- > 0) {
        watched = times;
        if (times % 100 == 0) usleep(2000);
    }
}

int main(void) {
    int status, child;
    OK(ps_hwpc_init());
    OK(ps_hwpc_start());
    touch(40);
    OK(ps_hwpc_reset());
    measured(3000);
    OK(ps_hwpc_suspend());
    touch(200);
    OK(ps_hwpc_start());
    if ((child = fork())) waitpid(child, &status, 0);
    measured(50);
    OK(ps_hwpc_stop(child ? "parent" : "child"));
    OK(ps_hwpc_shutdown());
    return child && status;
}

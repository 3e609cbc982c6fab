/* What a begin and an end cost together, against two calls into the C library that do nothing.
 * With an argument it first starts the counters. The fastest of many short rounds is given. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include <pshwpc.h>

enum { ROUNDS = 1000, PAIRS = 200 };

static double now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static double least(double one, double other) { return one < other ? one : other; }

int main(int argc, char **argv) {
    int (*volatile empty)(void) = getpagesize;
    double region = 1e18, floor = 1e18;
    int failed = argc > 1 && (ps_hwpc_init() || ps_hwpc_start());

    for (int round = 0; round < ROUNDS; round++) {
        double start = now_ns();
        for (int pair = 0; pair < PAIRS; pair++) empty(), empty();
        double middle = now_ns();
        for (int pair = 0; pair < PAIRS; pair++) {
            failed |= ps_region_begin("stencil");
            failed |= ps_region_end("stencil");
        }
        region = least(region, (now_ns() - middle) / PAIRS);
        floor = least(floor, (middle - start) / PAIRS);
    }
    printf("%s: %.1f ns a pair, %.1f times two empty calls\n", argv[0], region, region / floor);
    return failed;
}

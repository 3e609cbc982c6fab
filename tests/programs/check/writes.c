/* writes N: writes `watched` N times in the named region "solve", and 100 times outside it. */
#include <perfsuite.h>
#include <stdlib.h>

volatile long watched;

int main(int argc, char **argv) {
    for (int round = 0; round < 100; round++)
        watched = round;
    ps_region_begin("solve");
    for (int round = argc > 1 ? atoi(argv[1]) : 0; round > 0; round--)
        watched = round;
    ps_region_end("solve");
    return 0;
}

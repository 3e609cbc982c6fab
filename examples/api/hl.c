/* Counts one loop, and leaves out the set-up and the checking around it.
 *
 *     cc hl.c -lpshwpc -lperfsuite -o hl && ./hl && psprocess hlout.*.xml
 */
#include <stdio.h>
#include <stdlib.h>

#include <perfsuite.h>
#include <pshwpc.h>

enum { SIZE = 100000, SWEEPS = 20 };

static double x[SIZE], y[SIZE];

static void check(int status) {
    if (status != PS_SUCCESS) {
        fprintf(stderr, "hl: %s\n", ps_strerror(status));
        exit(1);
    }
}

int main(void) {
    double total = 0;

    check(ps_hwpc_init());
    for (int i = 0; i < SIZE; i++) x[i] = i;
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        check(ps_hwpc_start());
        for (int i = 0; i < SIZE; i++) y[i] += 0.5 * x[i];
        check(ps_hwpc_suspend());
        total += y[SIZE - 1];
    }
    check(ps_hwpc_stop("hlout"));
    check(ps_hwpc_shutdown());
    printf("%.1f\n", total);
    return 0;
}

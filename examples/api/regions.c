/* Names the phases of a solver. The names cost next to nothing until a launcher measures them.
 *
 *     cc -fopenmp regions.c -lperfsuite -o regions
 *     psrun-preload -o out/ ./regions && psprocess out
 */
#include <stdio.h>

#include <perfsuite.h>

enum { SIZE = 100000, STEPS = 10 };

static double heat[SIZE], next[SIZE];

int main(void) {
    ps_region_begin("setup");
    heat[SIZE / 2] = 1024;
    ps_region_end("setup");

#pragma omp parallel
    {
        ps_region_begin("solve");
        for (int step = 0; step < STEPS; step++) {
            ps_region_begin("stencil");
#pragma omp for
            for (int i = 1; i < SIZE - 1; i++) next[i] = (heat[i - 1] + heat[i + 1]) / 2;
            ps_region_end("stencil");
#pragma omp for
            for (int i = 1; i < SIZE - 1; i++) heat[i] = next[i];
        }
        ps_region_end("solve");
    }
    printf("%.1f\n", heat[SIZE / 2]);
    return 0;
}

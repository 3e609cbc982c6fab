/* Loops of a known number of instructions: two a turn. */
#include <pshwpc.h>

static void spin(long turns) {
#ifdef __aarch64__
    __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
#else
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#endif
}

int main(void) {
    int failed = ps_hwpc_init() || ps_hwpc_start();
    spin(5000000);
    failed |= ps_region_begin("loop");
    spin(10000000);
    failed |= ps_hwpc_suspend();
    spin(20000000);
    return failed || ps_region_end("loop") || ps_hwpc_stop("own");
}

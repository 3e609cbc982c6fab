/* Two threads run loops of known length, 4 to 1, and the quicker one spins at the barrier. */
#include <omp.h>

__attribute__((noinline)) static void spin(long turns)
{
    /* Two instructions a turn. */
#ifdef __aarch64__
    __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
#else
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#endif
}

int main(void)
{
    for (int step = 0; step < 10; step++) {
#pragma omp parallel num_threads(2)
        spin(omp_get_thread_num() == 0 ? 4000000 : 1000000);
    }
}

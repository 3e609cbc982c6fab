/* usage: loops N...    starts a thread for each N, which runs exactly 2 N instructions in a loop. */
#include <pthread.h>
#include <stdlib.h>

static void *spin(void *rounds) {
#ifdef __aarch64__
    __asm__ volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(rounds) : : "cc");
#else
    __asm__ volatile("1: dec %0\n jnz 1b" : "+r"(rounds) : : "cc");
#endif
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t threads[argc];
    for (int i = 1; i < argc; i++)
        if (pthread_create(&threads[i], NULL, spin, (void *)atol(argv[i])) != 0) return 1;
    for (int i = 1; i < argc; i++) pthread_join(threads[i], NULL);
}

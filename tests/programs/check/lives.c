/* Spends 1 million rounds of a loop in each of: thread 1; twice as many in thread 2, which takes
   over its slot in Valgrind; three times in thread 3, which never ends; four in the main thread,
   and five in a forked child. Then it becomes the program in its arguments, if any. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static sem_t done;

__attribute__((noinline)) static void *spend(void *millions) {
    for (long round = 1000000 * (long)millions; round > 0; round--)
        __asm__ volatile("");
    return NULL;
}

static void *linger(void *millions) {
    spend(millions);
    sem_post(&done);
    pause();
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t thread;
    for (long millions = 1; millions <= 2; millions++) {
        pthread_create(&thread, NULL, spend, (void *)millions);
        pthread_join(thread, NULL);
    }
    sem_init(&done, 0, 0);
    pthread_create(&thread, NULL, linger, (void *)3);
    sem_wait(&done);
    spend((void *)4);
    if (fork() == 0)
        exit(spend((void *)5) != NULL);
    wait(NULL);
    if (argc > 1)
        execvp(argv[1], argv + 1);
    return 7;
}

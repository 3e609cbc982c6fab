/* Threads that begin and end in unusual ways. */
#include "../common.h"
#include <dirent.h>
#include <limits.h>
#include <sys/syscall.h>
#include <threads.h>

static pthread_barrier_t written;
static pthread_t main_thread;
static pthread_key_t key;

static void *outlive_main(void *times) { pthread_join(main_thread, NULL); return writer(times); }
static void *exit_thread(void *times) { writer(times); pthread_exit(times); }
static int c11_writer(void *times) { writer(times); return 42; }

static void *linger(void *times)
{
    if (writer(times), times)
        pthread_barrier_wait(&written);
    for (;;)
        pause();
}

static void destroy(void *times)
{
    writer(times);
    run_thread(writer, 2);
    signal(SIGTERM, SIG_DFL);
}

static void write_in_handler(int signal) { write_watched(signal == SIGUSR1); }

static void *meet_creator(void *unused) { pthread_barrier_wait(&written); sched_yield(); return unused; }
static void *set_key(void *times) { pthread_setspecific(key, times); return NULL; }
static void *exit_process(void *times) { writer(times); puts("exiting"); exit(0); }

/* A collector of garbage, which stops the main thread and then waits for the newest to answer. */
static _Atomic int stopped, answered, all_created;

static void stop(int signal)
{
    for (stopped = signal; stopped;)
        sched_yield();
}

static void answer(int signal) { answered = signal; }

static void *collect(void *threads)
{
    while (!all_created) {
        int newest = 0;
        for (pthread_kill(main_thread, SIGUSR1); !stopped;)
            sched_yield();
        rewinddir(threads);
        for (struct dirent *thread; (thread = readdir(threads));)
            newest = atoi(thread->d_name);
        for (answered = 0, syscall(SYS_tgkill, getpid(), newest, SIGUSR2); !answered;)
            sched_yield();
        stopped = 0;
        usleep(100);
    }
    return NULL;
}

static void run_on_tiny_stack(void *(*routine)(void *), long argument)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    CHECK(pthread_create(&thread, &attributes, routine, (void *)argument) == 0);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    void *result;
    write_watched(10);
    if (MODE("main-exits")) {
        main_thread = pthread_self();
        start_thread(outlive_main, 5);
        pthread_exit(NULL);
    } else if (MODE("thread-exits")) {
        pthread_join(start_thread(exit_thread, 5), &result);
        printf("%p\n", result);
    } else if (MODE("cancel")) {
        for (int i = 0; i < 50; i++) {
            pthread_t thread = start_thread(linger, 0);
            pthread_cancel(thread);
            pthread_join(thread, &result);
            CHECK(result == PTHREAD_CANCELED);
        }
    } else if (MODE("signal")) {
        signal(SIGUSR1, write_in_handler);
        pthread_barrier_init(&written, NULL, 2);
        for (int i = 0; i < 50; i++) {
            pthread_t thread = start_thread(meet_creator, 0);
            pthread_kill(thread, SIGUSR1);
            pthread_barrier_wait(&written);
            pthread_join(thread, NULL);
        }
    } else if (MODE("stop-the-world")) {
        main_thread = pthread_self();
        signal(SIGUSR1, stop);
        signal(SIGUSR2, answer);
        pthread_t collector = start_thread(collect, (long)opendir("/proc/self/task"));
        for (int i = 0; i < 200; i++)
            start_thread(linger, 0);
        all_created = 1;
        pthread_join(collector, NULL);
    } else if (MODE("linger")) {
        pthread_barrier_init(&written, NULL, 4);
        for (int i = 1; i <= 3; i++)
            start_thread(linger, i);
        pthread_barrier_wait(&written);
    } else if (MODE("race-exit")) {
        for (int i = 0; i < 50; i++)
            pthread_detach(start_thread(writer, 0));
    } else if (MODE("c11")) {
        thrd_t thread;
        int value;
        CHECK(thrd_create(&thread, c11_writer, (void *)5) == thrd_success);
        thrd_join(thread, &value);
        printf("%d\n", value);
    } else if (MODE("failed-create")) {
        pthread_attr_t attributes;
        pthread_t thread;
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, 1UL << 60);
        printf("%d\n", pthread_create(&thread, &attributes, writer, NULL));
        run_thread(writer, 5);
    } else if (MODE("tiny-stack")) {
        pthread_key_create(&key, destroy);
        run_on_tiny_stack(set_key, 5);
        run_on_tiny_stack(exit_process, 7);
    } else if (MODE("many")) {
        struct rusage usage;
        for (int i = 0; i < atoi(argv[2]); i++)
            run_thread(writer, 1);
        getrusage(RUSAGE_SELF, &usage);
        printf("next descriptor %d, under 16 MB: %d\n", dup(0), usage.ru_maxrss < 16 * 1024);
    }
}

/* Writes 10 times, and meets a signal. */
#include "../common.h"
#include <sched.h>

static void note(int signal) { CHECK(write(1, "handled\n", 8) == 8 && signal); }
static void note_and_die(int number) { note(number), signal(number, SIG_DFL), raise(number); }
static void note_once(int number) { note(number), raise(number); }

static void *allocate(void *unused)
{
    for (size_t size = 1;; size = size * 7 % 200003)
        free(*(void *volatile *)&(void *){malloc(size)});
    return unused;
}

static void *make_threads(void *unused)
{
    for (;;)
        run_thread(writer, 0);
    return unused;
}

static void *recurse(void *depth)
{
    volatile char frame[1000] = {1};
    return frame[0] ? (char *)recurse((char *)depth + 1) + frame[1] : depth;
}

static void *return_early(void *signal)
{
    usleep(100);
    pthread_kill(pthread_self(), (long)signal);
    return NULL;
}

int main(int argc, char **argv)
{
    int number = atoi(argv[argc - 1]);
    sigset_t set;
    if (MODE("contained")) {
        CHECK(unshare(CLONE_NEWPID) == 0);
        pid_t first = fork();
        if (first)
            return status_of(first);
    }
    write_watched(10);
    if (MODE("handle-and-die")) signal(number, note_and_die);
    if (MODE("handle")) signal(number, note);
    if (MODE("ignore")) signal(number, SIG_IGN);
    if (MODE("one-shot"))
        sigaction(number, &(struct sigaction){.sa_handler = note_once, .sa_flags = SA_RESETHAND}, NULL);
    if (MODE("abort-handled")) signal(SIGABRT, note);
    if (MODE("abort") || MODE("abort-handled")) abort();
    if (MODE("segfault")) *(volatile int *)24 = 0;
    if (MODE("overflow")) recurse(NULL);
    if (MODE("thread-overflow")) run_thread(recurse, 0);
    if (MODE("side-thread")) run_thread(return_early, number);
    if (MODE("suspended")) {
        sigfillset(&set);
        sigprocmask(SIG_BLOCK, &set, NULL);
        kill(getpid(), number);
        sigemptyset(&set);
        sigsuspend(&set);
    }
    if (MODE("in-malloc") || MODE("in-pthread-create")) {
        struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
        timer_t timer;
        void *(*busy)(void *) = MODE("in-malloc") ? allocate : make_threads;
        start_thread(busy, 0);
        CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 5000000}, NULL);
        busy(NULL);
    }
    kill(getpid(), number);
    puts("survived");
}

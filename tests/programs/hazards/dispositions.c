/* Prints all that a program can learn of its signal handling through the C library. */
#include "../common.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static void first(int signal) { (void)signal; }
static void second(int signal) { (void)signal; }

static const char *name(sighandler_t handler)
{
    return handler == SIG_DFL ? "default" : handler == SIG_IGN ? "ignored" : handler == SIG_ERR ? "error"
         : handler == SIG_HOLD ? "held" : handler == first ? "first" : handler == second ? "second" : "FOREIGN";
}

static void show(int number)
{
    struct sigaction action = {0};
    int result = sigaction(number, NULL, &action);
    printf("%d: %d %s flags %x restorer %d masks %d\n", number, result, name(action.sa_handler),
           action.sa_flags, action.sa_restorer != NULL, sigismember(&action.sa_mask, SIGUSR2));
}

static void *show_thread(void *unused)
{
    stack_t stack;
    sigset_t blocked;
    sigaltstack(NULL, &stack);
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    printf("stack %p %zu %d, blocked %lx\n", stack.ss_sp, stack.ss_size, stack.ss_flags, *(long *)&blocked);
    return unused;
}

int main(void)
{
    int flags[] = {0, SA_SIGINFO, SA_ONSTACK | SA_RESTART, SA_RESETHAND | SA_NODEFER};
    sighandler_t handlers[] = {first, SIG_DFL, second, first, SIG_IGN, SIG_DFL};
    for (int number = 0; number <= 34; number++) {
        show(number);
        for (int i = 0; i < 6; i++) {
            for (int j = 0; j < 4; j++) {
                struct sigaction action = {.sa_handler = handlers[i], .sa_flags = flags[j]};
                sigaddset(&action.sa_mask, SIGUSR2);
                if (sigaction(number, &action, &action) == 0)
                    printf("was %s %x\n", name(action.sa_handler), action.sa_flags);
                show(number);
            }
            puts(name(signal(number, handlers[(i + 1) % 6])));
            puts(name(sysv_signal(number, handlers[(i + 2) % 6])));
            puts(name(sigset(number, handlers[i])));
            show(number);
        }
    }
    show_thread(NULL);
    run_thread(show_thread, 0);
}

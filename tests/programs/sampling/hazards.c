/* argv[1] names one thing that a sampler could get wrong. */
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

__attribute__((noinline)) void before(double seconds) { SPIN(seconds) }
__attribute__((noinline)) void after(double seconds) { SPIN(seconds + 1e-9) }

static void *outlive(void *unused) {
  after(0.1);
  return unused;
}

static void *run_plugin(const char *path, const char *name) {
  void *library = dlopen(path, RTLD_NOW);
  void (*function)(double) = dlsym(library, name);
  function(0.1);
  dlclose(library);
  return function;
}

static void *run_first(void *unused) { return run_plugin("./libfirst.so", "first"); }

/* Each round is one page fault. */
__attribute__((noinline)) void fault(int rounds) {
  volatile char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  while (rounds--) {
    *page = 1;
    madvise((void *)page, 4096, MADV_DONTNEED);
  }
}

static void *fault_ten(void *unused) {
  fault(10);
  return unused;
}

static void say_goodbye(void) {
  sigset_t mask;
  sigprocmask(SIG_BLOCK, NULL, &mask);
  puts(sigismember(&mask, SIGTERM) ? "blocked" : "goodbye");
}

int main(int argc, char **argv) {
  const char *hazard = argv[1];
  pthread_t thread;
  if (!strcmp(hazard, "signals")) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    before(0.1);
    kill(getpid(), SIGUSR1);
    before(0.1);
    struct timespec at_once = {0};
    assert(sigtimedwait(&all, NULL, &at_once) == SIGUSR1);
    assert(sigtimedwait(&all, NULL, &at_once) == -1);
    assert(setuid(getuid()) == 0);
    assert(open("/dev/null", O_RDONLY) == 3);
  } else if (!strcmp(hazard, "main-ends-first")) {
    atexit(say_goodbye);
    pthread_create(&thread, NULL, run_first, NULL);
    pthread_exit(NULL);
  } else if (!strcmp(hazard, "raw-exit")) {
    syscall(SYS_exit, 0);
  } else if (!strcmp(hazard, "reload")) {
    assert(run_plugin("./libfirst.so", "first") == run_plugin("./libsecond.so", "second"));
  } else if (!strcmp(hazard, "close-all")) {
    for (int fd = 3; fd < 40000; fd++) close(fd);
    run_first(NULL);
  } else if (!strcmp(hazard, "fork")) {
    before(0.1);
    if (fork() == 0) after(0.4);
    wait(NULL);
  } else if (!strcmp(hazard, "exec")) {
    before(0.1);
    execl("/dev/null", "null", NULL);
    before(0.1);
    execl(argv[0], argv[0], "thread", NULL);
  } else if (!strcmp(hazard, "thread")) {
    pthread_create(&thread, NULL, outlive, NULL);
    pthread_join(thread, NULL);
  } else if (!strcmp(hazard, "many-threads")) {
    for (int made = 0; made < 1100; made++) {
      pthread_create(&thread, NULL, fault_ten, NULL);
      pthread_join(thread, NULL);
    }
  } else if (!strcmp(hazard, "burst")) {
    usleep(600000);
    fault(20000);
  } else if (!strcmp(hazard, "killed")) {
    before(0.1);
    raise(SIGTERM);
  } else {
    return 2;
  }
  return 0;
}

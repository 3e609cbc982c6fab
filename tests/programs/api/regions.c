/* Named regions. */
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "watched.h"

static void region(const char *name, int writes) {
    OK(ps_region_begin(name));
    touch(writes);
    OK(ps_region_end(name));
}

static void nested(void) {
    touch(100);
    OK(ps_region_begin("solve"));
    touch(1);
    for (int step = 0; step < 3; step++) region("a <b> & \"c\"", 10);
    region("solve", 4);
    OK(ps_region_end("solve"));
    touch(100);
    region("a <b> & \"c\"", 7);
}

static void with_counters(void) {
    OK(ps_hwpc_init());
    region("early", 2);
    OK(ps_region_begin("all"));
    touch(5);
    OK(ps_hwpc_start());
    nested();
    OK(ps_hwpc_suspend());
    region("unseen", 50);
    for (int step = 0; step < 2; step++) {
        OK(ps_region_begin("around"));
        OK(ps_hwpc_start());
        touch(3);
        OK(ps_hwpc_suspend());
        OK(ps_region_end("around"));
    }
    OK(ps_hwpc_stop("own"));
    OK(ps_region_end("all"));
    OK(ps_hwpc_shutdown());
}

static void start_counters(void) {
    OK(ps_hwpc_init());
    OK(ps_hwpc_start());
}

static void mistakes(void) {
    char name[1025] = {0};
    start_counters();
    EXPECT(ps_region_end("none"), PS_ERR_NO_REGION);
    EXPECT(ps_region_begin(NULL), PS_ERR_REGION_NAME);
    EXPECT(ps_region_begin(""), PS_ERR_REGION_NAME);
    EXPECT(ps_region_begin(memset(name, 'n', 1024)), PS_ERR_REGION_NAME);
    OK(ps_region_begin("outer"));
    OK(ps_region_begin("inner"));
    EXPECT(ps_region_end("outer"), PS_ERR_REGION_MISMATCH);
    EXPECT(ps_region_end("inne"), PS_ERR_REGION_MISMATCH);
    touch(2);
    OK(ps_region_end("inner"));
    OK(ps_region_end("outer"));
    region("\x01\xff", 1);
    OK(ps_hwpc_stop("own"));
}

static void limits(void) {
    char name[32];
    start_counters();
    for (int depth = 1; depth <= 300; depth++)
        EXPECT(ps_region_begin("deep"), depth <= 256 ? 0 : PS_ERR_REGION_LIMIT);
    for (int depth = 300; depth >= 1; depth--)
        EXPECT(ps_region_end("deep"), depth <= 256 ? 0 : PS_ERR_REGION_LIMIT);
    for (int number = 257; number <= 5000; number++) {
        sprintf(name, "r%d", number);
        EXPECT(ps_region_begin(name), number <= 4096 ? 0 : PS_ERR_REGION_LIMIT);
        EXPECT(ps_region_end(name), number <= 4096 ? 0 : PS_ERR_REGION_LIMIT);
    }
    region("r4096", 6);
    OK(ps_hwpc_stop("own"));
}

static void *stays_inside(void *barrier) {
    OK(ps_region_begin("waiting"));
    touch(8);
    pthread_barrier_wait(barrier);
    for (;;) pause();
}

static void left_open(void) {
    static pthread_barrier_t barrier;
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, stays_inside, &barrier);
    pthread_barrier_wait(&barrier);
    touch(20);
    OK(ps_region_begin("outer"));
    region("inner", 2);
    OK(ps_region_begin("inner"));
    touch(3);
}

static void killed(void) {
    left_open();
    raise(SIGTERM);
}

static void *ends_inside(void *odd) {
    OK(ps_region_begin("task"));
    region(odd ? "odd" : "even", 1);
    touch(1);
    return NULL;
}

static void many_threads(void) {
    for (long made = 0; made < 1100; made++) {
        pthread_t thread;
        pthread_create(&thread, NULL, ends_inside, (void *)(made % 2));
        pthread_join(thread, NULL);
    }
}

static void never_started(void) {
    OK(ps_hwpc_init());
    region("lost", 1);
    OK(ps_hwpc_shutdown());
}

int main(int argc, char **argv) {
    SCENARIO(nested);
    SCENARIO(with_counters);
    SCENARIO(mistakes);
    SCENARIO(limits);
    SCENARIO(left_open);
    SCENARIO(killed);
    SCENARIO(many_threads);
    SCENARIO(never_started);
    return 2;
}

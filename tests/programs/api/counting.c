/* The ps_hwpc_ calls, as programs use them. */
#include <dirent.h>
#include <omp.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "watched.h"

static long long so_far(void) {
    long long values[128];
    OK(ps_hwpc_read(values));
    return values[0];
}

static int open_descriptors(void) {
    int count = 0;
    DIR *directory = opendir("/proc/self/fd");
    while (readdir(directory)) count++;
    closedir(directory);
    return count;
}

/* 130 of 1,137 writes. */
static void suspended(void) {
    touch(1);
    OK(ps_hwpc_init());
    touch(2);
    OK(ps_hwpc_start());
    touch(100);
    OK(ps_hwpc_suspend());
    touch(500);
    OK(ps_hwpc_start());
    touch(30);
    OK(ps_hwpc_suspend());
    touch(500);
    OK(ps_hwpc_stop("hlout"));
    touch(4);
    OK(ps_hwpc_shutdown());
}

static void phases(void) {
    OK(ps_hwpc_init());
    for (int phase = 1; phase <= 3; phase++) {
        setenv("PS_HWPC_ANNOTATION", phase == 1 ? "first <&>" : "later", 1);
        OK(ps_hwpc_start());
        touch(10 * phase);
        OK(ps_hwpc_suspend());
        OK(ps_hwpc_xml_write("out/phase"));
        OK(ps_hwpc_reset());
        touch(7);
    }
    OK(ps_hwpc_shutdown());
}

static void checkpoints(void) {
    OK(ps_hwpc_init());
    OK(ps_hwpc_start());
    touch(9);
    OK(ps_hwpc_reset());
    for (int step = 1; step <= 3; step++) {
        touch(10);
        OK(ps_hwpc_xml_write("out/run"));
        EXPECT(so_far(), 10 * step);
    }
    touch(5);
    EXPECT(ps_hwpc_stop("/dev/null/run"), PS_ERR_WRITE);
    touch(50);
    OK(ps_hwpc_stop("out/run"));
    OK(ps_hwpc_start());
    EXPECT(so_far(), 0);
}

static void team(int each_initialises) {
    int before = open_descriptors();
    if (!each_initialises) OK(ps_hwpc_init());
#pragma omp parallel num_threads(4)
    {
        if (each_initialises) OK(ps_hwpc_init());
        touch(3);
        OK(ps_hwpc_start());
        touch(10 * (omp_get_thread_num() + 1));
        OK(ps_hwpc_stop("out/team"));
        OK(ps_hwpc_start());
        if (each_initialises) OK(ps_hwpc_shutdown());
    }
    if (!each_initialises) OK(ps_hwpc_shutdown());
    if (!getenv("LD_PRELOAD")) EXPECT(open_descriptors(), before);
    EXPECT(ps_hwpc_start(), PS_ERR_NOT_INITIALIZED);
}

static void init_once(void) { team(0); }
static void init_in_each(void) { team(1); }

static pthread_key_t key;

static void stop_at_end(void *unused) {
    (void)unused;
    OK(ps_hwpc_stop("out/late"));
}

static void *never_stops(void *stops_at_end) {
    pthread_setspecific(key, stops_at_end);
    OK(ps_hwpc_start());
    touch(3);
    EXPECT(so_far(), 3);
    return NULL;
}

static void short_threads(void) {
    OK(ps_hwpc_init());
    pthread_key_create(&key, stop_at_end);
    int before = open_descriptors();
    for (int made = 0; made < 100; made++) {
        pthread_t thread;
        pthread_create(&thread, NULL, never_stops, made == 99 ? &key : NULL);
        pthread_join(thread, NULL);
    }
    EXPECT(open_descriptors(), before);
}

static void forks(void) {
    OK(ps_hwpc_init());
    OK(ps_hwpc_start());
    OK(ps_region_begin("both"));
    touch(100);
    int status, child = fork();
    if (child) waitpid(child, &status, 0);
    touch(child ? 11 : 5);
    OK(ps_region_end("both"));
    touch(1);
    OK(ps_hwpc_stop(child ? "parent" : "child"));
    OK(ps_hwpc_shutdown());
    exit(child && status);
}

static void out_of_order(void) {
    long long values[128];
    int count;
    EXPECT(ps_hwpc_start(), PS_ERR_NOT_INITIALIZED);
    EXPECT(ps_hwpc_stop("no"), PS_ERR_NOT_INITIALIZED);
    EXPECT(ps_hwpc_numevents(&count), PS_ERR_NOT_INITIALIZED);
    EXPECT(ps_hwpc_shutdown(), PS_ERR_NOT_INITIALIZED);
    OK(ps_hwpc_init());
    EXPECT(ps_hwpc_init(), PS_ERR_ALREADY_INITIALIZED);
    EXPECT(ps_hwpc_suspend(), PS_ERR_NOT_STARTED);
    EXPECT(ps_hwpc_read(values), PS_ERR_NOT_STARTED);
    EXPECT(ps_hwpc_xml_write("no"), PS_ERR_NOT_STARTED);
    EXPECT(ps_hwpc_stop("no"), PS_ERR_NOT_STARTED);
    OK(ps_hwpc_start());
    touch(2);
    EXPECT(ps_hwpc_start(), PS_ERR_ALREADY_STARTED);
    OK(ps_hwpc_suspend());
    EXPECT(ps_hwpc_suspend(), PS_ERR_ALREADY_SUSPENDED);
    EXPECT(so_far(), 2);
    EXPECT(ps_hwpc_read(NULL), PS_ERR_ARGUMENT);
    EXPECT(ps_hwpc_numevents(NULL), PS_ERR_ARGUMENT);
    EXPECT(ps_hwpc_eventnames(NULL), PS_ERR_ARGUMENT);
    EXPECT(ps_rtc(NULL), PS_ERR_ARGUMENT);
    OK(ps_hwpc_shutdown());
    EXPECT(ps_hwpc_suspend(), PS_ERR_NOT_INITIALIZED);
    for (int code = 0; code <= PS_ERR_INTERNAL + 1; code++) puts(ps_strerror(code));
}

static void print_events(void) {
    long long values[128];
    char **names;
    int count, status = ps_hwpc_init();
    if (status || (status = ps_hwpc_start())) exit(status);
    OK(ps_hwpc_numevents(&count));
    OK(ps_hwpc_eventnames(&names));
    OK(ps_hwpc_read(values));
    for (int at = 0; at < count; at++) {
        printf("%s%s ", names[at], values[at] == -1 ? "=-1" : "");
        free(names[at]);
    }
    EXPECT(names[count] == NULL, 1);
    free(names);
    OK(ps_hwpc_stop(NULL));
    OK(ps_hwpc_shutdown());
}

static void two_configurations(void) {
    print_events();
    setenv("PS_HWPC_CONFIG", "second.xml", 1);
    print_events();
}

static void timed(void) {
    unsigned long long before, after;
    OK(ps_hwpc_init());
    OK(ps_rtc(&before));
    OK(ps_hwpc_start());
    usleep(30000);
    OK(ps_hwpc_suspend());
    OK(ps_rtc(&after));
    usleep(100000);
    OK(ps_hwpc_stop("timed"));
    printf("%llu", after - before);
}

int main(int argc, char **argv) {
    SCENARIO(suspended);
    SCENARIO(phases);
    SCENARIO(checkpoints);
    SCENARIO(init_once);
    SCENARIO(init_in_each);
    SCENARIO(short_threads);
    SCENARIO(forks);
    SCENARIO(out_of_order);
    SCENARIO(print_events);
    SCENARIO(two_configurations);
    SCENARIO(timed);
    return 2;
}

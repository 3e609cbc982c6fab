/* Prints the nanoseconds that one small thing takes: the median of several batches. */
#include "../common.h"
#include <linux/perf_event.h>
#include <sys/syscall.h>
#ifdef WITH_MPI
#include <mpi.h>
static void call_mpi(void) { MPI_Barrier(MPI_COMM_SELF); }
#endif

static void read_timer_twice(void)
{
#ifdef __aarch64__
    __asm__ volatile("mrs x9, cntvct_el0; mrs x9, cntvct_el0" : : : "x9");
#else
    __asm__ volatile("rdtsc; rdtsc" : : : "rax", "rdx");
#endif
}

static void run_region(void)
{
#pragma omp parallel num_threads(2)
    __asm__ volatile("");
}

static void *nothing(void *unused) { return unused; }
static void create_and_join(void) { run_thread(nothing, 0); }

static int open_event(int config)
{
    struct perf_event_attr event = {.size = sizeof event, .type = PERF_TYPE_SOFTWARE, .config = config, .exclude_kernel = 1};
    return syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
}

static void open_read_close(void)
{
    long value;
    int events[] = {open_event(PERF_COUNT_SW_TASK_CLOCK), open_event(PERF_COUNT_SW_PAGE_FAULTS)};
    for (int i = 0; i < 2; i++)
        CHECK(read(events[i], &value, sizeof value) == sizeof value && close(events[i]) == 0);
}

static int ascending(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

static void report(void (*thing)(void), int times)
{
    double batches[9];
    for (int batch = 0; batch < 9; batch++) {
        double start = seconds_on(CLOCK_MONOTONIC);
        for (int i = 0; i < times; i++)
            thing();
        batches[batch] = (seconds_on(CLOCK_MONOTONIC) - start) * 1e9 / times;
    }
    qsort(batches, 9, sizeof *batches, ascending);
    printf("%f\n", batches[4]);
}

int main(int argc, char **argv)
{
    if (MODE("timer")) report(read_timer_twice, 200000);
    if (MODE("region")) report(run_region, 20000);
    if (MODE("thread")) report(create_and_join, 100);
    if (MODE("events")) {
        /* As in a measured process, the main thread's stay open. */
        open_event(PERF_COUNT_SW_TASK_CLOCK), open_event(PERF_COUNT_SW_PAGE_FAULTS);
        report(open_read_close, 100);
    }
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
    report(call_mpi, 50000);
    MPI_Finalize();
#endif
}

/* Uses one OpenMP construct, in which one of two threads waits for the other. It prints a result,
 * and on stderr the time that all threads together spent working. */
#include "../common.h"
#include <omp.h>

static long worked_microseconds;

static void work(int milliseconds)
{
    double start = seconds_on(CLOCK_MONOTONIC);
    usleep(1000 * milliseconds);
    __atomic_fetch_add(&worked_microseconds, (seconds_on(CLOCK_MONOTONIC) - start) * 1e6, __ATOMIC_RELAXED);
}

/* How GCC before 4.9 compiled a parallel region. */
void GOMP_parallel_start(void (*)(void *), void *, unsigned), GOMP_parallel_end(void);

static void old_region(void *result)
{
    work(10 + 200 * omp_get_thread_num());
    __atomic_fetch_add((long *)result, 1, __ATOMIC_RELAXED);
}

static void *lead_team(void *unused)
{
#pragma omp parallel num_threads(2)
    work(omp_get_thread_num() ? 50 : 200);
    return unused;
}

__attribute__((weak)) void inner_region(void);

int main(int argc, char **argv)
{
    long result = 0, cells[5] = {0};
    omp_lock_t lock;
    omp_init_lock(&lock);
    omp_set_num_threads(2);
    if (MODE("barrier")) {
#pragma omp parallel
        {
            work(150 * omp_get_thread_num());
#pragma omp barrier
            work(150 * !omp_get_thread_num());
        }
    } else if (MODE("loops")) {
#pragma omp parallel for schedule(dynamic)
        for (int i = 0; i < 3; i++)
            work(i == 0 ? 150 : 10), cells[i] = i;
#pragma omp parallel
        {
#pragma omp for schedule(guided) reduction(+ : result)
            for (int i = 0; i < 2; i++)
                work(150 * i), result += i + cells[2];
            work(10);
        }
    } else if (MODE("sections")) {
#pragma omp parallel sections
        {
#pragma omp section
            work(200), result = 1;
#pragma omp section
            work(10);
        }
    } else if (MODE("critical")) {
#pragma omp parallel
        {
#pragma omp critical
            work(150), result++;
        }
    } else if (MODE("locks")) {
#pragma omp parallel
        {
            if (omp_test_lock(&lock))
                work(20), omp_unset_lock(&lock);
            work(100);
            omp_set_lock(&lock);
            work(150), result++;
            omp_unset_lock(&lock);
        }
    } else if (MODE("ordered")) {
#pragma omp parallel for ordered schedule(static, 1)
        for (int i = 1; i <= 4; i++) {
#pragma omp ordered
            work(70), result = 10 * result + i;
        }
    } else if (MODE("doacross")) {
#pragma omp parallel for ordered(1) schedule(static, 1)
        for (int i = 1; i <= 4; i++) {
#pragma omp ordered depend(sink : i - 1)
            work(70), cells[i] = 10 * cells[i - 1] + i;
#pragma omp ordered depend(source)
        }
        result = cells[4];
    } else if (MODE("copy")) {
#pragma omp parallel reduction(+ : result)
        {
            int value;
#pragma omp single copyprivate(value)
            work(200), value = 21;
            result += value;
        }
    } else if (MODE("tasks")) {
#pragma omp parallel
#pragma omp single nowait
        {
            for (int i = 0; i < 3; i++) {
#pragma omp task firstprivate(i)
                work(100), cells[i] = i + 1;
            }
#pragma omp taskwait
#pragma omp task
            work(150), result = cells[0] + cells[1] + cells[2];
        }
    } else if (MODE("taskloop")) {
#pragma omp parallel
#pragma omp single
#pragma omp taskloop num_tasks(3) reduction(+ : result)
        for (int i = 1; i <= 3; i++)
            work(120), result += i;
    } else if (MODE("task-reduction")) {
#pragma omp parallel reduction(task, + : result)
        if (omp_get_thread_num() == 0) {
#pragma omp task in_reduction(+ : result)
            work(200), result += 5;
        }
    } else if (MODE("nested")) {
        omp_set_max_active_levels(2);
#pragma omp parallel reduction(+ : result)
        {
            int outer = omp_get_thread_num();
#pragma omp parallel reduction(+ : result)
            work(40 + 150 * (outer & omp_get_thread_num())), result += 1 << (2 * outer + omp_get_thread_num());
            work(30);
        }
    } else if (MODE("resize")) {
        for (int size = 3; size >= 1; size--) {
#pragma omp parallel num_threads(size) reduction(+ : result)
            work(80), result++;
        }
    } else if (MODE("sit-out")) {
        int sizes[] = {3, 2, 1, 2};
        for (int step = 0; step < 4; step++) {
#pragma omp parallel num_threads(sizes[step])
            work(omp_get_thread_num() ? 0 : 100);
            work(50);
        }
    } else if (MODE("leaders")) {
        for (int round = 0; round < 2; round++) {
            pthread_t leaders[] = {start_thread(lead_team, 0), start_thread(lead_team, 0)};
            pthread_join(leaders[0], NULL), pthread_join(leaders[1], NULL);
        }
    } else if (MODE("two-runtimes")) {
#pragma omp parallel
        inner_region();
    } else if (MODE("old-gcc")) {
        GOMP_parallel_start(old_region, &result, 2);
        old_region(&result);
        GOMP_parallel_end();
    } else if (MODE("cancel")) {
#pragma omp parallel
        {
            if (omp_get_thread_num() == 0) {
                work(200);
#pragma omp cancel parallel
            }
#pragma omp barrier
#pragma omp atomic
            result++;
        }
    }
    printf("%ld\n", result);
    fprintf(stderr, "%f\n", worked_microseconds * 1e-6);
}

/* Uses descriptors as if it were alone in the process. */
#include "../common.h"
#include <dirent.h>

static pthread_barrier_t counted;

static void *wait_for_count(void *unused) { pthread_barrier_wait(&counted); return unused; }

/* Puts one file under every number that is open, and returns how many there were. */
static int overwrite_all(int file, int *numbers)
{
    int count = 0;
    DIR *listing = opendir("/proc/self/fd");
    for (struct dirent *entry; (entry = readdir(listing));) {
        int number = atoi(entry->d_name);
        if (number > 2 && number != file && number != dirfd(listing))
            numbers[count++] = number;
    }
    closedir(listing);
    for (int i = 0; i < count; i++)
        CHECK(dup2(file, numbers[i]) == numbers[i]);
    return count;
}

static int file, numbers[1000], count;

static void *take_over(void *close_first)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    if (close_first)
        closefrom(3);
    file = open("/proc/self/exe", O_RDONLY);
    count = overwrite_all(file, numbers);
    return NULL;
}

static void check_untouched(void)
{
    for (int i = 0; i < count; i++)
        CHECK(fcntl(numbers[i], F_GETFD) == 0);
    printf("file %d is at %ld\n", file, (long)lseek(file, 0, SEEK_CUR));
    fflush(stdout);
}

int main(int argc, char **argv)
{
    if (MODE("close") || MODE("overwrite")) {
        run_thread(take_over, MODE("close"));
        check_untouched();
        pid_t child = fork();
        if (child == 0)
            return check_untouched(), 0;
        status_of(child);
        run_thread(writer, 5);
    } else if (MODE("exhaust")) {
        struct rlimit limit;
        int opened = 0, threads = atoi(argv[2]);
        close_range(3, 700, 0);
        pthread_barrier_init(&counted, NULL, threads + 1);
        for (int i = 0; i < threads; i++) {
            pthread_detach(start_thread(wait_for_count, 0));
            CHECK(dup(0) == 3 + opened++);
        }
        for (int number; (number = dup(0)) >= 0; opened++)
            CHECK(number == 3 + opened || opened > 700);
        getrlimit(RLIMIT_NOFILE, &limit);
        printf("%d of %ld\n", opened, (long)limit.rlim_cur);
        pthread_barrier_wait(&counted);
    }
}

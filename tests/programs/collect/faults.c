/* 200 threads, one after another, each of which faults in 64 pages and is gone before it sleeps. */
#include "../common.h"

static void *touch(void *unused)
{
    size_t bytes = 64 * sysconf(_SC_PAGESIZE);
    char *block = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(block, bytes, MADV_NOHUGEPAGE);
    memset(block, 1, bytes);
    munmap(block, bytes);
    return unused;
}

int main(void)
{
    for (int i = 0; i < 200; i++)
        run_thread(touch, 0);
}

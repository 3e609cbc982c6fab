/* What `true` costs when it counts the same two events through PAPI. */
#include <papi.h>

int main(void)
{
    int set = PAPI_NULL;
    long long counts[2];
    return PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT || PAPI_create_eventset(&set)
        || PAPI_add_named_event(set, "perf::TASK-CLOCK") || PAPI_add_named_event(set, "perf::PAGE-FAULTS")
        || PAPI_start(set) || PAPI_stop(set, counts);
}

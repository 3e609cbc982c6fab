/* A variable for a breakpoint event to count the writes to, and checks of what calls return. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <pshwpc.h>

volatile int watched;

static void touch(int times) {
    while (times-- > 0) watched = times;
}

#define EXPECT(call, wanted)                                                                      \
    do {                                                                                          \
        errno = EDOM;                                                                             \
        int got = (call);                                                                         \
        if (got != (wanted) || errno != EDOM) {                                                   \
            fprintf(stderr, "line %d: %s gave %d, errno %d\n", __LINE__, #call, got, errno);      \
            exit(1);                                                                              \
        }                                                                                         \
    } while (0)
#define OK(call) EXPECT(call, PS_SUCCESS)

/* Runs the function that the first argument names. */
#define SCENARIO(name)                                                                            \
    if (argc > 1 && !strcmp(argv[1], #name)) return name(), 0

/* Spends 60% of argv[1] seconds in one function, 30% in a library's, and 10% in a third. */
#include <dlfcn.h>
#include <stdlib.h>

#include "spin.h"

__attribute__((noinline)) void sixty(double seconds) {
  SPIN(seconds) /* hot: sixty */
}

static inline __attribute__((always_inline)) void helper(double seconds) {
  SPIN(seconds) /* hot: helper */
}

__attribute__((noinline)) static void ten(double seconds) { helper(seconds); }

int main(int argc, char **argv) {
  double seconds = atof(argv[1]);
  void *library = dlopen("./libthirty.so", RTLD_NOW);
  void (*thirty)(double) = dlsym(library, "thirty");
  sixty(0.6 * seconds);
  thirty(0.3 * seconds);
  dlclose(library);
  ten(0.1 * seconds);
  return 0;
}

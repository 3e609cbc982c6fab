/* A library with regions of its own, which its program never calls the functions for. */
#include <perfsuite.h>

int library_call(void) { return ps_region_begin("library") || ps_region_end("library"); }

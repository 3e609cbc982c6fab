/* Loads libraries privately, as Python does, and calls each one's `run`. With "reload" it closes
 * each before it opens the next. */
#include "../common.h"
#include <dlfcn.h>

int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
        CHECK(library != NULL);
        void (*run)(void) = dlsym(library, "run");
        if (run)
            run();
        if (MODE("reload"))
            dlclose(library);
    }
}

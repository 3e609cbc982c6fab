#include <pshwpc.h>

int library_call(void);

int main(void) {
    return ps_hwpc_init() || ps_hwpc_start() || library_call() || ps_hwpc_stop("out/own");
}

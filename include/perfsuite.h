/* perfsuite-rs: status codes, named regions and a clock. Link with -lperfsuite.
 * Every call is thread safe and leaves errno alone. None is for a signal handler. */
#ifndef PERFSUITE_H
#define PERFSUITE_H

#define PS_SUCCESS 0
#define PS_ERR_NOT_INITIALIZED 1
#define PS_ERR_ALREADY_INITIALIZED 2
#define PS_ERR_NOT_STARTED 3
#define PS_ERR_ALREADY_STARTED 4
#define PS_ERR_ALREADY_SUSPENDED 5
#define PS_ERR_ARGUMENT 6
#define PS_ERR_CONFIG 7
#define PS_ERR_UNAVAILABLE 8
#define PS_ERR_WRITE 9
#define PS_ERR_NO_MEMORY 10
#define PS_ERR_REGION_NAME 11
#define PS_ERR_NO_REGION 12
#define PS_ERR_REGION_MISMATCH 13
#define PS_ERR_REGION_LIMIT 14
#define PS_ERR_INTERNAL 15

#ifdef __cplusplus
extern "C" {
#endif

/* What a status code means. Neither change nor free the text. */
char *ps_strerror(int code);

/* Elapsed time since some fixed moment, in ticks of the CPU's nominal clock. */
int ps_rtc(unsigned long long *ticks);

/* A named region of the calling thread. Regions nest, and each end names the innermost.
 * They are recorded under a launcher, and between ps_hwpc_start and ps_hwpc_stop;
 * with neither a launcher nor ps_hwpc_init, the calls do nothing. The name is copied. */
int ps_region_begin(const char *name);
int ps_region_end(const char *name);

#ifdef __cplusplus
}
#endif

#endif

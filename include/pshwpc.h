/* perfsuite-rs: counting events in parts of a program. Link with -lpshwpc -lperfsuite.
 * Each call returns PS_SUCCESS or a code that ps_strerror explains. Counters are per thread. */
#ifndef PSHWPC_H
#define PSHWPC_H

#include "perfsuite.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Reads the environment and the configuration. Once for the process is enough;
 * once in each thread, each with its own ps_hwpc_shutdown, works too. */
int ps_hwpc_init(void);

/* Starts the calling thread's counters, or resumes them. */
int ps_hwpc_start(void);

/* Leaves out all that the calling thread does until its next ps_hwpc_start. */
int ps_hwpc_suspend(void);

/* Writes PREFIX.PID.HOST.xml, or PREFIX.THREAD.PID.HOST.xml from any thread but the main one,
 * and stops the counters. The next ps_hwpc_start counts from zero. */
int ps_hwpc_stop(const char *prefix);

/* Writes the same file, and leaves the counters as they are. */
int ps_hwpc_xml_write(const char *prefix);

/* Sets the calling thread's counts, times and regions to zero. */
int ps_hwpc_reset(void);

/* The calling thread's counts so far, one for each event; -1 for an event that is unavailable. */
int ps_hwpc_read(long long *values);

int ps_hwpc_numevents(int *count);

/* The events' names, and then a null pointer. The caller may free each name and the list. */
int ps_hwpc_eventnames(char ***names);

/* Releases the counters. What was not written is lost. */
int ps_hwpc_shutdown(void);

#ifdef __cplusplus
}
#endif

#endif

//! Per-thread counters on `perf_event_open`, and the writing of records.

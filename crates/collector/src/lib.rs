//! Per-thread counters on `perf_event_open`, and the writing of records.

pub mod host;
pub mod machine;

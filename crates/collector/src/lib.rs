//! Per-thread counters on `perf_event_open`, and the writing of records.
//!
//! Once a [`session`] has started, nothing here allocates or waits for a lock of the program's, so
//! all of it may run in a signal handler or in the child of a `fork`.

pub mod callgrind;
pub mod counters;
pub mod environment;
pub mod host;
pub mod identity;
pub mod image;
pub mod instrumented;
pub mod machine;
pub mod os;
pub mod output;
mod regions;
pub mod sampling;
pub mod selftest;
pub mod session;
pub mod setup;
pub mod thread;
pub mod usage;

//! Loads, aggregates and renders measurements.
//!
//! [`load`] turns files into processes and those into a [`job::Job`] for each run; [`analysis`]
//! works out a job's figures, with [`metrics`]; [`diagnosis`] says what they mean; [`render`]
//! writes them.

#![forbid(unsafe_code)]

pub mod analysis;
pub mod diagnosis;
pub mod job;
pub mod load;
pub mod metrics;
pub mod profile;
pub mod render;
pub mod rewrite;
pub mod symbols;
pub mod words;

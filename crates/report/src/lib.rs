//! Loads, aggregates and renders measurements.
//!
//! [`load`] turns files into processes and those into a [`job::Job`] for each run; [`analysis`]
//! works out a job's figures; [`render`] writes them.

#![forbid(unsafe_code)]

pub mod analysis;
pub mod job;
pub mod load;
pub mod render;

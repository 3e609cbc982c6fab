//! Loads, aggregates and renders measurements.

#![forbid(unsafe_code)]

//! Writes a job as text, JSON, CSV or HTML.

pub mod json;

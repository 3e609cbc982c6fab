//! Event names, presets per CPU, and the plan of counter groups.

mod plan;

pub use plan::*;

//! The commands: arguments and I/O only. Each binary calls one module here.

pub mod psinv;
pub mod psprocess;
pub mod psrun;

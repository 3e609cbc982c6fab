//! What the end-to-end tests share: an installed copy, test programs, and scratch directories.

mod guest;
mod install;
mod mpi;
mod program;
mod scratch;

pub use guest::{Guest, Pmu, skipped};
pub use install::{prefix, project_root};
pub use mpi::Mpi;
pub use program::Program;
pub use scratch::{Outcome, Scratch};

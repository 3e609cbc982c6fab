//! The figures that follow from a job's records. Times are in seconds.

mod calls;
mod efficiency;
mod named_regions;
mod omp_regions;
mod spread;
mod team;
mod totals;

pub use calls::{MpiFunction, mpi_functions};
pub use efficiency::{Efficiency, Level, TimeShares};
pub use named_regions::{NamedRegion, named_regions};
pub use omp_regions::{ParallelRegion, parallel_regions};
pub use spread::Spread;
pub use team::{Slot, Team};
pub use totals::{EventTotal, Sum, event_totals};

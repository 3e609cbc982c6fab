//! The figures that follow from a job's records. Times are in seconds.

mod calls;
mod efficiency;
pub(crate) mod leaders;
mod named_regions;
mod omp_regions;
mod outliers;
mod scaling;
mod spread;
mod team;
mod totals;

pub use calls::{MpiFunction, mpi_functions, mpi_functions_of};
pub use efficiency::{Efficiency, Level, TimeShares};
pub use named_regions::{NamedRegion, named_regions};
pub use omp_regions::{ParallelRegion, parallel_regions};
pub use outliers::{Outlier, Outliers};
pub use scaling::{Point, Scaling};
pub use spread::Spread;
pub use team::{Slot, Team};
pub use totals::{EventTotal, Sum, event_totals};

use crate::job::{Job, threads_of};
use crate::metrics::{Figure, Inputs, Metric};
use crate::profile::HotSpots;
use crate::symbols::Symbols;

/// All that the reports show of a job. It covers [`Job::counted`].
#[derive(Clone, Debug)]
pub struct Analysis<'a> {
    pub job: &'a Job,
    pub efficiency: Efficiency<'a>,
    pub mpi_functions: Vec<MpiFunction<'a>>,
    pub parallel_regions: Vec<ParallelRegion<'a>>,
    pub named_regions: Vec<NamedRegion<'a>>,
    pub events: Vec<EventTotal<'a>>,
    /// Every metric that was asked for, with its value for the whole job if it has one.
    pub metrics: Vec<(&'a Metric, Option<Figure>)>,
    pub outliers: Option<Outliers>,
    pub hot_spots: Option<HotSpots<'a>>,
    /// Why some code has no names.
    pub warnings: Vec<String>,
}

impl<'a> Analysis<'a> {
    pub fn of(job: &'a Job, metrics: &'a [Metric]) -> Self {
        Self::with_symbols(job, metrics, &mut Symbols::default())
    }

    pub fn with_symbols(job: &'a Job, metrics: &'a [Metric], symbols: &mut Symbols) -> Self {
        let counted = job.counted();
        let parallel_regions = parallel_regions(counted, symbols);
        let mut warnings = omp_regions::stale_objects(&parallel_regions, symbols);
        let hot_spots = HotSpots::of(counted, symbols);
        warnings.extend(hot_spots.iter().flat_map(|hot| hot.warnings.clone()));
        warnings.sort();
        warnings.dedup();
        let (efficiency, events) = (Efficiency::of(job), event_totals(counted));
        let inputs = Inputs::of_processes(counted, &events);
        Self {
            job,
            mpi_functions: mpi_functions(counted),
            parallel_regions,
            hot_spots,
            warnings,
            named_regions: named_regions(threads_of(counted).map(|(_, thread)| thread)),
            metrics: metrics.iter().map(|metric| (metric, metric.evaluate(&inputs).ok())).collect(),
            outliers: Outliers::of(job, &efficiency),
            efficiency,
            events,
        }
    }
}

//! The figures that cover a whole job.

use serde::Serialize;

use super::Map;
use super::thread::Reading;
use crate::analysis::{self, Efficiency, Level, TimeShares};
use crate::metrics;

#[derive(Serialize)]
pub struct Efficiencies {
    #[serde(flatten)]
    whole: Level,
    mpi: Level,
    openmp: Level,
    time_shares: Option<TimeShares>,
    reason: Option<&'static str>,
}

impl Efficiencies {
    pub fn new(of: &Efficiency) -> Self {
        let (whole, mpi, openmp) = (of.whole, of.mpi, of.openmp);
        Self { whole, mpi, openmp, time_shares: of.shares, reason: of.why_not }
    }
}

#[derive(Serialize)]
pub struct EventTotal {
    #[serde(flatten)]
    life: Reading,
    approximate: bool,
    window: Option<Reading>,
    useful: Option<Reading>,
    per_rank: Option<Spread>,
    per_thread: Option<Spread>,
}

#[derive(Serialize)]
struct Spread {
    min: f64,
    mean: f64,
    max: f64,
}

impl EventTotal {
    pub fn new(total: &analysis::EventTotal) -> Self {
        let spread = |of: analysis::Spread| Spread { min: of.min, mean: of.mean(), max: of.max };
        Self {
            life: total.life.reading().into(),
            approximate: total.approximate,
            window: total.window.map(|sum| sum.reading().into()),
            useful: total.useful.map(|sum| sum.reading().into()),
            per_rank: total.per_process.map(spread),
            per_thread: total.per_thread.map(spread),
        }
    }
}

#[derive(Serialize)]
pub struct Figure {
    value: f64,
    approximate: bool,
    too_short: bool,
    simulated: bool,
}

impl Figure {
    pub fn new(
        metrics::Figure { value, approximate, too_short, simulated }: metrics::Figure,
    ) -> Self {
        Self { value, approximate, too_short, simulated }
    }
}

#[derive(Serialize)]
pub struct MpiFunction<'a> {
    name: &'a str,
    calls: u64,
    untimed_calls: u64,
    time_s: f64,
    min_s: f64,
    max_s: f64,
}

impl<'a> MpiFunction<'a> {
    pub fn new(function: &analysis::MpiFunction<'a>) -> Self {
        let analysis::MpiFunction { name, calls, untimed: untimed_calls, time } = *function;
        Self { name, calls, untimed_calls, time_s: time.total, min_s: time.min, max_s: time.max }
    }
}

#[derive(Serialize)]
pub struct ParallelRegion<'a> {
    name: &'a str,
    object: Option<&'a str>,
    address: Option<u64>,
    function: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<u32>,
    calls: u64,
    threads: u64,
    work_s: f64,
    wait_s: f64,
    mpi_s: f64,
    load_balance: Option<f64>,
}

impl<'a> ParallelRegion<'a> {
    pub fn new(region: &'a analysis::ParallelRegion) -> Self {
        Self {
            name: &region.name,
            object: region.site.map(|(object, _)| &*object.path),
            address: region.site.map(|(_, address)| address),
            function: region.source.function.as_deref(),
            file: region.source.file.as_deref(),
            line: region.source.line,
            calls: region.calls,
            threads: region.threads,
            work_s: region.work,
            wait_s: region.wait,
            mpi_s: region.mpi,
            load_balance: region.balance(),
        }
    }
}

#[derive(Serialize)]
pub struct NamedRegion<'a> {
    name: &'a str,
    path: String,
    depth: usize,
    calls: u64,
    threads: usize,
    time_s: f64,
    min_s: f64,
    max_s: f64,
    events: Map<'a, Reading>,
}

impl<'a> NamedRegion<'a> {
    pub fn list(all: &[analysis::NamedRegion<'a>]) -> Vec<Self> {
        let convert = |region: &analysis::NamedRegion<'a>| Self {
            name: region.name,
            path: region.path(all),
            depth: region.depth,
            calls: region.calls,
            threads: region.time.count,
            time_s: region.time.total,
            min_s: region.time.min,
            max_s: region.time.max,
            events: region.counts.iter().map(|(name, sum)| (*name, sum.reading().into())).collect(),
        };
        all.iter().map(convert).collect()
    }
}

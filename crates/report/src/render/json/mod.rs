//! `psprocess --json`. Its keys are released: `docs/psprocess.schema.json` describes them.

mod figures;
mod process;
mod thread;

use std::io::{self, Write};

use figures::{Efficiencies, Function, MpiFunction, NamedRegion, ParallelRegion};
use serde::{Serialize, Serializer};

use crate::analysis::{self, Efficiency};
use crate::job::{Job, threads_of};

const SCHEMA: u32 = 1;

#[derive(Serialize)]
struct Document<'a, Threads, Processes> {
    schema: u32,
    job: JobFacts<'a>,
    efficiency: Efficiencies,
    mpi_calls: Vec<MpiFunction<'a>>,
    omp_regions: Vec<ParallelRegion<'a>>,
    regions: Vec<NamedRegion<'a>>,
    functions: Vec<Function>,
    processes: Processes,
    threads: Threads,
}

#[derive(Serialize)]
struct JobFacts<'a> {
    command: Option<&'a str>,
    run: &'a str,
    wall_s: Option<f64>,
    window_s: Option<f64>,
    ranks_expected: Option<u32>,
    ranks_found: usize,
    /// Inclusive ranges, as a file may claim any number of ranks.
    ranks_missing: Vec<[u32; 2]>,
    mpi_jobs: usize,
    unreadable_files: usize,
    complete: bool,
}

pub fn write(out: &mut impl Write, job: &Job) -> io::Result<()> {
    let efficiency = Efficiency::of(job);
    let calls = analysis::mpi_functions(job.counted());
    let parallel = analysis::parallel_regions(job.counted());
    let named = analysis::named_regions(threads_of(job.counted()).map(|(_, thread)| thread));
    let document = Document {
        schema: SCHEMA,
        job: JobFacts {
            command: job.command(),
            run: &job.id,
            wall_s: job.wall(),
            window_s: efficiency.window,
            ranks_expected: job.ranks_expected(),
            ranks_found: job.ranks().len(),
            ranks_missing: job
                .missing_ranks()
                .iter()
                .map(|gap| [*gap.start(), *gap.end()])
                .collect(),
            mpi_jobs: job.mpi_jobs().len(),
            unreadable_files: job.unreadable_files,
            complete: job.is_complete(),
        },
        efficiency: Efficiencies::new(&efficiency),
        mpi_calls: calls.iter().map(MpiFunction::new).collect(),
        omp_regions: parallel.iter().map(ParallelRegion::new).collect(),
        regions: NamedRegion::list(&named),
        functions: Vec::new(),
        processes: List(job.processes.iter().map(process::Process::new)),
        threads: List(job.threads().map(|(process, one)| thread::Thread::new(process, one))),
    };
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}

/// An array whose items are made as they are written.
struct List<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for List<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

/// An object that keeps its keys in order.
struct Map<'a, V>(Vec<(&'a str, V)>);

impl<'a, V> FromIterator<(&'a str, V)> for Map<'a, V> {
    fn from_iter<I: IntoIterator<Item = (&'a str, V)>>(entries: I) -> Self {
        Self(entries.into_iter().collect())
    }
}

impl<V: Serialize> Serialize for Map<'_, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

//! MPI functions, summed over threads and ranks.

use foldhash::HashMap;

use super::Spread;
use crate::job::{Process, Thread};

#[derive(Clone, Debug, PartialEq)]
pub struct MpiFunction<'a> {
    pub name: &'a str,
    pub calls: u64,
    /// Those of the calls whose time is estimated from a sample.
    pub untimed: u64,
    /// Across the processes; one that never called it counts as 0.
    pub time: Spread,
}

/// Longest first.
pub fn mpi_functions(processes: &[Process]) -> Vec<MpiFunction<'_>> {
    mpi_functions_of(processes.iter().map(|process| &process.threads[..]))
}

/// The same, with the spread taken across any groups of threads.
pub fn mpi_functions_of<'a>(
    groups: impl IntoIterator<Item = &'a [Thread]>,
) -> Vec<MpiFunction<'a>> {
    let mut group_count = 0;
    let mut functions: HashMap<&str, (u64, u64, Option<Spread>)> = HashMap::default();
    let mut own: HashMap<&str, (u64, u64, f64)> = HashMap::default();
    for threads in groups {
        group_count += 1;
        for call in threads.iter().flat_map(|thread| &thread.mpi_calls) {
            let (calls, untimed, time) = own.entry(&call.name).or_default();
            *calls = calls.saturating_add(call.calls);
            *untimed = untimed.saturating_add(call.untimed);
            *time += call.time.as_secs_f64();
        }
        for (name, (calls, untimed, time)) in own.drain() {
            let (all_calls, all_untimed, spread) = functions.entry(name).or_default();
            *all_calls = all_calls.saturating_add(calls);
            *all_untimed = all_untimed.saturating_add(untimed);
            Spread::add(spread, time);
        }
    }
    let mut functions: Vec<_> = functions
        .into_iter()
        .filter_map(|(name, (calls, untimed, time))| {
            Some(MpiFunction { name, calls, untimed, time: time?.padded_to(group_count) })
        })
        .collect();
    functions.sort_by(|a, b| b.time.total.total_cmp(&a.time.total).then(a.name.cmp(b.name)));
    functions
}

//! Time, memory and I/O: in total, and as it went.

use perfsuite_format::{self as format, ResourceSample, Role};

use super::Section;
use crate::analysis::Spread;
use crate::job::{Process, Thread};
use crate::render::table::{Cell, Table};
use crate::words;

const MOMENTS_SHOWN: usize = 10;

/// A row of the table of totals.
pub struct Total {
    pub name: String,
    pub total: Cell,
    pub per_process: Option<Spread>,
    pub per_thread: Option<Spread>,
    pub format: fn(f64) -> String,
}

pub fn totals(processes: &[Process]) -> Vec<Total> {
    let usage = |thread: &Thread| thread.record.as_ref()?.usage;
    let totals = [
        of_threads("CPU time (s)", processes, words::time, &|process, thread| {
            process.times(thread).cpu
        }),
        of_threads("page faults", processes, words::count, &|_, thread| {
            usage(thread).map(|usage| usage.minor_faults as f64 + usage.major_faults as f64)
        }),
        of_threads("context switches", processes, words::count, &|_, thread| {
            usage(thread)
                .map(|usage| usage.voluntary_switches as f64 + usage.involuntary_switches as f64)
        }),
        peak_memory(processes),
        transferred("read", processes, |io| io.read_bytes),
        transferred("written", processes, |io| io.written_bytes),
    ];
    totals.into_iter().flatten().collect()
}

fn of_threads(
    name: &str,
    processes: &[Process],
    format: fn(f64) -> String,
    value: &dyn Fn(&Process, &Thread) -> Option<f64>,
) -> Option<Total> {
    let (mut per_process, mut per_thread) = (None, None);
    for process in processes.iter().filter(|process| process.wall().is_some()) {
        let mut sum = 0.0;
        for thread in &process.threads {
            let value = value(process, thread)?;
            sum += value;
            if thread.stands_for() == 1 && thread.role() != Role::Helper {
                Spread::add(&mut per_thread, value);
            }
        }
        Spread::add(&mut per_process, sum);
    }
    let total = Cell::number(per_process?.total, format);
    Some(Total { name: name.into(), total, per_process, per_thread, format })
}

fn of_processes(name: &str, bytes: impl Iterator<Item = u64>) -> Option<Total> {
    let spread = Spread::of(bytes.map(|bytes| bytes as f64))?;
    let (name, total) = (name.into(), Cell::number(spread.total, words::bytes));
    Some(Total { name, total, per_process: Some(spread), per_thread: None, format: words::bytes })
}

/// A simulator's use of memory and files is not the program's.
fn real(processes: &[Process]) -> impl Iterator<Item = &format::Process> + Clone {
    processes.iter().filter(|process| process.wall().is_some()).filter_map(Process::info)
}

/// Ranks, unlike the processes of a script, live at the same time and beside one another.
fn are_peers(processes: &[Process]) -> bool {
    processes.len() == 1 || processes.iter().all(|process| process.rank.is_some())
}

fn peak_memory(processes: &[Process]) -> Option<Total> {
    let peaks =
        of_processes("peak memory", real(processes).filter_map(|info| info.peak_memory_bytes))?;
    let total = if are_peers(processes) { peaks.total } else { Cell::number(None, words::bytes) };
    Some(Total { total, ..peaks })
}

fn transferred(name: &str, processes: &[Process], bytes: fn(format::Io) -> u64) -> Option<Total> {
    let all = real(processes).filter_map(|info| info.io);
    if are_peers(processes) {
        return of_processes(name, all.map(bytes));
    }
    // The kernel adds a child's bytes to its parent's, so a plain sum would count them twice.
    let childless = all.clone().filter(|io| !io.includes_children).map(|io| bytes(io) as f64).sum();
    let each = of_processes(name, all.map(bytes))?;
    Some(Total { total: Cell::number(each.per_process?.max.max(childless), words::bytes), ..each })
}

/// The process that has samples and used most memory.
pub fn sampled(processes: &[Process]) -> Option<(&Process, &[ResourceSample])> {
    let samples =
        processes.iter().filter_map(|one| Some((one, &one.record.as_ref()?.resources[..])));
    let peak =
        |samples: &[ResourceSample]| samples.iter().map(|sample| sample.resident_bytes).max();
    samples.filter(|(_, samples)| !samples.is_empty()).max_by_key(|(_, samples)| peak(samples))
}

/// The CPUs that were busy on average between two samples.
pub fn busy_cpus(before: Option<&ResourceSample>, sample: &ResourceSample) -> Option<f64> {
    let (at, cpu) = before.map(|before| (before.at, before.cpu)).unwrap_or_default();
    let elapsed = sample.at.checked_sub(at).filter(|elapsed| !elapsed.is_zero())?;
    Some(sample.cpu.saturating_sub(cpu).div_duration_f64(elapsed))
}

pub fn over_time(processes: &[Process]) -> Option<Section> {
    let (process, samples) = sampled(processes)?;
    let mut before = None;
    let rows = samples.chunks(samples.len().div_ceil(MOMENTS_SHOWN)).filter_map(|stretch| {
        let last = stretch.last()?;
        Some(vec![
            Cell::number(last.at.as_secs_f64(), words::seconds),
            Cell::number(
                stretch.iter().map(|sample| sample.resident_bytes).max()? as f64,
                words::bytes,
            ),
            Cell::number(busy_cpus(before.replace(last), last), |cpus| format!("{cpus:.2}")),
            Cell::integer(stretch.iter().map(|sample| sample.processes).max()?),
        ])
    });
    let table = Table::new(&["Over time, up to", "memory", "CPUs busy", "processes"], rows);
    let note =
        (processes.len() > 1).then(|| format!("For {}, which used most memory.", process.label()));
    Some(Section { notes: Vec::from_iter(note), ..Section::new(table, usize::MAX)? })
}

//! The sections for what PerfSuite did not record.

use std::io;

use super::Page;
use crate::analysis::{mpi_functions_of, named_regions};
use crate::job::{Process, Thread};
use crate::render::summary::{Section, parts, usage};
use crate::words;

pub fn write(page: &mut Page, process: &Process, thread: &Thread) -> io::Result<()> {
    if thread.record.is_none() {
        return Ok(());
    }
    if process.wall().is_some() {
        resources(page, process, thread)?;
    }
    let functions = mpi_functions_of([std::slice::from_ref(thread)]);
    table(page, "MPI Calls", parts::mpi_calls(&functions, [thread]))?;
    table(page, "Named Regions", parts::named_regions(&named_regions([thread])))?;
    let samples = usage::over_time(std::slice::from_ref(process));
    table(page, "Memory and CPU Over Time", samples)
}

fn table(page: &mut Page, title: &str, section: Option<Section>) -> io::Result<()> {
    let Some(section) = section else { return Ok(()) };
    page.section(title)?;
    section.table.write(page.0, usize::MAX)?;
    section.notes.iter().try_for_each(|note| page.paragraph(note))
}

fn resources(page: &mut Page, process: &Process, thread: &Thread) -> io::Result<()> {
    let times = process.times(thread);
    let with_openmp = |time: Option<f64>| time.filter(|_| process.uses_openmp());
    page.section("Resource Use")?;
    for (label, time) in [
        ("User time (seconds)", times.user),
        ("System time (seconds)", times.system),
        ("From MPI_Init to MPI_Finalize (seconds)", times.window.filter(|_| process.uses_mpi())),
        ("Useful time (seconds)", times.useful),
        ("Time in MPI (seconds)", times.mpi.filter(|_| process.uses_mpi())),
        ("Time in OpenMP waits (seconds)", with_openmp(times.omp_wait)),
        ("Time idle outside parallel regions (seconds)", with_openmp(times.omp_idle)),
    ] {
        page.optional_dotted(label, time.map(|time| words::decimal(time, 3)))?;
    }
    let usage = thread.record.as_ref().and_then(|record| record.usage);
    let io = process.info().and_then(|info| info.io);
    let whose = if io.is_some_and(|io| io.includes_children) {
        "process and its children"
    } else {
        "process"
    };
    for (label, count) in [
        ("Minor page faults", usage.map(|usage| usage.minor_faults)),
        ("Major page faults", usage.map(|usage| usage.major_faults)),
        ("Voluntary context switches", usage.map(|usage| usage.voluntary_switches)),
        ("Involuntary context switches", usage.map(|usage| usage.involuntary_switches)),
        (
            "Peak memory of the process (bytes)",
            process.info().and_then(|info| info.peak_memory_bytes),
        ),
        (&format!("Bytes read by the {whose}"), io.map(|io| io.read_bytes)),
        (&format!("Bytes written by the {whose}"), io.map(|io| io.written_bytes)),
    ] {
        page.optional_dotted(label, count.map(words::integer))?;
    }
    Ok(())
}

//! `psprocess -x`: each thread's profile by module, file, function and line.

use std::collections::BTreeMap;
use std::io::{self, Write};

use perfsuite_format::write::ProcessedWriter;
use perfsuite_format::{NamedSamples, Processed};

use super::sites::Sites;
use crate::job::{Process, Thread};
use crate::rewrite::Adapter;
use crate::symbols::Symbols;

/// Lines with less than `least_share` percent of their thread's samples are left out.
/// Returns why some code has no names.
pub fn write(
    out: &mut dyn Write,
    threads: &[(&Process, &Thread)],
    symbols: &mut Symbols,
    least_share: f64,
) -> io::Result<Vec<String>> {
    let (mut adapter, mut sites) = (Adapter::new(out), Sites::new(symbols));
    let mut writer = ProcessedWriter::new(&mut adapter, threads.len() > 1);
    for (process, thread) in threads {
        let Some(profile) = &thread.profile else { continue };
        let (mut hits, mut sums) = (Vec::new(), BTreeMap::<_, u64>::new());
        sites.visit(process, profile, |site, count| hits.push((site, count)));
        for (site, count) in hits {
            let (module, source) = (&sites.all[site].module.path, &sites.all[site].frames[0]);
            let sum =
                sums.entry((module, &source.file, &source.function, source.line)).or_default();
            *sum = sum.saturating_add(count);
        }
        let least = least_share / 100.0 * profile.info.total_samples as f64 - 1e-9;
        let lines = sums.into_iter().filter(|&(_, count)| count as f64 >= least);
        let lines = lines.map(|((module, file, function, line), count)| {
            let (module, file, function) = (module.clone(), file.clone(), function.clone());
            NamedSamples { module, file, function, line, count }
        });
        let mapper =
            profile.processed.as_ref().map_or("addr2line".into(), |old| old.mapper.clone());
        let processed = Processed { mapper, lines: lines.collect() };
        writer.report(&thread.header, process.machine.as_deref(), &profile.info, &processed);
    }
    // The adapter has the cause of any failure.
    let _ = writer.finish();
    adapter.result.map(|()| sites.warnings())
}

//! Combines reports into one file, and splits such a file again.

use std::io::{self, Write};

use perfsuite_format::Report;
use perfsuite_format::write::{Syntax, Writer};

/// Writes a `multihwpcreport`, one file's reports at a time.
pub fn combine(out: &mut dyn Write, files: impl Iterator<Item = Vec<Report>>) -> io::Result<()> {
    let mut adapter = Adapter { out, result: Ok(()) };
    let mut writer = Writer::multi(&mut adapter, Syntax::Xml, "psprocess");
    for reports in files {
        for (index, report) in reports.iter().enumerate() {
            writer.report(report, reports[..index].last());
        }
    }
    // The adapter has the cause of any failure.
    let _ = writer.finish();
    adapter.result
}

/// Writes a report as a file of its own, with its machine and process.
pub fn single(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let mut adapter = Adapter { out, result: Ok(()) };
    let mut writer = Writer::single(&mut adapter, Syntax::Xml);
    writer.report(report, None);
    let _ = writer.finish();
    adapter.result
}

/// `PREFIX.THREAD.PID.HOST.xml`, with `PID-N` from the second `attempt`, which is number 1.
/// Nothing that a report holds can make it a path or a hidden file.
pub fn file_name(report: &Report, prefix: Option<&str>, attempt: u64) -> String {
    let safe = |text: &str| -> String {
        let is_safe = |one: char| one.is_alphanumeric() || "._+-".contains(one);
        let characters = text.trim_start_matches(['.', '-']).chars().take(48);
        characters.map(|one| if is_safe(one) { one } else { '_' }).collect()
    };
    let header = &report.header;
    let command = header.command.as_deref().and_then(|path| path.rsplit('/').next()).map(safe);
    let command = command.filter(|command| !command.is_empty());
    let parts = [
        Some(prefix.or(command.as_deref()).unwrap_or("report").to_owned()),
        header.thread.map(|thread| thread.to_string()),
        Some(match (header.pid.unwrap_or(0), attempt) {
            (pid, 0) => pid.to_string(),
            (pid, attempt) => format!("{pid}-{attempt}"),
        }),
        Some(safe(&header.host)),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(".") + ".xml"
}

struct Adapter<'a> {
    out: &'a mut dyn Write,
    result: io::Result<()>,
}

impl std::fmt::Write for Adapter<'_> {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.result = self.out.write_all(text.as_bytes());
        self.result.as_ref().map_err(|_| std::fmt::Error).copied()
    }
}

//! Combines reports into one file, and splits such a file again.

use std::io::{self, Write};

use perfsuite_format::write::{ProcessedWriter, Syntax, Writer};
use perfsuite_format::{Processed, Profile, Report};

/// Writes a `multihwpcreport`, one file's reports at a time; or of processed profiles, a
/// `multihwpcprofilereport`.
pub fn combine(out: &mut dyn Write, files: impl Iterator<Item = Vec<Report>>) -> io::Result<()> {
    let (mut adapter, mut files) = (Adapter::new(out), files.peekable());
    let mixed =
        || io::Error::other("raw and processed reports do not combine; use -x for profiles");
    // The adapter has the cause of any failure to write.
    if files.peek().and_then(|reports| processed(reports.first()?)).is_some() {
        let mut writer = ProcessedWriter::new(&mut adapter, true);
        for report in files.flatten() {
            let (info, lines) = processed(&report).ok_or_else(mixed)?;
            writer.report(&report.header, report.machine.as_deref(), info, lines);
        }
        let _ = writer.finish();
        return adapter.result;
    }
    let mut writer = Writer::multi(&mut adapter, Syntax::Xml, "psprocess");
    for reports in files {
        for (index, report) in reports.iter().enumerate() {
            if processed(report).is_some() {
                return Err(mixed());
            }
            writer.report(report, reports[..index].last());
        }
    }
    let _ = writer.finish();
    adapter.result
}

/// Writes a report as a file of its own, with its machine and process.
pub fn single(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let mut adapter = Adapter::new(out);
    if let Some((info, lines)) = processed(report) {
        let mut writer = ProcessedWriter::new(&mut adapter, false);
        writer.report(&report.header, report.machine.as_deref(), info, lines);
        let _ = writer.finish();
    } else {
        let mut writer = Writer::single(&mut adapter, Syntax::Xml);
        writer.report(report, None);
        let _ = writer.finish();
    }
    adapter.result
}

fn processed(report: &Report) -> Option<(&Profile, &Processed)> {
    let profile = report.profile.as_ref()?;
    Some((&profile.info, profile.processed.as_ref()?))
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

pub(crate) struct Adapter<'a> {
    out: &'a mut dyn Write,
    pub result: io::Result<()>,
}

impl<'a> Adapter<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        Self { out, result: Ok(()) }
    }
}

impl std::fmt::Write for Adapter<'_> {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.result = self.out.write_all(text.as_bytes());
        self.result.as_ref().map_err(|_| std::fmt::Error).copied()
    }
}

//! Reads PerfSuite's files and ours. Elements and attributes that it does not know are skipped.

mod counts;
mod cursor;
mod error;
mod extension;
mod input;
mod machine;
mod plain;
mod processed;
mod profile;
mod report;
mod tag;
mod tokens;
mod value;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::Arc;

pub use cursor::Cursor;
pub use error::{Error, Problem, Result};
pub use value::{Hex, Value};

use crate::{FORMAT_VERSION, Machine, Report, Text};

pub const MAX_FILE_BYTES: u64 = 4 << 30;
/// Of one tag, text or comment. A command line can take a few megabytes.
pub const MAX_TOKEN_BYTES: u64 = 16 << 20;
pub const MAX_DEPTH: usize = 128;
/// Of one element; also the number of namespaces in scope.
pub const MAX_ATTRIBUTES: usize = 128;
/// Of one report or named region.
pub const MAX_EVENTS: usize = 1024;

/// The reports of one document.
pub fn reports(bytes: impl BufRead) -> Result<Vec<Report>> {
    let mut reports = Vec::new();
    Reader::default().read(bytes, |report| reports.push(report))?;
    Ok(reports)
}

/// Opens a document, unless it is past the size limit.
pub fn open(path: &Path) -> Result<BufReader<File>> {
    let file = File::open(path)?;
    if file.metadata()?.len() > MAX_FILE_BYTES {
        return Err(Problem::TooLarge.into());
    }
    Ok(BufReader::with_capacity(32 << 10, file))
}

/// The reports that one reader returns share their names and machines, also across documents.
#[derive(Default)]
pub struct Reader {
    names: foldhash::HashSet<Text>,
    /// The last machine, and how it was spelt if it can be recognised by that.
    machine: Option<(Arc<Machine>, Option<String>)>,
}

impl Reader {
    /// Passes on each report as it ends, so an error can follow some that are sound.
    pub fn read(&mut self, bytes: impl BufRead, mut each: impl FnMut(Report)) -> Result<()> {
        let mut xml = Cursor::open(bytes)?;
        let mut earlier = report::Earlier::default();
        match xml.name() {
            "hwpcreport" => each(self.report(&mut xml, &mut earlier)?),
            "hwpcprofilereport" => each(self.processed_report(&mut xml)?),
            "multihwpcreport" | "multihwpcprofilereport" => {
                check_version(&xml)?;
                while xml.child()? {
                    match xml.name() {
                        "hwpcreport" => each(self.report(&mut xml, &mut earlier)?),
                        "hwpcprofilereport" => each(self.processed_report(&mut xml)?),
                        _ => xml.skip()?,
                    }
                }
            }
            _ => return Err(xml.foreign("a PerfSuite report")),
        }
        xml.finish()
    }

    fn share(&mut self, text: &str) -> Text {
        self.names.get(text).cloned().unwrap_or_else(|| {
            let text = Text::from(text);
            self.names.insert(text.clone());
            text
        })
    }

    fn content(&mut self, xml: &mut Cursor<impl BufRead>) -> Result<Text> {
        Ok(self.share(xml.text()?.trim_ascii()))
    }

    fn required(&mut self, xml: &Cursor<impl BufRead>, name: &str) -> Result<Text> {
        Ok(self.share(xml.string(name)?))
    }

    fn optional(&mut self, xml: &Cursor<impl BufRead>, name: &str) -> Option<Text> {
        xml.attribute(name).map(|text| self.share(text))
    }
}

fn check_version(xml: &Cursor<impl BufRead>) -> Result<()> {
    match xml.optional("psx:format")? {
        Some(version) if version > FORMAT_VERSION => Err(Problem::Newer(version).into()),
        _ => Ok(()),
    }
}

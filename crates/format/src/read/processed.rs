//! The `hwpcprofilereport` element: a profile whose addresses `psprocess -x` has named.

use std::io::BufRead;

use super::{Cursor, Reader, Result};
use crate::{EventKind, NamedSamples, Processed, Profile, ProfileRecord, Report, Text, UNKNOWN};

impl Reader {
    pub(super) fn processed_report(&mut self, xml: &mut Cursor<impl BufRead>) -> Result<Report> {
        let mut report = self.blank_report(xml);
        let mut execution = None;
        while xml.child()? {
            match xml.name() {
                // The date and host outside it are those of the processing.
                "executioninfo" => {
                    while xml.child()? {
                        match xml.name() {
                            "machineinfo" => report.machine = Some(self.machine(xml)?),
                            _ => self.header_field(xml, &mut report.header)?,
                        }
                    }
                    execution = Some(());
                }
                "hwpcprofile" if report.profile.is_some() => {
                    return Err(xml.invalid("a report has more than one <hwpcprofile>".into()));
                }
                "hwpcprofile" => report.profile = Some(Box::new(self.processed_profile(xml)?)),
                _ => xml.skip()?,
            }
        }
        xml.found(execution, "hwpcprofilereport", "executioninfo")?;
        xml.found(report.profile.as_ref(), "hwpcprofilereport", "hwpcprofile")?;
        Ok(report)
    }

    fn processed_profile(&mut self, xml: &mut Cursor<impl BufRead>) -> Result<ProfileRecord> {
        let mapper = self.optional(xml, "mapper").unwrap_or_default();
        let (mut info, mut period, mut total, mut lines) = (None, None, None, Vec::new());
        while xml.child()? {
            match xml.name() {
                "hwpcevent" => {
                    info = Some(Profile {
                        class: xml.required("class")?,
                        event: self.required(xml, "name")?,
                        kind: xml.optional("type")?.unwrap_or(EventKind::Native),
                        domain: xml.required("domain")?,
                        instead_of: None,
                        period: None,
                        total_samples: 0,
                        lost_samples: 0,
                    });
                    xml.skip()?;
                }
                "period" => period = Some(xml.content()?).filter(|&events| events > 0),
                "totalsamples" => total = Some(xml.content()?),
                "module" => self.named_module(xml, &mut lines)?,
                _ => xml.skip()?,
            }
        }
        let info = xml.found(info, "hwpcprofile", "hwpcevent")?;
        let total_samples = xml.found(total, "hwpcprofile", "totalsamples")?;
        lines.retain(|line| line.count > 0);
        Ok(ProfileRecord {
            info: Profile { period, total_samples, ..info },
            modules: Vec::new(),
            processed: Some(Processed { mapper, lines }),
        })
    }

    fn named_module(
        &mut self,
        xml: &mut Cursor<impl BufRead>,
        lines: &mut Vec<NamedSamples>,
    ) -> Result<()> {
        let module = self.required(xml, "name")?;
        while child_named(xml, "file")? {
            let file = self.known_name(xml)?;
            while child_named(xml, "function")? {
                let function = self.known_name(xml)?;
                while child_named(xml, "line")? {
                    let (module, file, function) = (module.clone(), file.clone(), function.clone());
                    // addr2line, which PerfSuite used, prints `?` for some unknown lines.
                    let line = xml.string("lineno")?.trim().parse().ok().filter(|&line| line > 0);
                    let count = xml.content()?;
                    lines.push(NamedSamples { module, file, function, line, count });
                }
            }
        }
        Ok(())
    }

    fn known_name(&mut self, xml: &Cursor<impl BufRead>) -> Result<Option<Text>> {
        Ok(Some(self.required(xml, "name")?).filter(|name| &**name != UNKNOWN))
    }
}

fn child_named(xml: &mut Cursor<impl BufRead>, name: &str) -> Result<bool> {
    while xml.child()? {
        if xml.name() == name {
            return Ok(true);
        }
        xml.skip()?;
    }
    Ok(false)
}

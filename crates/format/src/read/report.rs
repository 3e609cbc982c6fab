//! The `hwpcreport` element.

use std::io::BufRead;
use std::sync::Arc;

use super::{Cursor, Reader, Result, check_version, extension};
use crate::{Header, Machine, ProcessRecord, Report, Text, WallClock};

/// What the reports before it in the file lend to a report.
#[derive(Default)]
pub(super) struct Earlier {
    host: Text,
    pid: Option<u32>,
    machine: Option<Arc<Machine>>,
    process: Option<Arc<ProcessRecord>>,
}

impl Earlier {
    fn lend_to(&mut self, report: &mut Report) {
        if self.host == report.header.host {
            if report.machine.is_none() {
                report.machine = self.machine.take();
            }
            let continues = report.thread.is_some() && self.pid == report.header.pid;
            if report.process.is_none() && continues {
                report.process = self.process.take();
            }
        }
        *self = Self {
            host: report.header.host.clone(),
            pid: report.header.pid,
            machine: report.machine.clone(),
            process: report.process.clone(),
        };
    }
}

impl Reader {
    pub(super) fn report(
        &mut self,
        xml: &mut Cursor<impl BufRead>,
        earlier: &mut Earlier,
    ) -> Result<Report> {
        check_version(xml)?;
        let mut report = self.blank_report(xml);
        let (mut has_host, mut has_wall_clock) = (false, false);
        while xml.child()? {
            match xml.name() {
                "machineinfo" => report.machine = Some(self.machine(xml)?),
                "hwpceventdata" => report.counting = Some(self.counts(xml, &mut report.events)?),
                "hwpcprofiledata" | "psx:sampling" => {
                    report.profile = Some(Box::new(self.profile(xml)?));
                }
                "psx:process" => report.process = Some(Arc::new(self.process(xml)?)),
                "psx:task" => report.thread = Some(self.thread(xml)?),
                "psx:mpicall" => report.mpi_calls.push(self.mpi_call(xml)?),
                "psx:parallel" => report.omp_regions.push(extension::omp_region(xml)?),
                "psx:region" => report.regions.push(self.region(xml)?),
                name => {
                    has_host |= name == "hostname";
                    has_wall_clock |= name == "wallclock";
                    self.header_field(xml, &mut report.header)?;
                }
            }
        }
        xml.found(has_host.then_some(()), "hwpcreport", "hostname")?;
        xml.found(has_wall_clock.then_some(()), "hwpcreport", "wallclock")?;
        let has_data = report.counting.is_some() || report.profile.is_some();
        xml.found(
            (has_data || report.thread.is_some()).then_some(()),
            "hwpcreport",
            "hwpceventdata",
        )?;
        earlier.lend_to(&mut report);
        if report.thread.is_some() {
            xml.found(report.process.as_ref(), "hwpcreport", "psx:process")?;
        }
        Ok(report)
    }

    /// A report with nothing in it but the generator, which is an attribute of the current tag.
    pub fn blank_report(&mut self, xml: &Cursor<impl BufRead>) -> Report {
        let header = Header {
            generator: self.optional(xml, "generator").unwrap_or_default(),
            date: Text::default(),
            host: Text::default(),
            domain_name: Text::default(),
            pid: None,
            thread: None,
            user: None,
            command: None,
            md5: None,
            annotation: None,
            wall_clock: WallClock::Ticks(0),
            user_seconds: 0.0,
            system_seconds: 0.0,
        };
        Report {
            header,
            machine: None,
            process: None,
            thread: None,
            counting: None,
            events: Vec::new(),
            mpi_calls: Vec::new(),
            omp_regions: Vec::new(),
            regions: Vec::new(),
            profile: None,
        }
    }

    /// Reads the current element into the header, or skips it if it is no part of one.
    pub fn header_field(
        &mut self,
        xml: &mut Cursor<impl BufRead>,
        header: &mut Header,
    ) -> Result<()> {
        match xml.name() {
            "date" => header.date = self.content(xml)?,
            "hostname" => header.host = self.content(xml)?,
            "domainname" => header.domain_name = self.content(xml)?,
            "pid" => header.pid = Some(xml.content()?),
            "thread" => header.thread = Some(xml.content()?),
            "username" => header.user = Some(self.content(xml)?),
            "command" => {
                header.md5 = self.optional(xml, "md5sum");
                header.command = Some(self.content(xml)?);
            }
            "annotation" => header.annotation = Some(self.share(xml.text()?)),
            "wallclock" => {
                header.wall_clock = match xml.string("units")? {
                    "ticks" => WallClock::Ticks(xml.content()?),
                    "seconds" => WallClock::Seconds(xml.content()?),
                    units => {
                        let message =
                            format!("<wallclock> is in \"{units:.60}\", not ticks or seconds");
                        return Err(xml.invalid(message));
                    }
                };
            }
            "cputime" => {
                while xml.child()? {
                    match xml.name() {
                        "usertime" => header.user_seconds = xml.content()?,
                        "systemtime" => header.system_seconds = xml.content()?,
                        _ => xml.skip()?,
                    }
                }
            }
            _ => xml.skip()?,
        }
        Ok(())
    }
}

//! The elements of our namespace.

use std::io::BufRead;

use super::{Cursor, Hex, Reader, Result, counts};
use crate::{
    CodeObject, CodeSite, Io, MpiCall, OmpRegion, Process, ProcessRecord, Region, RegionRecord,
    ResourceSample, Thread, TimeSplit, Usage,
};

impl Reader {
    pub(super) fn process(&mut self, xml: &mut Cursor<impl BufRead>) -> Result<ProcessRecord> {
        let mut info = Process {
            source: xml.required("source")?,
            run: self.optional(xml, "run"),
            run_named: xml.or_default("runnamed")?,
            launch: self.required(xml, "launch")?,
            parent_pid: xml.required("parent")?,
            arguments: self.required(xml, "arguments")?,
            started: xml.required("started")?,
            wall: xml.required("wall")?,
            ending: xml.required("ending")?,
            ending_code: xml.optional("code")?,
            uses_mpi: xml.or_default("mpi")?,
            rank: xml.optional("rank")?,
            world_size: xml.optional("ranks")?,
            window: xml.optional("window")?,
            mpi_timed: xml.or_default("mpitimed")?,
            openmp_timed: xml.or_default("openmptimed")?,
            uses_openmp: xml.or_default("openmp")?,
            unmeasured_threads: xml.or_default("unmeasured")?,
            cpu: xml.optional("cpu")?,
            peak_memory_bytes: xml.optional("peakmemory")?,
            io: None,
        };
        let (mut objects, mut resources) = (Vec::new(), Vec::new());
        while xml.child()? {
            match xml.name() {
                "psx:io" => {
                    info.io = Some(Io {
                        read_bytes: xml.required("read")?,
                        written_bytes: xml.required("written")?,
                        includes_children: xml.or_default("children")?,
                    });
                }
                "psx:object" => objects.push(CodeObject {
                    id: xml.required("id")?,
                    path: self.required(xml, "path")?,
                    build_id: self.optional(xml, "buildid"),
                }),
                "psx:moment" => resources.push(ResourceSample {
                    at: xml.required("at")?,
                    resident_bytes: xml.required("resident")?,
                    cpu: xml.required("cpu")?,
                    processes: xml.required("processes")?,
                }),
                _ => {}
            }
            xml.skip()?;
        }
        objects.shrink_to_fit();
        Ok(ProcessRecord { info, objects, resources })
    }

    pub(super) fn thread(&mut self, xml: &mut Cursor<impl BufRead>) -> Result<Thread> {
        let mut thread = Thread {
            role: xml.required("role")?,
            status: xml.required("status")?,
            stands_for: xml.optional("standsfor")?.unwrap_or(1),
            started: xml.required("started")?,
            team_slot: xml.optional("slot")?,
            affinity: self.optional(xml, "affinity"),
            usage: None,
            life: TimeSplit::default(),
            mpi_margin: xml.optional("mpimargin")?.unwrap_or_default(),
            window: None,
        };
        let mut life = None;
        while xml.child()? {
            match xml.name() {
                "psx:usage" => {
                    thread.usage = Some(Usage {
                        minor_faults: xml.required("minorfaults")?,
                        major_faults: xml.required("majorfaults")?,
                        voluntary_switches: xml.required("voluntary")?,
                        involuntary_switches: xml.required("involuntary")?,
                    });
                }
                "psx:life" => life = Some(time_split(xml)?),
                "psx:window" => thread.window = Some(time_split(xml)?),
                _ => {}
            }
            xml.skip()?;
        }
        thread.life = xml.found(life, "psx:task", "psx:life")?;
        Ok(thread)
    }

    pub(super) fn mpi_call(&mut self, xml: &mut Cursor<impl BufRead>) -> Result<MpiCall> {
        let name = self.required(xml, "name")?;
        let untimed = xml.optional("untimed")?.unwrap_or(0);
        let call =
            MpiCall { name, calls: xml.required("calls")?, untimed, time: xml.required("time")? };
        xml.skip()?;
        Ok(call)
    }

    pub(super) fn region(&mut self, xml: &mut Cursor<impl BufRead>) -> Result<RegionRecord> {
        let info = Region {
            id: xml.required("id")?,
            parent: xml.optional("parent")?,
            name: self.required(xml, "name")?,
            calls: xml.required("calls")?,
            time: xml.required("time")?,
        };
        let mut counts = Vec::new();
        while xml.child()? {
            match xml.name() {
                "psx:count" => counts.push((self.required(xml, "event")?, counts::part(xml)?)),
                _ => xml.skip()?,
            }
            counts::check_number_of_events(xml, counts.len())?;
        }
        Ok(RegionRecord { info, counts })
    }
}

fn time_split(xml: &Cursor<impl BufRead>) -> Result<TimeSplit> {
    Ok(TimeSplit {
        wall: xml.required("wall")?,
        cpu: xml.required("cpu")?,
        mpi: xml.or_default("mpi")?,
        mpi_cpu: xml.or_default("mpicpu")?,
        omp_wait: xml.or_default("ompwait")?,
        omp_idle: xml.or_default("ompidle")?,
    })
}

pub(super) fn omp_region(xml: &mut Cursor<impl BufRead>) -> Result<OmpRegion> {
    let site = match xml.optional("object")? {
        Some(object) => Some(CodeSite { object, address: xml.required::<Hex>("address")?.0 }),
        None => None,
    };
    let region = OmpRegion {
        site,
        calls: xml.required("calls")?,
        work: xml.required("work")?,
        wait: xml.required("wait")?,
        mpi: xml.or_default("mpi")?,
    };
    xml.skip()?;
    Ok(region)
}

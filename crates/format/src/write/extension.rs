//! The elements of our namespace.
//!
//! TAU and Eclipse PTP match elements by local name, so none of these may share one with PerfSuite's.

use std::fmt::{Display, Write};

use super::Writer;
use crate::{
    CodeObject, MpiCall, OmpRegion, Process, Reading, Region, ResourceSample, Thread, TimeSplit,
};

impl<W: Write> Writer<W> {
    pub fn process<S: Display>(
        &mut self,
        process: &Process<S>,
        objects: impl Iterator<Item = CodeObject<S>>,
        resources: &[ResourceSample],
    ) {
        let markup = &mut self.markup;
        markup
            .tag("psx:process")
            .attribute("source", process.source)
            .optional("run", process.run.as_ref())
            .flag("runnamed", process.run_named)
            .attribute("launch", &process.launch)
            .attribute("parent", process.parent_pid)
            .attribute("arguments", &process.arguments)
            .seconds("started", process.started)
            .seconds("wall", process.wall)
            .attribute("ending", process.ending)
            .optional("code", process.ending_code)
            .flag("mpi", process.uses_mpi)
            .optional("rank", process.rank)
            .optional("ranks", process.world_size)
            .seconds("window", process.window)
            .flag("mpitimed", process.mpi_timed)
            .flag("openmptimed", process.openmp_timed)
            .flag("openmp", process.uses_openmp)
            .attribute("unmeasured", process.unmeasured_threads)
            .seconds("cpu", process.cpu)
            .optional("peakmemory", process.peak_memory_bytes)
            .children();
        if let Some(io) = process.io {
            markup.tag("psx:io").attribute("read", io.read_bytes);
            markup.attribute("written", io.written_bytes);
            markup.flag("children", io.includes_children).empty();
        }
        for object in objects {
            markup.tag("psx:object").attribute("id", object.id).attribute("path", &object.path);
            markup.optional("buildid", object.build_id.as_ref()).empty();
        }
        for sample in resources {
            markup.tag("psx:moment").seconds("at", sample.at);
            markup.attribute("resident", sample.resident_bytes).seconds("cpu", sample.cpu);
            markup.attribute("processes", sample.processes).empty();
        }
        markup.close("psx:process");
    }

    pub fn thread<S: Display>(&mut self, thread: &Thread<S>) {
        self.markup
            .tag("psx:task")
            .attribute("role", thread.role)
            .attribute("status", thread.status)
            .optional("standsfor", Some(thread.stands_for).filter(|&threads| threads != 1))
            .seconds("started", thread.started)
            .optional("slot", thread.team_slot)
            .optional("affinity", thread.affinity.as_ref())
            .seconds("mpimargin", Some(thread.mpi_margin).filter(|margin| !margin.is_zero()))
            .children();
        if let Some(usage) = thread.usage {
            self.markup
                .tag("psx:usage")
                .attribute("minorfaults", usage.minor_faults)
                .attribute("majorfaults", usage.major_faults)
                .attribute("voluntary", usage.voluntary_switches)
                .attribute("involuntary", usage.involuntary_switches)
                .empty();
        }
        self.time_split("psx:life", &thread.life);
        if let Some(window) = &thread.window {
            self.time_split("psx:window", window);
        }
        self.markup.close("psx:task");
    }

    fn time_split(&mut self, name: &str, split: &TimeSplit) {
        self.markup.tag(name).seconds("wall", split.wall).seconds("cpu", split.cpu);
        let parts = [
            ("mpi", split.mpi),
            ("mpicpu", split.mpi_cpu),
            ("ompwait", split.omp_wait),
            ("ompidle", split.omp_idle),
        ];
        for (name, time) in parts.into_iter().filter(|(_, time)| !time.is_zero()) {
            self.markup.seconds(name, time);
        }
        self.markup.empty();
    }

    pub fn mpi_call<S: Display>(&mut self, call: &MpiCall<S>) {
        self.markup.tag("psx:mpicall").attribute("name", &call.name);
        self.markup.attribute("calls", call.calls);
        self.markup.optional("untimed", Some(call.untimed).filter(|&calls| calls != 0));
        self.markup.seconds("time", call.time).empty();
    }

    pub fn omp_region(&mut self, region: &OmpRegion) {
        let markup = self.markup.tag("psx:parallel");
        if let Some(site) = region.site {
            markup.attribute("object", site.object);
            markup.attribute("address", format_args!("{:x}", site.address));
        }
        markup.attribute("calls", region.calls).seconds("work", region.work);
        markup.seconds("wait", region.wait).seconds("mpi", region.mpi).empty();
    }

    pub fn region<S: Display>(
        &mut self,
        region: &Region<S>,
        counts: impl Iterator<Item = (S, Reading)>,
    ) {
        self.markup.tag("psx:region").attribute("id", region.id).optional("parent", region.parent);
        self.markup.attribute("name", &region.name).attribute("calls", region.calls);
        self.markup.seconds("time", region.time).children();
        for (event, reading) in counts {
            self.part_of_event("psx:count", &event, Some(reading));
        }
        self.markup.close("psx:region");
    }

    /// An event's count over a part of the thread's life.
    pub(super) fn part_of_event(&mut self, name: &str, event: &dyn Display, part: Option<Reading>) {
        let Some(reading) = part else { return };
        self.markup.tag(name).attribute("event", event).optional("value", reading.value());
        self.quality(reading);
        self.markup.empty();
    }
}

//! What each small step of a program costs.

use perfsuite_tests::{Mpi, Program};

use crate::Bench;
use crate::rounds::Rounds;
use crate::rounds::Target::{AtLeast, AtMost, None as Noted};

const TIMER: &str = "./loops timer";

impl Bench {
    pub fn start(&self) {
        Program::new("benchmark/papi_true.c").flags("-lpapi").build(&self.scratch);
        let tools = ["", &self.ours, &self.perf_stat].map(|tool| format!("{tool} true"));
        let [bare, ours, perf] = tools.each_ref().map(String::as_str);
        let rounds = self.run_short(
            [bare, ours, perf, "./papi_true"].map(|command| format!("./launch 20 {command}")),
        );
        rounds.show("`true`, ms", Noted, |[bare, ..]| bare / 1e6);
        rounds.show("`psrun-preload true`, ms", Noted, |[_, ours, ..]| ours / 1e6);
        rounds.show("`perf stat true` / ours", AtLeast(6.0), |[_, ours, perf, _]| perf / ours);
        rounds.show("an empty PAPI program / ours", Noted, |[_, ours, _, papi]| papi / ours);
    }

    /// The command that prints what `tool` adds to a `call` or a `poll`.
    fn added_to_mpi(tool: &str, kind: &str) -> String {
        format!("{} {tool} ./mpi_loops added-to-{kind}", Mpi::Open.run(1))
    }

    pub fn mpi_calls(&self, kind: &str) -> Rounds<1> {
        self.run_short([Self::added_to_mpi(&self.ours, kind)])
    }

    pub fn mpi(&self) {
        let [ours, peer] =
            [&self.ours, "eztrace -o out -t openmpi"].map(|tool| Self::added_to_mpi(tool, "call"));
        let rounds = self.run_short([TIMER, &ours, &peer]);
        rounds.show("two reads of the timer, ns", Noted, |[timer, ..]| timer);
        rounds.show("added to an MPI call, ns", Noted, |[_, ours, _]| ours);
        rounds.show("… / two reads", AtMost(1.75), |[timer, ours, _]| ours / timer);
        rounds.show("added by EZTrace / by us", AtLeast(6.0), |[_, ours, peer]| peer / ours);
        self.mpi_calls("poll").show("added to one of many polls, ns", Noted, |[ours]| ours);
    }

    /// Two timer reads, a bare OpenMP region, and what we add to one.
    pub fn regions(&self) -> Rounds<3> {
        self.run_short([TIMER, "./loops region", &format!("{} ./loops added-to-region", self.ours)])
    }

    pub fn openmp(&self) {
        let rounds = self.regions();
        rounds.show("an OpenMP region of 2 threads, ns", Noted, |[_, bare, _]| bare);
        rounds.show("added to it, ns", Noted, |[.., added]| added);
        rounds.show("… / two reads", AtMost(10.0), |[timer, _, added]| added / timer);
    }

    pub fn thread(&self) {
        let ours = format!("{} ./loops thread", self.ours);
        let rounds = self.run_short(["./loops thread", "./loops events", &ours]);
        rounds.show("create and join a thread, µs", Noted, |[bare, ..]| bare / 1e3);
        rounds.show("open, read and close two events, µs", Noted, |[_, events, _]| events / 1e3);
        rounds.show("create and join one under us, µs", Noted, |[.., ours]| ours / 1e3);
        rounds.show("… / (twice the first + the second)", AtMost(1.0), |[bare, events, ours]| {
            ours / (2.0 * bare + events)
        });
    }

    /// The percentage of its time that a busy thread loses to interrupts: bare, under `--profile`,
    /// and under `perf record`.
    pub fn interrupts(&self) -> Rounds<3> {
        let tools = ["", &format!("{} -q --profile", self.ours), "perf record -q -o /dev/null"];
        self.run_short(tools.map(|tool| format!("{tool} ./loops interrupted")))
    }

    pub fn sample(&self) {
        let rounds = self.interrupts();
        rounds.show("time lost to `--profile`'s samples, %", Noted, |[bare, ours, _]| ours - bare);
        rounds.show("and to `perf record`'s, %", Noted, |[bare, _, perf]| perf - bare);
    }

    pub fn memory(&self) {
        let [few, many] = [0, 200].map(|threads| format!("{} ./resident {threads}", self.ours));
        let rounds = self.run_long(["./resident 0", &few, "./resident 200", &many]);
        rounds.show("memory added to a process, MB", AtMost(2.0), |[bare, ours, ..]| {
            (ours - bare) / 1024.0
        });
        rounds.show("and to each live thread, KB", AtMost(16.0), |[a, b, c, d]| {
            ((d - c) - (b - a)) / 200.0
        });
    }
}

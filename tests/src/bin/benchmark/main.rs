//! What the installed product costs, beside the bare program and its peers. `scripts/benchmark.sh`
//! runs it, and `docs/performance.md` explains it.

mod rounds;

use perfsuite_tests::{Mpi, Program, Records, Scratch, prepare_hpcc, project_root};

use rounds::Target::{AtLeast, AtMost, None as Noted};
use rounds::{Rounds, row};

struct Bench {
    scratch: Scratch,
    rounds: usize,
    /// `psrun-preload` with its defaults, or with software events where those would open nothing.
    ours: String,
    perf_stat: String,
}

type Part = fn(&Bench);

fn main() {
    let mut wanted: Vec<String> = std::env::args().skip(1).collect();
    let rounds = match wanted.first().map(String::as_str) {
        Some("--rounds") => {
            wanted.drain(..2).nth(1).and_then(|count| count.parse().ok()).expect("--rounds N")
        }
        _ => 11,
    };
    let scratch = Scratch::new();
    let has_pmu = scratch.run("psrun --strict -e cycles -o out/ true").status.success();
    let events = if has_pmu { "" } else { "-e task-clock,page-faults" };
    let (ours, perf_stat) =
        (format!("psrun-preload {events} -o out/"), format!("perf stat {events} -o /dev/null"));
    for program in ["launch", "loops", "resident"] {
        Program::new(&format!("benchmark/{program}.c")).flags("-O2 -fopenmp").build(&scratch);
    }
    let with_mpi =
        Program::new("benchmark/loops.c").mpi(Mpi::Open).flags("-O2 -fopenmp -DWITH_MPI");
    with_mpi.named("mpi_loop").build(&scratch);
    let bench = Bench { scratch, rounds, ours, perf_stat };
    let parts: [(&str, Part); 7] = [
        ("start", Bench::start),
        ("mpi", Bench::mpi),
        ("openmp", Bench::openmp),
        ("thread", Bench::thread),
        ("job", Bench::job),
        ("memory", Bench::memory),
        ("report", Bench::report),
    ];
    assert!(
        wanted.iter().all(|name| parts.iter().any(|(known, _)| known == name)),
        "no such part: {wanted:?}"
    );
    println!("| figure | median | quartiles | target |\n|---|---|---|---|");
    for (_, part) in
        parts.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|one| one == name))
    {
        part(&bench);
    }
}

impl Bench {
    fn run<const N: usize>(&self, commands: [&str; N]) -> Rounds<N> {
        Rounds::run(&self.scratch, self.rounds, commands)
    }

    fn start(&self) {
        Program::new("benchmark/papi_true.c").flags("-lpapi").build(&self.scratch);
        let commands = [
            "true".into(),
            format!("{} true", self.ours),
            format!("{} true", self.perf_stat),
            "./papi_true".into(),
        ];
        let rounds = Rounds::run(
            &self.scratch,
            self.rounds,
            commands.map(|command| format!("./launch 20 {command}")),
        );
        rounds.show("`true`, ms", Noted, |[bare, ..]| bare / 1e6);
        rounds.show("`psrun-preload true`, ms", Noted, |[_, ours, ..]| ours / 1e6);
        rounds.show("`perf stat true` / ours", AtLeast(6.0), |[_, ours, perf, _]| perf / ours);
        rounds.show("an empty PAPI program / ours", Noted, |[_, ours, _, papi]| papi / ours);
    }

    /// Two timer reads; and an MPI call bare, under us, and under `peer`.
    fn mpi_call(&self, peer: &str) -> Rounds<4> {
        let [bare, ours, peer] =
            ["", &self.ours, peer].map(|tool| format!("{} {tool} ./mpi_loop", Mpi::Open.run(1)));
        self.run(["./loops timer", &bare, &ours, &peer])
    }

    fn mpi(&self) {
        let rounds = self.mpi_call("eztrace -o out -t openmpi");
        rounds.show("two reads of the timer, ns", Noted, |[timer, ..]| timer);
        rounds.show("added to an MPI call, ns", Noted, |[_, bare, ours, _]| ours - bare);
        rounds
            .show("… / two reads", AtMost(1.75), |[timer, bare, ours, _]| (ours - bare) / timer);
        rounds.show("added by EZTrace / by us", AtLeast(6.0), |[_, bare, ours, peer]| {
            (peer - bare) / (ours - bare)
        });
    }

    fn openmp(&self) {
        let rounds =
            self.run(["./loops timer", "./loops region", &format!("{} ./loops region", self.ours)]);
        rounds.show("an OpenMP region of 2 threads, ns", Noted, |[_, bare, _]| bare);
        rounds.show("added to it, ns", Noted, |[_, bare, ours]| ours - bare);
        rounds.show("… / two reads", AtMost(10.0), |[timer, bare, ours]| (ours - bare) / timer);
    }

    fn thread(&self) {
        let rounds = self.run([
            "./loops thread",
            "./loops events",
            &format!("{} ./loops thread", self.ours),
        ]);
        rounds.show("create and join a thread, µs", Noted, |[bare, ..]| bare / 1e3);
        rounds.show("open, read and close two events, µs", Noted, |[_, events, _]| events / 1e3);
        rounds.show(
            "ours / (twice the first + the second)",
            AtMost(1.0),
            |[bare, events, ours]| ours / (2.0 * bare + events),
        );
    }

    fn job(&self) {
        prepare_hpcc(&self.scratch, 3000);
        let job = |tool: &str| {
            format!("export OMP_NUM_THREADS=1; ./launch 1 {} {tool} hpcc", Mpi::Open.run(2))
        };
        let tools = [
            "",
            &self.ours,
            &format!("{} -q --profile", self.ours),
            &self.perf_stat,
            "perf record -q -o /dev/null",
        ];
        let rounds = Rounds::run(&self.scratch, self.rounds, tools.map(job));
        rounds.show("`hpcc` on 2 ranks, s", Noted, |times| times[0] / 1e9);
        let slowed = [
            ("us", AtMost(1.0)),
            ("`--profile`", AtMost(2.0)),
            ("`perf stat`", Noted),
            ("`perf record`", Noted),
        ];
        for (index, (tool, target)) in slowed.into_iter().enumerate() {
            rounds.show_mean(&format!("slowed by {tool}, mean %"), target, |times| {
                100.0 * (times[index + 1] / times[0] - 1.0)
            });
        }
        self.scratch.ok(&format!("rm -rf out; {}", job(&self.ours)));
        let json = Records::load(&self.scratch, "out").0;
        let calls: f64 = json["mpi_calls"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|call| call["calls"].as_f64())
            .sum();
        let each = self.mpi_call("").median(|[_, bare, ours, _]| ours - bare);
        let share = 100.0 * calls / 2.0 * each / rounds.median(|times| times[0]);
        row(
            &format!("{:.0} calls a rank × {each:.0} ns, %", calls / 2.0),
            share,
            "",
            &AtMost(1.0).judge(share, share),
        );
    }

    fn memory(&self) {
        let [few, many] = [0, 200].map(|threads| format!("{} ./resident {threads}", self.ours));
        let rounds = self.run(["./resident 0", &few, "./resident 200", &many]);
        rounds.show("memory added to a process, MB", AtMost(2.0), |[bare, ours, ..]| {
            (ours - bare) / 1024.0
        });
        rounds.show("and to each live thread, KB", AtMost(16.0), |[a, b, c, d]| {
            ((d - c) - (b - a)) / 200.0
        });
    }

    fn report(&self) {
        let make =
            "cargo run --quiet --locked --package perfsuite-report --example synthetic_job --";
        for (directory, threads) in [("small", 10_000), ("large", 100_000)] {
            let (root, here) = (project_root().display(), self.scratch.path().display());
            self.scratch.ok(&format!("cd '{root}'; {make} '{here}/{directory}' {threads} thread"));
        }
        let rounds = self.run([
            "./launch 1 psprocess small",
            "./launch 1 psprocess large",
            "./launch 1 find large -type f -exec xmllint --noout {} +",
            "/usr/bin/time -f %M psprocess large 2>&1 >/dev/null",
        ]);
        rounds.show("`psprocess` on 100,000 thread files, s", Noted, |[_, large, ..]| large / 1e9);
        rounds.show("`xmllint --noout` / ours", AtLeast(2.5), |[_, large, xmllint, _]| {
            xmllint / large
        });
        rounds.show("… / the time for 10,000", AtMost(12.0), |[small, large, ..]| large / small);
        rounds.show("its peak memory, MB", AtMost(250.0), |[.., kilobytes]| kilobytes / 1024.0);
    }
}

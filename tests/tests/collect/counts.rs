//! Exact counts for each thread and process, and what is always recorded.

use perfsuite_tests::{AS_ORDINARY_USER, ON_ONE_CPU, Records, WATCH};

use crate::{FAMILY_WRITES, built};

#[test]
fn each_file_has_exactly_its_threads_writes_also_for_an_ordinary_user() {
    let scratch = built("family");
    scratch.ok("mkdir -p copy/{bin,lib}; cp $PS_ROOT/bin/psrun* copy/bin; cp $PS_ROOT/lib/libpsrun.so copy/lib");
    for user in ["", AS_ORDINARY_USER] {
        let launchers = [
            (format!("copy/bin/psrun -f -p -e {WATCH} -o out/"), 7),
            (format!("copy/bin/psrun-preload -e {WATCH} -o out/"), 3),
            (
                format!(
                    "env LD_PRELOAD=$PWD/copy/lib/libpsrun.so PS_EVENTS={WATCH} PS_HWPC_FILE=out/"
                ),
                3,
            ),
        ];
        for (launcher, files) in launchers {
            assert_eq!(scratch.ok(&format!("rm -rf out; {user} {launcher} ./family")).stderr, "");
            let records = Records::load(&scratch, "out");
            assert_eq!(
                (records.writes(), scratch.list("out").len()),
                (FAMILY_WRITES.to_vec(), files),
                "{launcher}"
            );
            // Threads are numbered in order of creation.
            assert_eq!([2, 3].map(|number| records.only("thread", number).writes()), [[2], [3]]);
        }
    }
}

#[test]
fn psrun_follows_only_what_it_is_asked_to_and_names_files_as_perfsuite_did() {
    let scratch = built("family");
    let cases: [(&str, &[u64], &str); 3] = [
        ("", &[10], "family.PID.HOST.xml"),
        ("-p", &[1, 2, 3, 10], "family.0.PID.HOST.xml"),
        ("-f -q", &[10, 20, 30], "family.PID.HOST.xml"),
    ];
    for (options, writes, name) in cases {
        let outcome = scratch
            .ok(&format!("rm -f *.xml; (echo $BASHPID; exec psrun {options} -e {WATCH} family)"));
        assert_eq!(Records::load(&scratch, "family.*.xml").writes(), writes);
        let note = "psrun: family: 3 threads were not measured; add -p to measure threads\n";
        assert_eq!(outcome.stderr, if options.is_empty() { note } else { "" });
        scratch.ok(&format!(
            "test -f {}",
            name.replace("PID", outcome.stdout.trim()).replace("HOST", "$(uname -n)")
        ));
    }
}

#[test]
fn times_faults_switches_affinity_memory_and_io_need_no_event() {
    let scratch = built("resources");
    let cpu = scratch.ok("psrun-preload -e none -o out/ ./resources").stdout;
    let records = Records::load(&scratch, "out");
    let (main, worker, process) =
        (records.thread(None, 0), records.thread(None, 1), &records.processes()[0]);
    let number = |entry: &serde_json::Value, key: &str| entry[key].as_f64().unwrap();
    assert_eq!((&worker["affinity"], &worker["role"]), (&cpu.trim().into(), &"worker".into()));
    assert!(
        (0.2..0.25).contains(&number(worker, "cpu_s")) && number(main, "cpu_s") < 0.05,
        "{worker}"
    );
    assert!(
        (number(worker, "user_s") + number(worker, "system_s") - number(worker, "cpu_s")).abs()
            < 1e-5
    );
    assert!(number(worker, "user_s") > 0.1 && number(main, "wall_s") > 0.25, "{worker}");
    assert!((5000.0..5100.0).contains(&number(worker, "minor_faults")), "{worker}");
    assert!((50.0..100.0).contains(&number(worker, "voluntary_switches")), "{worker}");
    assert!(number(process, "peak_memory_bytes") > 5000.0 * 4096.0, "{process}");
    assert_eq!(
        (number(process, "read_bytes"), number(process, "written_bytes")),
        (3000.0, 70_109.0)
    );
}

#[test]
fn software_events_count_from_the_start_whichever_leads_and_whoever_starts_them() {
    let scratch = built("faults");
    for events in ["task-clock,page-faults,cpu-clock", "page-faults,cpu-clock,task-clock"] {
        // On one CPU the creator starts a thread's counters, and otherwise mostly the thread.
        for place in ["", ON_ONE_CPU] {
            scratch.ok(&format!("rm -rf out; {place} psrun-preload -e {events} -o out/ ./faults"));
            let workers = Records::load(&scratch, "out").only("role", "worker");
            let faults = workers.counts("page-faults");
            assert!(
                faults.len() == 200 && faults.iter().all(|count| (64..80).contains(count)),
                "{faults:?}"
            );
            for clock in ["task-clock", "cpu-clock"] {
                assert!(workers.counts(clock).iter().all(|&ns| ns > 0), "{events}: {clock}");
            }
        }
    }
}

#[test]
fn a_shells_bytes_are_not_its_childrens() {
    let scratch = perfsuite_tests::Scratch::new();
    scratch.ok("psrun-preload -e none -o out/ dash -c 'head -c 50000 /dev/zero; echo' >/dev/null");
    let written = |command| {
        Records::load(&scratch, "out").only("command", command).processes()[0]["written_bytes"]
            .clone()
    };
    assert_eq!([written("dash"), written("head")], [1, 50_000]);
}

#[test]
fn a_breakpoint_too_many_is_unavailable_and_the_rest_count() {
    let scratch = built("family");
    let others: Vec<_> =
        (1..=16).map(|slot| format!("mem:{:#x}:w", 0x3_0000_0000_u64 + slot * 8)).collect();
    let stderr = scratch
        .ok(&format!("psrun-preload -o out/ -e {WATCH},{} ./family", others.join(",")))
        .stderr;
    assert!(stderr.lines().count() == 1 && stderr.contains("no counter is free"), "{stderr}");
    let records = Records::load(&scratch, "out");
    assert_eq!(records.writes(), FAMILY_WRITES);
    assert_eq!(records.threads()[0]["events"][&others[15]]["value"], serde_json::Value::Null);
}

//! The text report, and metrics.

use perfsuite_format::{Reading, Reason, Role};
use perfsuite_tests::Scratch;
use serde_json::json;

use crate::made::{self, Made};
use crate::{assert_near, assert_says, job, rank};

/// 10 s at a nominal 2,000 MHz.
fn counted() -> Made {
    let counts = [
        ("TOT_CYC", 25e9),
        ("TOT_INS", 50e9),
        ("FP_OPS", 8e9),
        ("FP_INS", 4e9),
        ("VEC_INS", 1e9),
        ("L3_TCM", 1e8),
    ];
    counts.into_iter().fold(rank(0, 1, 0.0), |rank, (name, count)| {
        rank.event(&format!("PAPI_{name}"), Reading::Exact(count as u64))
    })
}

/// The value at the end of the dots.
fn statistic<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    text.lines()
        .find(|line| line.starts_with(&format!("{label}.")))
        .and_then(|line| line.rsplit(' ').next())
}

fn as_perfsuite_wrote_it(scratch: &Scratch, name: &str, process: Made) {
    let mut report = process.finish().remove(0);
    (report.process, report.thread) = (None, None);
    for event in &mut report.events {
        event.reading = Reading::Stored(event.reading.value().unwrap() as i64);
    }
    made::save(scratch.path().join(name), &[report]);
}

#[test]
fn statistics_match_their_arithmetic() {
    let scratch = job([counted()]);
    let text = scratch.ok("psprocess job").stdout;
    assert!(
        text.contains(
            "\n    5 Instructions completed....................................  50,000,000,000\n"
        ),
        "{text}"
    );
    for (label, value) in [
        ("Graduated instructions per cycle", "2.000"),
        ("Bandwidth used to level 3 cache (MB/s)", "512.000"),
        ("MFLOPS (cycles)", "640.000"),
        ("MFLOPS (wall clock)", "800.000"),
        ("CPU time (seconds)", "12.500"),
        ("% CPU utilization", "125.000"),
        ("Effective clock (MHz)", "2,500.000"),
        ("Percentage of floating point instructions vectorised", "25.000"),
        ("Level 3 misses per thousand instructions", "2.000"),
    ] {
        assert_eq!(statistic(&text, label), Some(value), "{label}");
    }
    assert_says(&text, "Cache Information");
    assert!(!scratch.ok("psprocess -b job").stdout.contains("Cache Information"));
}

#[test]
fn perfsuites_files_get_perfsuites_lines_and_a_warning_for_nonsense() {
    let scratch = Scratch::new();
    as_perfsuite_wrote_it(
        &scratch,
        "old.xml",
        counted().event("PAPI_L2_TCM", Reading::Stored(-24)),
    );
    let outcome = scratch.ok("psprocess old.xml");
    assert!(
        outcome.stdout.ends_with(" 125.000\n") && !outcome.stdout.contains("Quality"),
        "{}",
        outcome.stdout
    );
    assert_says(&outcome.stdout, "Level 2 cache misses...................................... -24");
    assert_says(
        &outcome.stderr,
        "old.xml: doubtful values are used as stored: PAPI_L2_TCM is negative",
    );

    let stalled = Made { pid: 8, ..rank(0, 1, 0.0) }.event("PAPI_TOT_CYC", Reading::Stored(0));
    as_perfsuite_wrote_it(&scratch, "zero.xml", stalled.event("PAPI_TOT_INS", Reading::Stored(9)));
    let outcome = scratch.ok("psprocess zero.xml");
    assert_eq!(statistic(&outcome.stdout, "Graduated instructions per cycle"), None);
    assert_says(&outcome.stderr, "PAPI_TOT_CYC is zero");
    assert_eq!(
        scratch.json("old.xml zero.xml")["events"]["PAPI_TOT_INS"]["value"],
        50_000_000_009u64
    );
}

#[test]
fn no_figure_comes_from_an_unavailable_event_or_an_assumed_clock() {
    let mut process =
        counted().report(|report| report.events[1].reading = Reading::Unavailable(Reason::NoPmu));
    process.machine.mhz_assumed = true;
    let scratch = job([process]);
    let text = scratch.ok("psprocess job").stdout;
    for label in ["Graduated instructions per cycle", "MIPS (wall clock)", "MFLOPS (cycles)"] {
        assert_eq!(statistic(&text, label), None, "{label}");
    }
    assert_eq!(statistic(&text, "CPU time (seconds)"), Some("10.000"));
    assert_says(&text, "Clock (MHz) : unknown");
    for text in [text, scratch.ok("psprocess --summary job").stdout] {
        assert_says(
            &text,
            "PAPI_TOT_INS unavailable: this machine exposes no hardware counters (no PMU); use bare metal",
        );
    }
}

#[test]
fn doubts_pass_from_events_to_figures() {
    let scratch = job([counted().report(|report| {
        report.events[0].reading =
            Reading::Scaled { value: 25_000_000_000, coverage: 0.25, too_short: true };
        report.events[2].approximate = true;
    })]);
    let text = scratch.ok("psprocess job").stdout;
    assert_says(&text, "PAPI_TOT_CYC : scaled, coverage 25.0%, too short to trust");
    assert_eq!(statistic(&text, "Floating point operations per cycle ~ ?"), Some("0.320"));
    assert_eq!(statistic(&text, "MIPS (wall clock)"), Some("5,000.000"));
    let ipc = json!({"value": 2.0, "approximate": false, "too_short": true, "simulated": false});
    assert_eq!(scratch.json("job")["metrics"]["ipc"], ipc);
}

#[test]
fn a_total_is_unavailable_if_a_thread_that_matters_lacks_it() {
    let total = |role| {
        let process = rank(0, 1, 0.0).event("cycles", Reading::Exact(100)).thread(role, [0.0; 3]);
        job([process.event("cycles", Reading::Unavailable(Reason::NeverRan))]).json("job")["events"]
            ["cycles"]
            .clone()
    };
    assert_eq!(total(Role::Worker)["quality"], "unavailable");
    let nearly_all = total(Role::Helper);
    assert_eq!((&nearly_all["value"], &nearly_all["quality"]), (&json!(100), &json!("scaled")));
}

#[test]
fn totals_have_their_spread_and_perfs_names_feed_the_metrics() {
    let thread = |process: Made, role, count| {
        process
            .thread(role, [0.0; 3])
            .event("cycles", Reading::Exact(100))
            .event("instructions", Reading::Exact(count))
    };
    let team = |number, [main, worker]: [u64; 2]| {
        thread(thread(Made::rank(number, 2, 10.0), Role::Main, main), Role::OpenMp, worker)
    };
    let scratch = job([team(0, [100, 200]), team(1, [300, 600])]);
    assert_says(&scratch.ok("psprocess job").stdout, "instructions 1,200 300 600 900 100 300 600");
    assert_near(&scratch.json("job")["metrics"]["ipc"]["value"], 3.0);
}

#[test]
fn a_users_metrics_replace_the_stock_ones() {
    let scratch = job([counted()]);
    let file = |formula: &str| {
        let metric = format!(
            "<name>mine</name><description>My\n figure</description><definition><apply>{formula}</apply></definition>"
        );
        scratch.write(
            "m.xml",
            format!(
                "<psmetrics class=\"PAPI\">\n<metric namespace=\"x\">{metric}</metric></psmetrics>"
            ),
        );
        scratch.run("psprocess -m m.xml job")
    };
    let text = file(
        "<abs><minus><ci>l1cacheline</ci><plus><ci> mhz </ci><cn>1e1</cn></plus></minus></abs>",
    )
    .stdout;
    assert_eq!(statistic(&text, "My figure"), Some("1,946.000"));
    assert_eq!(statistic(&text, "MIPS (cycles)"), None);
    assert_says(
        &file("<ci>PAPI_TOT_CYK</ci>").stderr,
        "mine has no value: PAPI_TOT_CYK was not measured",
    );
    for (formula, message) in [
        ("<divide><cn>1</cn></divide>", "m.xml: line 3: <divide> must enclose 2 operands, not 1"),
        ("<power/>", "found <power>, expected plus,"),
        ("<cn>1,5</cn>", "<cn> is \"1,5\", not a number"),
    ] {
        let outcome = file(formula);
        assert_eq!(outcome.status.code(), Some(1));
        assert_says(&outcome.stderr, message);
    }
}

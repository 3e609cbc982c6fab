//! Finding, combining and splitting files, and what goes wrong with them.

use serde_json::{Value, json};

use crate::made::Made;
use crate::{assert_says, hybrid, job};

/// Without what depends on where the reports are kept.
fn content(mut report: Value) -> Value {
    report["threads"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(|thread| thread["file"] = Value::Null);
    report
}

#[test]
fn a_broken_file_is_named_and_the_rest_is_reported_as_incomplete() {
    let scratch = job(hybrid());
    // Its first report is whole, and must not pass for the rank.
    let outcome = scratch.run("truncate -s -200 job/1.xml; psprocess --json job absent.xml");
    assert_eq!(outcome.status.code(), Some(1));
    assert_says(&outcome.stderr, "psprocess: absent.xml: No such file");
    assert_says(&outcome.stderr, "psprocess: job/1.xml: line");
    assert_says(&outcome.stderr, "cut short");
    let facts = &serde_json::from_str::<Value>(&outcome.stdout).unwrap()["job"];
    assert_eq!(
        [&facts["complete"], &facts["ranks_found"], &facts["unreadable_files"]],
        [&json!(false), &json!(1), &json!(2)]
    );
    assert_says(&scratch.run("psprocess job").stdout, "The record is incomplete");
}

#[test]
fn bad_input_exits_1_and_bad_usage_2() {
    let scratch = job(hybrid());
    for (script, status, message) in [
        ("mkdir none; psprocess none", 1, "none: the directory holds no .xml files"),
        ("psprocess --glob 'job/*.txt'", 1, "no file matches job/*.txt"),
        (
            "truncate -s 5G big.xml; psprocess big.xml",
            1,
            "big.xml: the file is larger than the limit of 4 GiB",
        ),
        (
            "sed 's/format=\"1\"/format=\"9\"/' job/0.xml > new.xml; psprocess new.xml",
            1,
            "new.xml: it has format version 9",
        ),
        ("psprocess job -o none/such/file", 1, "cannot write none/such/file"),
        ("psprocess job > /dev/full", 1, "No space left"),
        ("psprocess --scaling job", 1, "needs at least two runs"),
        ("psprocess", 2, "Usage"),
        ("psprocess --json --csv job", 2, "cannot be used with"),
    ] {
        let outcome = scratch.run(script);
        assert_eq!((outcome.status.code(), &*outcome.stdout), (Some(status), ""), "{script}");
        assert_says(&outcome.stderr, message);
    }
}

#[test]
fn other_xml_is_passed_over_in_a_directory_but_not_when_named() {
    let scratch = job(hybrid());
    scratch.write("job/events.xml", "<ps_hwpc_eventlist/>");
    scratch.write("job/.unfinished.xml", "<hwpc");
    assert_says(&scratch.ok("psprocess job").stderr, "job/events.xml: passed over");
    assert_eq!(scratch.run("psprocess job/*.xml").status.code(), Some(1));
    assert_eq!(scratch.json("--glob 'j*/[01].xml'"), scratch.json("job"));
}

#[test]
fn combining_and_extracting_lose_nothing() {
    let scratch = job(hybrid());
    let listed =
        scratch.ok("psprocess -c job -o all.xml; psprocess --extract all.xml -o parts/").stdout;
    assert!(listed.starts_with("parts/app.0.100.n1.xml\nparts/app.1.100.n1.xml\n"), "{listed}");
    let original = content(scratch.json("job"));
    assert_eq!(content(scratch.json("all.xml")), original);
    assert_eq!(content(scratch.json("parts")), original);
    assert_says(&scratch.ok("psprocess parts/app.1.101.n1.xml").stdout, "Node CPUs : 64");
    assert_eq!(scratch.ok("psprocess --each all.xml").stdout.matches("Summary Report").count(), 6);
}

#[test]
fn no_measurement_is_overwritten_and_no_name_becomes_a_path() {
    let [rank, _] = hybrid();
    let scratch = job([Made { command: "../.. $(x)".into(), host: "../../etc".into(), ..rank }]);
    let before = scratch.read("job/0.xml");
    assert_says(&scratch.run("psprocess job -o ./job/0.xml").stderr, "it is one of the inputs");
    assert_eq!(scratch.read("job/0.xml"), before);
    let listed = scratch.ok("cd job; psprocess --extract 0.xml; psprocess --extract 0.xml").stdout;
    assert_says(&listed, "___x_.0.100._.._etc.xml");
    assert_says(&listed, "___x_.0.100-1._.._etc.xml");
    assert_eq!(scratch.list("job").len(), 7);
}

#[test]
fn a_reader_that_leaves_early_is_no_error() {
    let scratch = job((0..200).map(|number| crate::rank(number, 200, 1.0)));
    for form in ["--json", "--csv", "--each", "--html", "-c"] {
        assert_eq!(scratch.ok(&format!("psprocess {form} job | head -c 1")).stderr, "");
    }
}

#[test]
fn progress_shows_on_a_terminal_only() {
    let scratch = job(hybrid());
    assert_says(
        &scratch.ok("TERM=xterm script -qec 'psprocess job' /dev/null").stdout,
        "of 2 files",
    );
    assert_eq!(scratch.ok("psprocess job").stderr, "");
}

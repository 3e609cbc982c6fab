//! Where records go, and what can go wrong on the way.

use perfsuite_tests::{Records, Scratch, in_namespaces};

use crate::{built, launcher, measured, repeatedly, unharmed, unharmed_by};

#[test]
fn files_land_where_the_launch_said_whatever_the_program_changes() {
    let scratch = built("surroundings");
    for (change, files) in
        [("chdir", 2), ("clearenv", 1), ("scribble", 1), ("close-stderr", 1), ("time-zone", 1)]
    {
        let records = measured(&scratch, &format!("@ ./surroundings {change}"));
        assert_eq!(records.only("command", "surroundings").writes(), [10], "{change}");
        assert_eq!(records.processes().len(), files, "{change}");
    }
    scratch.ok(
        "rm -r out; PS_HWPC_FILE=out/ LD_PRELOAD=$PS_ROOT/lib/libpsrun.so ./surroundings chdir",
    );
    assert_eq!(Records::load(&scratch, "out").processes().len(), 2);
}

#[test]
fn streams_that_were_closed_at_launch_stay_closed() {
    measured(&Scratch::new(), "@ bash -c 'test -e /proc/self/fd/0; echo $?' <&- 2>&-");
}

#[test]
fn the_annotation_is_read_at_each_write() {
    let records =
        measured(&built("surroundings"), "PS_HWPC_ANNOTATION=first @ ./surroundings annotate");
    assert_eq!(records.threads()[0]["annotation"], "phase <2>");
}

#[track_caller]
fn assert_one_complaint(stderr: &str, cause: &str) {
    assert!(
        stderr.lines().count() == 1
            && stderr.contains("cannot write the record")
            && stderr.contains(cause),
        "{stderr}"
    );
}

#[test]
fn a_lost_directory_costs_one_message_which_never_goes_into_the_programs_file() {
    let scratch = built("surroundings");
    assert_one_complaint(
        &unharmed(&scratch, "@ ./surroundings lose-directory").stderr,
        "no such file",
    );
    assert_eq!(unharmed(&scratch, "@ ./surroundings reuse-stderr; cat data").stdout, "done\ndata");
}

#[test]
fn a_message_to_a_pipe_that_nobody_reads_kills_nothing() {
    let script = "mkfifo pipe 2>&-; exec 3<>pipe 4>pipe 3<&-; exec env --default-signal @ ./surroundings lose-directory 2>&4";
    assert!(unharmed(&built("surroundings"), script).status.success());
}

#[test]
fn a_file_size_limit_costs_one_message_and_leaves_no_half_file() {
    let scratch = built("threads");
    for launcher in [launcher(), "psrun -p -e task-clock -o out/".to_owned()] {
        let outcome = unharmed_by(&launcher, &scratch, "ulimit -f 1; @ ./threads cancel");
        assert_one_complaint(&outcome.stderr, "ulimit -f");
        assert!(scratch.list("out").is_empty());
    }
}

#[test]
fn a_full_disk_costs_one_message_and_leaves_no_half_file() {
    let Some(unshare) = in_namespaces("--mount") else { return };
    let script = "mkdir out; mount -t tmpfs -o size=8k none out; @ ./threads cancel; ls -A out";
    let outcome = unharmed(&built("threads"), &format!("{unshare} bash -ec '{script}'"));
    assert_one_complaint(&outcome.stderr, "no space left");
}

#[test]
fn runs_with_the_same_pid_and_host_overwrite_nothing() {
    let Some(unshare) = in_namespaces("--pid --fork --mount-proc") else { return };
    let scratch = built("deaths");
    // The first process of a container survives the signals that it leaves at their default.
    let run = format!("PS_RUN_ID=all {unshare} @ ./deaths default 15");
    let records = measured(&scratch, &format!("{run}; {run}; {run}"));
    assert_eq!((records.writes(), records.endings()), (vec![10; 3], vec!["exit 0".to_owned(); 3]));
    assert_eq!(scratch.ok("ls out | cut -d. -f2 | LC_ALL=C sort").stdout, "1\n1-1\n1-2\n");
}

#[test]
fn a_planted_symbolic_link_is_not_followed() {
    let scratch = Scratch::new();
    let plant = "mkdir out; echo precious >victim; ln -s ../victim out/true.$$.$(uname -n).xml; ln -s ../absent out/true.$$-1.$(uname -n).xml";
    scratch.ok(&format!("{plant}; exec {} true", launcher()));
    assert_eq!(
        scratch.ok("cat victim; ls; find out -type f -name 'true.*-2.*' | wc -l").stdout,
        "precious\nout\nvictim\n1\n"
    );
}

#[test]
fn racy_ranks_make_the_same_directories_at_once() {
    repeatedly(|| {
        let scratch = Scratch::new();
        let launch = "psrun-preload -e task-clock -o a/b/c/d/run true";
        assert_eq!(
            scratch.ok(&format!("for rank in {{1..16}}; do {launch} & done; wait")).stderr,
            ""
        );
        assert_eq!(scratch.list("a/b/c/d").len(), 16);
    });
}

#[test]
fn awkward_names_and_arguments_stay_text() {
    let scratch = Scratch::new();
    let script = r#"name=$'a b"\'<&>\xff\x01'; cp /bin/echo "$name"; @ "./$name" $']]><!--\xfe\n\x1b' "$(seq 3000)""#;
    let records = measured(&scratch, script);
    scratch.ok("xmllint --noout out/*");
    let process = &records.processes()[0];
    assert_eq!(process["command"], "a b\"'<&>\u{fffd}\u{fffd}");
    assert!(process["arguments"].as_str().unwrap().contains(" ]]><!--\u{fffd}\n\u{fffd} 1\n2\n"));
    measured(&scratch, "name=$(printf 'n%.0s' {1..255}); cp /bin/true $name; @ ./$name");
}

#[test]
fn the_environment_is_never_recorded() {
    let scratch = Scratch::new();
    for options in ["", "--supervise", "-F text"] {
        scratch.ok(&format!("TOKEN=hunter2 {} {options} true", launcher()));
    }
    assert_eq!(scratch.list("out").len(), 3);
    assert_eq!(scratch.run("grep -rE 'hunter2|TOKEN|PATH' out").status.code(), Some(1));
}

#[test]
fn a_site_that_preloads_everything_gets_no_file_or_note_from_ls() {
    let scratch = Scratch::new();
    let site =
        "export LD_PRELOAD=$PS_ROOT/lib/libpsrun.so PS_HWPC_FILE=out/ PS_EVENTS=cycles,task-clock";
    for filter in ["PS_MIN_TIME=60", "PS_RANKS_ONLY=on SLURM_PROCID=0"] {
        assert_eq!(scratch.ok(&format!("{site} {filter}; ls")).stderr, "");
        assert!(scratch.list("").is_empty());
    }
    scratch.ok(&format!("{site} PS_MIN_TIME=0.1 PS_HWPC_FILE=made/late/; sleep 0.2"));
    assert_eq!(scratch.list("made/late").len(), 1);
}

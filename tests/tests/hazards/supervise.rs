//! Programs that are measured from outside.

use perfsuite_tests::{Program, Records, Scratch, is_root, project_root, skipped};

use crate::{built, launcher, unharmed, unharmed_by};

fn supervisor() -> String {
    format!("{} --supervise", launcher())
}

#[test]
fn the_whole_tree_is_counted_however_it_ends() {
    let scratch = built("tree");
    for (mode, ending) in [("exit", "exit 6"), ("kill", "signal 9")] {
        assert_eq!(unharmed_by(&supervisor(), &scratch, &format!("@ ./tree {mode}")).stderr, "");
        let records = Records::load(&scratch, "out");
        assert_eq!((records.writes(), records.endings()), (vec![60], vec![ending.to_owned()]));
        assert_eq!(
            records.processes()[0]["written_bytes"],
            scratch.ok("echo uid $(id -u)").stdout.len()
        );
    }
}

#[test]
fn signals_to_the_supervisor_reach_the_program() {
    let scratch = built("tree");
    for (signal, ending) in [("USR1", "exit 10"), ("TERM", "signal 15")] {
        let script = format!(
            "rm -f running; @ ./tree signal-parent & until [ -e running ]; do sleep 0.01; done; kill -{signal} $!; wait $!"
        );
        unharmed_by(&supervisor(), &scratch, &script);
        assert_eq!(Records::load(&scratch, "out").endings(), [ending]);
    }
}

#[test]
fn killing_the_supervisor_kills_the_program() {
    // `cat` ends only when the program has let go of the pipe.
    let script = "rm -f running; (@ ./tree signal-parent & until [ -e running ]; do sleep 0.01; done; kill -9 $!) | cat";
    assert!(unharmed_by(&supervisor(), &built("tree"), script).status.success());
}

#[test]
fn a_stream_that_the_program_closes_is_closed() {
    let script = "@ sh -c 'exec >&-; until [ -e seen ]; do sleep 0.01; done; rm seen' | { cat; touch seen; }";
    assert!(unharmed_by(&supervisor(), &Scratch::new(), script).status.success());
}

#[test]
fn a_static_program_is_supervised_with_a_note() {
    let scratch = Scratch::new();
    for linking in ["-static", "-static-pie"] {
        Program::new("hazards/tree.c").flags(linking).build(&scratch);
        scratch.ok(r#"printf '#! %s\n' "$PWD/tree" >script; chmod +x script"#);
        for program in ["./tree", "./script"] {
            let stderr = unharmed(&scratch, &format!("@ {program}")).stderr;
            assert!(
                stderr.contains("is statically linked, so it is measured from outside"),
                "{stderr}"
            );
            assert_eq!(Records::load(&scratch, "out").writes(), [60]);
        }
    }
    for script in ["@ sh -c './tree; exit'", "PATH=$PWD:$PATH @ env tree"] {
        let stderr = unharmed(&scratch, script).stderr;
        assert!(stderr.contains("/tree is statically linked and is not measured"), "{stderr}");
    }
}

#[test]
fn a_program_that_is_run_through_the_loader_is_not_taken_for_static() {
    let scratch = built("tree");
    assert_eq!(
        unharmed(&scratch, "@ $(ldd tree | grep -o '/[^ ]*ld-linux[^ ]*') ./tree").stderr,
        ""
    );
    assert_eq!(Records::load(&scratch, "out").writes(), [10, 20, 30]);
}

#[test]
fn a_go_program_is_supervised_with_a_note() {
    let scratch = Scratch::new();
    let source = project_root().join("tests/programs/hazards/hello.go");
    scratch.ok(&format!(
        "GOCACHE=$PWD/cache go build -ldflags='-s -w' -o hello '{}'",
        source.display()
    ));
    assert!(unharmed(&scratch, "@ ./hello").stderr.contains("is a Go program"));
    assert!(Records::load(&scratch, "out").counts("page-faults")[0] > 0);
}

#[test]
fn a_32_bit_program_is_supervised_with_a_note() {
    let scratch = Scratch::new();
    let source = project_root().join("tests/programs/hazards/exit_32.s");
    let bare =
        scratch.run(&format!("gcc -m32 -nostdlib -static -o old '{}' && ./old", source.display()));
    if bare.status.code() != Some(7) {
        return skipped("all", "this machine cannot build or run 32-bit x86 programs");
    }
    assert!(unharmed(&scratch, "@ ./old").stderr.contains("is built for another architecture"));
    let records = Records::load(&scratch, "out");
    assert_eq!(records.endings(), ["exit 7"]);
    assert!(records.counts("task-clock")[0] > 0);
}

#[test]
fn a_setuid_program_keeps_its_privilege_and_has_times_but_no_false_counts() {
    if !is_root() {
        return skipped("the setuid program", "only root can give a file away");
    }
    let scratch = built("tree");
    let outcome = unharmed(&scratch, "chown 65534 tree; chmod u+s tree; @ ./tree");
    if outcome.stdout == "uid 0\n" {
        return skipped("the setuid program", "setuid has no effect here");
    }
    assert!(outcome.stderr.contains("gains privileges"), "{outcome:?}");
    let records = Records::load(&scratch, "out");
    assert_eq!(records.threads()[0]["events"]["task-clock"]["reason"], "not-permitted");
    assert!(records.threads()[0]["cpu_s"].as_f64() > Some(0.0));
}

#[test]
fn resource_records_memory_and_cpu_over_time() {
    let scratch = built("tree");
    for (option, events) in [("-e task-clock --resource=0.02", 1), ("--resourceonly=0.02", 0)] {
        unharmed_by(&format!("psrun -o out/ {option}"), &scratch, "@ sh -c './tree grow; exit'");
        let records = Records::load(&scratch, "out");
        assert_eq!(records.threads()[0]["events"].as_object().unwrap().len(), events);
        let samples = records.processes()[0]["resources"].as_array().unwrap();
        let most = |key: &str| {
            samples.iter().map(|sample| sample[key].as_f64().unwrap()).fold(0.0, f64::max)
        };
        assert!((64.0..80.0).contains(&(most("resident_bytes") / 1048576.0)), "{samples:?}");
        assert!((0.25..0.5).contains(&most("cpu_s")) && most("processes") >= 2.0, "{samples:?}");
    }
}

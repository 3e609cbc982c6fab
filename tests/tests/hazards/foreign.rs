//! Programs that we did not write give the same results as they do bare.

use std::collections::BTreeMap;

use perfsuite_tests::{Records, Scratch, project_root};

use crate::unharmed_by;

/// It outlives changes of directory and of user.
const LAUNCHER: &str = "psrun-preload -e task-clock,page-faults -o out/";

#[track_caller]
fn same_output(scratch: &Scratch, script: &str) -> (String, Records) {
    let outcome = unharmed_by(LAUNCHER, scratch, script);
    assert!(outcome.status.success() && !outcome.stderr.contains("psrun"), "{outcome:?}");
    let records = Records::load(scratch, "out");
    assert!(records.counts("page-faults").iter().sum::<u64>() > 0);
    (outcome.stdout, records)
}

#[test]
fn a_parallel_make_builds_the_same_program() {
    let scratch = Scratch::new();
    scratch.write(
        "Makefile",
        "app: main.o a.o b.o c.o\n\tgcc -o $@ $^\n%.o: %.c\n\tgcc -O2 -pipe -c $<\n",
    );
    scratch.write("main.c", "int a(), b(), c();\nint main() { return a() + b() + c() - 3; }\n");
    for name in ["a", "b", "c"] {
        scratch.write(&format!("{name}.c"), format!("int {name}() {{ return 1; }}\n"));
    }
    let (_, records) = same_output(&scratch, "rm -f *.o app; @ make -s -j4 && ./app && cksum app");
    assert_eq!(records.only("command", "cc1").processes().len(), 4);
}

#[test]
fn git_makes_the_same_history() {
    let scratch = Scratch::new();
    scratch.write(
        "history.sh",
        "export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_DATE='1000000000 +0000' GIT_COMMITTER_DATE='1000000000 +0000'
         rm -rf repository copy; git init -q -b main repository; cd repository
         for n in 1 2 3; do seq ${n}000 >file$n; git add .; git -c user.name=test -c user.email=test commit -qm $n; done
         git gc -q; git clone -q --no-local . ../copy; cd ../copy; git fsck; git grep -c 99; git log --format=%H",
    );
    assert_eq!(same_output(&scratch, "@ sh -e history.sh").0.lines().count(), 6);
}

#[test]
fn shell_scripts_behave_alike() {
    let scratch = Scratch::new();
    scratch.write(
        "script.sh",
        r#"trap 'echo trapped' USR1; kill -USR1 $$; trap
           yes | head -1; (exit 3); echo $?; echo "$(echo nested $(echo twice))"
           sh -c 'kill -TERM $$'; echo $?
           sleep 0.01 & wait $!; echo $?
           exec 3>file 9<script.sh; echo through three >&3; exec 3>&-; cat file
           no-such-command 2>/dev/null; echo $?; ulimit -n; cd /; exec echo replaced"#,
    );
    for shell in ["bash", "dash"] {
        let (stdout, _) = same_output(&scratch, &format!("ulimit -Sn 1024; @ {shell} script.sh"));
        assert!(
            stdout.starts_with("trapped\n") && stdout.ends_with("127\n1024\nreplaced\n"),
            "{stdout}"
        );
    }
}

#[test]
fn a_threaded_java_program_computes_the_same() {
    let scratch = Scratch::new();
    scratch.ok(&format!(
        "javac -d . '{}'",
        project_root().join("tests/programs/hazards/Workers.java").display()
    ));
    let (stdout, records) = same_output(&scratch, "@ java -Xcheck:jni Workers");
    assert_eq!(stdout, "[4007, 204003, 403999, 603995]\n");
    assert!(records.threads().len() > 5);
}

/// Each test's outcome, from Python's own JUnit report.
fn python_results(scratch: &Scratch, launcher: &str, tests: &str) -> BTreeMap<String, String> {
    let summarise = "import xml.etree.ElementTree as tree
for case in tree.parse('results.xml').iter('testcase'):
    print(case.get('name'), sorted({part.tag for part in case} & {'failure', 'error', 'skipped'}))";
    let script = format!(
        "rm -f results.xml; ulimit -Sn 1024; mkdir -p out; chmod 777 out
         env --default-signal {launcher} /usr/bin/python3 -m test --junit-xml $PWD/results.xml {tests} >log 2>&1
         /usr/bin/python3 -c \"{summarise}\""
    );
    let outcome = scratch.run(&script);
    assert!(outcome.status.success(), "{outcome:?}\n{}", scratch.read("log"));
    outcome
        .stdout
        .lines()
        .map(|line| line.split_once(' ').unwrap())
        .map(|(name, result)| (name.into(), result.into()))
        .collect()
}

fn python_agrees(tests: &str, at_least: usize) {
    /// Its child lists its descriptors beyond a very low limit, and finds ours.
    const ALLOWED: [&str; 1] = ["test_close_fds_when_max_fd_is_lowered"];
    let scratch = Scratch::new();
    let [bare, measured] = ["", LAUNCHER].map(|launcher| python_results(&scratch, launcher, tests));
    assert!(
        bare.len() >= at_least && bare.len() == measured.len(),
        "{} and {} tests",
        bare.len(),
        measured.len()
    );
    let differs = |name: &&String| {
        measured[*name] != bare[*name] && !ALLOWED.iter().any(|allowed| name.ends_with(allowed))
    };
    let different: Vec<_> = bare.keys().filter(differs).collect();
    assert!(different.is_empty(), "{different:#?}\n{}", scratch.read("log"));
    assert!(!scratch.list("out").is_empty());
}

#[test]
fn pythons_tests_of_os_agree() {
    python_agrees("test_os", 300);
}

#[test]
#[ignore = "slow: scripts/test-full.sh runs it"]
fn slow_pythons_tests_of_threading_agree() {
    python_agrees("test_threading", 150);
}

#[test]
#[ignore = "slow: scripts/test-full.sh runs it"]
fn slow_pythons_tests_of_subprocess_agree() {
    python_agrees("test_subprocess", 300);
}

#[test]
#[ignore = "slow: scripts/test-full.sh runs it"]
fn slow_pythons_tests_of_signal_agree() {
    python_agrees("test_signal", 50);
}

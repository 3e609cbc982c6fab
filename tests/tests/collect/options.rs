//! The launchers' options, variables and errors.

use perfsuite_tests::{AS_ORDINARY_USER, Records, Scratch, WATCH};

use crate::{FAMILY_WRITES, built};

fn config(events: &str) -> String {
    format!(
        "<?xml version=\"1.0\"?>\n<ps_hwpc_eventlist class=\"PAPI\">\n{events}\n</ps_hwpc_eventlist>\n"
    )
}

#[test]
fn a_configuration_comes_from_an_option_a_variable_or_a_pipe() {
    let scratch = built("family");
    scratch.write(
        "my.xml",
        config(&format!("<ps_hwpc_event type=\"native\">{WATCH}</ps_hwpc_event>")),
    );
    let launchers = [
        "PS_EVENTS=task-clock psrun-preload -c my.xml",
        "PS_HWPC_CONFIG=my.xml psrun-preload",
        "psrun-preload -c <(cat my.xml)",
        "PS_HWPC_CONFIG=my.xml LD_PRELOAD=$PS_ROOT/lib/libpsrun.so",
    ];
    for launcher in launchers {
        scratch.ok(&format!(
            "rm -rf out; PS_HWPC_FILE=out/run {launcher} env -C / $PWD/family; ls out/run.*"
        ));
        assert_eq!(
            Records::load(&scratch, "out").only("command", "family").writes(),
            FAMILY_WRITES,
            "{launcher}"
        );
    }
}

#[test]
fn a_stock_list_is_found_by_perfsuites_name() {
    let scratch = Scratch::new();
    scratch.write("papi_sandybridge.xml", "not this one");
    scratch.ok("psrun -q -C -c papi_sandybridge.xml -o out/ true");
    assert!(Records::load(&scratch, "out").threads()[0]["events"]["PAPI_BR_NTK"].is_object());
}

#[test]
fn annotation_checksum_and_domain_are_recorded() {
    let scratch = Scratch::new();
    let sum = scratch.ok("md5sum </bin/true | cut -c-32").stdout;
    for launcher in [
        "psrun -a '-O3 <&>' --md5 -d all",
        "PS_HWPC_ANNOTATION='-O3 <&>' PS_MD5=1 PS_HWPC_DOMAIN=all psrun",
    ] {
        scratch.ok(&format!("rm -rf out; {launcher} -o out/ -e task-clock /bin/true"));
        let records = Records::load(&scratch, "out");
        let thread = &records.threads()[0];
        assert_eq!(
            [&thread["annotation"], &thread["md5"], &thread["domain"]],
            ["-O3 <&>", sum.trim(), "all"]
        );
    }
}

#[test]
fn the_text_format_goes_to_a_txt_file() {
    let scratch = built("family");
    for launcher in ["psrun -q -F text", "PS_HWPC_FORMAT=text psrun -q"] {
        let text = scratch
            .ok(&format!("rm -f *.txt; {launcher} -e {WATCH} ./family; cat family.*.txt"))
            .stdout;
        let count = text.lines().find(|line| line.contains(&format!("name={WATCH}"))).unwrap();
        assert!(
            count.ends_with(": 10") && text.contains("command: family") && !text.contains('<'),
            "{text}"
        );
    }
}

#[test]
fn ps_hwpc_off_measures_nothing_and_ps_debug_names_the_files() {
    let scratch = Scratch::new();
    scratch.ok("export PS_HWPC=off; psrun true; LD_PRELOAD=$PS_ROOT/lib/libpsrun.so /bin/true");
    assert!(scratch.list(".").is_empty());
    let stderr = scratch.ok("PS_DEBUG=3 psrun -e none true").stderr;
    assert_eq!(stderr, format!("psrun: wrote {}\n", scratch.list("")[0].display()));
}

#[test]
fn options_end_at_the_programs_name() {
    let outcome = Scratch::new().run("psrun -e none sh -c 'echo $0 $1; exit 42' -p --help");
    assert_eq!((outcome.status.code(), &*outcome.stdout), (Some(42), "-p --help\n"));
}

#[test]
fn bad_input_is_refused_before_the_program_starts() {
    let scratch = Scratch::new();
    scratch.write("broken.xml", config("<ps_hwpc_event type=\"preset\" name=\"PAPI_TOT_CYC\">"));
    scratch.write("typo.xml", config("\n<ps_hwpc_event type=\"preset\" name=\"PAPI_TOT_INZ\"/>"));
    scratch.ok("mkdir -m 555 locked; cp $PS_ROOT/bin/psrun .");
    let refusals: [(&str, &[&str]); 9] = [
        ("psrun -e page-fault", &["page-fault", "page-faults"]),
        ("psrun -c typo.xml", &["typo.xml:4", "PAPI_TOT_INS"]),
        ("psrun -c broken.xml", &["broken.xml:"]),
        ("psrun -c absent.xml", &["absent.xml", "No such file"]),
        ("psrun -o /dev/null/below/run", &["/dev/null/below", "Not a directory"]),
        (&format!("{AS_ORDINARY_USER} ./psrun -o locked/"), &["locked", "Permission denied"]),
        ("PS_HWPC_DOMAIN=usr psrun", &["PS_HWPC_DOMAIN=usr", "user, kernel, all"]),
        ("psrun -S TERN", &["TERN"]),
        ("psrun --frobnicate", &["--frobnicate"]),
    ];
    for (launcher, words) in refusals {
        let outcome = scratch.run(&format!("{launcher} echo started"));
        assert_eq!((outcome.status.code(), &*outcome.stdout), (Some(125), ""), "{launcher}");
        assert!(
            words.iter().all(|word| outcome.stderr.contains(word)),
            "{launcher}: {}",
            outcome.stderr
        );
    }
}

#[test]
fn a_program_that_cannot_run_gives_a_shells_status() {
    let scratch = Scratch::new();
    scratch.ok("touch unmarked; echo '#!/no/such/shell' >orphan; echo 'exit 9' >bare; chmod +x orphan bare");
    for launcher in ["psrun -e none", "psrun -e none --supervise"] {
        for (program, status) in [
            ("absent", 127),
            ("./absent", 127),
            ("unmarked", 126),
            ("/", 126),
            ("./orphan", 127),
            ("bare", 9),
        ] {
            let outcome = scratch.run(&format!("{launcher} -o out/ {program}"));
            assert_eq!(outcome.status.code(), Some(status), "{launcher} {program}");
            assert_eq!(outcome.stderr.contains(program), status > 125, "{outcome:?}");
        }
    }
    assert_eq!(scratch.list("out").len(), 2);
}

#[test]
fn strict_refuses_an_event_that_cannot_be_counted() {
    let scratch = Scratch::new();
    let too_many: Vec<_> = (0..17).map(|slot| format!("mem:{:#x}:w", 0x1000 + slot * 8)).collect();
    for launcher in ["psrun-preload --strict", "PS_STRICT=on LD_PRELOAD=$PS_ROOT/lib/libpsrun.so"] {
        let outcome =
            scratch.run(&format!("PS_EVENTS={} {launcher} /bin/echo started", too_many.join(",")));
        assert_eq!((outcome.status.code(), &*outcome.stdout), (Some(125), ""), "{launcher}");
        assert!(
            outcome.stderr.contains("no counter is free") && scratch.list(".").is_empty(),
            "{outcome:?}"
        );
    }
    scratch.ok("psrun-preload --strict -e task-clock true");
}

#[test]
fn with_plain_ld_preload_bad_settings_cost_one_message_and_the_program_runs() {
    let outcome = Scratch::new().ok(
        "PS_EVENTS=cylces LD_PRELOAD=$PS_ROOT/lib/libpsrun.so sh -c '/bin/true; /bin/echo ran'",
    );
    assert_eq!((&*outcome.stdout, outcome.stderr.lines().count()), ("ran\n", 1));
    assert!(
        outcome.stderr.contains("cycles") && outcome.stderr.contains("runs unmeasured"),
        "{outcome:?}"
    );
}

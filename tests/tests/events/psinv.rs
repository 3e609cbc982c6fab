//! `psinv` on this host, and on described CPUs.

use perfsuite_tests::Scratch;

use crate::{named, psinv};

#[test]
fn the_machine_is_what_getconf_says() {
    let getconf = |name: &str| {
        Scratch::new().ok(&format!("getconf {name}")).stdout.trim().parse::<f64>().unwrap()
    };
    let inventory = psinv("");
    let system = &inventory["system"];
    assert_eq!(system["cpus"].as_f64(), Some(getconf("_NPROCESSORS_ONLN")));
    assert_eq!(system["page_kb"].as_f64(), Some(getconf("PAGESIZE") / 1024.0));
    assert_eq!(
        system["memory_mb"].as_f64(),
        Some(getconf("_PHYS_PAGES") * getconf("PAGESIZE") / 1_048_576.0)
    );
    if cfg!(target_arch = "x86_64") {
        assert_eq!(
            inventory["caches"][0]["line_bytes"].as_f64(),
            Some(getconf("LEVEL1_DCACHE_LINESIZE"))
        );
        assert!(inventory["processor"]["nominal_mhz"].as_f64().unwrap() > 500.0);
    }
}

#[test]
fn an_event_counts_or_has_a_cause_and_a_remedy() {
    let inventory = psinv("");
    assert_eq!(named(&inventory["events"], "page-faults")["available"], true);
    for event in inventory["events"].as_array().unwrap() {
        let explained = event["cause"].is_string() && event["remedy"].is_string();
        assert_eq!(event["available"], !explained, "{event}");
    }
    if inventory["counters"]["general"] == 0 {
        assert_eq!(named(&inventory["events"], "PAPI_TOT_INS")["reason"], "no-pmu");
    }
}

#[test]
fn the_text_has_perfsuites_sections() {
    let text = Scratch::new().ok("psinv").stdout;
    let sections: Vec<_> = text.lines().filter_map(|line| line.strip_suffix(" -")).collect();
    assert_eq!(sections[..2], ["System Information", "Processor Information"]);
    assert!(sections[2..].iter().all(|title| title.ends_with(" Details")), "{sections:?}");
    assert!(text.lines().any(|line| line.starts_with("Total Memory (MB): ")));
}

#[test]
fn another_cpu_shows_its_presets_and_plans() {
    let haswell = psinv("--cpu Haswell");
    assert!(haswell.get("system").is_none());
    let flops = named(&haswell["events"], "PAPI_FP_OPS");
    assert_eq!(flops["cause"], "Haswell has no events that count floating-point arithmetic");
    let misses = named(&haswell["events"], "PAPI_L3_TCM");
    assert_eq!(
        (&misses["formula"], &misses["exact"]),
        (&"LONGEST_LAT_CACHE:MISS".into(), &true.into())
    );
    assert_eq!(named(&haswell["plans"], "psrun-preload")["multiplexed"], false);
    assert_eq!(named(&haswell["plans"], "psrun")["multiplexed"], true);

    let multiplexed = |options| {
        psinv(&format!("--cpu icelake -c flops {options}"))["plans"][0]["multiplexed"].take()
    };
    assert_eq!((multiplexed(""), multiplexed("--watchdog off")), (true.into(), false.into()));

    let text = Scratch::new().ok("psinv --cpu neoverse-v1").stdout;
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(
        words.contains("Approximately: FP_FIXED_OPS_SPEC + 2*FP_SCALE_OPS_SPEC Caveat:"),
        "{text}"
    );
}

#[test]
fn a_written_configuration_counts_the_chosen_events() {
    let scratch = Scratch::new();
    let odd = "software/config=2,name=<a&b>/";
    scratch.ok(&format!(
        "psinv -e 'PAPI_TOT_CYC, minor-faults' -e '{odd}' -o my.xml; psrun -c my.xml -o out/ true"
    ));
    let report = scratch.json("out");
    let events = report["threads"][0]["events"].as_object().unwrap();
    assert!(
        events.len() == 3
            && events.contains_key("PAPI_TOT_CYC")
            && events[odd]["quality"] == "exact"
    );

    let before = scratch.read("my.xml");
    let again = scratch.run("psinv -e cycles -o my.xml");
    assert!(again.status.code() == Some(1) && again.stderr.contains("my.xml: File exists"));
    assert_eq!(scratch.read("my.xml"), before);
}

#[cfg(target_arch = "x86_64")]
#[test]
fn libpfms_names_are_encoded_suggested_and_listed() {
    let scratch = Scratch::new();
    let run = |arguments: &str| scratch.run(&format!("LIBPFM_FORCE_PMU=skx psinv {arguments}"));
    assert!(run("-e L1D_PEND_MISS:FB_FULL:k=1,OFFCORE_RESPONSE_0:SNP_ANY").status.success());
    assert!(run("-e L1D_PEND_MISS:FB_FUL").stderr.contains("did you mean L1D_PEND_MISS:FB_FULL?"));
    assert!(run("--native").stdout.lines().any(|name| name == "L1D_PEND_MISS:FB_FULL"));
}

#[test]
fn bad_input_exits_with_1_and_bad_usage_with_2() {
    let scratch = Scratch::new();
    scratch.write(
        "bad.xml",
        "<ps_hwpc_eventlist>\n<ps_hwpc_event name='PAPI_L1_DMC'/></ps_hwpc_eventlist>",
    );
    let cases = [
        ("-e PAPI_TOT_CY", 1, "did you mean PAPI_TOT_CYC?"),
        ("-c bad.xml", 1, "bad.xml:2: unknown event \"PAPI_L1_DMC\"; did you mean PAPI_L1_DCM?"),
        ("-c /dev/zero", 1, "too large"),
        ("-e ,", 1, "names no event"),
        ("--cpu icelak", 2, "did you mean icelake?"),
        ("-o my.xml", 2, "--events"),
        ("--selftest --cpu zen3", 2, "cannot be used with"),
    ];
    for (arguments, status, message) in cases {
        let outcome = scratch.run(&format!("psinv {arguments}"));
        assert!(
            outcome.status.code() == Some(status) && outcome.stderr.contains(message),
            "{outcome:?}"
        );
    }
}

//! Plans for particular lists.

use std::path::Path;

use perfsuite_events::cpu::Model;
use perfsuite_events::{Host, Natives, Plan, Selection, config};
use perfsuite_format::{Domain, Reason};

use crate::{Sysfs, host, hybrid, plan};

fn default(selection: Selection, host: &Host) -> Plan {
    perfsuite_events::plan(&selection, Domain::User, host).unwrap()
}

fn outcomes(plan: &Plan) -> Vec<(&str, Option<Reason>)> {
    plan.events.iter().map(|event| (&event.name[5..], event.terms.clone().err())).collect()
}

fn raw_codes(codes: impl Iterator<Item = u64>) -> String {
    codes.map(|code| format!("r{code:x},")).collect()
}

#[test]
fn the_preload_default_is_never_multiplexed() {
    for model in Model::all() {
        for (smt, watchdog) in [(false, false), (false, true), (true, false), (true, true)] {
            let plan = default(Selection::Fitting, &Host { smt, watchdog, ..Host::typical(model) });
            assert!(!plan.multiplexed, "{}", model.name);
            assert_eq!(outcomes(&plan)[..2], [("TOT_CYC", None), ("TOT_INS", None)]);
            assert_eq!(plan.events.len(), 4, "{}", model.name);
            assert_eq!(plan.groups[0], 0..2);
        }
    }
}

#[test]
fn the_preload_default_takes_what_fits_and_says_why_the_rest_is_missing() {
    let extras = |host: Host| {
        let plan = default(Selection::Fitting, &host);
        assert!(plan.events[2..].iter().all(|event| event.optional));
        format!("{:?}", &outcomes(&plan)[2..])
    };
    let quiet = |model| Host { watchdog: false, ..host(model) };
    assert_eq!(extras(host("icx")), r#"[("FP_OPS", None), ("L3_TCM", None)]"#);
    assert_eq!(extras(host("hsw")), r#"[("FP_OPS", Some(NotOnThisCpu)), ("L3_TCM", None)]"#);
    assert_eq!(extras(host("skx")), r#"[("FP_OPS", Some(WouldMultiplex)), ("L3_TCM", None)]"#);
    assert_eq!(extras(quiet("skx")), r#"[("FP_OPS", None), ("L3_TCM", Some(WouldMultiplex))]"#);
    assert_eq!(extras(host("zen3")), r#"[("FP_OPS", None), ("L3_LDM", None)]"#);
    assert_eq!(extras(quiet("zen3")), r#"[("FP_OPS", None), ("L3_TCM", None)]"#);
    assert_eq!(extras(host("a64fx")), r#"[("FP_OPS", None), ("L2_TCM", None)]"#);
}

#[test]
fn psruns_default_has_all_of_perfsuites_events_on_sandy_bridge() {
    let plan = default(Selection::Multiplexed, &host("snb"));
    assert!(plan.multiplexed && plan.events.iter().all(|event| event.terms.is_ok()));
    for name in config::load(Path::new("papi_sandybridge.xml"), true).unwrap().names() {
        assert!(plan.events.iter().any(|event| event.name == name), "{name}");
    }
}

#[test]
fn without_a_pmu_no_hardware_counter_is_opened() {
    let host = Host { pmus: Vec::new(), ..host("zen3") };
    for selection in [Selection::Fitting, Selection::Multiplexed] {
        let plan = default(selection, &host);
        assert_eq!(outcomes(&plan), ["TOT_CYC", "TOT_INS"].map(|name| (name, Some(Reason::NoPmu))));
        assert!(plan.counters.is_empty());
    }
    let plan = plan("cycles,rc0,cpu/event=0xc0/,RETIRED_INSTRUCTIONS,page-faults", &host);
    assert!(plan.events[..4].iter().all(|event| event.terms == Err(Reason::NoPmu)));
    assert_eq!(plan.counters.len(), 1);
}

#[test]
fn the_watchdog_takes_a_counter() {
    let list = format!("cycles,instructions,{}", raw_codes(0x124..0x128));
    for (model, list) in [("skx", &*list), ("zen3", &list), ("cortex-a57", &(list.clone() + "r1"))]
    {
        assert!(!plan(list, &Host { watchdog: false, ..host(model) }).multiplexed, "{model}");
        assert!(plan(list, &host(model)).multiplexed, "{model}");
    }
}

#[test]
fn smt_halves_the_counters_before_ice_lake() {
    let list = raw_codes((1..=8).map(|mask| mask << 8 | 0xc4));
    assert!(!plan(&list, &Host { smt: false, ..host("skx") }).multiplexed);
    assert_eq!(plan(&list, &host("skx")).groups, [0..4, 4..8]);
    assert!(!plan(&list, &host("icx")).multiplexed);
}

#[test]
fn restricted_events_compete_for_their_own_counters() {
    let level_2 = |count| raw_codes((1..=count).map(|mask: u64| mask << 8 | 0x24));
    assert!(!plan(&level_2(4), &host("spr")).multiplexed);
    assert!(plan(&level_2(5), &host("spr")).multiplexed);
    assert!(plan("r148,r8a3", &host("bdw")).multiplexed);
    assert!(plan("ref-cycles:u,ref-cycles:k", &host("icx")).multiplexed);
}

#[test]
fn retired_loads_halve_haswells_counters_under_smt() {
    let list = "PAPI_LD_INS,PAPI_BR_INS,PAPI_BR_CN";
    assert!(plan(list, &host("hsw")).multiplexed);
    assert!(!plan(list, &Host { smt: false, ..host("hsw") }).multiplexed);
    assert!(!plan(list, &host("bdw")).multiplexed);
}

#[test]
fn amds_flop_event_takes_two_counters() {
    let host = Host { watchdog: false, ..host("zen3") };
    assert!(!plan("PAPI_FP_OPS,PAPI_FAD_INS,PAPI_FML_INS", &host).multiplexed);
    assert!(plan("PAPI_FP_OPS,PAPI_FAD_INS,PAPI_FML_INS,cycles", &host).multiplexed);
}

#[test]
fn the_flops_list_shares_eight_counters_on_ice_lake() {
    let host = Host { watchdog: false, ..host("icx") };
    let plan = config::load(Path::new("flops"), true).unwrap().plan(Domain::User, &host).unwrap();
    assert!(!plan.multiplexed);
    assert_eq!(plan.counters.len(), 3 + 8);
}

#[test]
fn one_event_under_several_names_is_opened_once() {
    let plan = plan(
        "PAPI_TOT_CYC,cycles,r3c,CPU_CLK_UNHALTED.THREAD_P,cycles,cs,context-switches",
        &host("skx"),
    );
    assert_eq!((plan.events.len(), plan.counters.len()), (6, 2));
}

#[test]
fn a_ratios_events_share_a_group() {
    let list = format!("PAPI_BR_CN,{}PAPI_BR_MSP", raw_codes(0x124..0x12e));
    let plan = plan(&list, &host("skx"));
    let group = |event: usize| {
        let counter = plan.events[event].terms.as_ref().unwrap()[0].counter;
        plan.groups.iter().position(|group| group.contains(&counter))
    };
    assert_eq!(plan.groups.len(), 3);
    assert_eq!(group(0), group(11));
}

#[derive(Debug)]
struct TwoCounters;
impl Natives for TwoCounters {
    fn general_counters(&self) -> Option<u32> {
        Some(2)
    }
}

#[test]
fn groups_shrink_to_the_counters_that_a_hypervisor_grants() {
    let plan = plan(&raw_codes(0x70..0x78), &Host { natives: &TwoCounters, ..host("neoverse-n1") });
    assert_eq!(plan.groups, [0..2, 2..4, 4..6, 6..8]);
}

#[test]
fn an_arm_event_that_the_pmu_does_not_list_is_unavailable() {
    let natives = &Sysfs(&[("cpu/events/cpu_cycles", ""), ("cpu/events/inst_retired", "")]);
    let plan =
        plan("PAPI_TOT_INS,PAPI_L1_DCM,PAPI_LD_INS", &Host { natives, ..host("cortex-a57") });
    let missing = Some(Reason::NotOnThisCpu);
    assert_eq!(outcomes(&plan), [("TOT_INS", None), ("L1_DCM", missing), ("LD_INS", missing)]);
}

#[test]
fn a_hybrid_cpu_opens_each_event_on_each_type_of_core() {
    let opened = |host| {
        let plan = plan("cycles,instructions", &host);
        assert_eq!(plan.groups, [0..2, 2..4]);
        plan.counters.iter().map(|counter| (counter.perf_type, counter.config)).collect::<Vec<_>>()
    };
    assert_eq!(
        opened(hybrid([("cpu_atom", 10), ("cpu_core", 4)])),
        [(0, 10 << 32), (0, 10 << 32 | 1), (0, 4 << 32), (0, 4 << 32 | 1)]
    );
    assert_eq!(
        opened(hybrid([("armv8_cortex_a53", 8), ("armv8_cortex_a57", 9)])),
        [(8, 0x11), (8, 0x08), (9, 0x11), (9, 0x08)]
    );
}

#[test]
fn the_preload_default_fits_a_small_virtual_machine() {
    let small = Host {
        natives: &TwoCounters,
        may_be_virtual: true,
        watchdog: false,
        ..host("neoverse-v1")
    };
    let plan = default(Selection::Fitting, &small);
    assert!(!plan.multiplexed);
    assert_eq!(outcomes(&plan)[2..], [("FP_OPS", Some(Reason::WouldMultiplex)), ("L3_TCM", None)]);
}

#[test]
fn flops_that_must_be_split_are_a_sum_and_no_difference() {
    let plan =
        plan("PAPI_FP_OPS", &Host { natives: &TwoCounters, may_be_virtual: true, ..host("skx") });
    assert!(plan.multiplexed && plan.groups.iter().all(|group| group.len() <= 2));
    assert!(plan.events[0].terms.as_ref().unwrap().iter().all(|term| term.weight > 0));
}

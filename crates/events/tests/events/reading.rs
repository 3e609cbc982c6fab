//! From raw counts to readings.

use perfsuite_events::{Plan, RawCount};
use perfsuite_format::{Reading, Reason};

use crate::{host, hybrid, plan};

const SECOND: u64 = 1_000_000_000;

/// `counts` are the value, time enabled and time running of each counter.
fn read(plan: &Plan, counts: &[(u64, u64, u64)]) -> Reading {
    plan.reading(&plan.events[0], |index| {
        let (value, enabled_ns, running_ns) = *counts.get(index).ok_or(Reason::Rejected)?;
        Ok(RawCount { value, enabled_ns, running_ns })
    })
}

fn scaled(value: u64, coverage: f64, too_short: bool) -> Reading {
    Reading::Scaled { value, coverage, too_short }
}

#[test]
fn a_count_is_exact_scaled_or_unavailable() {
    let plan = plan("cycles", &host("skx"));
    assert_eq!(read(&plan, &[(7, SECOND, SECOND)]), Reading::Exact(7));
    assert_eq!(read(&plan, &[(0, 0, 0)]), Reading::Exact(0));
    assert_eq!(read(&plan, &[(100, SECOND, SECOND / 4)]), scaled(400, 0.25, false));
    assert_eq!(read(&plan, &[(100, 43_000_000, 4_300_000)]), scaled(1000, 0.1, true));
    assert_eq!(read(&plan, &[(0, SECOND, 0)]), Reading::Unavailable(Reason::NeverRan));
    assert_eq!(read(&plan, &[]), Reading::Unavailable(Reason::Rejected));
}

#[test]
fn a_difference_is_never_negative() {
    let plan = plan("PAPI_BR_UCN", &host("skx"));
    assert_eq!(read(&plan, &[(30, 1, 1), (24, 1, 1)]), Reading::Exact(6));
    assert_eq!(read(&plan, &[(0, 1, 1), (24, 1, 1)]), Reading::Unavailable(Reason::Inconsistent));
}

#[test]
fn a_sum_has_the_coverage_of_its_least_covered_operand() {
    let plan = plan("PAPI_LST_INS", &host("skx"));
    let counts = [(10, SECOND, SECOND / 2), (10, SECOND, SECOND / 4)];
    assert_eq!(read(&plan, &counts), scaled(60, 0.25, false));
}

#[test]
fn absurd_counts_do_not_overflow() {
    let plan = plan("PAPI_DP_OPS", &host("skx"));
    let reading = read(&plan, &[(u64::MAX, u64::MAX, 1); 4]);
    assert_eq!(reading, Reading::Unavailable(Reason::Inconsistent));
}

#[test]
fn core_types_are_summed_not_scaled() {
    let plan = plan("instructions", &hybrid([("cpu_atom", 10), ("cpu_core", 4)]));
    let shared = [(10, SECOND, SECOND / 4), (90, SECOND, SECOND / 4 * 3 - 5_000)];
    assert_eq!(read(&plan, &shared), Reading::Exact(100));
    assert_eq!(read(&plan, &[(0, SECOND, 0), (90, SECOND, SECOND)]), Reading::Exact(90));
    let gaps = [(10, SECOND, SECOND / 4), (40, SECOND, SECOND / 4)];
    assert_eq!(read(&plan, &gaps), scaled(100, 0.5, false));
    assert_eq!(read(&plan, &[(0, 900, 0), (0, 900, 0)]), Reading::Unavailable(Reason::NeverRan));
}

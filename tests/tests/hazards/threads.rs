//! Threads that begin and end in unusual ways.

use perfsuite_tests::{ON_ONE_CPU, Records, WATCH};

use crate::{built, measured, repeatedly, unharmed_by};

#[track_caller]
fn assert_each_once(records: &Records, threads: u64) {
    let mut numbers: Vec<_> =
        records.threads().iter().map(|thread| thread["thread"].as_u64().unwrap()).collect();
    numbers.sort_unstable();
    assert_eq!(numbers, (0..threads).collect::<Vec<_>>());
}

#[test]
fn every_kind_of_thread_is_counted_exactly_in_both_layouts() {
    let scratch = built("threads");
    let expected: [(&str, &[u64]); 6] = [
        ("main-exits", &[5, 10]),
        ("thread-exits", &[5, 10]),
        ("linger", &[1, 2, 3, 10]),
        ("c11", &[5, 10]),
        ("failed-create", &[5, 10]),
        ("tiny-stack", &[2, 5, 7, 10]),
    ];
    for (mode, writes) in expected {
        let script = format!("@ ./threads {mode}");
        let per_process = measured(&scratch, &script);
        unharmed_by(&format!("psrun -p -o out/ -e {WATCH}"), &scratch, &script);
        assert_eq!(scratch.list("out").len(), writes.len());
        for records in [per_process, Records::load(&scratch, "out")] {
            assert_eq!(records.writes(), writes, "{mode}");
            assert_each_once(&records, writes.len() as u64);
        }
    }
}

#[test]
fn racy_threads_cancelled_at_birth_or_ending_at_exit_appear_once() {
    let scratch = built("threads");
    repeatedly(|| {
        for mode in ["cancel", "race-exit"] {
            assert_each_once(&measured(&scratch, &format!("@ ./threads {mode}")), 51);
        }
    });
}

#[test]
fn racy_a_handler_that_runs_before_its_thread_has_begun_is_counted() {
    let scratch = built("threads");
    repeatedly(|| {
        for place in ["", ON_ONE_CPU] {
            let records = measured(&scratch, &format!("{place} @ ./threads signal"));
            assert_eq!(records.only("role", "worker").writes(), [1; 50]);
        }
    });
}

#[test]
fn racy_a_new_thread_takes_signals_while_its_creator_is_stopped() {
    let scratch = built("threads");
    repeatedly(|| assert_each_once(&measured(&scratch, "@ ./threads stop-the-world"), 202));
}

fn short_threads(count: u64) {
    let scratch = built("threads");
    let records = measured(&scratch, &format!("ulimit -n 64; @ ./threads many {count}"));
    assert_eq!(records.threads().len(), 1 + 1024 + 1);
    assert_eq!(records.writes().iter().sum::<u64>(), 10 + count);
    assert_eq!(records.only("stands_for", count - 1024).writes(), [count - 1024]);
    assert!(scratch.list("out")[0].metadata().unwrap().len() < 2 << 20);
}

#[test]
fn ended_threads_past_the_limit_fold_into_one_entry() {
    short_threads(3000);
}

#[test]
#[ignore = "slow: scripts/test-full.sh runs it"]
fn slow_a_hundred_thousand_threads_stay_bounded() {
    short_threads(100_000);
}

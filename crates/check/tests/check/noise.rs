//! Seeded synthetic timings. A limit of 0% is the worst case: unchanged code sits right on it.

use fastrand::Rng;
use perfsuite_check::compare::{Comparison, Verdict};
use perfsuite_check::{Confidence, Limits, statistics};

use crate::{baseline, limits, sides};

const TRIALS: usize = 1000;

type Noise = fn(&mut Rng) -> f64;

fn normal(random: &mut Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
}

const NOISES: [(&str, Noise); 3] = [
    ("normal", |random| 1.0 + 0.05 * normal(random)),
    ("skewed", |random| 1.0 - 0.1 * (1.0 - random.f64()).ln()),
    ("with stalls", |random| 1.0 + 0.01 * normal(random) + f64::from(random.f64() < 0.1)),
];

fn alarm_rate(limits: &Limits, paired: bool, mut trial: impl FnMut() -> [Vec<f64>; 2]) -> f64 {
    let mut alarms = 0;
    for _ in 0..TRIALS {
        let values: Vec<_> = limits.limits.iter().map(|limit| (&*limit.measure, trial())).collect();
        let [old, new] = [0, 1].map(|side| {
            baseline(
                &values.iter().map(|(name, both)| (*name, &both[side][..])).collect::<Vec<_>>(),
            )
        });
        let verdict = Comparison::of(sides(&old, &new), limits, paired).unwrap().verdict();
        alarms += usize::from(verdict == Verdict::Regressed);
    }
    alarms as f64 / TRIALS as f64
}

#[test]
fn false_alarms_are_no_more_frequent_than_the_confidence_allows() {
    for (name, noise) in NOISES {
        for (runs, confidence) in
            [([3, 3], 0.95), ([5, 5], 0.95), ([10, 5], 0.95), ([10, 10], 0.99), ([5, 5], 0.8)]
        {
            let mut random = Rng::with_seed(1);
            let limits = Limits { confidence: Confidence(confidence), ..limits(&["wall_s=0%"]) };
            let rate = alarm_rate(&limits, false, || {
                runs.map(|runs| (0..runs).map(|_| noise(&mut random)).collect())
            });
            println!("{name}, {runs:?} runs at {confidence}: {rate}");
            assert!(rate <= 1.0 - confidence, "{name}, {runs:?} runs at {confidence}: {rate}");
        }
    }
}

#[test]
fn several_limits_share_the_risk() {
    let mut random = Rng::with_seed(2);
    let limits = limits(&["a=0%", "b=0%", "c=0%", "d=0%", "e=0%", "f=0%"]);
    let rate = alarm_rate(&limits, false, || {
        [5, 5].map(|runs| (0..runs).map(|_| NOISES[0].1(&mut random)).collect())
    });
    assert!(rate <= 0.05, "{rate}");
}

#[test]
fn pairing_sees_through_a_load_that_comes_and_goes() {
    let rate = |slowdown: f64, paired| {
        let mut random = Rng::with_seed(3);
        alarm_rate(&limits(&["wall_s=0%"]), paired, || {
            let loads: Vec<_> = (0..10).map(|_| 1.0 + random.f64()).collect();
            [1.0, slowdown].map(|cost| {
                loads.iter().map(|load| cost * load * (1.0 + 0.01 * normal(&mut random))).collect()
            })
        })
    };
    assert!(rate(1.0, true) <= 0.05);
    assert!(rate(1.03, true) > 0.95);
    assert!(rate(1.03, false) < 0.05);
}

/// Student's t for 95% and 4 degrees of freedom is 2.776, and the standard error is 0.1 √(2/3).
#[test]
fn the_interval_is_welchs_on_logarithms() {
    let [old, new] = [[0.0, 0.1, 0.2], [0.5, 0.6, 0.7]].map(|logs| logs.map(f64::exp));
    let [low, high] = statistics::change(&old, &new, false, 0.95).interval.unwrap().map(f64::ln_1p);
    assert!((low - 0.2733).abs() < 1e-4 && (high - 0.7267).abs() < 1e-4, "{low} {high}");
}

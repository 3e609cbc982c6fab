//! The relative change between two sets of runs, and its confidence interval.
//!
//! Disturbances stretch a run by a factor, so the intervals are Student's on logarithms: Welch's
//! for independent runs, and the paired one for interleaved runs.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// As shares of the old value: 0.01 is 1% more.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Change {
    pub estimate: f64,
    /// Absent if neither side was repeated.
    pub interval: Option<[f64; 2]>,
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Neither side may be empty. With `paired`, the runs at the same place were made together.
pub fn change(old: &[f64], new: &[f64], paired: bool, confidence: f64) -> Change {
    let positive = old.iter().chain(new).all(|&value| value > 0.0);
    let scaled = |values: &[f64]| -> Vec<f64> {
        values.iter().map(|&value| if positive { value.ln() } else { value }).collect()
    };
    let (old, new) = (scaled(old), scaled(new));
    let relative = |difference: f64| match difference {
        0.0 => 0.0,
        _ if positive => difference.exp_m1(),
        _ => difference / mean(&old).abs(),
    };
    let difference = mean(&new) - mean(&old);
    let error = if paired && old.len() == new.len() {
        let differences: Vec<_> = new.iter().zip(&old).map(|(new, old)| new - old).collect();
        variance(&differences).map(|spread| (spread / old.len() as f64, (old.len() - 1) as f64))
    } else {
        welch(&old, &new)
    };
    let margin = error.and_then(|(squared_error, freedom)| match squared_error {
        0.0 => Some(0.0),
        _ => {
            let student = StudentsT::new(0.0, 1.0, freedom).ok()?;
            Some(student.inverse_cdf(0.5 + confidence / 2.0) * squared_error.sqrt())
        }
    });
    Change {
        estimate: relative(difference),
        interval: margin.map(|margin| [difference - margin, difference + margin].map(relative)),
    }
}

fn variance(values: &[f64]) -> Option<f64> {
    let (centre, freedom) = (mean(values), values.len() as f64 - 1.0);
    let squares = values.iter().map(|value| (value - centre).powi(2));
    (freedom > 0.0).then(|| squares.sum::<f64>() / freedom)
}

/// The squared standard error and its degrees of freedom. A single run is taken to be as noisy as
/// the other side's.
fn welch(old: &[f64], new: &[f64]) -> Option<(f64, f64)> {
    let (olds, news) = (old.len() as f64, new.len() as f64);
    match (variance(old), variance(new)) {
        (Some(of_old), Some(of_new)) => {
            let (a, b) = (of_old / olds, of_new / news);
            Some((a + b, (a + b).powi(2) / (a * a / (olds - 1.0) + b * b / (news - 1.0))))
        }
        (of_old, of_new) => {
            Some((of_old.or(of_new)? * (1.0 / olds + 1.0 / news), olds + news - 2.0))
        }
    }
}

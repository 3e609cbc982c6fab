//! Interleaved measurements, and figures with their spread.

use perfsuite_tests::Scratch;

/// What each of `N` commands printed last, in each round.
pub struct Rounds<const N: usize>(Vec<[f64; N]>);

impl<const N: usize> Rounds<N> {
    /// Each round runs every command once, starting one further along.
    pub fn run(scratch: &Scratch, rounds: usize, commands: [impl AsRef<str>; N]) -> Self {
        let round = |round: usize| {
            let mut values = [0.0; N];
            for index in (0..N).map(|offset| (round + offset) % N) {
                let stdout =
                    scratch.ok(&format!("rm -rf out\n{}", commands[index].as_ref())).stdout;
                let last = stdout.lines().rev().find_map(|line| line.parse().ok());
                values[index] = last.unwrap_or_else(|| panic!("no number in {stdout}"));
            }
            values
        };
        Self((0..rounds).map(round).collect())
    }

    fn sorted(&self, figure: impl Fn([f64; N]) -> f64) -> Vec<f64> {
        let mut values: Vec<_> = self.0.iter().copied().map(figure).collect();
        values.sort_by(f64::total_cmp);
        values
    }

    pub fn median(&self, figure: impl Fn([f64; N]) -> f64) -> f64 {
        let values = self.sorted(figure);
        values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
    }

    /// Prints a figure's median and quartiles.
    pub fn show(&self, what: &str, target: Target, figure: impl Fn([f64; N]) -> f64) {
        let (values, median) = (self.sorted(&figure), self.median(&figure));
        let (low, high) = (values[values.len() / 4], values[values.len() - 1 - values.len() / 4]);
        row(what, median, &format!("{low:.2} to {high:.2}"), &target.judge(median, median));
    }

    /// Prints a figure's mean and its 95% confidence interval.
    pub fn show_mean(&self, what: &str, target: Target, figure: impl Fn([f64; N]) -> f64) {
        let (values, count) = (self.sorted(figure), self.0.len() as f64);
        let mean = values.iter().sum::<f64>() / count;
        let variance =
            values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0);
        let margin = student_t(count - 1.0) * (variance / count).sqrt();
        row(
            what,
            mean,
            &format!("95%: ± {margin:.2}"),
            &target.judge(mean - margin, mean + margin),
        );
    }
}

/// The 97.5th percentile, by Fisher's expansion: within 1% from 3 degrees of freedom.
fn student_t(freedom: f64) -> f64 {
    1.96 + 2.372 / freedom + 2.823 / freedom.powi(2) + 2.556 / freedom.powi(3)
}

#[derive(Clone, Copy)]
pub enum Target {
    None,
    AtMost(f64),
    AtLeast(f64),
}

impl Target {
    pub fn judge(self, low: f64, high: f64) -> String {
        let (wanted, met, missed) = match self {
            Self::None => return String::new(),
            Self::AtMost(limit) => (format!("at most {limit}"), high <= limit, low > limit),
            Self::AtLeast(limit) => (format!("at least {limit}"), low >= limit, high < limit),
        };
        format!(
            "{wanted}: {}",
            if met {
                "met"
            } else if missed {
                "MISSED"
            } else {
                "within the noise"
            }
        )
    }
}

pub fn row(what: &str, value: f64, spread: &str, verdict: &str) {
    println!("| {what} | {value:.2} | {spread} | {verdict} |");
}

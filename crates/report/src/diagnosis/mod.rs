//! What the figures mean, in words: a verdict, what is missing, and what to try.

mod advice;
mod doubts;
mod ending;
mod losses;
mod placement;
mod verdict;

pub use doubts::doubtful_values;
pub use ending::how_it_ended;
use serde::Serialize;

use crate::analysis::Analysis;

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnosis {
    /// One sentence.
    pub verdict: String,
    /// Missing ranks, unreadable files, and processes that were cut short or failed.
    pub problems: Vec<String>,
    /// The most important first. A healthy job has none.
    pub advice: Vec<Advice>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Advice {
    /// A fixed word, for scripts.
    pub kind: &'static str,
    pub evidence: String,
    pub remedy: String,
}

impl Diagnosis {
    pub fn of(analysis: &Analysis) -> Self {
        let losses = losses::significant(analysis);
        let mut advice = placement::advice(analysis);
        let crowded = !advice.is_empty();
        let verdict = verdict::sentence(analysis, losses.first(), advice.first());
        // A thread that waits for a CPU makes up losses of every kind, so only the largest is worth a mention.
        let is_confined = advice.iter().any(|advice| advice.kind != "oversubscription");
        let worth_mention = losses.iter().take(if is_confined { 1 } else { usize::MAX });
        advice.extend(worth_mention.filter_map(|loss| advice::for_loss(analysis, loss, crowded)));
        advice.extend(advice::memory(analysis.job));
        advice.extend(advice::coverage(&analysis.events));
        Self { verdict, problems: ending::problems(analysis.job), advice }
    }
}

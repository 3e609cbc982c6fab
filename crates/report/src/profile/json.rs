//! The keys `profile`, `functions` and `lines` of `psprocess --json`.

use perfsuite_format::UNKNOWN;
use serde::Serialize;

use super::{Hot, HotSpots, Module};

#[derive(Default, Serialize)]
pub struct Keys<'a> {
    profile: Option<Profile<'a>>,
    functions: Vec<Entry<'a>>,
    lines: Vec<Line<'a>>,
}

#[derive(Serialize)]
struct Profile<'a> {
    event: &'a str,
    instead_of: Option<&'a str>,
    domain: &'static str,
    /// Absent if the threads differ in it.
    period: Option<u64>,
    unit: Option<&'static str>,
    samples: u64,
    lost_samples: u64,
    unsampled_threads: u64,
    warnings: &'a [String],
    parts: Vec<Entry<'a>>,
    modules: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    name: &'a str,
    #[serde(flatten)]
    origin: Option<Origin<'a>>,
    samples: u64,
    share: f64,
    amount: Option<Amount>,
}

#[derive(Serialize)]
struct Origin<'a> {
    module: &'a str,
    part: &'static str,
}

#[derive(Serialize)]
struct Amount {
    total: f64,
    min: f64,
    mean: f64,
    max: f64,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    entry: Entry<'a>,
    inlined_in: Option<&'a str>,
    file: &'a str,
    line: u32,
}

impl<'a> Keys<'a> {
    pub fn new(hot: &'a HotSpots) -> Self {
        let info = hot.info;
        let parts = hot.parts.iter().map(|one| entry(hot, one, Some(one.what.as_str()), None));
        let modules =
            hot.modules.iter().map(|one| entry(hot, one, Some(&one.what.path), Some(&one.what)));
        let functions = (hot.functions.iter())
            .map(|one| entry(hot, one, one.what.name.as_deref(), Some(&one.what.module)));
        let lines = hot.lines.iter().filter_map(|one| {
            let super::Line { source, within } = &one.what;
            Some(Line {
                entry: entry(hot, one, source.function.as_deref(), Some(&within.module)),
                inlined_in: one.what.inlined_in(),
                file: source.file.as_deref()?,
                line: source.line?,
            })
        });
        let profile = Profile {
            event: &info.event,
            instead_of: info.instead_of.as_deref(),
            domain: info.domain.as_str(),
            period: hot.periods.and_then(|[least, most]| (least == most).then_some(most)),
            unit: hot.periods.map(|_| if hot.is_timed() { "seconds" } else { "events" }),
            samples: hot.samples,
            lost_samples: hot.lost,
            unsampled_threads: hot.unsampled_threads,
            warnings: &hot.warnings,
            parts: parts.collect(),
            modules: modules.collect(),
        };
        Self { profile: Some(profile), functions: functions.collect(), lines: lines.collect() }
    }
}

fn entry<'a, T>(
    hot: &HotSpots,
    &Hot { samples, share, amount, .. }: &Hot<T>,
    name: Option<&'a str>,
    module: Option<&'a Module>,
) -> Entry<'a> {
    let (total, min, max) = (amount.total, amount.min, amount.max);
    Entry {
        name: name.unwrap_or(UNKNOWN),
        origin: module.map(|module| Origin { module: &module.path, part: module.part.as_str() }),
        samples,
        share,
        amount: hot.periods.map(|_| Amount { total, min, mean: amount.mean(), max }),
    }
}

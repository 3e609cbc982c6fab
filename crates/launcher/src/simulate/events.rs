//! The events that Callgrind's counts stand for.

use perfsuite_events::Selection;
use perfsuite_format::{Event, EventKind, Reading, Reason};

use super::dumps::{COLUMNS, Costs};

struct Definition {
    /// The preset, and then perf's names.
    names: &'static [&'static str],
    columns: &'static [&'static str],
    approximate: bool,
}

const fn exact(names: &'static [&'static str], columns: &'static [&'static str]) -> Definition {
    Definition { names, columns, approximate: false }
}

const DEFAULTS: usize = 8;

/// The first [`DEFAULTS`] are reported when the user names none.
const DEFINITIONS: [Definition; 13] = [
    exact(&["PAPI_TOT_INS", "instructions"], &["Ir"]),
    exact(&["PAPI_LD_INS", "L1-dcache-loads"], &["Dr"]),
    exact(&["PAPI_SR_INS", "L1-dcache-stores"], &["Dw"]),
    // Callgrind does not count direct jumps, calls and returns.
    Definition {
        approximate: true,
        ..exact(&["PAPI_BR_INS", "branches", "branch-instructions"], &["Bc", "Bi"])
    },
    exact(&["PAPI_BR_MSP", "branch-misses"], &["Bcm", "Bim"]),
    exact(&["PAPI_L1_ICM", "L1-icache-load-misses"], &["I1mr"]),
    exact(&["PAPI_L1_DCM"], &["D1mr", "D1mw"]),
    exact(&["PAPI_L3_TCM", "cache-misses"], &["ILmr", "DLmr", "DLmw"]),
    exact(&["PAPI_BR_CN"], &["Bc"]),
    exact(&["PAPI_LST_INS"], &["Dr", "Dw"]),
    exact(&["PAPI_L1_LDM", "L1-dcache-load-misses"], &["D1mr"]),
    exact(&["PAPI_L1_STM", "L1-dcache-store-misses"], &["D1mw"]),
    exact(&["PAPI_L1_TCM"], &["I1mr", "D1mr", "D1mw"]),
];

fn find(name: &str) -> Option<&'static Definition> {
    DEFINITIONS.iter().find(|one| one.names.iter().any(|known| known.eq_ignore_ascii_case(name)))
}

fn names(selection: &Selection) -> Vec<&str> {
    match selection {
        Selection::Named(names) => {
            let firsts = names.iter().enumerate().filter(|(at, name)| !names[..*at].contains(name));
            firsts.map(|(_, name)| name.as_str()).collect()
        }
        _ => DEFINITIONS[..DEFAULTS].iter().map(|one| one.names[0]).collect(),
    }
}

pub fn explain_missing(selection: &Selection) -> Option<String> {
    let missing: Vec<_> =
        names(selection).into_iter().filter(|name| find(name).is_none()).collect();
    (!missing.is_empty()).then(|| format!("the simulator does not model {}", missing.join(", ")))
}

/// Only useful work is collected, so the whole count and the useful one are the same.
pub fn of_thread(selection: &Selection, costs: Option<&Costs>) -> Vec<Event> {
    let event = |name: &str| {
        let definition = find(name);
        let reading = match (definition, costs) {
            (None, _) => Reading::Unavailable(Reason::NotSimulated),
            (_, None) => Reading::Unavailable(Reason::Unknown),
            (Some(Definition { columns, .. }), Some(costs)) => {
                let own = COLUMNS.iter().zip(costs).filter(|(name, _)| columns.contains(name));
                Reading::Simulated(own.map(|(_, cost)| cost).sum())
            }
        };
        let is_preset = perfsuite_events::presets::find(name).is_some();
        Event {
            name: name.into(),
            kind: if is_preset { EventKind::Preset } else { EventKind::Native },
            derived: definition.is_some_and(|one| one.columns.len() > 1),
            approximate: definition.is_some_and(|one| one.approximate),
            reading,
            window: None,
            useful: Some(reading),
        }
    };
    names(selection).into_iter().map(event).collect()
}

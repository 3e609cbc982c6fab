//! From names to groups of counters.

use perfsuite_format::{Domain, EventKind, Reason};

use crate::{EventError, Host, MAX_COUNTERS, Plan, PlannedEvent, Term, names};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selection {
    /// Cycles and instructions, then FLOPs and last-level misses as far as they fit.
    Fitting,
    /// A broad list for the CPU, whose events take turns.
    Multiplexed,
    Named(Vec<String>),
}

pub fn plan(selection: &Selection, domain: Domain, host: &Host) -> Result<Plan, EventError> {
    let default = ["PAPI_TOT_CYC".to_owned(), "PAPI_TOT_INS".to_owned()];
    let names = if let Selection::Named(names) = selection { &names[..] } else { &default };
    if names.len() > MAX_COUNTERS {
        return Err(EventError::TooMany);
    }
    let mut plan = Plan::default();
    for name in names {
        let counter = names::resolve(name, domain)?;
        let terms = if counter.hardware && !host.has_pmu() {
            Err(Reason::NoPmu)
        } else {
            let index = plan.counters.len();
            plan.counters.push(counter);
            plan.groups.push(index..index + 1);
            Ok(vec![Term { counter: index, weight: 1, operand: 0 }])
        };
        plan.events.push(PlannedEvent {
            name: name.clone(),
            kind: if name.starts_with("PAPI_") { EventKind::Preset } else { EventKind::Native },
            derived: false,
            approximate: false,
            optional: false,
            terms,
        });
    }
    plan.multiplexed = plan.counters.iter().filter(|counter| counter.hardware).count() > 4;
    Ok(plan)
}

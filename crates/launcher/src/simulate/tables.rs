//! The tables that lie beside a simulated record, with tabs between their columns.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use perfsuite_events::Selection;
use perfsuite_format::Report;

use super::dumps::{self, Costs, Counts};
use super::events;

/// Instructions, object and function; the largest first.
pub fn functions(counts: &Counts) -> String {
    let mut rows: Vec<_> = counts.functions.iter().filter(|(_, count)| **count > 0).collect();
    rows.sort_by_key(|&(function, count)| (std::cmp::Reverse(count), function));
    rows.into_iter().fold(String::new(), |mut table, ((object, name), count)| {
        let _ = writeln!(table, "{count}\t{object}\t{name}");
        table
    })
}

/// Count, event and path of each named region, with those nested in it. `None` if they are not
/// all known: threads that were folded into one entry have lost the ids of theirs.
pub fn regions(reports: &[Report], counts: &Counts, selection: &Selection) -> Option<String> {
    let mut sums = BTreeMap::<String, Costs>::new();
    for report in reports.iter().filter(|report| !report.regions.is_empty()) {
        let thread = report.header.thread?;
        let by_id: HashMap<_, _> =
            report.regions.iter().map(|one| (one.info.id, &one.info)).collect();
        for region in by_id.values() {
            let costs = counts.regions.get(&(thread, region.id)).copied().unwrap_or_default();
            let outwards = std::iter::successors(Some(region), |inner| by_id.get(&inner.parent?));
            let mut path = String::new();
            for enclosing in outwards.collect::<Vec<_>>().into_iter().rev() {
                path += if path.is_empty() { "" } else { "/" };
                path += &enclosing.name.replace(char::is_control, " ");
                dumps::add(sums.entry(path.clone()).or_default(), &costs);
            }
        }
    }
    let mut table = String::new();
    for (path, costs) in &sums {
        for event in events::of_thread(selection, Some(costs)) {
            if let Some(count) = event.reading.value() {
                let _ = writeln!(table, "{count}\t{}\t{path}", event.name);
            }
        }
    }
    (!counts.regions_lost).then_some(table)
}

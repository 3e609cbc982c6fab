//! What the regions come to, as of the last look.

use std::fmt::{Display, Write};

use perfsuite_events::{Plan, PlannedEvent, RawCount};
use perfsuite_format::write::Writer;
use perfsuite_format::{Reading, Reason, Region};

use super::tree::{ROOT, ROWS};
use super::{COUNTED, Regions, TICKS};
use crate::os::clock::Scale;

impl Regions {
    fn total(&self, row: usize, column: usize) -> u64 {
        let seen = self.seen[column].get();
        if row == ROOT { seen } else { self.sum(row, column).total(seen) }
    }

    fn calls(&self, row: usize) -> u64 {
        let [calls, began] = &self.calls[row];
        calls.get() + u64::from(self.total(ROOT, TICKS) > began.get())
    }

    fn reading(&self, row: usize, plan: &Plan, event: &PlannedEvent) -> Reading {
        plan.reading(event, |index| {
            if let Some(reason) = self.failures[index].get().checked_sub(1) {
                return Err(Reason::ALL.get(reason as usize).copied().unwrap_or(Reason::Unknown));
            }
            let [value, enabled_ns, running_ns] =
                [1, 2, 3].map(|at| self.total(row, 3 * index + at));
            Ok(RawCount { value, enabled_ns, running_ns })
        })
    }

    /// The ticks for which the thread was measured, in regions or not.
    pub fn whole_ticks(&self) -> u64 {
        self.total(ROOT, TICKS)
    }

    pub fn whole_reading(&self, plan: &Plan, event: &PlannedEvent) -> Reading {
        self.reading(ROOT, plan, event)
    }

    pub fn render(&self, writer: &mut Writer<impl Write>, plan: &Plan, scale: Scale) {
        for row in self.tree.regions().filter(|&row| self.calls(row) > 0) {
            let name = self.tree.name(row);
            let region = Region::<&dyn Display> {
                id: row as u32,
                parent: Some(self.tree.parent(row) as u32).filter(|&row| row != ROOT as u32),
                name: &name,
                calls: self.calls(row),
                time: scale.time(self.total(row, TICKS)),
            };
            // The report itself says which events the machine lacks.
            let events = plan.events.iter().filter(|event| event.terms.is_ok());
            writer.region(
                &region,
                events.map(|event| (&event.name as _, self.reading(row, plan, event))),
            );
        }
    }

    /// Adds the regions of an ended thread. Returns false if some found no room.
    pub fn absorb(&self, other: &Self) -> bool {
        let mut own_rows = [None::<u16>; ROWS];
        own_rows[ROOT] = Some(ROOT as u16);
        let mut complete = true;
        for row in other.tree.regions().filter(|&row| other.calls(row) > 0) {
            let parent = own_rows[other.tree.parent(row)];
            let own =
                parent.and_then(|at| self.tree.child(at.into(), other.tree.name(row).as_bytes()));
            own_rows[row] = own.map(|own| own as u16);
            let Some(own) = own else {
                complete = false;
                continue;
            };
            let [calls, began] = &self.calls[own];
            calls.add(other.calls(row));
            began.set(COUNTED);
            (0..self.seen.len())
                .for_each(|column| self.sum(own, column).add(other.total(row, column)));
        }
        let failures = self.failures.iter().zip(other.failures).filter(|(own, _)| own.get() == 0);
        failures.for_each(|(own, other)| own.set(other.get()));
        complete
    }
}

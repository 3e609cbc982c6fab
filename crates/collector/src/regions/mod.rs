//! One thread's named regions.
//!
//! The thread itself begins and ends them, without a lock. Any thread may look at them, pause them
//! or write them out, in a signal handler too: nothing here allocates.
//!
//! Each row has a column for time and three for each counter. The root sums the stretches for which
//! the thread was measured, and a region sums stretches of the root, so a pause needs no more than
//! closing the root.

mod report;
mod stretches;
mod tree;

use std::ptr::NonNull;
use std::sync::atomic::{AtomicPtr, Ordering};

use perfsuite_events::{Plan, RawCount};

use crate::counters::{self, Descriptor};
use crate::instrumented::Error;
use crate::os::memory::Pages;
use crate::os::{Word, clock};
use stretches::Stretches;
pub use tree::{LONGEST_NAME, MOST_REGIONS};
use tree::{ROOT, ROWS, Tree};

pub const DEEPEST: u64 = 256;

const TICKS: usize = 0;
/// In place of the time at which a call began: the call is already in its region's count.
const COUNTED: u64 = u64::MAX;

/// The counters of a thread.
#[derive(Clone, Copy)]
pub struct Gauges {
    pub plan: &'static Plan,
    pub descriptors: &'static [Descriptor],
}

pub struct Regions {
    tree: Tree,
    innermost: Word,
    depth: Word,
    /// How many open regions, inside the innermost, are past a limit.
    unrecorded: Word,
    /// For each row its calls, and the root's time when its open call began. A call that begins in
    /// a pause counts once the root has moved on from there.
    calls: &'static [[Word; 2]],
    sums: &'static [Word],
    /// The root's columns at the last look, up to which open regions are reported.
    seen: &'static [Word],
    /// For each counter, 0 or 1 more than the reason why it could not be read.
    failures: &'static [Word],
}

impl Regions {
    /// They start paused, and are never unmapped.
    pub fn map(counters: usize) -> Option<&'static Self> {
        let columns = 1 + 3 * counters;
        let words = ROWS * (2 + columns) + columns + counters;
        let mut pages =
            Pages::map(Pages::room_for::<Self>(1) + Pages::room_for::<Word>(words) + Tree::BYTES)?;
        let place: NonNull<Self> = pages.carve(1)?;
        let regions = Self {
            seen: pages.table::<1>(columns)?.as_flattened(),
            failures: pages.table::<1>(counters)?.as_flattened(),
            tree: Tree::new(&mut pages)?,
            calls: pages.table(ROWS)?,
            sums: pages.table::<1>(ROWS * columns)?.as_flattened(),
            innermost: Word::new(0),
            depth: Word::new(0),
            unrecorded: Word::new(0),
        };
        // SAFETY: the place is aligned, large enough, and ours for ever.
        unsafe {
            place.write(regions);
            Some(place.as_ref())
        }
    }

    fn sum(&self, row: usize, column: usize) -> Stretches<'_> {
        Stretches(&self.sums[row * self.seen.len() + column])
    }

    pub fn is_running(&self) -> bool {
        self.sum(ROOT, TICKS).is_open()
    }

    /// The id of the innermost open region, or 0.
    pub fn innermost(&self) -> u64 {
        self.innermost.get()
    }

    pub fn is_empty(&self) -> bool {
        self.tree.regions().is_empty()
    }

    /// Gives `take` each column's value. The clock is read on the side of the program's own code.
    fn read(&self, gauges: Gauges, opening: bool, mut take: impl FnMut(usize, u64)) {
        if !opening {
            take(TICKS, clock::ticks());
        }
        counters::read(gauges.plan, gauges.descriptors, |index, count| match count {
            Ok(RawCount { value, enabled_ns, running_ns }) => {
                for (offset, value) in [value, enabled_ns, running_ns].into_iter().enumerate() {
                    take(1 + 3 * index + offset, value);
                }
            }
            Err(reason) => self.failures[index].set(reason as u64 + 1),
        });
        if opening {
            take(TICKS, clock::ticks());
        }
    }

    /// Likewise for the root's totals. If another thread ends a pause meanwhile, some come twice.
    fn read_root(&self, gauges: Gauges, opening: bool, mut take: impl FnMut(usize, u64)) {
        let paused = (0..self.seen.len()).all(|column| {
            self.sum(ROOT, column).total_if_closed().map(|total| take(column, total)).is_some()
        });
        if !paused {
            self.read(gauges, opening, |column, now| {
                take(column, self.sum(ROOT, column).total(now))
            });
        }
    }

    pub fn set_running(&self, gauges: Gauges, running: bool) {
        self.read(gauges, running, |column, now| match running {
            true => self.sum(ROOT, column).open(now),
            false => self.sum(ROOT, column).close(now),
        });
    }

    /// Brings what will be reported up to now.
    pub fn look(&self, gauges: Gauges) {
        self.read(gauges, false, |column, now| {
            self.seen[column].set(self.sum(ROOT, column).total(now));
        });
    }

    pub fn begin(&self, gauges: Gauges, name: &[u8]) -> Result<(), Error> {
        let may_nest = self.unrecorded.get() == 0 && self.depth.get() < DEEPEST;
        let row = may_nest.then(|| self.tree.child(self.innermost.get() as usize, name)).flatten();
        let Some(row) = row else {
            self.unrecorded.add(1);
            return Err(Error::RegionLimit);
        };
        self.innermost.set(row as u64);
        self.depth.add(1);
        let [calls, began] = &self.calls[row];
        let paused_at = self.sum(ROOT, TICKS).total_if_closed();
        began.set(paused_at.unwrap_or(COUNTED));
        calls.add(paused_at.is_none().into());
        self.read_root(gauges, true, |column, now| self.sum(row, column).open(now));
        Ok(())
    }

    pub fn end(&self, gauges: Gauges, name: &[u8]) -> Result<(), Error> {
        if let Some(fewer) = self.unrecorded.get().checked_sub(1) {
            self.unrecorded.set(fewer);
            return Err(Error::RegionLimit);
        }
        let row = self.innermost.get() as usize;
        if row == ROOT {
            return Err(Error::NoRegion);
        }
        if !self.tree.is_named(row, name) {
            return Err(Error::RegionMismatch);
        }
        let [calls, began] = &self.calls[row];
        self.read_root(gauges, false, |column, now| {
            self.sum(row, column).close(now);
            if column == TICKS {
                calls.add((now > began.get()).into());
                began.set(COUNTED);
            }
        });
        self.innermost.set(self.tree.parent(row) as u64);
        self.depth.set(self.depth.get().saturating_sub(1));
        Ok(())
    }

    /// Starts from zero, paused. Open regions stay open.
    pub fn reset(&self) {
        let rows = self.tree.regions().end() + 1;
        let sums = &self.sums[..rows * self.seen.len()];
        sums.iter().chain(self.seen).chain(self.failures).for_each(Word::clear);
        for [calls, began] in &self.calls[..rows] {
            calls.clear();
            began.set(COUNTED);
        }
        let mut row = self.innermost.get() as usize;
        if row == ROOT {
            self.tree.clear();
        }
        while row != ROOT {
            self.calls[row][1].set(0);
            (0..self.seen.len()).for_each(|column| self.sum(row, column).open(0));
            row = self.tree.parent(row);
        }
    }

    /// Readies them for another thread.
    pub fn vacate(&self) {
        [&self.innermost, &self.depth, &self.unrecorded].into_iter().for_each(Word::clear);
        self.reset();
    }
}

/// Regions that take no memory until a thread begins one.
#[derive(Default)]
pub struct OnDemand(AtomicPtr<Regions>);

impl OnDemand {
    #[inline(always)]
    pub fn get(&self) -> Option<&'static Regions> {
        // SAFETY: it is null or points to regions, which live for ever.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }
    }

    /// Only inside the gate.
    pub fn get_or_map(&self, counters: usize) -> Option<&'static Regions> {
        let keep = |regions: &&Regions| {
            self.0.store(std::ptr::from_ref(*regions).cast_mut(), Ordering::Release);
        };
        self.get().or_else(|| Regions::map(counters).inspect(keep))
    }
}

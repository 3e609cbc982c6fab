//! A thread's moves between work, MPI and OpenMP waits. These run on every intercepted call.

use super::Slot;
use super::timeline::Activity;
use crate::counters;
use crate::os::clock;
use crate::session;

/// Bits of `Slot::in_mpi`.
pub(super) const INSIDE: u64 = 1;
const EVER: u64 = 2;
/// The bits from here on hold the number of the function in hand.
const FUNCTION_SHIFT: u32 = 2;

/// The columns of `Slot::mpi_calls`: timed calls, the ticks of all calls, and untimed calls.
pub(crate) const TIMED: usize = 0;
pub(crate) const TICKS: usize = 1;
pub(crate) const UNTIMED: usize = 2;

impl Slot {
    pub fn activity(&self) -> Activity {
        self.timeline.activity()
    }

    /// Returns the ticks of the stretch that it ends, and the tick at which it does.
    #[inline(always)]
    pub(super) fn switch(&self, to: Activity, region: usize) -> (u64, u64) {
        if !self.shape.plain || self.polls.is_in_run() {
            return self.switch_with_care(to, region);
        }
        let now = clock::cpu_timer();
        (self.timeline.switch(to, region, now), now)
    }

    #[cold]
    pub(super) fn switch_with_care(&self, to: Activity, region: usize) -> (u64, u64) {
        if !self.shape.timed {
            self.timeline.set(to, region);
            return (0, 0);
        }
        let crosses =
            self.shape.useful && (self.activity() == Activity::Work) != (to == Activity::Work);
        if crosses && to != Activity::Work {
            self.mark_work(false);
        }
        let now = clock::ticks();
        let elapsed = self.timeline.switch(to, region, now);
        if self.polls.is_in_run() {
            self.polls.end_run(elapsed);
        }
        if crosses && to == Activity::Work {
            self.mark_work(true);
        }
        (elapsed, now)
    }

    /// Opens or closes a stretch of work in the useful counts.
    #[inline(never)]
    pub(super) fn mark_work(&self, begins: bool) {
        crate::callgrind::set_working(begins && self.role() != perfsuite_format::Role::Helper);
        counters::read_own(self.shape.plan, self.descriptors, |index, value| {
            let Some([count]) = self.useful.get(index) else { return };
            match (begins, count.get() % 2 == 1) {
                (true, false) => count.add((value << 1).wrapping_neg() | 1),
                (false, true) => count.add((value << 1).wrapping_sub(1)),
                _ => {}
            }
        });
    }

    /// The part of a counter's `value` that was counted during work.
    pub(crate) fn useful_part(&self, index: usize, value: u64) -> u64 {
        let Some([count]) = self.useful.get(index) else { return 0 };
        let count = count.get() as i64;
        let open = if count & 1 == 1 { value as i64 } else { 0 };
        ((count >> 1).wrapping_add(open).max(0) as u64).min(value)
    }

    #[inline(always)]
    pub fn switch_to(&self, activity: Activity) {
        if activity != self.activity() {
            self.switch(activity, self.timeline.region());
        }
    }

    /// Switches to `activity` until the result is dropped.
    #[inline(always)]
    pub fn during(&'static self, activity: Activity) -> Resume {
        let previous = self.activity();
        self.switch_to(activity);
        Resume { slot: self, previous }
    }

    #[inline(always)]
    pub fn is_in_mpi(&self) -> bool {
        self.in_mpi.get() & INSIDE != 0
    }

    /// The number of the function that the thread is in.
    pub(crate) fn mpi_function(&self) -> Option<usize> {
        let state = self.in_mpi.get();
        (state & INSIDE != 0).then_some((state >> FUNCTION_SHIFT) as usize)
    }

    pub(crate) fn has_called_mpi(&self) -> bool {
        self.in_mpi.get() & EVER != 0
    }

    pub(crate) fn note_mpi_calls(&self) {
        self.in_mpi.set(self.in_mpi.get() | EVER);
    }

    /// Starts a call of the MPI function with that number, unless it is nested in another.
    #[inline(always)]
    pub fn enter_mpi(&'static self, function: usize) -> Option<InMpi> {
        if self.is_in_mpi() {
            return None;
        }
        let (inside, previous) = (Inside::enter(self, function), self.activity());
        self.switch(Activity::Mpi, self.timeline.region());
        Some(InMpi { inside, function, previous })
    }
}

/// While it lives, MPI calls and OpenMP constructs on the thread are part of the call in hand.
pub(super) struct Inside(&'static Slot);

impl Inside {
    #[inline(always)]
    pub fn enter(slot: &'static Slot, function: usize) -> Self {
        slot.in_mpi.set(INSIDE | EVER | (function as u64) << FUNCTION_SHIFT);
        Self(slot)
    }

    #[inline(always)]
    pub fn slot(&self) -> &'static Slot {
        self.0
    }

    #[inline(always)]
    fn end(&self) {
        self.0.in_mpi.set(EVER);
    }
}

impl Drop for Inside {
    #[inline(always)]
    fn drop(&mut self) {
        self.end();
    }
}

/// Like [`InMpi`], it is also dropped by an exception or a cancellation that passes through.
pub struct Resume {
    slot: &'static Slot,
    previous: Activity,
}

impl Drop for Resume {
    #[inline(always)]
    fn drop(&mut self) {
        self.slot.switch_to(self.previous);
    }
}

pub struct InMpi {
    inside: Inside,
    function: usize,
    previous: Activity,
}

impl Drop for InMpi {
    fn drop(&mut self) {
        self.book();
    }
}

impl InMpi {
    /// Drops it without a call, and returns the tick at which it did.
    #[inline(always)]
    pub fn leave(self) -> u64 {
        let this = std::mem::ManuallyDrop::new(self);
        let now = this.book();
        this.inside.end();
        now
    }

    #[inline(always)]
    fn book(&self) -> u64 {
        let slot = self.inside.0;
        let (elapsed, now) = slot.switch(self.previous, slot.timeline.region());
        if let Some(row) = slot.mpi_calls.get(self.function).filter(|_| !session::is_paused()) {
            row[TIMED].add(1);
            row[TICKS].add(elapsed);
        }
        now
    }
}

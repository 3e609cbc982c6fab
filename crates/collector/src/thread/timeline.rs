//! Where a thread's time goes. The thread itself writes it, and any other can read it.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering, fence};
use std::time::Duration;

use super::teams::TeamEnds;
use crate::os::Word;
use crate::os::clock::{self, proportion};
use crate::session::sites;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activity {
    Work,
    Mpi,
    OmpWait,
    OmpIdle,
}

impl Activity {
    #[inline(always)]
    pub fn from_number(number: u64) -> Self {
        match number % 4 {
            0 => Self::Work,
            1 => Self::Mpi,
            2 => Self::OmpWait,
            _ => Self::OmpIdle,
        }
    }
}

/// A row of the region table has a column for each activity. No thread idles inside a region, so
/// that column counts the calls.
pub const CALLS: usize = Activity::OmpIdle as usize;

/// The row for time outside any region.
pub const NO_REGION: usize = 0;

/// Reading a thread's CPU time takes a system call, so MPI calls share one this often at most.
const CHECKPOINT_INTERVAL: Duration = Duration::from_micros(500);

#[derive(Default)]
pub struct Timeline {
    /// Odd while the thread is changing the rest.
    sequence: Word,
    activity: Word,
    region: Word,
    since: Word,
    spent: [Word; 4],
    pub regions: &'static [[Word; 4]],
    /// The end of the parallel region that the thread last joined as a worker.
    awaited: AtomicPtr<TeamEnds>,
    awaited_size: Word,
    awaited_generation: Word,
    checkpoint_due: Word,
    checkpoint: [Word; 4],
    /// Ticks in MPI for which the thread was asleep or preempted.
    mpi_off_cpu: Word,
}

/// A timeline at one moment, with the stretch in hand closed.
#[derive(Clone, Copy, Default)]
pub struct Moment {
    pub now: u64,
    pub spent: [u64; 4],
    pub mpi_off_cpu: u64,
    /// The row, column and ticks that the region table does not have yet.
    pub unbooked: (usize, usize, u64),
}

impl Timeline {
    pub fn new(regions: &'static [[Word; 4]]) -> Self {
        Self { regions, ..Self::default() }
    }

    pub fn restart(&self, now: u64) {
        self.since.set(now);
        self.spent.iter().chain([&self.mpi_off_cpu, &self.sequence]).for_each(Word::clear);
        self.regions.iter().take(sites::rows_in_use()).flatten().for_each(Word::clear);
        self.checkpoint.iter().chain([&self.checkpoint_due]).for_each(Word::clear);
        self.awaited.store(null_mut(), Ordering::Relaxed);
    }

    pub fn vacate(&self) {
        self.set(Activity::Work, NO_REGION);
    }

    #[inline(always)]
    pub fn activity(&self) -> Activity {
        Activity::from_number(self.activity.get())
    }

    #[inline(always)]
    pub fn region(&self) -> usize {
        self.region.get() as usize
    }

    /// Changes what the thread is doing without looking at the clock.
    #[inline(always)]
    pub fn set(&self, activity: Activity, region: usize) {
        self.activity.set(activity as u64);
        self.region.set(region as u64);
    }

    #[inline(always)]
    fn change<T>(&self, change: impl FnOnce() -> T) -> T {
        let sequence = self.sequence.get();
        self.sequence.set(sequence.wrapping_add(1));
        fence(Ordering::Release);
        let result = change();
        fence(Ordering::Release);
        self.sequence.set(sequence.wrapping_add(2));
        result
    }

    #[inline(always)]
    fn book_until(&self, end: u64) -> u64 {
        let (activity, region, since) = (self.activity() as usize, self.region(), self.since.get());
        let elapsed = end.saturating_sub(since);
        self.spent[activity].add(elapsed);
        if region != NO_REGION
            && let Some(row) = self.regions.get(region)
        {
            row[activity].add(elapsed);
        }
        self.since.set(since + elapsed);
        elapsed
    }

    /// Returns the length of the stretch that it ends.
    #[inline(always)]
    pub fn switch(&self, to: Activity, region: usize, now: u64) -> u64 {
        self.change(|| {
            let (from, elapsed) = (self.activity(), self.book_until(now));
            if now >= self.checkpoint_due.get() && (from == Activity::Mpi || to == Activity::Mpi) {
                self.take_checkpoint(now, from, elapsed);
            }
            self.set(to, region);
            elapsed
        })
    }

    /// Rebooks that much past work, or as much as the region in hand has had. Returns how much.
    pub fn move_work_to_mpi(&self, ticks: u64) -> u64 {
        let [work, mpi] = [Activity::Work as usize, Activity::Mpi as usize];
        let region = self.regions.get(self.region()).filter(|_| self.region() != NO_REGION);
        let ticks = region.map_or(ticks, |row| ticks.min(row[work].get()));
        self.change(|| {
            for row in region.into_iter().chain([&self.spent]) {
                row[work].add(ticks.wrapping_neg());
                row[mpi].add(ticks);
            }
        });
        ticks
    }

    #[cold]
    fn take_checkpoint(&self, now: u64, last: Activity, last_ticks: u64) {
        let mpi = self.spent[Activity::Mpi as usize].get();
        let next = [now, clock::monotonic_ns(), clock::own_cpu_ns(), mpi];
        self.mpi_off_cpu.add(off_cpu_in_mpi(
            self.checkpoint.each_ref().map(Word::get),
            next,
            last,
            last_ticks,
        ));
        self.checkpoint.iter().zip(next).for_each(|(word, value)| word.set(value));
        self.checkpoint_due.set(now + clock::rough_ticks(CHECKPOINT_INTERVAL));
    }

    /// A worker hears nothing when its region ends, so it notes where the master will say so.
    /// It first settles its last region. `previous_end` is that of the generation before, or 0.
    pub(super) fn await_end(
        &self,
        ends: &'static TeamEnds,
        size: u64,
        generation: u64,
        previous_end: u64,
    ) {
        let awaited_previous = std::ptr::eq(self.awaited.load(Ordering::Relaxed), ends)
            && self.awaited_generation.get() + 1 == generation;
        if awaited_previous && previous_end != 0 {
            self.idle_from(previous_end);
        } else {
            self.settle();
        }
        self.change(|| {
            self.awaited.store(std::ptr::from_ref(ends).cast_mut(), Ordering::Relaxed);
            self.awaited_size.set(size);
            self.awaited_generation.set(generation);
        });
    }

    fn awaited_end(&self) -> Option<u64> {
        // SAFETY: it is null or points into a slot, and slots live for ever.
        let ends = unsafe { self.awaited.load(Ordering::Relaxed).as_ref()? };
        ends.tick_of(self.awaited_size.get(), self.awaited_generation.get())
    }

    /// If the awaited region is over, the thread has been idle since then. Returns whether it is.
    pub fn settle(&self) -> bool {
        let Some(end) = self.awaited_end() else { return self.activity() == Activity::OmpIdle };
        self.idle_from(end);
        true
    }

    #[inline]
    fn idle_from(&self, end: u64) {
        self.change(|| {
            self.book_until(end);
            self.set(Activity::OmpIdle, NO_REGION);
            self.awaited.store(null_mut(), Ordering::Relaxed);
        });
    }

    /// `cpu_ns` is the thread's CPU time now.
    pub fn moment(&self, cpu_ns: u64) -> Moment {
        // The thread may be stopped in mid-change for good, by the very signal that we are handling.
        const ATTEMPTS: usize = 100;
        for _ in 0..ATTEMPTS {
            let sequence = self.sequence.get();
            fence(Ordering::Acquire);
            let moment = self.unchecked_moment(cpu_ns);
            fence(Ordering::Acquire);
            if sequence.is_multiple_of(2) && self.sequence.get() == sequence {
                return moment;
            }
        }
        self.unchecked_moment(cpu_ns)
    }

    fn unchecked_moment(&self, cpu_ns: u64) -> Moment {
        let (activity, since) = (self.activity(), self.since.get());
        let mut spent = self.spent.each_ref().map(Word::get);
        let ended = self.awaited_end().filter(|_| activity == Activity::OmpWait);
        let now = clock::ticks().max(since);
        let open = ended.map_or(now, |end| end.clamp(since, now)) - since;
        spent[activity as usize] += open;
        spent[Activity::OmpIdle as usize] += now - since - open;
        let next = [now, clock::monotonic_ns(), cpu_ns, spent[Activity::Mpi as usize]];
        let lately =
            off_cpu_in_mpi(self.checkpoint.each_ref().map(Word::get), next, activity, open);
        let unbooked = (self.region(), activity as usize, open);
        Moment { now, spent, mpi_off_cpu: self.mpi_off_cpu.get() + lately, unbooked }
    }
}

/// How many ticks in MPI the thread spent off the CPU between two checkpoints, each being ticks,
/// elapsed ns, CPU ns and ticks in MPI. Any long stretch ends an interval, so if the last is long it
/// is where the thread was off; short ones share the rest in proportion.
fn off_cpu_in_mpi(before: [u64; 4], after: [u64; 4], last: Activity, last_ticks: u64) -> u64 {
    let [ticks, ns, cpu_ns, mpi] = [0, 1, 2, 3].map(|at| after[at].saturating_sub(before[at]));
    if before[0] == 0 || mpi == 0 {
        return 0;
    }
    let off = proportion(ticks, ns.saturating_sub(cpu_ns), ns);
    let long = if last_ticks > ticks / 2 { last_ticks.min(ticks) } else { 0 };
    let off_in_long = off.min(long);
    let (long_mpi, off_in_long_mpi) =
        if last == Activity::Mpi { (long, off_in_long) } else { (0, 0) };
    // An estimate for untimed polls may reach back past the checkpoint.
    let short_mpi = mpi.saturating_sub(long_mpi).min(ticks - long);
    off_in_long_mpi + proportion(off - off_in_long, short_mpi, ticks - long)
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: [u64; 4] = [1, 1, 0, 0];

    #[test]
    fn a_sleep_belongs_to_the_long_stretch_that_ended_the_interval() {
        let after = |mpi| [1001, 1001, 200, mpi];
        assert_eq!(off_cpu_in_mpi(START, after(900), Activity::Mpi, 900), 800);
        assert_eq!(off_cpu_in_mpi(START, after(100), Activity::Work, 900), 0);
    }

    #[test]
    fn short_stretches_share_it_in_proportion() {
        assert_eq!(off_cpu_in_mpi(START, [1001, 1001, 600, 250], Activity::Mpi, 10), 100);
    }
}

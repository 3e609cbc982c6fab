//! A thread's part in OpenMP teams, whichever runtime makes them.
//!
//! The master calls `fork`, `join` and `end_team`. A worker calls `join`, and then waits at the
//! closing barrier until the master has ended the team; from then on it is idle.

use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering, fence};

use perfsuite_format::Role;

use super::Slot;
use super::seats::{Seat, Seating, Size};
use super::timeline::{Activity, CALLS, NO_REGION};
use crate::os::Word;
use crate::session;

/// Regions nested deeper count as part of the enclosing one.
const DEEPEST_NESTING: usize = 8;

/// A master publishes a region's end in a row chosen by depth and team size. The next region to
/// use that row has the same workers, so each of them has read it by the time it is overwritten.
const SIZES_TOLD_APART: usize = 64;
pub(super) const TEAM_END_ROWS: usize = DEEPEST_NESTING * SIZES_TOLD_APART;

/// The generations and ticks of the regions that a master has ended at one depth.
#[repr(transparent)]
pub(super) struct TeamEnds([[Word; 2]; SIZES_TOLD_APART]);

impl TeamEnds {
    fn row(size: u64) -> usize {
        size as usize % SIZES_TOLD_APART
    }

    fn publish(&self, size: u64, generation: u64, tick: u64) {
        let [published, ended] = &self.0[Self::row(size)];
        ended.set(tick);
        fence(Ordering::Release);
        published.set(generation);
    }

    /// When that region ended, if it has; 0 if that is no longer known. A `size` of 0 is any size.
    pub fn tick_of(&self, size: u64, generation: u64) -> Option<u64> {
        let rows = if size == 0 { &self.0[..] } else { &self.0[Self::row(size)..][..1] };
        rows.iter().find(|[published, _]| published.get() >= generation)?;
        fence(Ordering::Acquire);
        let own = rows.iter().find(|[published, _]| published.get() == generation);
        Some(own.map_or(0, |[_, ended]| ended.get()))
    }
}

/// A region in progress, as its members see it. It fills one cache line, and is kept apart from the
/// next, which CPUs fetch with it.
#[derive(Default)]
#[repr(C, align(128))]
pub struct Team {
    /// For the runtime's adapter. The first is at the team's own address.
    pub notes: [Word; 3],
    master: AtomicPtr<Slot>,
    generation: Word,
    /// When the master's region before this one ended, or 0. It spares a worker another cache miss.
    previous_end: Word,
    /// The master's, in the teams that enclose this one.
    seat: Word,
    region: AtomicU32,
    depth: AtomicU32,
}

impl Team {
    #[inline(always)]
    fn prefetch_to_write(&self) {
        // SAFETY: it is only a hint.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            std::arch::asm!("prefetchw [{}]", in(reg) self, options(nostack, preserves_flags));
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!("prfm pstl1keep, [{}]", in(reg) self, options(nostack, preserves_flags));
        }
    }
}

/// What a master alone needs to know of a region.
#[derive(Default)]
struct Enclosing {
    activity: Word,
    region: Word,
    size: Word,
    turn: Word,
}

#[derive(Default)]
pub(crate) struct Teams {
    /// Two at each depth take turns, so that the next one's cache line can be won back in good time.
    led: [[Team; 2]; DEEPEST_NESTING],
    enclosing: [Enclosing; DEEPEST_NESTING],
    depth: Word,
    generation: Word,
    /// When the region of that generation ended, or 0.
    latest_end: Word,
    seating: Seating,
    /// One more than the number of its latest seat, or 0. The main thread's stays 0.
    team_slot: Word,
    ends: Ends,
}

/// Workers read this, so it shares no cache line with what the master keeps writing.
#[derive(Default)]
#[repr(align(64))]
struct Ends(&'static [[Word; 2]]);

impl Teams {
    pub(super) fn new(ends: &'static [[Word; 2]]) -> Self {
        Self { ends: Ends(ends), ..Self::default() }
    }

    pub(super) fn leave_all(&self) {
        self.team_slot.set(0);
    }

    pub(super) fn vacate(&self) {
        self.depth.set(0);
        self.seating.vacate();
    }

    pub fn team_slot(&self) -> Option<u32> {
        (self.team_slot.get() as u32).checked_sub(1)
    }

    fn ends(&self, depth: u64) -> Option<&'static TeamEnds> {
        let rows = self.ends.0.as_chunks::<SIZES_TOLD_APART>().0.get(depth as usize)?;
        // SAFETY: `TeamEnds` is a transparent wrapper of so many rows.
        Some(unsafe { &*std::ptr::from_ref(rows).cast::<TeamEnds>() })
    }
}

impl Slot {
    /// Starts the region that has the row `region`. Each call needs an [`Slot::end_team`].
    #[inline]
    pub fn fork(&'static self, region: usize) -> Option<&'static Team> {
        let teams = &self.teams;
        let depth = teams.depth.get();
        teams.depth.add(1);
        let (pair, enclosing) =
            (teams.led.get(depth as usize)?, teams.enclosing.get(depth as usize)?);
        enclosing.turn.add(1);
        let turn = enclosing.turn.get() as usize % 2;
        let team = &pair[turn];
        pair[1 - turn].prefetch_to_write();
        session::note_openmp();
        if self.role() == Role::Worker {
            teams.seating.take_block();
        }
        let region = if session::is_paused() { NO_REGION } else { region };
        enclosing.activity.set(self.activity() as u64);
        enclosing.region.set(self.timeline.region() as u64);
        teams.generation.add(1);
        team.master.store(std::ptr::from_ref(self).cast_mut(), Ordering::Relaxed);
        team.generation.set(teams.generation.get());
        team.previous_end.set(teams.latest_end.get());
        teams.latest_end.set(0);
        team.seat.set(teams.seating.as_master().pack());
        team.region.store(region as u32, Ordering::Relaxed);
        team.depth.store(depth as u32, Ordering::Relaxed);
        self.switch(Activity::OmpWait, region);
        Some(team)
    }

    /// Starts this thread's share of the work, as number `index` of `size`. The master has to
    /// know the size.
    #[inline]
    pub fn join(&self, team: &Team, index: u32, size: Size) {
        // SAFETY: it is null or points to a slot, and slots live for ever.
        let Some(master) = (unsafe { team.master.load(Ordering::Relaxed).as_ref() }) else {
            return;
        };
        let seat = self.teams.seating.sit(Seat::unpack(team.seat.get()), index, size);
        let size = if let Size::Known(size) = size { size.into() } else { 0 };
        let depth = team.depth.load(Ordering::Relaxed);
        if std::ptr::eq(master, self) {
            if let Some(enclosing) = self.teams.enclosing.get(depth as usize) {
                enclosing.size.set(size);
            }
            // One that only ever runs regions alone stays what it was, such as a thread of a pool.
            if size > 1 && self.role() == Role::Worker {
                self.set_role(Role::OpenMp);
                self.teams.team_slot.set(u64::from(seat.number) + 1);
            }
        } else {
            if self.role() == Role::Worker {
                self.become_openmp_worker();
            }
            self.teams.team_slot.set(u64::from(seat.number) + 1);
            if let Some(ends) = master.teams.ends(depth.into()) {
                self.timeline.await_end(ends, size, team.generation.get(), team.previous_end.get());
            }
        }
        let region = team.region.load(Ordering::Relaxed) as usize;
        if let Some(row) = self.timeline.regions.get(region) {
            row[CALLS].add(1);
        }
        self.switch(Activity::Work, region);
    }

    /// Its life so far was the runtime's start-up, not work.
    #[cold]
    fn become_openmp_worker(&self) {
        self.set_role(Role::OpenMp);
        crate::callgrind::forget_own_counts();
        self.timeline.set(Activity::OmpIdle, NO_REGION);
        self.useful.as_flattened().iter().for_each(Word::clear);
    }

    /// Ends a wait that may have been the closing barrier, of which a worker hears only when it is
    /// woken for the next region.
    pub fn end_wait(&self) {
        if !self.timeline.settle() {
            self.switch_to(Activity::Work);
        }
    }

    #[inline]
    pub fn end_team(&self) {
        let teams = &self.teams;
        let Some(depth) = teams.depth.get().checked_sub(1) else { return };
        teams.depth.set(depth);
        let (Some(pair), Some(enclosing)) =
            (teams.led.get(depth as usize), teams.enclosing.get(depth as usize))
        else {
            return;
        };
        let team = &pair[enclosing.turn.get() as usize % 2];
        teams.seating.return_to(Seat::unpack(team.seat.get()));
        let activity = Activity::from_number(enclosing.activity.get());
        let (_, now) = self.switch(activity, enclosing.region.get() as usize);
        if let Some(ends) = teams.ends(depth) {
            ends.publish(enclosing.size.get(), team.generation.get(), now);
        }
        if team.generation.get() == teams.generation.get() {
            teams.latest_end.set(now);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_end_is_found_with_or_without_its_size_until_a_team_of_that_size_follows() {
        let ends = TeamEnds(std::array::from_fn(|_| Default::default()));
        let with_and_without =
            |size, generation| [size, 0].map(|size| ends.tick_of(size, generation));
        assert_eq!(with_and_without(4, 1), [None; 2]);
        ends.publish(4, 1, 100);
        ends.publish(2, 2, 200);
        assert_eq!(with_and_without(4, 1), [Some(100); 2]);
        assert_eq!(with_and_without(2, 2), [Some(200); 2]);
        assert_eq!(with_and_without(4, 3), [None; 2]);
        ends.publish(4, 3, 300);
        assert_eq!(with_and_without(4, 1), [Some(0); 2]);
    }
}

//! Polls such as `MPI_Test`, where they come so fast that timing each would slow the program.
//!
//! Each is still counted, but they pass untimed in short runs. The poll after a run is a sample,
//! whose length stands for theirs. A run ends when a poll finds something or the timer is read for
//! any other reason, so the estimate only ever divides time that lay between polls.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::Slot;
use super::activity::{Inside, TICKS, UNTIMED};
use super::timeline::Activity;
use crate::os::{Word, clock};
use crate::session;

/// Timing so many costs a few milliseconds, so a thread with fewer has exact times.
const ALWAYS_TIMED: u64 = 50_000;
/// Timing polls that are further apart costs about 1% or less.
const LONGEST_PERIOD: Duration = Duration::from_micros(4);
/// Runs are short at first, when one sample that met an interrupt would outweigh all the others.
const MOST_IN_A_RUN: RangeInclusive<u64> = 32..=511;
const POLLS_TO_GROW_BY_ONE: u64 = 16_384;
/// A longer run hides work, a long poll or a wait for the CPU, and we cannot tell which.
const LONGEST_RUN: Duration = Duration::from_micros(250);
/// Every poll is timed while the margin of error is more than one such part of the thread's life.
const PARTS_OF_LIFE: u64 = 50;
/// Timing so many polls would itself have booked a microsecond of ours as the program's work, so
/// that much sampling error is no reason to go back to it.
const POLLS_TO_A_MICROSECOND: u64 = 50;

/// What an MPI function returned, and whether it found what it polled for.
pub struct Polled {
    pub status: usize,
    pub found: bool,
}

/// Times are ticks.
#[derive(Default)]
pub(crate) struct Polls {
    /// How many more polls the run in hand may have; 0 outside a run.
    left: Word,
    /// 1 while a run is in hand.
    in_run: Word,
    /// How many were to pass before the next sample when the latest run began or ended. The count
    /// goes on from run to run, so that any poll that could have passed is as likely to be a sample.
    until_sample: Word,
    /// The polls of the latest run, once it has ended.
    passed: Word,
    timed: Word,
    last_timed: Word,
    /// The recent mean time from one poll to the next.
    period: Word,
    random: Word,
    /// The polls that the next sample stands for.
    unsampled: Word,
    /// Those that earlier samples stood for.
    sampled: Word,
    last_sample: Word,
    /// Time in runs that is still booked as work.
    undivided: Word,
    /// Time in runs that were too long.
    unexplained: Word,
    /// Of the estimate, as the bits of an `f64`.
    variance: Word,
    born: Word,
    exact_until: Word,
}

impl Polls {
    pub(super) fn restart(&self, now: u64) {
        let run = [&self.left, &self.in_run, &self.until_sample, &self.passed];
        let polls = [&self.timed, &self.unsampled, &self.sampled];
        let times = [&self.undivided, &self.unexplained, &self.variance, &self.exact_until];
        run.into_iter().chain(polls).chain(times).for_each(Word::clear);
        [&self.born, &self.last_timed, &self.random].into_iter().for_each(|word| word.set(now));
    }

    #[inline(always)]
    pub(super) fn is_in_run(&self) -> bool {
        self.in_run.get() != 0
    }

    fn untimed_in_run(&self) -> u64 {
        self.in_run.get() * self.until_sample.get().saturating_sub(self.left.get())
    }

    fn is_unexplained(&self, run: u64) -> bool {
        self.untimed_in_run() > 0 && run > clock::rough_ticks(LONGEST_RUN)
    }

    pub(super) fn end_run(&self, ticks: u64) {
        if self.is_unexplained(ticks) {
            self.unexplained.add(ticks);
            self.pay_for_margin();
        }
        if self.untimed_in_run() > 0 {
            self.unsampled.add(self.untimed_in_run());
            self.undivided.add(ticks.min(clock::rough_ticks(LONGEST_RUN)));
        }
        self.passed.set(self.untimed_in_run());
        self.until_sample.set(self.left.get());
        self.left.set(0);
        self.in_run.set(0);
    }

    /// How far the thread's time in MPI may be off: two standard errors, all that is
    /// unexplained, and the polls that no sample stands for yet. `open` is the time since the thread
    /// last read the timer.
    pub fn margin(&self, open: u64) -> u64 {
        let open = if self.is_unexplained(open) { open } else { 0 };
        let unsampled = (self.unsampled.get() + self.untimed_in_run()) * self.last_sample.get();
        self.sampling_error() + self.unexplained.get() + open + unsampled
    }

    fn sampling_error(&self) -> u64 {
        (2.0 * f64::from_bits(self.variance.get()).sqrt()) as u64
    }

    fn pay_for_margin(&self) {
        let excused = Duration::from_micros(self.sampled.get() / POLLS_TO_A_MICROSECOND);
        let margin = self.sampling_error().saturating_sub(clock::rough_ticks(excused))
            + self.unexplained.get();
        self.exact_until.set(self.born.get().saturating_add(margin.saturating_mul(PARTS_OF_LIFE)));
    }

    /// The time of the polls that a sample of this length stands for.
    fn estimate(&self, sample: u64) -> u64 {
        // Any untimed poll like it has made its run unexplained, and is in the margin already.
        if sample > clock::rough_ticks(LONGEST_RUN) {
            return 0;
        }
        let polls = self.unsampled.get();
        let step = (polls * sample.abs_diff(self.last_sample.get())) as f64;
        self.variance.set((f64::from_bits(self.variance.get()) + step * step / 2.0).to_bits());
        self.sampled.add(polls);
        self.pay_for_margin();
        let estimate = (polls * sample).min(self.undivided.get());
        self.undivided.set(self.undivided.get() - estimate);
        self.unsampled.set(0);
        self.last_sample.set(sample);
        estimate
    }

    /// A timed poll has just ended. Returns whether a run may follow.
    fn keep_pace(&self, now: u64) -> bool {
        let (span, passed) = (now.saturating_sub(self.last_timed.get()), self.passed.get());
        let period = if passed == 0 { span } else { span / (passed + 1) };
        self.last_timed.set(now);
        self.passed.set(0);
        self.timed.add(1);
        self.period.set((7 * self.period.get() + period) / 8);
        self.timed.get() >= ALWAYS_TIMED
            && self.period.get() <= clock::rough_ticks(LONGEST_PERIOD)
            && now >= self.exact_until.get()
    }

    fn longest_run(&self) -> u64 {
        let fitting = clock::rough_ticks(LONGEST_RUN) / 2 / self.period.get().max(1);
        let grown = MOST_IN_A_RUN.start() + self.sampled.get() / POLLS_TO_GROW_BY_ONE;
        fitting.clamp(1, grown.min(*MOST_IN_A_RUN.end()))
    }

    /// At random, or the samples could keep step with a loop of the program's.
    fn choose_next_sample(&self) {
        // Knuth's linear congruential generator, whose high bits are the good ones.
        self.random.set(self.random.get().wrapping_mul(6364136223846793005).wrapping_add(1));
        self.until_sample.set(1 + (((self.random.get() >> 32) * self.longest_run()) >> 32));
    }

    fn begin_run(&self) {
        self.until_sample.set(self.until_sample.get().min(self.longest_run()));
        self.left.set(self.until_sample.get());
        self.in_run.set(1);
    }
}

/// A poll in progress that is counted but not timed.
pub struct Untimed(Inside);

impl Untimed {
    /// Returns the poll's status.
    #[inline(always)]
    pub fn leave(self, polled: Polled) -> usize {
        if polled.found { self.end_run(polled.status) } else { polled.status }
    }

    #[cold]
    fn end_run(self, status: usize) -> usize {
        self.0.slot().end_run_of_polls();
        status
    }
}

impl Slot {
    /// Before what may take long, which would otherwise be unexplained.
    pub(crate) fn end_run_of_polls(&self) {
        if self.polls.is_in_run() {
            self.switch_with_care(Activity::Work, self.timeline.region());
        }
    }

    /// Starts a call of the polling function with that number, unless it needs [`Slot::time_poll`].
    #[inline(always)]
    pub fn pass_untimed(&'static self, function: usize) -> Option<Untimed> {
        let left = self.polls.left.get().checked_sub(1)?;
        if self.is_in_mpi() || session::is_paused() {
            return None;
        }
        self.mpi_calls.get(function)?[UNTIMED].add(1);
        self.polls.left.set(left);
        Some(Untimed(Inside::enter(self, function)))
    }

    /// Makes a call of the polling function with that number, and returns its status.
    pub fn time_poll(&'static self, function: usize, call: &dyn Fn() -> Polled) -> usize {
        let polls = &self.polls;
        let is_sample = polls.is_in_run() && polls.left.get() == 0;
        let Some(timed) = self.enter_mpi(function) else { return call().status };
        // Untimed polls pay for neither our bookkeeping nor the timer, so a sample leaves out both.
        let [before, began] =
            if is_sample { [clock::ticks_when_settled(), clock::ticks()] } else { [0; 2] };
        let Polled { status, found } = call();
        let ended = if is_sample { clock::ticks() } else { 0 };
        let now = timed.leave();
        if !self.shape.samples_polls || self.activity() != Activity::Work || session::is_paused() {
            return status;
        }
        if is_sample && let Some(row) = self.mpi_calls.get(function) {
            let sample = ended.saturating_sub(began).saturating_sub(began.saturating_sub(before));
            row[TICKS].add(self.timeline.move_work_to_mpi(polls.estimate(sample)));
            polls.choose_next_sample();
        }
        // What follows a find is often long work, which must not fall into a run.
        if polls.keep_pace(now) && !found {
            polls.begin_run();
        }
        status
    }
}

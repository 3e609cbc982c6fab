//! A thread's totals, kept inside the gate. Each look at the thread adds what has happened since
//! the last look to the scopes that were being measured meanwhile.

use std::time::Duration;

use perfsuite_events::RawCount;
use perfsuite_format::{Reason, Role, TimeSplit, Usage};

use super::{Activity, Slot};
use crate::os::clock::Scale;
use crate::output::Published;
use crate::sampling::Sampler;
use crate::usage::CpuMask;
use crate::{counters, usage};

#[derive(Clone, Copy)]
pub enum Scope {
    Life,
    /// Between `MPI_Init` and `MPI_Finalize`.
    Window,
}

/// Which scopes are being measured.
pub type Open = [bool; 2];

#[derive(Clone, Copy, PartialEq)]
pub enum Look {
    /// By the thread itself.
    FromWithin,
    /// With another thread's faults and switches, which take two files to read.
    Thorough,
    Quick,
}

/// Quantities that only grow.
#[derive(Clone, Copy)]
pub struct Account<const N: usize> {
    last: [u64; N],
    totals: [[u64; N]; 2],
}

impl<const N: usize> Default for Account<N> {
    fn default() -> Self {
        Self { last: [0; N], totals: [[0; N]; 2] }
    }
}

impl<const N: usize> Account<N> {
    pub fn advance(&mut self, now: [u64; N], open: Open) {
        for (at, now) in now.into_iter().enumerate() {
            let grown = now.saturating_sub(self.last[at]);
            self.last[at] += grown;
            for (totals, _) in self.totals.iter_mut().zip(open).filter(|(_, open)| *open) {
                totals[at] = totals[at].saturating_add(grown);
            }
        }
    }

    fn absorb(&mut self, other: &Self) {
        for (total, more) in
            self.totals.as_flattened_mut().iter_mut().zip(other.totals.as_flattened())
        {
            *total = total.saturating_add(*more);
        }
    }

    pub fn total(&self, scope: Scope) -> [u64; N] {
        self.totals[scope as usize]
    }
}

/// One counter's value, times enabled and running, and value during work.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    account: Account<4>,
    lost: [Option<Reason>; 2],
}

impl Tally {
    pub fn count(&self, scope: Scope) -> Result<RawCount, Reason> {
        let [value, enabled_ns, running_ns, _] = self.account.total(scope);
        self.lost[scope as usize].map_or(Ok(RawCount { value, enabled_ns, running_ns }), Err)
    }

    /// Counters take turns regardless of what the thread is doing, so the whole's coverage holds.
    pub fn useful(&self) -> Result<RawCount, Reason> {
        let value = self.account.total(Scope::Life)[3];
        self.count(Scope::Life).map(|whole| RawCount { value, ..whole })
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Tenancy {
    #[default]
    Free,
    /// Taken for a thread that is being created.
    Reserved,
    Live,
    /// The main thread has ended; it heads the record, so its slot is kept.
    Ended,
    /// It holds the sums of ended threads.
    Folded,
}

#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub tenancy: Tenancy,
    pub tid: i32,
    pub number: Option<u32>,
    pub stands_for: u64,
    pub started: u64,
    pub published: Option<Published>,
    pub next_free: Option<&'static Slot>,
    pub saw_window: bool,
    /// Ticks: in all, in MPI, off the CPU in MPI, waiting, idle. Then CPU ns: in all, in the kernel.
    times: Account<7>,
    usage: Account<4>,
    usage_lost: bool,
    pub unbooked: (usize, usize, u64),
    /// Ticks by which its time in MPI may be off.
    pub mpi_margin: Account<1>,
}

/// What a report says of a thread, apart from its tables.
#[derive(Clone, Copy)]
pub struct Totals<'a> {
    pub entry: Entry,
    pub role: Role,
    pub team_slot: Option<u32>,
    pub tallies: &'a [Tally],
    /// Empty if it is not known.
    pub affinity: &'a [u64],
}

impl<'a> Totals<'a> {
    pub fn of(slot: &Slot, entry: Entry, tallies: &'a [Tally], mask: &'a mut CpuMask) -> Self {
        let affinity =
            if entry.tenancy == Tenancy::Folded { &[] } else { usage::affinity(entry.tid, mask) };
        Self { entry, role: slot.role(), team_slot: slot.teams.team_slot(), tallies, affinity }
    }
}

pub struct Ledger {
    pub entry: Entry,
    pub tallies: &'static mut [Tally],
    pub(crate) sampler: Sampler,
}

impl Ledger {
    pub fn new(tallies: &'static mut [Tally]) -> Self {
        Self { entry: Entry::default(), tallies, sampler: Sampler::default() }
    }

    pub fn clear(&mut self, tenancy: Tenancy) {
        self.entry = Entry { tenancy, ..Entry::default() };
        self.tallies.fill(Tally::default());
        self.sampler.clear();
    }

    pub fn advance(&mut self, slot: &Slot, open: Open, look: Look) {
        let Self { entry, tallies, .. } = self;
        if entry.tenancy != Tenancy::Live {
            return;
        }
        slot.named.get().inspect(|regions| regions.look(slot.gauges()));
        counters::read(slot.shape.plan, slot.descriptors, |index, count| {
            let Some(tally) = tallies.get_mut(index) else { return };
            match count {
                Ok(RawCount { value, enabled_ns, running_ns }) => {
                    let useful = slot.useful_part(index, value);
                    tally.account.advance([value, enabled_ns, running_ns, useful], open);
                }
                Err(reason) => {
                    let scopes = tally.lost.iter_mut().zip(open);
                    scopes.filter(|(_, open)| *open).for_each(|(lost, _)| *lost = Some(reason));
                }
            }
        });
        let (cpu, usage) = match look {
            Look::FromWithin => {
                let (cpu, usage) = usage::of_this_thread();
                (Some(cpu), Some(usage))
            }
            Look::Thorough => (usage::cpu_time(entry.tid), usage::of_other_thread(entry.tid)),
            Look::Quick => (usage::cpu_time(entry.tid), None),
        };
        let (cpu_ns, system_ns) = cpu.map_or((0, 0), |cpu| (cpu.total_ns, cpu.system_ns));
        let cpu_ns = cpu_ns.saturating_sub(slot.start.spun_ns.get());
        let moment = slot.timeline.moment(cpu_ns);
        let [mpi, wait, idle] = [Activity::Mpi, Activity::OmpWait, Activity::OmpIdle]
            .map(|activity| moment.spent[activity as usize]);
        let wall = moment.now.saturating_sub(entry.started);
        entry.times.advance([wall, mpi, moment.mpi_off_cpu, wait, idle, cpu_ns, system_ns], open);
        entry.unbooked = moment.unbooked;
        entry.mpi_margin.advance([slot.polls.margin(moment.unbooked.2)], open);
        entry.saw_window |= open[Scope::Window as usize];
        if look != Look::Quick {
            entry.usage_lost = usage.is_none();
            let Usage { minor_faults, major_faults, voluntary_switches, involuntary_switches } =
                usage.unwrap_or_default();
            entry.usage.advance(
                [minor_faults, major_faults, voluntary_switches, involuntary_switches],
                open,
            );
        }
    }

    pub fn absorb(&mut self, other: &Self) {
        self.sampler.absorb(&other.sampler);
        let (entry, more) = (&mut self.entry, &other.entry);
        entry.stands_for += more.stands_for;
        entry.times.absorb(&more.times);
        entry.usage.absorb(&more.usage);
        entry.mpi_margin.absorb(&more.mpi_margin);
        entry.usage_lost |= more.usage_lost;
        entry.saw_window |= more.saw_window;
        for (tally, more) in self.tallies.iter_mut().zip(other.tallies.iter()) {
            tally.account.absorb(&more.account);
            tally.lost = [0, 1].map(|scope| tally.lost[scope].or(more.lost[scope]));
        }
    }
}

impl Entry {
    pub fn time_split(&self, scope: Scope, scale: Scale, timed: bool) -> TimeSplit {
        let [wall, mpi, mpi_off_cpu, wait, idle, cpu_ns, _] = self.times.total(scope);
        let (wall, cpu) = (scale.time(wall), Duration::from_nanos(cpu_ns));
        if !timed {
            return TimeSplit { wall, cpu, ..TimeSplit::default() };
        }
        let mpi_cpu = scale.time(mpi.saturating_sub(mpi_off_cpu)).min(cpu);
        let [mpi, omp_wait, omp_idle] = [mpi, wait, idle].map(|ticks| scale.time(ticks));
        TimeSplit { wall, cpu, mpi, mpi_cpu, omp_wait, omp_idle }
    }

    pub fn user_and_system(&self) -> [Duration; 2] {
        let [.., cpu_ns, system_ns] = self.times.total(Scope::Life);
        [cpu_ns.saturating_sub(system_ns), system_ns.min(cpu_ns)].map(Duration::from_nanos)
    }

    pub fn usage(&self) -> Option<Usage> {
        let [minor_faults, major_faults, voluntary_switches, involuntary_switches] =
            self.usage.total(Scope::Life);
        let usage = Usage { minor_faults, major_faults, voluntary_switches, involuntary_switches };
        (!self.usage_lost).then_some(usage)
    }
}

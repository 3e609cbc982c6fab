//! Samples of the program counter, with no signal.
//!
//! The kernel writes each thread's samples into a small ring. One thread of ours, and whoever
//! writes a record, empties the rings into a bounded table for each thread. All but [`request`] and
//! [`drainer`] runs inside the gate, and is async-signal-safe.

pub mod drainer;
mod image;
mod list;
pub(crate) mod modules;
pub mod request;
mod ring;
mod table;

use std::fmt::Write;

use perfsuite_format::write::Writer;
use perfsuite_format::{Profile, Reason, Sample};

use modules::Modules;
pub use request::{Request, Sampling};
use ring::Ring;
use table::Table;

/// One thread's samples, or the sum of those of several that have ended.
#[derive(Default)]
pub(crate) struct Sampler {
    ring: Option<Ring>,
    table: Table,
    lost: u64,
    /// A thread that could not be sampled has no profile, rather than an empty one.
    sampled: bool,
}

impl Sampler {
    pub fn start(&mut self, sampling: &Sampling, tid: i32) -> Result<(), Failure> {
        self.ring = Some(Ring::open(sampling, tid)?);
        self.sampled = true;
        Ok(())
    }

    pub fn is_running(&self) -> bool {
        self.ring.is_some()
    }

    pub fn has_profile(&self) -> bool {
        self.sampled
    }

    pub fn thread_lives(&self) -> bool {
        self.ring.as_ref().is_some_and(Ring::thread_lives)
    }

    /// Empties the ring, into the table if `keep`. Returns how full it was, from 0 to 1.
    pub fn drain(&mut self, modules: &mut Modules, keep: bool) -> f64 {
        let Self { ring: Some(ring), table, lost, .. } = self else { return 0.0 };
        let drained = ring.drain(|pc| {
            if keep && !table.add(modules.locate(pc), 1) {
                *lost += 1;
            }
        });
        *lost += if keep { drained.lost } else { 0 };
        drained.fullness
    }

    pub fn stop(&mut self) {
        if let Some(ring) = self.ring.take() {
            ring.close();
        }
    }

    /// Readies it for another thread.
    pub fn clear(&mut self) {
        self.table.clear();
        (self.lost, self.sampled) = (0, false);
    }

    /// In the child of a `fork`. The table stays mapped: another thread may have been moving it.
    pub fn forget_parent(&mut self) {
        if let Some(ring) = std::mem::take(self).ring {
            ring.close_inherited();
        }
    }

    pub fn absorb(&mut self, other: &Self) {
        self.sampled |= other.sampled;
        self.lost += other.lost;
        for &(place, count) in other.table.unordered() {
            if !self.table.add(place, count) {
                self.lost += count;
            }
        }
    }

    pub fn render(&mut self, writer: &mut Writer<impl Write>, what: &Sampling, modules: &Modules) {
        let rows = self.table.in_order();
        let total_samples = rows.iter().map(|(_, count)| count).sum();
        let profile = Profile { total_samples, lost_samples: self.lost, ..what.profile() };
        writer.profile(&profile, |samples| {
            for rows in rows.chunk_by(|one, other| one.0.module() == other.0.module()) {
                modules.describe(rows[0].0.module(), |module| {
                    let sample = |&(place, count): &(modules::Place, u64)| Sample {
                        pc: place.address().wrapping_add(module.offset),
                        count,
                    };
                    samples.module(module, rows.iter().map(sample));
                });
            }
        });
    }
}

/// Why a thread is not sampled.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Failure {
    Event(Reason),
    NoRing,
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Event(reason) => reason.cause(),
            Self::NoRing => "no more memory may be locked; raise ulimit -l",
        })
    }
}

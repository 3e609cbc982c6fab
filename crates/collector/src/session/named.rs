//! Named regions in the launcher's record, and what else a session lends to the API.

use std::time::Duration;

use super::{SESSION, Session, is_paused};
use crate::environment::Placement;
use crate::instrumented::{self, Error};
use crate::os::clock::Instant;
use crate::os::gate::{self, Pass};
use crate::regions::{Gauges, Regions};
use crate::setup::Setup;
use crate::thread::Slot;
use crate::thread::ledger::Tenancy;

/// What identifies an image of a process in all its records.
#[derive(Clone, Copy, Default)]
pub(crate) struct Image {
    pub origin: Instant,
    pub started: Duration,
    pub parent_pid: u32,
    pub placement: Placement,
    pub uses_mpi: bool,
}

/// The session of this process, or of the one that it was forked from.
pub(crate) fn inherited() -> Option<(&'static Session, &'static Setup)> {
    SESSION.get().map(|session| (session, session.setup))
}

impl Session {
    pub(crate) fn image(&self) -> Option<Image> {
        self.locked(|_, state| Image {
            origin: state.origin,
            started: state.started,
            parent_pid: state.parent_pid,
            placement: state.placement,
            uses_mpi: state.uses_mpi,
        })
    }

    pub(super) fn pause_named_regions(&self, pass: &Pass, paused: bool) {
        for slot in self.slots.iter() {
            let live = slot.ledger.get(pass).entry.tenancy == Tenancy::Live;
            if let Some(regions) = slot.named.get().filter(|_| live) {
                regions.set_running(slot.gauges(), !paused);
            }
        }
    }
}

impl Slot {
    pub(crate) fn gauges(&self) -> Gauges {
        Gauges { plan: self.shape.plan, descriptors: self.descriptors }
    }

    /// For the slot's own thread.
    #[inline]
    pub(crate) fn named_regions(&self) -> Result<&'static Regions, Error> {
        let first_use = || {
            gate::enter(|_| {
                self.named.get_or_map(self.descriptors.len())?;
                self.restart_named_regions();
                self.named.get()
            })?
        };
        self.named.get().or_else(first_use).ok_or(Error::NoMemory)
    }

    pub(super) fn restart_named_regions(&self) {
        if let Some(regions) = self.named.get() {
            regions.reset();
            regions.set_running(self.gauges(), !is_paused());
        }
    }

    pub(super) fn absorb_named_regions(&self, ended: &Self) {
        let Some(more) = ended.named.get().filter(|regions| !regions.is_empty()) else { return };
        if !self.named.get_or_map(self.descriptors.len()).is_some_and(|sums| sums.absorb(more)) {
            instrumented::note_once(Error::RegionLimit, format_args!("summing ended threads"));
        }
    }
}

//! Sampling through the life of a process and its threads.

use std::sync::OnceLock;

use libc::pthread_t;

use super::state::State;
use super::{Session, is_paused};
use crate::os::gate::Pass;
use crate::os::message::say;
use crate::sampling::Sampling;
use crate::sampling::drainer::{self, Create};
use crate::sampling::modules::{self, Modules};
use crate::thread::Slot;

static CREATE: OnceLock<Create> = OnceLock::new();

/// What the sampled threads of a process share.
#[derive(Default)]
pub struct Shared {
    pub modules: Modules,
    threads: usize,
    /// A drainer runs, or is being made.
    draining: bool,
    drainer: Option<pthread_t>,
    complained: bool,
}

impl Shared {
    pub fn has_drainer(&self) -> bool {
        self.draining
    }
}

impl Session {
    pub(super) fn sampling(&self) -> Option<&'static Sampling> {
        self.setup.sampling.as_ref().filter(|sampling| sampling.failure.is_none())
    }

    pub(super) fn start_sampling(&self, pass: &Pass, state: &mut State, slot: &Slot, tid: i32) {
        let Some(sampling) = self.sampling() else { return };
        let shared = &mut state.sampling;
        if shared.threads == 0 {
            modules::prepare();
        }
        match slot.ledger.get(pass).sampler.start(sampling, tid) {
            Ok(()) => shared.threads += 1,
            Err(failure) => {
                if !std::mem::replace(&mut shared.complained, true) && !self.settings.quiet {
                    say(format_args!(
                        "a thread of process {} is not sampled: {failure}",
                        state.pid
                    ));
                }
            }
        }
    }

    pub(super) fn stop_sampling(&self, pass: &Pass, state: &mut State, slot: &Slot) {
        let (sampler, shared) = (&mut slot.ledger.get(pass).sampler, &mut state.sampling);
        if sampler.is_running() {
            shared.modules.allow_look();
            sampler.drain(&mut shared.modules, !is_paused());
            sampler.stop();
            shared.threads -= 1;
        }
    }

    /// Returns how full the fullest ring was.
    pub(super) fn drain_samples(&self, pass: &Pass, state: &mut State) -> f64 {
        let Shared { modules, threads: 1.., .. } = &mut state.sampling else { return 0.0 };
        modules.allow_look();
        let drain = |slot: &Slot| slot.ledger.get(pass).sampler.drain(modules, !is_paused());
        self.slots.iter().map(drain).fold(0.0, f64::max)
    }

    /// `None` when there is no more to do: threads can also end behind the C library's back.
    pub(crate) fn drain_in_background(&self) -> Option<f64> {
        self.locked(|pass, state| {
            let fullness = self.drain_samples(pass, state);
            let lives = |slot: &Slot| slot.ledger.get(pass).sampler.thread_lives();
            state.sampling.draining &= fullness > 0.0 || self.slots.iter().any(lives);
            state.sampling.draining.then_some(fullness)
        })?
    }

    /// To be called before and after a library is unloaded, so that its samples stay its own.
    pub fn settle_samples(&self, unloaded: bool) {
        if self.sampling().is_some() {
            self.locked(|pass, state| {
                self.drain_samples(pass, state);
                if unloaded {
                    state.sampling.modules.note_unloading();
                }
            });
        }
    }

    /// Without this, samples are taken from the rings only when a record is written.
    pub fn allow_drainer(&self, create: Create) {
        CREATE.get_or_init(|| create);
        self.staff_drainer();
    }

    /// Starts or ends the drainer, as the number of sampled threads calls for. Outside the gate.
    pub(super) fn staff_drainer(&self) {
        let Some(&create) = self.sampling().and(CREATE.get()) else { return };
        let (mut wanted_for, mut dismissed) = (None, None);
        self.locked(|_, State { sampling: shared, .. }| {
            if shared.draining != (shared.threads > 0) {
                shared.draining = shared.threads > 0;
                drainer::dismiss();
                dismissed = shared.drainer.take();
                wanted_for = shared.draining.then(drainer::term);
            }
        });
        let mut new = wanted_for.and_then(|term| drainer::spawn(create, term));
        if new.is_some() {
            // If it has been dismissed already, it is ours to join.
            self.locked(|_, state| {
                if wanted_for == Some(drainer::term()) {
                    state.sampling.drainer = new.take();
                }
            });
        }
        for thread in dismissed.into_iter().chain(new) {
            // SAFETY: it came from `spawn`, a fork empties the state, and this is the only copy.
            unsafe { drainer::join(thread) };
        }
    }
}

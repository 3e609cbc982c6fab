//! Samples between `ps_hwpc_start` and `ps_hwpc_stop`, when the configuration asks for a profile.

use std::ffi::c_int;
use std::fmt::Write;

use libc::{pthread_attr_t, pthread_t};
use perfsuite_format::write::Writer;

use super::error::say;
use super::library;
use crate::os::gate::{self, Gated, Pass};
use crate::sampling::modules::{self, Modules};
use crate::sampling::{Sampler, Sampling, drainer};

/// Absent until a thread is sampled.
static SHARED: Gated<Option<Shared>> = Gated::new(None);

#[derive(Default)]
struct Shared {
    modules: Modules,
    threads: usize,
    /// A drainer runs, or is being made.
    draining: bool,
    drainer: Option<pthread_t>,
    complained: bool,
}

/// One thread's. The kernel samples on while it is suspended, and those samples are dropped.
#[derive(Default)]
pub struct Profile {
    sampler: Sampler,
    keeping: bool,
}

impl Profile {
    pub fn exists(&self) -> bool {
        self.sampler.has_profile()
    }

    /// Starts sampling the calling thread from zero, suspended.
    pub fn open(&mut self, pass: &Pass, sampling: &Sampling) {
        self.close(pass);
        let mut shared = SHARED.get(pass);
        let shared = shared.get_or_insert_default();
        modules::prepare();
        match self.sampler.start(sampling, crate::os::tid()) {
            Ok(()) => shared.threads += 1,
            Err(failure) => {
                if !std::mem::replace(&mut shared.complained, true) && !super::is_quiet() {
                    say(format_args!("a thread is not sampled: {failure}"));
                }
            }
        }
    }

    pub fn close(&mut self, pass: &Pass) {
        if let Some(shared) = SHARED.get(pass).as_mut().filter(|_| self.sampler.is_running()) {
            self.sampler.stop();
            shared.threads -= 1;
        }
        self.sampler.clear();
        self.keeping = false;
    }

    /// Returns how full the ring was.
    fn drain(&mut self, pass: &Pass) -> f64 {
        SHARED.get(pass).as_mut().map_or(0.0, |Shared { modules, .. }| {
            modules.allow_look();
            self.sampler.drain(modules, self.keeping)
        })
    }

    pub fn set_running(&mut self, pass: &Pass, running: bool) {
        self.drain(pass);
        self.keeping = running;
    }

    pub fn render(&mut self, pass: &Pass, writer: &mut Writer<impl Write>, sampling: &Sampling) {
        if let Some(shared) = SHARED.get(pass).as_ref() {
            self.sampler.render(writer, sampling, &shared.modules);
        }
    }

    pub fn forget_parent(&mut self) {
        self.sampler.forget_parent();
    }
}

/// # Safety
/// Only in the child of a `fork`, before any profile is used.
pub unsafe fn forget_parent(pass: &Pass) {
    // SAFETY: the caller vouches for both conditions.
    unsafe { SHARED.reset(pass) };
    // It stays mapped: another thread may have been moving it.
    if SHARED.get(pass).take().is_some() {
        modules::forget_parent();
    }
}

/// Returns how full the fullest ring was, or `None` if there is no more to do.
pub(crate) fn drain_in_background() -> Option<f64> {
    gate::enter(|pass| {
        let profiles = || library::meters(pass).map(|meter| meter.profile.get(pass));
        let fullness = profiles().map(|mut profile| profile.drain(pass)).fold(0.0, f64::max);
        let wanted = profiles().any(|profile| profile.sampler.thread_lives());
        let mut shared = SHARED.get(pass);
        let shared = shared.as_mut()?;
        // No hook tells us of a `dlclose`, so there may have been one.
        shared.modules.note_unloading();
        shared.draining &= wanted;
        wanted.then_some(fullness)
    })?
}

/// Starts or ends the drainer, as the number of sampled threads calls for. Outside the gate.
pub fn staff_drainer() {
    unsafe extern "C-unwind" {
        fn pthread_create(_: *mut pthread_t, _: *const pthread_attr_t, _: usize, _: usize)
        -> c_int;
    }
    let (mut wanted_for, mut dismissed) = (None, None);
    let with_shared = |work: &mut dyn FnMut(&mut Shared)| {
        gate::enter(|pass| SHARED.get(pass).as_mut().map(work));
    };
    with_shared(&mut |shared| {
        if shared.draining != (shared.threads > 0) {
            shared.draining = shared.threads > 0;
            drainer::dismiss();
            dismissed = shared.drainer.take();
            wanted_for = shared.draining.then(drainer::term);
        }
    });
    let mut new = wanted_for.and_then(|term| drainer::spawn(pthread_create, term));
    if new.is_some() {
        // If it has been dismissed already, it is ours to join.
        with_shared(&mut |shared| {
            if wanted_for == Some(drainer::term()) {
                shared.drainer = new.take();
            }
        });
    }
    for thread in dismissed.into_iter().chain(new) {
        // SAFETY: it came from `spawn`, a fork empties the state, and this is the only copy.
        unsafe { drainer::join(thread) };
    }
}

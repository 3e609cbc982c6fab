//! Times OpenMP work and waits: GCC's runtime through its entry points, LLVM's and Intel's through OMPT.

mod gomp;
mod ompt;
mod regions;
mod tasks;

use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use perfsuite_collector::thread::{self, Slot};
use perfsuite_collector::{environment, session};
use perfsuite_format::settings::Settings;

use crate::linking::symbol;

/// Only runtimes that have OMPT define it. They export GCC's entry points too.
const OMPT_RUNTIME_SYMBOL: &CStr = c"__kmpc_fork_call";

static FOLLOWED: AtomicBool = AtomicBool::new(false);

pub fn prepare(settings: &Settings) {
    FOLLOWED.store(settings.openmp, Relaxed);
    let tools_disabled =
        environment::text("OMP_TOOL").is_some_and(|tool| tool.eq_ignore_ascii_case("disabled"));
    if tools_disabled && symbol(libc::RTLD_DEFAULT, OMPT_RUNTIME_SYMBOL).is_some() {
        session::note_unseen_openmp();
    }
}

pub fn forget_unloaded() {
    gomp::forget_unloaded();
    regions::forget_addresses();
}

/// The calling thread, unless it is not measured or its time is already going to MPI.
#[inline(always)]
fn followed_thread() -> Option<&'static Slot> {
    thread::current().filter(|slot| FOLLOWED.load(Relaxed) && !slot.is_in_mpi())
}

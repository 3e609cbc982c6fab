//! Standing in for a function, and finding the one that the program meant.

mod bindings;
mod exports;
mod forward;
mod next;
pub mod objects;

use std::ffi::{c_int, c_void};

use perfsuite_collector::session;

pub use bindings::{Bindings, Function, Known, note_startup_objects};
pub use forward::{Arguments, Call};
pub(crate) use forward::{dispatcher, entry_point};
pub(crate) use next::next;
pub use next::{Next, symbol, undefined};

next! {
    DLCLOSE: fn dlclose(*mut c_void) -> c_int;
}

pub fn resolve() {
    DLCLOSE.get();
}

/// Another library may be loaded at the same addresses, so what we knew of them must go.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn dlclose(library: *mut c_void) -> c_int {
    let settle_samples = |unloaded| session::active().map(|one| one.settle_samples(unloaded));
    settle_samples(false);
    // SAFETY: the caller's argument is passed on unchanged.
    let status = unsafe { DLCLOSE.get()(library) };
    crate::shielded(|| {
        settle_samples(true);
        #[cfg(feature = "mpi")]
        crate::mpi::forget_unloaded();
        crate::openmp::forget_unloaded();
    });
    status
}

//! `libpsrun.so`: the hooks that measure an unmodified program.
//!
//! Hooks that foreign code can unwind through, by an exception, `pthread_exit` or cancellation, are
//! `extern "C-unwind"`. No panic of ours gets that far: the gate and [`shielded`] stop it, and the
//! rest does nothing that can panic.

// A hook's contract is that of the function that it stands in for.
#![allow(clippy::missing_safety_doc)]

mod allocator;
mod annotation;
mod api;
mod exec;
mod exit;
mod linking;
#[cfg(feature = "mpi")]
mod mpi;
mod openmp;
mod signals;
mod simulate;
mod start;
mod threads;

use std::panic::{AssertUnwindSafe, catch_unwind};

use perfsuite_collector::os::KeepErrno;

/// Runs code of ours that calls none of the program's, and leaves no trace in `errno`.
fn shielded<T>(work: impl FnOnce() -> T) -> Option<T> {
    let _errno = KeepErrno::new();
    let _aside = perfsuite_collector::callgrind::Aside::enter();
    catch_unwind(AssertUnwindSafe(work)).ok()
}

/// AddressSanitizer otherwise refuses to run behind another preloaded library.
#[unsafe(no_mangle)]
pub extern "C" fn __asan_default_options() -> *const libc::c_char {
    c"verify_asan_link_order=0".as_ptr()
}

/// ThreadSanitizer sees our calls of `memcpy` but not our lock, and would report races.
#[unsafe(no_mangle)]
pub extern "C" fn __tsan_default_suppressions() -> *const libc::c_char {
    c"called_from_lib:/libpsrun*.so\n".as_ptr()
}

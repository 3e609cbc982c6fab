//! A signal stack for each thread, so that a stack overflow leaves a record too. The program does
//! not see it, and one of its own replaces it.

use std::ffi::c_int;
use std::ptr::null_mut;

use libc::stack_t;
use perfsuite_collector::session;
use perfsuite_collector::thread::{self, SIGNAL_STACK_BYTES, Slot};
use perfsuite_format::SignalSet;

use crate::linking::next;

next! {
    SIGALTSTACK: fn sigaltstack(*const stack_t, *mut stack_t) -> c_int;
}

const NO_STACK: stack_t = stack_t { ss_sp: null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };

/// Returns the stack that was in use.
fn exchange(new: &stack_t) -> stack_t {
    let mut old = NO_STACK;
    // SAFETY: both pointers are valid, and a stack that we install outlives its thread.
    unsafe { libc::syscall(libc::SYS_sigaltstack, new, &mut old) };
    old
}

fn is_needed() -> bool {
    session::settings().is_some_and(|settings| settings.signals != SignalSet::NONE)
}

/// Seldom is there one of the program's, so it is quicker to put that back than to ask first.
fn replace(new: &stack_t, slot: &Slot) {
    let old = exchange(new);
    if old.ss_flags & libc::SS_DISABLE == 0 && old.ss_sp.addr() != slot.signal_stack() {
        exchange(&old);
    }
}

pub fn provide(slot: &Slot) {
    if is_needed() {
        let ss_sp = std::ptr::with_exposed_provenance_mut(slot.signal_stack());
        replace(&stack_t { ss_sp, ss_flags: 0, ss_size: SIGNAL_STACK_BYTES }, slot);
    }
}

pub fn take_back(slot: &Slot) {
    if is_needed() {
        replace(&NO_STACK, slot);
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn sigaltstack(new: *const stack_t, old: *mut stack_t) -> c_int {
    // SAFETY: the caller's arguments are passed on unchanged.
    let status = unsafe { SIGALTSTACK.get()(new, old) };
    if status == 0
        // SAFETY: after a success, `old` is null or has been filled in.
        && let Some(old) = unsafe { old.as_mut() }
        && thread::current().is_some_and(|slot| slot.signal_stack() == old.ss_sp.addr())
    {
        *old = NO_STACK;
    }
    status
}

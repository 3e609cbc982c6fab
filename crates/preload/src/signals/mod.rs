//! Catches the fatal signals that the program leaves at their default, and hides that from it.
//!
//! All of this may run in a signal handler or a `vfork` child. Each change of disposition is made
//! as the program asks, and then covered by a handler of ours from which the program's own setting
//! can be read back.

mod fatal;
pub mod stack;

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use libc::{SA_ONSTACK, SA_RESETHAND, SA_SIGINFO, SIG_DFL, SIG_IGN, sighandler_t, siginfo_t};
use perfsuite_collector::os::{self, KeepErrno};
use perfsuite_collector::session;
use perfsuite_format::{Ending, SignalSet};

use crate::linking::next;
pub use fatal::yield_to_fatal_signal;

type Action = libc::sigaction;
type Handler = unsafe extern "C-unwind" fn(c_int, *mut siginfo_t, *mut c_void);

next! {
    SIGACTION: fn sigaction(c_int, *const Action, *mut Action) -> c_int;
}

/// The C library adds it to every action that it installs.
const SA_RESTORER: c_int = 0x0400_0000;

/// The flags that covering a default action sets. Which of them the program had is told by which
/// of the catchers is installed, so no table can disagree with the kernel.
const COVERING_FLAGS: [c_int; 3] = [SA_SIGINFO, SA_ONSTACK, SA_RESTORER];
static CATCHERS: [Handler; 8] = [
    catcher::<0>,
    catcher::<1>,
    catcher::<2>,
    catcher::<3>,
    catcher::<4>,
    catcher::<5>,
    catcher::<6>,
    catcher::<7>,
];

static CAUGHT: OnceLock<SignalSet> = OnceLock::new();
/// The program's handlers that [`around_handler`] stands in for.
static WRAPPED: [AtomicUsize; 32] = [const { AtomicUsize::new(0) }; _];

pub fn catch(signals: SignalSet) {
    if session::active().is_none() {
        return;
    }
    let is_init = os::pid() == 1;
    let caught = CAUGHT.get_or_init(|| signals).iter();
    caught.filter(|&signal| !is_init || !is_ignored_by_default(signal)).for_each(install_cover);
}

extern "C-unwind" fn catcher<const FLAGS: usize>(
    signal: c_int,
    info: *mut siginfo_t,
    context: *mut c_void,
) {
    // Identical functions would be merged into one address.
    std::hint::black_box(FLAGS);
    // SAFETY: the kernel calls this with `SA_SIGINFO`.
    unsafe { fatal::record_and_die(signal, info, context.cast()) };
}

/// For handlers after which the default action returns unseen: a one-shot handler is reset by the
/// kernel, and one for SIGABRT by `abort`.
unsafe extern "C-unwind" fn around_handler(
    signal: c_int,
    info: *mut siginfo_t,
    context: *mut c_void,
) {
    let Some(handler) = WRAPPED.get(signal as usize).map(|handler| handler.load(Relaxed)) else {
        return;
    };
    cover(signal);
    // SAFETY: the program gave this address as a handler; one that takes fewer arguments ignores the rest.
    unsafe { std::mem::transmute::<usize, Handler>(handler)(signal, info, context) };
    if let Some(session) = session::active().filter(|_| signal == libc::SIGABRT) {
        session.record(Ending::Signal, Some(signal));
    }
}

/// The first process of a container dies only of its own faults, and must go on so.
fn is_ignored_by_default(signal: c_int) -> bool {
    os::pid() == 1 && ![libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE].contains(&signal)
}

pub fn restart_in_child() {
    fatal::forget_parent();
    let caught =
        CAUGHT.get().filter(|_| os::pid() == 1).into_iter().flat_map(|caught| caught.iter());
    for signal in caught.filter(|&signal| is_ignored_by_default(signal)) {
        // SAFETY: all zeroes are a valid action; it is read as the program sees it, and set so.
        unsafe {
            let mut action: Action = std::mem::zeroed();
            SIGACTION.get()(signal, std::ptr::null(), &mut action);
            uncover(signal, &mut action);
            SIGACTION.get()(signal, &action, std::ptr::null_mut());
        }
    }
}

fn cover(signal: c_int) {
    let wanted = CAUGHT.get().is_some_and(|caught| caught.contains(signal));
    if wanted && session::active().is_some() && !is_ignored_by_default(signal) {
        install_cover(signal);
    }
}

fn install_cover(signal: c_int) {
    let (_errno, real) = (KeepErrno::new(), SIGACTION.get());
    // SAFETY: all zeroes are a valid action, and the call fills it in.
    let mut action: Action = unsafe { std::mem::zeroed() };
    // SAFETY: as above.
    unsafe { real(signal, std::ptr::null(), &mut action) };
    let handler = action.sa_sigaction;
    if handler == SIG_DFL {
        let had = |bit: usize| usize::from(action.sa_flags & COVERING_FLAGS[bit] != 0) << bit;
        action.sa_sigaction = CATCHERS[had(0) | had(1) | had(2)] as usize;
        action.sa_flags |= SA_SIGINFO | SA_ONSTACK;
    } else if handler != SIG_IGN
        && !is_ours(handler)
        && (signal == libc::SIGABRT || action.sa_flags & SA_RESETHAND != 0)
    {
        WRAPPED[signal as usize].store(handler, Relaxed);
        action.sa_sigaction = around_handler as Handler as usize;
    } else {
        return;
    }
    // SAFETY: the action is the kernel's own, with a handler of ours.
    unsafe { real(signal, &action, std::ptr::null_mut()) };
}

fn catcher_number(handler: sighandler_t) -> Option<usize> {
    CATCHERS.iter().position(|&catcher| catcher as usize == handler)
}

fn is_ours(handler: sighandler_t) -> bool {
    catcher_number(handler).is_some() || handler == around_handler as Handler as usize
}

/// What the program would have found in place of `handler`.
fn uncover_handler(signal: c_int, handler: sighandler_t) -> sighandler_t {
    match (is_ours(handler), catcher_number(handler)) {
        (false, _) => handler,
        (true, Some(_)) => SIG_DFL,
        (true, None) => {
            WRAPPED.get(signal as usize).map_or(SIG_DFL, |handler| handler.load(Relaxed))
        }
    }
}

fn uncover(signal: c_int, action: &mut Action) {
    if let Some(had) = catcher_number(action.sa_sigaction) {
        let added = COVERING_FLAGS.iter().enumerate().filter(|(bit, _)| had >> bit & 1 == 0);
        added.for_each(|(_, flag)| action.sa_flags &= !flag);
        action.sa_restorer = action.sa_restorer.filter(|_| action.sa_flags & SA_RESTORER != 0);
    }
    action.sa_sigaction = uncover_handler(signal, action.sa_sigaction);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn sigaction(
    signal: c_int,
    action: *const Action,
    old: *mut Action,
) -> c_int {
    // SAFETY: the caller's arguments are passed on unchanged.
    let status = unsafe { SIGACTION.get()(signal, action, old) };
    if status == 0 {
        // SAFETY: the call has succeeded, so `old` is null or has been filled in.
        if let Some(old) = unsafe { old.as_mut() } {
            uncover(signal, old);
        }
        if !action.is_null() {
            cover(signal);
        }
    }
    status
}

/// The older interfaces reach the kernel without passing through `sigaction`'s hook.
macro_rules! handler_setters {
    ($($real:ident: $name:ident),*) => {
        next! { $($real: fn $name(c_int, sighandler_t) -> sighandler_t;)* }

        pub fn resolve() {
            let _ = (SIGACTION.get(), stack::SIGALTSTACK.get(), $($real.get()),*);
        }

        $(
            #[unsafe(no_mangle)]
            pub unsafe extern "C" fn $name(signal: c_int, handler: sighandler_t) -> sighandler_t {
                // SAFETY: the caller's arguments are passed on unchanged.
                let old = uncover_handler(signal, unsafe { $real.get()(signal, handler) });
                cover(signal);
                old
            }
        )*
    };
}

handler_setters!(
    SIGNAL: signal,
    BSD_SIGNAL: bsd_signal,
    SSIGNAL: ssignal,
    SYSV_SIGNAL: sysv_signal,
    ISO_C_SIGNAL: __sysv_signal,
    SIGSET: sigset
);

//! The last moments of a process that a signal is ending. This runs in a signal handler.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use libc::{siginfo_t, syscall, ucontext_t};
use perfsuite_collector::os::signal_mask::Blocked;
use perfsuite_collector::os::{self, KeepErrno};
use perfsuite_collector::session;
use perfsuite_format::Ending;

/// A file system that hangs may keep a dying process this long. Slurm allows 30 s before SIGKILL.
const LONGEST_WRITE_SECONDS: i64 = 20;

static DYING: AtomicBool = AtomicBool::new(false);

pub fn forget_parent() {
    DYING.store(false, SeqCst);
}

/// Other threads run on while the record is written. None may turn the death into a clean exit.
pub fn yield_to_fatal_signal() {
    if DYING.load(SeqCst) {
        let _blocked = Blocked::all();
        let pause = libc::timespec { tv_sec: LONGEST_WRITE_SECONDS + 1, tv_nsec: 0 };
        // SAFETY: the time is valid, and the remainder may be null.
        unsafe { syscall(libc::SYS_nanosleep, &pause, 0_usize) };
    }
}

/// # Safety
/// The arguments must be those that the kernel gave a handler.
pub unsafe fn record_and_die(signal: c_int, info: *mut siginfo_t, context: *mut ucontext_t) {
    // SAFETY: the caller vouches for `info`.
    if os::pid() == 1 && unsafe { (*info).si_code } <= 0 {
        // It was sent, not caused, and the first process of a container ignores those.
        return;
    }
    let (_errno, blocked) = (KeepErrno::new(), Blocked::all());
    if let Some(session) = session::active() {
        DYING.store(true, SeqCst);
        let watchdog = kill_if_stuck();
        session.finish(Ending::Signal, Some(signal));
        // A core dump may take longer than we are allowed.
        if let Some(timer) = watchdog {
            // SAFETY: the call takes any number.
            unsafe { syscall(libc::SYS_timer_delete, timer) };
        }
    }
    // The same signal, with the same details, strikes when we return to where it first did; so a
    // core dump is what it would have been. Nothing else gets through first.
    let default_action = [0_u64; 4];
    // SAFETY: the kernel's action is four words, of which zeroes mean the default; `info` and
    // `context` are valid while the handler runs, and the mask's first word is the kernel's set.
    unsafe {
        syscall(libc::SYS_rt_sigaction, signal, &default_action, 0_usize, 8);
        // Valgrind would take a fault's details for a fault of its own.
        if perfsuite_collector::callgrind::is_under_valgrind()
            || syscall(libc::SYS_rt_tgsigqueueinfo, os::pid(), os::tid(), signal, info) != 0
        {
            syscall(libc::SYS_tgkill, os::pid(), os::tid(), signal);
        }
        (&raw mut (*context).uc_sigmask).cast::<u64>().write(!(1 << (signal - 1)));
    }
    std::mem::forget(blocked);
}

fn kill_if_stuck() -> Option<c_int> {
    let mut timer: c_int = 0;
    // SAFETY: all zeroes are valid for both structures, and each call gets valid pointers or null.
    unsafe {
        let mut event: libc::sigevent = std::mem::zeroed();
        (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_SIGNAL, libc::SIGKILL);
        let mut delay: libc::itimerspec = std::mem::zeroed();
        delay.it_value.tv_sec = LONGEST_WRITE_SECONDS;
        let made = syscall(libc::SYS_timer_create, libc::CLOCK_MONOTONIC, &event, &mut timer) == 0;
        (made && syscall(libc::SYS_timer_settime, timer, 0, &delay, 0_usize) == 0).then_some(timer)
    }
}

//! The one thread of ours, which exists only while a thread of the program's is being sampled.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use libc::{pthread_attr_t, pthread_t};
use rustix::thread::futex;

use crate::os::KeepErrno;

/// The C library's own `pthread_create`, so that the thread is neither measured nor counted.
pub type Create =
    unsafe extern "C-unwind" fn(*mut pthread_t, *const pthread_attr_t, usize, usize) -> c_int;

/// It also holds a copy of the program's thread-local variables.
const STACK_BYTES: usize = 1 << 20;
const SHORTEST_SLEEP: Duration = Duration::from_millis(1);
const LONGEST_SLEEP: Duration = Duration::from_millis(200);
const INTENDED_FULLNESS: f64 = 0.125;
const CANCEL_DISABLE: c_int = 1;

unsafe extern "C" {
    safe fn pthread_setcancelstate(state: c_int, previous: &mut c_int) -> c_int;
}

/// A drainer works for as long as this is what it was when the drainer was wanted.
static TERM: AtomicU32 = AtomicU32::new(0);

pub(crate) fn term() -> u32 {
    TERM.load(Ordering::Acquire)
}

pub(crate) fn dismiss() {
    TERM.fetch_add(1, Ordering::AcqRel);
    let _ = futex::wake(&TERM, futex::Flags::PRIVATE, i32::MAX as u32);
}

pub(crate) fn spawn(create: Create, term: u32) -> Option<pthread_t> {
    let _errno = KeepErrno::new();
    let (mut all, mut previous) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    let (mut attributes, mut thread) = (MaybeUninit::uninit(), 0);
    let (routine, argument) = (run as *const () as usize, term as usize);
    // SAFETY: each structure is filled before it is read, and `run` takes its argument for a number.
    unsafe {
        // This mask, which the thread inherits, leaves open the C library's own signals: `setuid`
        // waits for every thread to answer one.
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), previous.as_mut_ptr());
        libc::pthread_attr_init(attributes.as_mut_ptr());
        libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), STACK_BYTES);
        let made = [attributes.as_ptr(), std::ptr::null()]
            .into_iter()
            .any(|attributes| create(&mut thread, attributes, routine, argument) == 0);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, previous.as_ptr(), std::ptr::null_mut());
        made.then_some(thread)
    }
}

/// Waits for a dismissed drainer, so that it is not the last thread, which runs the exit handlers.
///
/// # Safety
/// `thread` must come from [`spawn`] in this process, and be passed here only once.
pub(crate) unsafe fn join(thread: pthread_t) {
    let (_errno, mut previous) = (KeepErrno::new(), 0);
    // SAFETY: the caller vouches that the thread is joinable.
    unsafe {
        pthread_setcancelstate(CANCEL_DISABLE, &mut previous);
        libc::pthread_join(thread, std::ptr::null_mut());
        pthread_setcancelstate(previous, &mut previous);
    }
}

extern "C" fn run(own_term: *mut c_void) -> *mut c_void {
    let own_term = own_term.addr() as u32;
    let _ = rustix::thread::set_name(c"psrun-samples");
    let mut sleep = 4 * SHORTEST_SLEEP;
    loop {
        let timeout = futex::Timespec { tv_sec: 0, tv_nsec: sleep.subsec_nanos().into() };
        let _ = futex::wait(&TERM, futex::Flags::PRIVATE, own_term, Some(&timeout));
        let drain = || match crate::session::active() {
            Some(session) => session.drain_in_background(),
            None => crate::instrumented::profile::drain_in_background(),
        };
        match (term() == own_term).then(drain).flatten() {
            Some(fullness) => sleep = next_sleep(sleep, fullness),
            None => return std::ptr::null_mut(),
        }
    }
}

fn next_sleep(last: Duration, fullness: f64) -> Duration {
    let factor = INTENDED_FULLNESS / fullness.max(INTENDED_FULLNESS / 2.0);
    last.mul_f64(factor).clamp(SHORTEST_SLEEP, LONGEST_SLEEP)
}

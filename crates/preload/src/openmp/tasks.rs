//! libgomp runs tasks inside its barriers, and that time is work.
//!
//! A task's data cannot carry the real function, because the runtime copies it and writes into it.
//! So each task function gets a small stand-in of its own, which knows it by number.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use perfsuite_collector::session;
use perfsuite_collector::thread::Activity;

use super::gomp::run_outlined;
use super::{followed_thread, regions};

const STAND_INS: usize = 2048;
const STAND_IN_BYTES: usize = if cfg!(target_arch = "x86_64") { 10 } else { 8 };

static FUNCTIONS: [AtomicUsize; STAND_INS] = [const { AtomicUsize::new(0) }; _];

/// What to give the runtime in place of `function`.
#[inline]
pub fn stand_in(function: usize) -> usize {
    let claims = |cell: &AtomicUsize| match cell.load(Relaxed) {
        0 => cell.compare_exchange(0, function, Relaxed, Relaxed).is_ok(),
        known => known == function,
    };
    match regions::probes::<STAND_INS>(function).find(|&number| claims(&FUNCTIONS[number])) {
        Some(number) => stand_ins as *const () as usize + number * STAND_IN_BYTES,
        None => {
            session::note_unseen_openmp();
            function
        }
    }
}

unsafe extern "C-unwind" fn run_task(data: usize, number: usize) {
    let _working = followed_thread().map(|slot| slot.during(Activity::Work));
    // SAFETY: the runtime meant to call this function with this data.
    unsafe { run_outlined(FUNCTIONS[number % STAND_INS].load(Relaxed), data) };
}

/// Each puts its number in the second argument and jumps to `run_task`.
#[unsafe(naked)]
unsafe extern "C" fn stand_ins() {
    // The jump is spelt in bytes, as an assembler may shorten some of them.
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!(
        "2:",
        ".rept {count}",
        "3:",
        ".byte 0xbe",
        ".long (3b - 2b) / 10",
        ".byte 0xe9",
        ".long 4f - 3b - 10",
        ".endr",
        "4:",
        "jmp {run}",
        count = const STAND_INS,
        run = sym run_task,
    );
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!(
        ".set .Lpsrun_stand_in, 0",
        ".rept {count}",
        "mov x1, #.Lpsrun_stand_in",
        "b {run}",
        ".set .Lpsrun_stand_in, .Lpsrun_stand_in + 1",
        ".endr",
        count = const STAND_INS,
        run = sym run_task,
    );
}

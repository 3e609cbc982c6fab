//! The entry points of functions that poll. Programs call them millions of times a second, so they
//! keep their arguments in registers, of which both ABIs have the six that any poll needs.

use std::ffi::c_int;

use perfsuite_collector::thread::{self, Polled};

use super::BINDINGS;

/// Exports `$symbol` like `entry_point!`, with a short cut once all callers reach the same function.
macro_rules! polling_entry_point {
    ($symbol:expr, $number:expr, $answer:expr) => {
        const _: () = {
            #[unsafe(naked)]
            #[unsafe(export_name = $symbol)]
            unsafe extern "C" fn entry() {
                std::arch::naked_asm!(
                    #[cfg(target_arch = "x86_64")]
                    "cmp qword ptr [rip + {known} + 8 * {number}], 0
                     jne {poll}
                     mov r11d, {number}
                     jmp {timed}",
                    #[cfg(target_arch = "aarch64")]
                    "adrp x9, {known} + 8 * {number}
                     ldr x9, [x9, :lo12:{known} + 8 * {number}]
                     cbz x9, 2f
                     b {poll}
                     2: mov x9, #{number}
                     b {timed}",
                    known = sym $crate::mpi::KNOWN,
                    number = const $number,
                    poll = sym $crate::mpi::polls::poll::<{ $number }, $answer>,
                    timed = sym $crate::mpi::timed_call,
                );
            }
        };
    };
}
pub(super) use polling_entry_point;

/// The argument at `ANSWER` points to an `int`, which is left 0 if the poll finds nothing.
pub unsafe extern "C-unwind" fn poll<const ENTRY: usize, const ANSWER: usize>(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> usize {
    let Some(pass) = thread::current().and_then(|slot| slot.pass_untimed(ENTRY / 2)) else {
        // SAFETY: these are the caller's arguments.
        return unsafe { timed_poll::<ENTRY, ANSWER>(a, b, c, d, e, f) };
    };
    // SAFETY: as above.
    pass.leave(unsafe { forward::<ENTRY, ANSWER>([a, b, c, d, e, f]) })
}

#[inline(never)]
unsafe extern "C-unwind" fn timed_poll<const ENTRY: usize, const ANSWER: usize>(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> usize {
    // SAFETY: these are the caller's arguments.
    let call = || unsafe { forward::<ENTRY, ANSWER>([a, b, c, d, e, f]) };
    thread::current().map_or_else(|| call().status, |slot| slot.time_poll(ENTRY / 2, &call))
}

/// # Safety
/// The arguments must be right for the function.
#[inline(always)]
unsafe fn forward<const ENTRY: usize, const ANSWER: usize>(arguments: [usize; 6]) -> Polled {
    type Poll = unsafe extern "C-unwind" fn(usize, usize, usize, usize, usize, usize) -> usize;
    let [a, b, c, d, e, f] = arguments;
    let answer = std::ptr::with_exposed_provenance::<c_int>(arguments[ANSWER]);
    // SAFETY: the entry point has seen the function bound, which is for good. One with fewer
    // parameters ignores the rest, and one that succeeds has stored its answer.
    unsafe {
        let real = std::mem::transmute::<usize, Poll>(BINDINGS.bound_for_all(ENTRY));
        let status = real(a, b, c, d, e, f);
        Polled { status, found: status as c_int != 0 || answer.is_null() || answer.read() != 0 }
    }
}

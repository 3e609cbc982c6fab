//! The one lock around the collector's shared state.
//!
//! Its holder runs with all signals blocked, on a stack of ours, and calls nothing that waits for
//! the program. So no handler interrupts a holder, a handler can wait for one, and the program's
//! stack may be as small as it likes. It is not held across `fork`, since other libraries' fork
//! handlers join threads, which need it to end; the child rebuilds the state instead.

use std::cell::{RefCell, RefMut, UnsafeCell};
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use rustix::thread::futex;

use super::KeepErrno;
use super::signal_mask::Blocked;

const FREE: u32 = 0;
const HELD: u32 = 1;
const CONTENDED: u32 = 2;

static LOCK: AtomicU32 = AtomicU32::new(FREE);
static BROKEN: AtomicBool = AtomicBool::new(false);

const STACK_BYTES: usize = 256 * 1024;

#[repr(align(16))]
struct Stack(UnsafeCell<[u8; STACK_BYTES]>);

// SAFETY: only the holder of the lock runs on it.
unsafe impl Sync for Stack {}

static STACK: Stack = Stack(UnsafeCell::new([0; STACK_BYTES]));

/// Proof that this thread holds the gate.
pub struct Pass(PhantomData<*const ()>);

/// Runs `work` inside the gate, which is not re-entrant. `None` once any such work has panicked.
pub fn enter<T>(work: impl FnOnce(&Pass) -> T) -> Option<T> {
    let (mut work, mut result) = (Some(work), None);
    run_locked(&mut |pass| result = work.take().map(|work| work(pass)));
    result
}

fn run_locked(mut work: &mut dyn FnMut(&Pass)) {
    extern "C" fn run(work: &mut &mut dyn FnMut(&Pass)) {
        if catch_unwind(AssertUnwindSafe(|| work(&Pass(PhantomData)))).is_err() {
            BROKEN.store(true, Ordering::Relaxed);
        }
    }

    let (_errno, _blocked) = (KeepErrno::new(), Blocked::all());
    if LOCK.compare_exchange(FREE, HELD, Ordering::Acquire, Ordering::Relaxed).is_err() {
        while LOCK.swap(CONTENDED, Ordering::Acquire) != FREE {
            let _ = futex::wait(&LOCK, futex::Flags::PRIVATE, CONTENDED, None);
        }
    }
    if !BROKEN.load(Ordering::Relaxed) {
        // SAFETY: the lock makes the stack ours, its end is aligned, and `run` does not unwind.
        unsafe { call_on_stack(&mut work, run, STACK.0.get().add(1).cast()) };
    }
    if LOCK.swap(FREE, Ordering::Release) == CONTENDED {
        let _ = futex::wake(&LOCK, futex::Flags::PRIVATE, 1);
    }
}

/// # Safety
/// Only in the child of a `fork`, while it has one thread. A holder in the parent may have left any
/// [`Gated`] value half changed, so each must be [reset](Gated::reset) before it is used.
pub unsafe fn reopen_in_child() {
    LOCK.store(FREE, Ordering::Relaxed);
}

#[unsafe(naked)]
unsafe extern "C" fn call_on_stack(
    work: &mut &mut dyn FnMut(&Pass),
    run: extern "C" fn(&mut &mut dyn FnMut(&Pass)),
    stack_end: *mut u8,
) {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!(
        ".cfi_startproc",
        "push rbp",
        "mov rbp, rsp",
        ".cfi_def_cfa rbp, 16",
        ".cfi_offset rbp, -16",
        "mov rsp, rdx",
        "call rsi",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    );
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, #-16]!",
        "mov x29, sp",
        ".cfi_def_cfa x29, 16",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "mov sp, x2",
        "blr x1",
        "mov sp, x29",
        "ldp x29, x30, [sp], #16",
        ".cfi_def_cfa sp, 0",
        "ret",
        ".cfi_endproc",
    );
}

/// A value that only the holder of the gate can reach.
pub struct Gated<T>(UnsafeCell<RefCell<T>>);

// SAFETY: every access needs a `Pass`, and the lock lets one thread at a time have one.
unsafe impl<T: Send> Sync for Gated<T> {}

impl<T> Gated<T> {
    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new(RefCell::new(value)))
    }

    pub fn get<'a>(&'a self, _pass: &'a Pass) -> RefMut<'a, T> {
        // SAFETY: only `reset` takes the cell exclusively, and no borrow is alive then.
        unsafe { &*self.0.get() }.borrow_mut()
    }

    /// Forgets a borrow by a thread that the `fork` left behind.
    ///
    /// # Safety
    /// Only in the child of a `fork`, while this thread has no borrow of it.
    pub unsafe fn reset(&self, _pass: &Pass) {
        let cell = self.0.get();
        // SAFETY: no live thread refers to the cell, and the value moves without being dropped.
        unsafe { cell.write(RefCell::new(cell.read().into_inner())) };
    }
}

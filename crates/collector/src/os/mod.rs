//! The kernel, reached without the C library's locks, allocator or cancellation points.
//!
//! Everything here is async-signal-safe.

pub mod clock;
pub mod descriptors;
pub mod file;
pub mod gate;
pub mod memory;
pub mod message;
pub mod signal_mask;
pub mod text;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Puts `errno` back when dropped.
pub struct KeepErrno(i32);

impl KeepErrno {
    #[must_use]
    pub fn new() -> Self {
        // SAFETY: the C library gives each thread a valid location.
        Self(unsafe { *libc::__errno_location() })
    }
}

impl Default for KeepErrno {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for KeepErrno {
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe { *libc::__errno_location() = self.0 };
    }
}

/// A number that one thread writes and any thread reads.
#[derive(Debug, Default)]
#[repr(transparent)]
pub struct Word(AtomicU64);

impl Word {
    pub const fn new(value: u64) -> Self {
        Self(AtomicU64::new(value))
    }

    #[inline(always)]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    #[inline(always)]
    pub fn add(&self, amount: u64) {
        self.set(self.get().wrapping_add(amount));
    }

    /// Leaves a page that was never written unbacked.
    pub fn clear(&self) {
        if self.get() != 0 {
            self.set(0);
        }
    }
}

pub fn pid() -> i32 {
    rustix::process::getpid().as_raw_pid()
}

pub fn tid() -> i32 {
    rustix::thread::gettid().as_raw_pid()
}

//! A vector that grows without the allocator. It is never unmapped.

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use rustix::mm::{self, MremapFlags};

use crate::os::memory;

const FIRST_BYTES: usize = 4096;

pub struct List<T> {
    start: NonNull<T>,
    bytes: usize,
    length: usize,
}

// SAFETY: it owns its mapping, as a `Vec` owns its allocation.
unsafe impl<T: Send> Send for List<T> {}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self { start: NonNull::dangling(), bytes: 0, length: 0 }
    }
}

impl<T: Copy> List<T> {
    pub fn capacity(&self) -> usize {
        self.bytes / size_of::<T>()
    }

    /// Doubles the capacity, unless the kernel has no memory to give.
    pub fn grow(&mut self) -> Option<()> {
        let bytes = (2 * self.bytes).max(FIRST_BYTES);
        self.start = if self.bytes == 0 {
            memory::map(bytes)?.cast()
        } else {
            let old = self.start.as_ptr().cast();
            // SAFETY: it is our whole mapping, and `&mut self` rules out references to it.
            let new = unsafe { mm::mremap(old, self.bytes, bytes, MremapFlags::MAYMOVE) };
            NonNull::new(new.ok()?.cast())?
        };
        self.bytes = bytes;
        Some(())
    }

    pub fn push(&mut self, value: T) -> Option<()> {
        while self.length == self.capacity() {
            self.grow()?;
        }
        // SAFETY: there is room for it, and pages are aligned for any of our types.
        unsafe { self.start.add(self.length).write(value) };
        self.length += 1;
        Some(())
    }

    pub fn truncate(&mut self, length: usize) {
        self.length = self.length.min(length);
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: `push` has written the first `length` values.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.length) }
    }
}

impl<T> DerefMut for List<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as above, and `&mut self` rules out other references.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.length) }
    }
}

//! Memory straight from the kernel. A page costs nothing until it is written.

use std::fmt;
use std::ptr::NonNull;

use rustix::mm::{self, Advice, MapFlags, MremapFlags, ProtFlags};

use super::Word;

pub fn map(bytes: usize) -> Option<NonNull<u8>> {
    let protection = ProtFlags::READ | ProtFlags::WRITE;
    let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
    // SAFETY: a new mapping at an address of the kernel's choice affects no other memory, and the
    // advice, which keeps neighbouring mappings from growing huge pages, changes no contents.
    unsafe {
        let start = mm::mmap_anonymous(std::ptr::null_mut(), bytes, protection, flags).ok()?;
        let _ = mm::madvise(start, bytes, Advice::LinuxNoHugepage);
        NonNull::new(start.cast())
    }
}

/// A mapping that is carved up once and never given back.
pub struct Pages {
    next: NonNull<u8>,
    left: usize,
}

// SAFETY: it owns what is left of its mapping.
unsafe impl Send for Pages {}

impl Pages {
    pub fn map(bytes: usize) -> Option<Self> {
        Some(Self { next: map(bytes)?, left: bytes })
    }

    /// What `count` values take of a mapping, at most.
    pub const fn room_for<T>(count: usize) -> usize {
        count * size_of::<T>() + align_of::<T>()
    }

    pub fn carve<T>(&mut self, count: usize) -> Option<NonNull<T>> {
        let padding = self.next.align_offset(align_of::<T>());
        let bytes = count.checked_mul(size_of::<T>())?;
        self.left = self.left.checked_sub(padding)?.checked_sub(bytes)?;
        // SAFETY: the subtractions have shown that both offsets lie within the mapping.
        unsafe {
            let start = self.next.add(padding);
            self.next = start.add(bytes);
            Some(start.cast())
        }
    }

    pub fn defaults<T: Default>(&mut self, count: usize) -> Option<&'static mut [T]> {
        let start = self.carve::<T>(count)?;
        // SAFETY: the memory is aligned, ours alone for ever, and filled before it is lent.
        unsafe {
            (0..count).for_each(|index| start.add(index).write(T::default()));
            Some(std::slice::from_raw_parts_mut(start.as_ptr(), count))
        }
    }

    pub fn copy<T: Copy>(&mut self, values: &[T]) -> Option<&'static [T]> {
        let start = self.carve::<T>(values.len())?.as_ptr();
        // SAFETY: as above.
        unsafe {
            start.copy_from_nonoverlapping(values.as_ptr(), values.len());
            Some(std::slice::from_raw_parts(start, values.len()))
        }
    }

    /// Rows of zeroes, which this does not touch.
    pub fn table<const COLUMNS: usize>(
        &mut self,
        rows: usize,
    ) -> Option<&'static [[Word; COLUMNS]]> {
        let start = self.carve::<[Word; COLUMNS]>(rows)?;
        // SAFETY: the memory is aligned and ours for ever, and the kernel's zeroes are valid words.
        Some(unsafe { std::slice::from_raw_parts(start.as_ptr(), rows) })
    }
}

/// Text that grows without the allocator.
#[derive(Default)]
pub struct MappedString {
    start: Option<NonNull<u8>>,
    capacity: usize,
    length: usize,
}

// SAFETY: it owns its mapping, as a `String` owns its allocation.
unsafe impl Send for MappedString {}

impl MappedString {
    pub fn as_str(&self) -> &str {
        let Some(start) = self.start else { return "" };
        // SAFETY: the first `length` bytes are a series of whole `str`s.
        unsafe { str::from_utf8_unchecked(std::slice::from_raw_parts(start.as_ptr(), self.length)) }
    }

    /// Appends all that `write` writes, or nothing.
    pub fn append(&mut self, write: impl FnOnce(&mut Self) -> fmt::Result) -> fmt::Result {
        let length = self.length;
        write(self).inspect_err(|_| self.length = length)
    }

    fn reserve(&mut self, bytes: usize) -> Option<NonNull<u8>> {
        if bytes > self.capacity || self.start.is_none() {
            let capacity = bytes.next_power_of_two().max(64 * 1024);
            self.start = Some(match self.start {
                None => map(capacity)?,
                Some(old) => {
                    let (old, flags) = (old.as_ptr().cast(), MremapFlags::MAYMOVE);
                    // SAFETY: it is our whole mapping, and `&mut self` rules out references to it.
                    let new = unsafe { mm::mremap(old, self.capacity, capacity, flags) };
                    NonNull::new(new.ok()?.cast())?
                }
            });
            self.capacity = capacity;
        }
        self.start
    }
}

impl fmt::Write for MappedString {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let start = self.reserve(self.length + text.len()).ok_or(fmt::Error)?;
        // SAFETY: `reserve` has made room for the text after `length`.
        unsafe { start.add(self.length).as_ptr().copy_from(text.as_ptr(), text.len()) };
        self.length += text.len();
        Ok(())
    }
}

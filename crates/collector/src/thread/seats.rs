//! A thread's place among all the OpenMP threads of its process, which is its slot in a report.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use perfsuite_format::SLOTS_OF_A_LEADER;

use crate::os::Word;

/// The blocks of slots that threads other than the main one lead teams in. Any more share the last.
static BLOCK_IS_TAKEN: [AtomicBool; 1024] = [const { AtomicBool::new(false) }; _];

/// The size of a thread's team.
#[derive(Clone, Copy)]
pub enum Size {
    Known(u32),
    /// Its runtime's `omp_get_num_threads`, to be called only if the thread forks a team of its own.
    Ask(extern "C" fn() -> u32),
}

/// A number below the product of the sizes of nested teams, counted from the start of a block.
#[derive(Clone, Copy)]
pub(super) struct Seat {
    pub number: u32,
    of: u32,
}

impl Seat {
    /// Zero stands for a thread in no team.
    pub fn unpack(word: u64) -> Self {
        Self { number: word as u32, of: ((word >> 32) as u32).max(1) }
    }

    pub fn pack(self) -> u64 {
        u64::from(self.of) << 32 | u64::from(self.number)
    }

    fn within(self, index: u32, size: u32) -> Self {
        let number = self.number.wrapping_add(index.wrapping_mul(self.of));
        Self { number, of: self.of.wrapping_mul(size) }
    }
}

/// Where a thread sits at present.
#[derive(Default)]
pub(super) struct Seating {
    seat: Word,
    /// The function of [`Size::Ask`] while the seat takes no account of its answer, or 0.
    unasked: Word,
    /// The number of the block that it has taken, from 1; or 0.
    block: Word,
}

impl Seating {
    /// Takes place `index` in the team of a master who sits at `outer`.
    #[inline]
    pub fn sit(&self, outer: Seat, index: u32, size: Size) -> Seat {
        let (size, unasked) = match size {
            Size::Known(size) => (size, 0),
            Size::Ask(ask) => (1, ask as usize),
        };
        let seat = outer.within(index, size);
        self.seat.set(seat.pack());
        self.unasked.set(unasked as u64);
        seat
    }

    /// The seat from which it forks a team.
    #[inline]
    pub fn as_master(&self) -> Seat {
        let seat = Seat::unpack(self.seat.get());
        // SAFETY: it is 0, or what `sit` was given by the runtime in whose team the thread still is.
        let ask: Option<extern "C" fn() -> u32> =
            unsafe { std::mem::transmute(self.unasked.get() as usize) };
        ask.map_or(seat, |ask| self.sit(seat, 0, Size::Known(ask())))
    }

    #[inline]
    pub fn return_to(&self, seat: Seat) {
        self.seat.set(seat.pack());
    }

    /// For a thread that leads teams beside the main thread's. It keeps the block until it ends.
    #[cold]
    pub fn take_block(&self) {
        if self.block.get() == 0 {
            let free = BLOCK_IS_TAKEN.iter().position(|taken| !taken.swap(true, Relaxed));
            let block = free.map_or(BLOCK_IS_TAKEN.len(), |free| free + 1) as u32;
            self.block.set(block.into());
            self.return_to(Seat { number: block * SLOTS_OF_A_LEADER, of: 1 });
        }
    }

    pub fn vacate(&self) {
        if let Some(taken) = BLOCK_IS_TAKEN.get((self.block.get() as usize).wrapping_sub(1)) {
            taken.store(false, Relaxed);
        }
        [&self.seat, &self.unasked, &self.block].into_iter().for_each(Word::clear);
    }
}

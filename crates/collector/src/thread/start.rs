//! Holds a new thread back until its creator has opened its counters.
//!
//! The creator does that work so that no descriptor of ours is low, even briefly, once
//! `pthread_create` has returned; and the thread is on record even if it never gets to run.

use std::sync::atomic::{AtomicU32, Ordering};

use rustix::thread::futex;

use crate::os::Word;

const HELD: u32 = 0;
const WAITING: u32 = 1;
const RELEASED: u32 = 2;

#[derive(Default)]
pub struct Start {
    state: AtomicU32,
    routine: Word,
    argument: Word,
}

impl Start {
    pub fn hold(&self, routine: usize, argument: usize) {
        self.routine.set(routine as u64);
        self.argument.set(argument as u64);
        self.state.store(HELD, Ordering::Release);
    }

    pub fn release(&self) {
        if self.state.swap(RELEASED, Ordering::AcqRel) == WAITING {
            let _ = futex::wake(&self.state, futex::Flags::PRIVATE, 1);
        }
    }

    /// Returns the program's routine and its argument.
    pub fn wait(&self) -> [usize; 2] {
        let _ = self.state.compare_exchange(HELD, WAITING, Ordering::AcqRel, Ordering::Acquire);
        while self.state.load(Ordering::Acquire) != RELEASED {
            let _ = futex::wait(&self.state, futex::Flags::PRIVATE, WAITING, None);
        }
        [self.routine.get() as usize, self.argument.get() as usize]
    }
}

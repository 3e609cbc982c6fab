//! Keeps our descriptors out of the program's way.
//!
//! They go above the soft limit, where the program can have none, by raising that limit for a few
//! microseconds. As far as the hard limit leaves no room, they take the top quarter below it.

use std::ffi::{c_int, c_void};
use std::os::fd::{AsFd, IntoRawFd};
use std::panic::{AssertUnwindSafe, catch_unwind};

use rustix::fs::OFlags;
use rustix::io::{Errno, fcntl_dupfd_cloexec};
use rustix::process::{Resource, Rlimit, getrlimit, prlimit};

use super::file::File;
use super::{Word, memory};

/// The kernel's table is as long as the highest descriptor, and `fork` copies it. Under limits
/// above this, which no program exhausts, we settle lower.
const HIGHEST_FLOOR: u64 = 32_768;
const FLOOR_UNDER_HUGE_LIMITS: u64 = 8_192;
const MOST_ABOVE_SOFT_LIMIT: u64 = 100_003;

/// While the limit is raised: what it was raised to, and from. For a child forked at that moment.
static RAISED_TO: Word = Word::new(0);
static RAISED_FROM: Word = Word::new(0);

/// While it lives, descriptors can be opened and lifted even if the program has used up its own.
/// Only one may exist at a time, which the gate sees to.
pub struct Room {
    floor: i32,
    raised: Option<Raised>,
}

struct Raised {
    from: Rlimit,
    to: Rlimit,
}

#[derive(Debug, PartialEq)]
struct Placement {
    floor: u64,
    raise_to: Option<u64>,
}

fn place(soft: u64, hard: u64) -> Placement {
    let floor = soft.min(hard - soft / 4);
    if floor > HIGHEST_FLOOR {
        return Placement { floor: FLOOR_UNDER_HUGE_LIMITS, raise_to: None };
    }
    // Short of the hard limit, which is what programs set, so that we can tell their change from ours.
    let ceiling = hard.saturating_sub(1).min(soft + MOST_ABOVE_SOFT_LIMIT);
    Placement { floor, raise_to: (ceiling > soft).then_some(ceiling) }
}

impl Room {
    pub fn make() -> Self {
        let limit = getrlimit(Resource::Nofile);
        let soft = limit.current.unwrap_or(u64::MAX);
        let Placement { floor, raise_to } = place(soft, limit.maximum.unwrap_or(u64::MAX));
        let raised = raise_to.and_then(|ceiling| {
            RAISED_FROM.set(soft);
            RAISED_TO.set(ceiling);
            let to = Rlimit { current: Some(ceiling), ..limit };
            Some(Raised { from: prlimit(None, Resource::Nofile, to).ok()?, to })
        });
        Self { floor: floor as i32, raised }
    }

    /// A copy of `file` under a number of ours.
    pub fn lift(&self, file: &File) -> Result<File, Errno> {
        fcntl_dupfd_cloexec(file.as_fd(), self.floor).map(|fd| File::own(fd.into_raw_fd()))
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        let Some(Raised { from, to }) = self.raised else { return };
        if let Ok(found) = prlimit(None, Resource::Nofile, from)
            && found != to
        {
            // Another thread set the limit meanwhile, and has the last word.
            let _ = prlimit(None, Resource::Nofile, found);
        }
    }
}

/// Runs `work` where it can open a file, even if the program has used up its descriptors: then it
/// runs on a thread that has its own copy of them, less one, while the caller is suspended.
pub fn with_one_to_spare(mut work: &mut dyn FnMut()) {
    const STACK_BYTES: usize = 256 * 1024;

    extern "C" fn run(work: *mut c_void) -> c_int {
        // SAFETY: descriptor 0 is this thread's own copy, and the caller keeps `work` alive.
        let work = unsafe {
            drop(File::own(0));
            &mut *work.cast::<&mut dyn FnMut()>()
        };
        catch_unwind(AssertUnwindSafe(work)).is_err().into()
    }

    let exhausted = File::open(c"/", OFlags::PATH).is_err_and(|error| error == Errno::MFILE);
    let Some(stack) = exhausted.then(|| memory::map(STACK_BYTES)).flatten() else { return work() };
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::CLONE_THREAD | libc::CLONE_SIGHAND;
    // SAFETY: the stack is the new thread's alone until `clone` returns, which is when that thread
    // has ended. It borrows the caller's thread-local storage and inherits its blocked signals.
    let thread = unsafe {
        let thread =
            libc::clone(run, stack.as_ptr().add(STACK_BYTES).cast(), flags, (&raw mut work).cast());
        libc::munmap(stack.as_ptr().cast(), STACK_BYTES);
        thread
    };
    if thread < 0 {
        work();
    }
}

/// Undoes a raise that another thread of the parent had in hand at the `fork`.
pub fn restore_limit_in_child() {
    if RAISED_TO.get() == 0 {
        return;
    }
    let limit = getrlimit(Resource::Nofile);
    if limit.current == Some(RAISED_TO.get()) {
        let original = Rlimit { current: Some(RAISED_FROM.get()), ..limit };
        let _ = prlimit(None, Resource::Nofile, original);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn descriptors_go_above_the_soft_limit_or_into_its_top_quarter() {
        assert_eq!(place(1024, 4096), Placement { floor: 1024, raise_to: Some(4095) });
        assert_eq!(place(1024, 1024), Placement { floor: 768, raise_to: None });
        assert_eq!(place(1024, 1100), Placement { floor: 844, raise_to: Some(1099) });
        assert_eq!(place(1 << 30, 1 << 30), Placement { floor: 8192, raise_to: None });
        assert_eq!(place(0, 0), Placement { floor: 0, raise_to: None });
    }
}

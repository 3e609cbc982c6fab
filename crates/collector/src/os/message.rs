//! Our few lines on the program's standard error.

use std::fmt;
use std::os::fd::BorrowedFd;
use std::sync::OnceLock;

use rustix::io::Errno;

use super::file::write_all;
use super::signal_mask::without_io_signals;
use super::text::Buffer;

// SAFETY: it is only written to after `fstat` has shown it to be open, and unchanged.
const STANDARD_ERROR: BorrowedFd<'static> = unsafe { BorrowedFd::borrow_raw(2) };

static FIRST_STANDARD_ERROR: OnceLock<Option<(u64, u64)>> = OnceLock::new();

fn identify_standard_error() -> Option<(u64, u64)> {
    rustix::fs::fstat(STANDARD_ERROR).ok().map(|status| (status.st_dev, status.st_ino))
}

/// Notes where standard error goes. If the program puts another file there, we keep out of it.
pub fn remember_standard_error() {
    FIRST_STANDARD_ERROR.get_or_init(identify_standard_error);
}

pub fn say(message: fmt::Arguments) {
    say_as("psrun", message);
}

pub fn say_as(speaker: &str, message: fmt::Arguments) {
    let now = identify_standard_error();
    if now.is_none() || FIRST_STANDARD_ERROR.get().is_some_and(|first| *first != now) {
        return;
    }
    let text = Buffer::<1000>::of(format_args!("{speaker}: {message}"));
    let line = Buffer::<1024>::of(format_args!("{text}\n"));
    let _ = without_io_signals(|| write_all(STANDARD_ERROR, line.as_bytes()));
}

/// `strerror` is not async-signal-safe, and `io::Error` allocates to print.
pub fn describe(error: Errno) -> impl fmt::Display {
    fmt::from_fn(move |f| match error {
        Errno::NOENT => f.write_str("no such file or directory"),
        Errno::MFILE | Errno::NFILE => f.write_str("too many open files"),
        Errno::FBIG => f.write_str("file too large (ulimit -f)"),
        Errno::NOSPC => f.write_str("no space left on the device"),
        _ => {
            let kind = std::io::Error::from(error).kind();
            write!(f, "{kind} (os error {})", error.raw_os_error())
        }
    })
}

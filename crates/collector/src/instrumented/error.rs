//! The API's error codes. `perfsuite.h`, `fperfsuite.h` and the Fortran module repeat the numbers.

use std::ffi::CStr;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::os::message::say_as;
use crate::regions::{DEEPEST, LONGEST_NAME, MOST_REGIONS};

macro_rules! errors {
    ($($name:ident = $code:literal, $text:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Error { $($name = $code),* }

        pub fn explain(code: i32) -> &'static CStr {
            match code {
                0 => c"success",
                $($code => $text,)*
                _ => c"unknown error code",
            }
        }
    };
}

errors! {
    NotInitialized = 1, c"the library is not initialised; call ps_hwpc_init first";
    AlreadyInitialized = 2, c"this thread has already called ps_hwpc_init";
    NotStarted = 3, c"this thread's counters are not started; call ps_hwpc_start in this thread first";
    AlreadyStarted = 4, c"this thread's counters are already running";
    AlreadySuspended = 5, c"this thread's counters are already suspended";
    Argument = 6, c"an argument is a null pointer or out of range";
    Config = 7, c"a PS_ variable or the configuration file is wrong; standard error has the cause";
    Unavailable = 8, c"an event cannot be counted here, and PS_STRICT is on";
    Write = 9, c"the file cannot be written; the counts are kept, and standard error has the cause";
    NoMemory = 10, c"out of memory";
    RegionName = 11, c"a region's name must have 1 to 1023 bytes";
    NoRegion = 12, c"this thread has no open region to end";
    RegionMismatch = 13, c"this thread's innermost open region has another name; end that one first";
    RegionLimit = 14, c"a region is not recorded: a thread has room for 4096 regions, nested 256 deep, with 512 KiB of names";
    Internal = 15, c"an internal error has ended the measurement";
}

const _: () = assert!(LONGEST_NAME == 1023 && MOST_REGIONS == 4096 && DEEPEST == 256, "see above");

pub(super) fn say(message: fmt::Arguments) {
    say_as("perfsuite", message);
}

/// Few programs look at what a region call returns, so each kind of error is also said once.
pub(crate) fn note_once(error: Error, occasion: fmt::Arguments) {
    static NOTED: AtomicU64 = AtomicU64::new(0);
    let bit = 1 << error as u32;
    if NOTED.load(Relaxed) & bit == 0
        && NOTED.fetch_or(bit, Relaxed) & bit == 0
        && !super::is_quiet()
    {
        say(format_args!("{occasion}: {}", explain(error as i32).to_str().unwrap_or_default()));
    }
}

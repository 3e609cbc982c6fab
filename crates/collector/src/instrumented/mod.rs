//! What the calls of an instrumented program do.
//!
//! `libperfsuite` and `libpsrun.so` both hold this code, and the first hands every call to the
//! second when that is loaded. Under a launcher a thread reads the counters that the launcher
//! opened, and never stops them, so neither measurement disturbs the other.

mod context;
mod error;
mod file;
mod library;
mod meter;
pub(crate) mod profile;

use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::os::KeepErrno;
use crate::os::text::lossy;
use crate::regions::{Gauges, LONGEST_NAME, Regions};
use crate::{session, thread};
pub(crate) use error::note_once;
pub use error::{Error, explain};
pub use library::is_on;
use meter::Meter;

/// The signature of [`serve`], which `libpsrun.so` exports as [`ENTRY_POINT`].
pub type Serve = unsafe extern "C" fn(call: u32, data: *mut c_void, length: usize) -> c_int;

pub const ENTRY_POINT: &std::ffi::CStr = c"psrun_api_v1";

/// The calls of [`ENTRY_POINT`]. A program may be linked to one release and launched by another,
/// so calls can be added, but none changes its number or its meaning.
pub mod call {
    pub const INIT: u32 = 0;
    pub const START: u32 = 1;
    pub const SUSPEND: u32 = 2;
    pub const RESET: u32 = 3;
    pub const SHUTDOWN: u32 = 4;
    // `data` is text of `length` bytes.
    pub const STOP: u32 = 5;
    pub const WRITE: u32 = 6;
    pub const REGION_BEGIN: u32 = 7;
    pub const REGION_END: u32 = 8;
    /// `data` has room for an `i64` for each event.
    pub const READ: u32 = 9;
    /// `data` has room for a C `int`.
    pub const EVENT_COUNT: u32 = 10;
    /// `data` has room for two `usize`: the address and the length of the name of event number
    /// `length`, which is never freed.
    pub const EVENT_NAME: u32 = 11;
}

/// Carries out a call, and returns 0 or an [`Error`].
///
/// # Safety
/// `data` must be null, or what [`call`] describes.
pub unsafe extern "C" fn serve(call: u32, data: *mut c_void, length: usize) -> c_int {
    let text = || match data.is_null() {
        true => &[][..],
        // SAFETY: this is used only for the calls that take text, for which the caller vouches.
        false => unsafe { std::slice::from_raw_parts(data.cast::<u8>(), length) },
    };
    status_of(|| match call {
        call::REGION_BEGIN => region("ps_region_begin", text(), Regions::begin),
        call::REGION_END => region("ps_region_end", text(), Regions::end),
        call::INIT => uncancellable(library::init),
        call::READ | call::EVENT_COUNT | call::EVENT_NAME if data.is_null() => Err(Error::Argument),
        call::EVENT_COUNT => {
            let events = if library::is_switched_off() { 0 } else { library::events()?.len() };
            // SAFETY: the caller vouches for the room.
            unsafe { data.cast::<c_int>().write(events as c_int) };
            Ok(())
        }
        call::EVENT_NAME if library::is_switched_off() => Err(Error::Argument),
        call::EVENT_NAME => {
            let name = &library::events()?.get(length).ok_or(Error::Argument)?.name;
            // SAFETY: the caller vouches for the room.
            unsafe {
                data.cast::<[usize; 2]>().write([name.as_ptr().expose_provenance(), name.len()])
            };
            Ok(())
        }
        _ if library::is_switched_off() => Ok(()),
        call::START => Meter::own()?.start(),
        call::SUSPEND => Meter::own()?.suspend(),
        call::RESET => Meter::own().map(Meter::reset),
        call::STOP => uncancellable(|| Meter::own()?.stop(text())),
        call::WRITE => uncancellable(|| Meter::own()?.write(text())),
        call::READ => {
            // SAFETY: the caller vouches for the room.
            Meter::own()?.read(|at, value| unsafe { data.cast::<i64>().add(at).write(value) })
        }
        call::SHUTDOWN => library::shut_down(),
        _ => Err(Error::Argument),
    })
}

/// Runs the body of an entry point: no panic leaves it, and `errno` is kept.
#[inline(always)]
pub fn status_of(work: impl FnOnce() -> Result<(), Error>) -> c_int {
    let _errno = KeepErrno::new();
    let result = catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err(Error::Internal));
    result.map_or_else(|error| error as c_int, |()| 0)
}

/// For work that does I/O through the C library, where a pending cancellation would strike.
pub fn uncancellable<T>(work: impl FnOnce() -> T) -> T {
    const DISABLE: c_int = 1;
    unsafe extern "C" {
        safe fn pthread_setcancelstate(state: c_int, previous: &mut c_int) -> c_int;
    }
    struct Restore(c_int);
    impl Drop for Restore {
        fn drop(&mut self) {
            pthread_setcancelstate(self.0, &mut 0);
        }
    }
    let mut restore = Restore(0);
    pthread_setcancelstate(DISABLE, &mut restore.0);
    work()
}

/// The launcher's record and the program's own file cover different stretches, so each has its own
/// regions. The launcher has seen all of the thread's life, so its verdict on nesting holds.
#[inline(always)]
fn region(
    function: &str,
    name: &[u8],
    step: fn(&Regions, Gauges, &[u8]) -> Result<(), Error>,
) -> Result<(), Error> {
    let (slot, on) = (thread::current(), is_on());
    let result = if slot.is_none() && !on {
        Ok(())
    } else if !(1..=LONGEST_NAME).contains(&name.len()) {
        Err(Error::RegionName)
    } else {
        let own = || Meter::own().and_then(|meter| step(meter.regions, meter.gauges(), name));
        let own = if on { own() } else { Ok(()) };
        slot.map_or(own, |slot| step(slot.named_regions()?, slot.gauges(), name))
    };
    crate::callgrind::note_region();
    result.inspect_err(|&error| {
        note_once(error, format_args!("{function}(\"{}\")", lossy(&name[..name.len().min(80)])));
    })
}

fn is_quiet() -> bool {
    let settings = session::settings().or_else(|| Some(&library::context().ok()?.settings));
    settings.is_some_and(|settings| settings.quiet)
}

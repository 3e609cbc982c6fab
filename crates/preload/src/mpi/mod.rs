//! Times MPI calls, and follows MPI's life cycle.
//!
//! Fortran bindings enter by `MPI_` in one library and by `PMPI_` in another, so both are wrapped,
//! each leading to the function of its own name. Only a thread's outermost call counts.

mod polls;
mod table;
mod world;

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use perfsuite_collector::environment::Placement;
use perfsuite_collector::os::message::say;
use perfsuite_collector::os::text::Buffer;
use perfsuite_collector::session::Session;
use perfsuite_collector::thread;
use perfsuite_format::Ending;

use crate::linking::{Arguments, Bindings, Call, Known, dispatcher};
use crate::{shielded, start};
use table::LifeCycle;
pub use table::NAMES;

/// `MPI_ERR_OTHER` is 15 in MPICH and 16 in Open MPI; in either, the other is an error too.
const FAILURE: usize = 16;

/// An entry point's number is twice its function's, plus 1 for the `PMPI_` name.
const ENTRY_POINTS: usize = 2 * NAMES.len();

static KNOWN: Known<ENTRY_POINTS> = Known::new();
const BINDINGS: Bindings<ENTRY_POINTS> =
    Bindings { known: &KNOWN, name: name_of, all_at_once: false, marker: None };

fn name_of(entry: usize) -> Buffer<64> {
    Buffer::of(format_args!("{}{}", if entry % 2 == 1 { "P" } else { "" }, NAMES[entry / 2]))
}

pub fn forget_unloaded() {
    BINDINGS.forget_unloaded();
}

dispatcher!(timed_call => time);
dispatcher!(life_cycle_call => follow_life_cycle);

unsafe extern "C-unwind" fn time(call: Call, entry: usize) -> usize {
    let Some(real) = BINDINGS.get(entry, || call.return_address()) else { return absent(entry) };
    // SAFETY: this is the function that the caller meant, and these are its arguments.
    let forward = || unsafe { call.arguments().pass_to(real.address()) };
    let Some(timed) = thread::current().and_then(|slot| slot.enter_mpi(entry / 2)) else {
        return forward();
    };
    let status = forward();
    timed.leave();
    status
}

/// The program has tested for the symbol, and found ours.
#[cold]
fn absent(entry: usize) -> usize {
    static SAID: AtomicBool = AtomicBool::new(false);
    if !SAID.swap(true, Relaxed) {
        say(format_args!(
            "the program called {}, which no library of its own defines; with --no-mpi it will not find ours",
            name_of(entry)
        ));
    }
    FAILURE
}

unsafe extern "C-unwind" fn follow_life_cycle(call: Call, entry: usize) -> usize {
    let session = start::session().filter(|session| session.settings.mpi);
    let Some(real) = BINDINGS.get(entry, || call.return_address()) else { return absent(entry) };
    let (function, arguments) = (LifeCycle::ALL[entry / 2], call.arguments());
    let outermost = session.and_then(|session| Some((session, Outermost::enter(function)?)));
    if let Some((session, _)) = outermost {
        before(session, function, arguments);
    }
    let status = {
        let timed = thread::current().filter(|_| function != LifeCycle::Pcontrol);
        let _timed = timed.and_then(|slot| slot.enter_mpi(entry / 2));
        // SAFETY: this is the function that the caller meant, and these are its arguments.
        unsafe { arguments.pass_to(real.address()) }
    };
    if let Some((session, _)) = outermost.as_ref().filter(|_| status as c_int == 0) {
        shielded(|| after_success(session, function, call.return_address()));
    }
    status
}

fn before(session: &Session, function: LifeCycle, Arguments([first, second, ..]): Arguments) {
    match (function, first as c_int) {
        // As soon as one rank is through `MPI_Finalize` the launcher may kill the rest, even inside it.
        (LifeCycle::Finalize, _) => {
            session.close_window();
            session.record(Ending::MpiFinalize, None);
        }
        (LifeCycle::Abort, _) => session.finish(Ending::MpiAbort, Some(second as c_int)),
        // The standard gives the other levels to flushing, and to each profiler's own use.
        (LifeCycle::Pcontrol, level @ (0 | 1)) => session.set_paused(level == 0),
        _ => {}
    }
}

fn after_success(session: &Session, function: LifeCycle, caller: usize) {
    let has_world = matches!(function, LifeCycle::Init | LifeCycle::Init_thread);
    if has_world || function == LifeCycle::Session_init {
        let library = || BINDINGS.get(2 * function as usize + 1, || caller);
        let from_mpi = has_world.then(|| world::placement(library()?.address())).flatten();
        let placement = from_mpi.unwrap_or_else(Placement::from_environment);
        if session.mpi_started(placement, has_world) && session.settings.is_filtered() {
            start::note_unavailable_events(session, placement);
        }
    }
}

/// Tells a call from the `PMPI_` one that a tool or a binding makes inside it, on any thread.
struct Outermost(&'static AtomicBool);

impl Outermost {
    fn enter(function: LifeCycle) -> Option<Self> {
        static INSIDE: [AtomicBool; LifeCycle::ALL.len()] = [const { AtomicBool::new(false) }; _];
        // One of the two may be built on the other.
        let function = if function == LifeCycle::Init_thread { LifeCycle::Init } else { function };
        let inside = &INSIDE[function as usize];
        (!inside.swap(true, Relaxed)).then(|| Self(inside))
    }
}

impl Drop for Outermost {
    fn drop(&mut self) {
        self.0.store(false, Relaxed);
    }
}

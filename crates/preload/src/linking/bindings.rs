//! Finds the function that a call would have reached without us.
//!
//! That is the same for every caller when it was loaded at start-up. Otherwise it depends on the
//! caller: Python loads MPI with `RTLD_LOCAL`, and each of its packages may bring its own libgomp.

use std::ffi::{CStr, c_int};
use std::sync::atomic::{
    AtomicBool, AtomicUsize,
    Ordering::{Acquire, Relaxed, Release},
};

use perfsuite_collector::os::text::Buffer;

use super::exports::Export;
use super::next::symbol;
use super::objects::{self, Object, is_ours};
use crate::{shielded, start};

/// Callers past these are looked up on every call.
const MOST_CALLERS: usize = 256;

static STARTUP_OBJECTS: AtomicUsize = AtomicUsize::new(0);

pub fn note_startup_objects() {
    objects::note_own_span();
    STARTUP_OBJECTS.store(objects::count(), Relaxed);
}

#[derive(Clone, Copy)]
pub struct Function(usize);

impl Function {
    /// No address in user space has this bit.
    const MARKED: usize = 1 << 63;

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0 & !Self::MARKED
    }

    /// Its library also defines [`Bindings::marker`].
    #[inline(always)]
    pub fn is_marked(self) -> bool {
        self.0 & Self::MARKED != 0
    }

    #[inline(always)]
    fn stored_in(cell: &AtomicUsize) -> Option<Self> {
        Some(Self(cell.load(Relaxed))).filter(|function| function.0 != 0)
    }
}

/// What the calls from one object are bound to.
struct Caller<const N: usize> {
    start: AtomicUsize,
    /// 0 while the entry is free, and 1 while it is being filled in.
    end: AtomicUsize,
    functions: [AtomicUsize; N],
}

/// What is known so far. It is all zeroes at first, and so takes no room in the file.
#[repr(C)]
pub struct Known<const N: usize> {
    /// First, for entry points to look at.
    for_all: [AtomicUsize; N],
    callers_used: AtomicUsize,
    callers: [Caller<N>; MOST_CALLERS],
}

impl<const N: usize> Known<N> {
    pub const fn new() -> Self {
        const fn zeroes<const N: usize>() -> [AtomicUsize; N] {
            [const { AtomicUsize::new(0) }; N]
        }
        let callers = [const {
            Caller { start: AtomicUsize::new(0), end: AtomicUsize::new(0), functions: zeroes() }
        }; _];
        Self { for_all: zeroes(), callers_used: AtomicUsize::new(0), callers }
    }
}

/// A family of `N` functions, known by number.
pub struct Bindings<const N: usize> {
    pub known: &'static Known<N>,
    pub name: fn(usize) -> Buffer<64>,
    /// Bind them all at a caller's first call. An OpenMP worker must not need the loader's lock,
    /// which its master holds if the region runs in a constructor under `dlopen`.
    pub all_at_once: bool,
    pub marker: Option<&'static CStr>,
}

impl<const N: usize> Bindings<N> {
    /// `caller` is any address in the calling object.
    #[inline(always)]
    pub fn get(&self, number: usize, caller: impl FnOnce() -> usize) -> Option<Function> {
        Function::stored_in(self.known.for_all.get(number)?)
            .or_else(|| self.get_for_caller(number, caller()))
    }

    /// The address that every caller is bound to, or 0. The family must have no marker.
    #[cfg(feature = "mpi")]
    #[inline(always)]
    pub fn bound_for_all(&self, number: usize) -> usize {
        self.known.for_all[number].load(Relaxed)
    }

    fn callers(&self) -> impl Iterator<Item = &'static Caller<N>> {
        self.known.callers.iter().take(self.known.callers_used.load(Relaxed))
    }

    #[inline(never)]
    fn get_for_caller(&self, number: usize, address: usize) -> Option<Function> {
        let known = self.callers().find(|caller| {
            address < caller.end.load(Acquire) && address >= caller.start.load(Relaxed)
        });
        let bound = known.and_then(|caller| Function::stored_in(caller.functions.get(number)?));
        bound.or_else(|| shielded(|| self.bind_first_call(number, address, known))?)
    }

    #[cold]
    fn bind_first_call(
        &self,
        number: usize,
        address: usize,
        known: Option<&Caller<N>>,
    ) -> Option<Function> {
        start::ensure_started();
        prepare_unwinder();
        let object = objects::containing(address);
        let caller = known.or_else(|| self.add_caller(object.as_ref()?));
        if self.all_at_once && known.is_none() && caller.is_some() {
            (0..N).for_each(|other| _ = self.bind(other, object.as_ref(), caller, false));
        }
        self.bind(number, object.as_ref(), caller, true)
    }

    fn add_caller(&self, object: &Object) -> Option<&'static Caller<N>> {
        let mut callers = self.known.callers.iter().enumerate();
        let (index, caller) = callers
            .find(|(_, caller)| caller.end.compare_exchange(0, 1, Acquire, Relaxed).is_ok())?;
        caller.start.store(object.span.start, Relaxed);
        caller.end.store(object.span.end, Release);
        self.known.callers_used.fetch_max(index + 1, Relaxed);
        Some(caller)
    }

    fn bind(
        &self,
        number: usize,
        from: Option<&Object>,
        caller: Option<&Caller<N>>,
        anywhere: bool,
    ) -> Option<Function> {
        let name = (self.name)(number);
        let name = name.as_c_str();
        let (address, home, for_all) = match only_choice(name) {
            Some(choice) => choice?,
            None => ask_loader(name, from, anywhere)?,
        };
        let marked = self.marker.is_some_and(|marker| home.defines(marker));
        let function = Function(address | if marked { Function::MARKED } else { 0 });
        let table = if for_all {
            Some(&self.known.for_all)
        } else {
            caller.map(|caller| &caller.functions)
        };
        table.inspect(|table| table[number].store(function.0, Relaxed));
        Some(function)
    }

    pub fn forget_unloaded(&self) {
        for caller in self.callers() {
            let span = caller.start.load(Relaxed)..caller.end.load(Acquire);
            if span.end > 1 && objects::find(|object| object.span == span).is_none() {
                caller.functions.iter().for_each(|function| function.store(0, Relaxed));
                let _ = caller.end.compare_exchange(span.end, 0, Release, Relaxed);
            }
        }
    }
}

/// A program linked with `-static-libgcc` throws with an unwinder of its own. Our frames call on the
/// shared one, which aborts unless it has been set up by an unwinding of its own.
fn prepare_unwinder() {
    const END_OF_STACK: c_int = 5;
    extern "C" fn stop(_context: usize, _argument: usize) -> c_int {
        END_OF_STACK
    }
    unsafe extern "C" {
        fn _Unwind_Backtrace(step: extern "C" fn(usize, usize) -> c_int, argument: usize) -> c_int;
    }
    static PREPARED: AtomicBool = AtomicBool::new(false);
    if !PREPARED.load(Acquire) {
        // SAFETY: it only reads our own frame, since the first step stops it.
        unsafe { _Unwind_Backtrace(stop, 0) };
        PREPARED.store(true, Release);
    }
}

/// A function's address, its object, and whether it is what every caller is bound to.
type Choice = Option<(usize, Object, bool)>;

fn is_from_startup(object: &Object) -> bool {
    object.order < STARTUP_OBJECTS.load(Relaxed)
}

/// The answer where it cannot depend on scopes: among the objects after us, the first to define the
/// function was loaded at start-up, or no second does.
fn only_choice(name: &CStr) -> Option<Choice> {
    let (mut after_us, mut choice) = (false, Some(None));
    objects::find(|object| {
        let export = if after_us { object.export(name) } else { Export::Absent };
        after_us |= is_ours(object.span.start);
        match (export, &choice) {
            (Export::Absent, _) => return false,
            (Export::At(address), Some(None)) => {
                choice = Some(Some((address, object.clone(), is_from_startup(object))))
            }
            _ => choice = None,
        }
        choice.is_none() || is_from_startup(object)
    });
    choice
}

fn ask_loader(name: &CStr, from: Option<&Object>, anywhere: bool) -> Choice {
    let with_home = |address| Some((address, objects::containing(address)?));
    let global = symbol(libc::RTLD_NEXT, name).and_then(with_home);
    let for_all = global.as_ref().is_some_and(|(_, home)| is_from_startup(home));
    // The loader prefers the global scope, as it stood when the caller was loaded.
    let global_wins = global
        .as_ref()
        .is_some_and(|(_, home)| for_all || from.is_none_or(|from| home.order < from.order));
    let own = from
        .filter(|_| !global_wins)
        .and_then(|from| from.symbol(name))
        .filter(|&found| !is_ours(found));
    let elsewhere = || {
        global
            .or_else(|| with_home(anywhere.then(|| in_any_object(name))??))
            .inspect(|(_, home)| home.pin())
    };
    own.and_then(with_home).or_else(elsewhere).map(|(address, home)| (address, home, for_all))
}

/// For a caller that relies on a sibling's dependencies, or is in no object at all.
fn in_any_object(name: &CStr) -> Option<usize> {
    let mut objects = (0..).map_while(|order| objects::find(|object| object.order == order));
    objects.find_map(|object| object.symbol(name).filter(|&found| !is_ours(found)))
}

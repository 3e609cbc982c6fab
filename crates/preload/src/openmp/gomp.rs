//! The entry points that GCC compiles OpenMP into. libgomp has no interface for tools.

#![allow(non_camel_case_types)]

use std::cell::Cell;

use perfsuite_collector::os::text::Buffer;
use perfsuite_collector::thread::teams::Team;
use perfsuite_collector::thread::{self, Activity, Size, Slot};

use super::{OMPT_RUNTIME_SYMBOL, followed_thread, ompt, regions, tasks};
use crate::linking::objects::is_ours;
use crate::linking::{
    Arguments, Bindings, Call, Function, Known, dispatcher, entry_point, undefined,
};

macro_rules! functions {
    (asked: $($asked:ident)*; $($dispatcher:ident: $($name:ident)*;)*) => {
        #[derive(Clone, Copy)]
        enum Number { $($asked,)* $($($name,)*)* }

        const NAMES: &[&str] = &[$(stringify!($asked),)* $($(stringify!($name),)*)*];

        $($(entry_point!(stringify!($name), Number::$name as usize, $dispatcher);)*)*
    };
}

functions! {
    asked: omp_get_thread_num omp_get_num_threads;

    region_call:
    GOMP_parallel GOMP_parallel_reductions GOMP_parallel_sections
    GOMP_parallel_loop_static GOMP_parallel_loop_dynamic GOMP_parallel_loop_guided
    GOMP_parallel_loop_runtime GOMP_parallel_loop_nonmonotonic_dynamic
    GOMP_parallel_loop_nonmonotonic_guided GOMP_parallel_loop_nonmonotonic_runtime
    GOMP_parallel_loop_maybe_nonmonotonic_runtime;

    // Before GCC 4.9, the master ran its own share between a start and an end.
    region_start_call:
    GOMP_parallel_start GOMP_parallel_sections_start GOMP_parallel_loop_static_start
    GOMP_parallel_loop_dynamic_start GOMP_parallel_loop_guided_start GOMP_parallel_loop_runtime_start;

    region_end_call: GOMP_parallel_end;

    task_call: GOMP_task GOMP_taskloop GOMP_taskloop_ull;

    wait_call:
    GOMP_barrier GOMP_barrier_cancel GOMP_loop_end GOMP_loop_end_cancel
    GOMP_sections_end GOMP_sections_end_cancel GOMP_single_copy_start GOMP_single_copy_end
    GOMP_workshare_task_reduction_unregister GOMP_taskwait GOMP_taskwait_depend GOMP_taskgroup_end
    GOMP_critical_start GOMP_critical_name_start GOMP_atomic_start GOMP_ordered_start
    GOMP_loop_ordered_static_next GOMP_loop_ordered_dynamic_next GOMP_loop_ordered_guided_next
    GOMP_loop_ordered_runtime_next GOMP_loop_ull_ordered_static_next
    GOMP_loop_ull_ordered_dynamic_next GOMP_loop_ull_ordered_guided_next
    GOMP_loop_ull_ordered_runtime_next;

    // OMPT does not report these, or cannot tell them from `omp_test_lock`.
    any_runtime_wait_call:
    GOMP_doacross_wait GOMP_doacross_ull_wait __kmpc_doacross_wait
    omp_set_lock omp_set_nest_lock omp_set_lock_ omp_set_nest_lock_;
}

static KNOWN: Known<{ NAMES.len() }> = Known::new();
const BINDINGS: Bindings<{ NAMES.len() }> =
    Bindings { known: &KNOWN, name: name_of, all_at_once: true, marker: Some(OMPT_RUNTIME_SYMBOL) };

/// What a team's notes hold. `GOMP_parallel_reductions` reads the first word of the data.
const FIRST_WORD_OF_DATA: usize = 0;
const FUNCTION: usize = 1;
const DATA: usize = 2;

thread_local! {
    /// The outlined function that we are running for the runtime.
    static OUTLINED: Cell<usize> = const { Cell::new(0) };
}

fn name_of(number: usize) -> Buffer<64> {
    Buffer::of(format_args!("{}", NAMES[number]))
}

pub fn forget_unloaded() {
    BINDINGS.forget_unloaded();
}

#[inline(always)]
fn real(number: usize, caller: impl FnOnce() -> usize) -> Function {
    BINDINGS.get(number, caller).unwrap_or_else(|| undefined(name_of(number).as_c_str()))
}

/// An outlined function that ends in a jump to the runtime seems to be called from here.
fn caller_of(call: Call) -> usize {
    Some(call.return_address())
        .filter(|&address| !is_ours(address))
        .unwrap_or_else(|| OUTLINED.get())
}

/// # Safety
/// `function` must be an outlined function, and `data` its argument.
#[inline(always)]
pub unsafe fn run_outlined(function: usize, data: usize) {
    let enclosing = OUTLINED.replace(function);
    // SAFETY: the caller vouches for both.
    unsafe { std::mem::transmute::<usize, unsafe extern "C-unwind" fn(usize)>(function)(data) };
    OUTLINED.set(enclosing);
}

dispatcher!(region_call => run_region);
dispatcher!(region_start_call => start_region);
dispatcher!(region_end_call => end_region);
dispatcher!(task_call => create_task);
dispatcher!(wait_call => wait::<false>);
dispatcher!(any_runtime_wait_call => wait::<true>);

/// Makes the caller the master of a team, whose members will enter through [`run_member`].
#[inline(always)]
fn fork(
    runtime: Function,
    arguments: &mut Arguments,
) -> Option<(&'static Slot, Option<&'static Team>)> {
    let [function, data, ..] = &mut arguments.0;
    if runtime.is_marked() {
        ompt::name_next_region(*function);
        return None;
    }
    let master = followed_thread()?;
    let team = master.fork(regions::row(*function)).inspect(|&team| {
        team.notes[FUNCTION].set(*function as u64);
        team.notes[DATA].set(*data as u64);
        (*function, *data) =
            (run_member as *const () as usize, std::ptr::from_ref(team).expose_provenance());
    });
    Some((master, team))
}

#[inline(always)]
fn join(slot: &Slot, team: &Team) {
    let [index, size] = [Number::omp_get_thread_num, Number::omp_get_num_threads].map(|question| {
        let address = real(question as usize, || team.notes[FUNCTION].get() as usize).address();
        // SAFETY: both functions take nothing and return an int.
        unsafe { std::mem::transmute::<usize, extern "C" fn() -> u32>(address) }
    });
    match index() {
        0 => slot.join(team, 0, Size::Known(size())),
        // A worker that asked would take a cache line from the master, who would wait to win it back.
        index => slot.join(team, index, Size::Ask(size)),
    }
}

unsafe extern "C-unwind" fn run_member(team: &Team) {
    let (function, data) = (team.notes[FUNCTION].get() as usize, team.notes[DATA].get() as usize);
    let member = thread::current().inspect(|slot| join(slot, team));
    // SAFETY: these are the function and the data that the program gave the runtime.
    unsafe { run_outlined(function, data) };
    member.inspect(|slot| slot.switch_to(Activity::OmpWait));
}

unsafe extern "C-unwind" fn run_region(call: Call, number: usize) -> usize {
    let mut arguments = call.arguments();
    let [function, data, ..] = arguments.0;
    let runtime = real(number, || function);
    let forked = fork(runtime, &mut arguments);
    if let Some((_, Some(team))) =
        forked.filter(|_| number == Number::GOMP_parallel_reductions as usize)
    {
        // SAFETY: this entry point's data begins with a pointer.
        team.notes[FIRST_WORD_OF_DATA]
            .set(unsafe { std::ptr::with_exposed_provenance::<u64>(data).read() });
    }
    // SAFETY: these are the caller's arguments, or lead to them.
    let result = unsafe { arguments.pass_to(runtime.address()) };
    forked.inspect(|(master, _)| master.end_team());
    result
}

unsafe extern "C-unwind" fn start_region(call: Call, number: usize) -> usize {
    let mut arguments = call.arguments();
    let runtime = real(number, || arguments.0[0]);
    let forked = fork(runtime, &mut arguments);
    // SAFETY: these are the caller's arguments, or lead to them.
    let result = unsafe { arguments.pass_to(runtime.address()) };
    if let Some((master, Some(team))) = forked {
        join(master, team);
    }
    result
}

unsafe extern "C-unwind" fn end_region(call: Call, number: usize) -> usize {
    let runtime = real(number, || caller_of(call));
    let master = followed_thread().filter(|_| !runtime.is_marked());
    master.inspect(|master| master.switch_to(Activity::OmpWait));
    // SAFETY: this is the function that the caller meant, and it takes no arguments.
    let result = unsafe { call.arguments().pass_to(runtime.address()) };
    master.inspect(|master| master.end_team());
    result
}

unsafe extern "C-unwind" fn create_task(call: Call, number: usize) -> usize {
    let mut arguments = call.arguments();
    let runtime = real(number, || arguments.0[0]);
    let creator = followed_thread().filter(|_| !runtime.is_marked());
    if creator.is_some() {
        arguments.0[0] = tasks::stand_in(arguments.0[0]);
    }
    // A task loop waits for its tasks.
    let waits = creator.filter(|_| number != Number::GOMP_task as usize);
    let _waiting = waits.map(|slot| slot.during(Activity::OmpWait));
    // SAFETY: these are the caller's arguments, with a function that leads to its own.
    unsafe { arguments.pass_to(runtime.address()) }
}

unsafe extern "C-unwind" fn wait<const ANY_RUNTIME: bool>(call: Call, number: usize) -> usize {
    let runtime = real(number, || caller_of(call));
    let waiter = followed_thread().filter(|_| ANY_RUNTIME || !runtime.is_marked());
    let _waiting = waiter.map(|slot| slot.during(Activity::OmpWait));
    // SAFETY: this is the function that the caller meant, and these are its arguments.
    unsafe { call.arguments().pass_to(runtime.address()) }
}

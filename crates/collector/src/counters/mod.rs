//! The kernel's counters for one plan: the one place that calls `perf_event_open`.
//!
//! Apart from [`Counters`], all of it is async-signal-safe.

mod user_read;

use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use perf_event_open_sys::bindings::{self, perf_event_attr};
use perf_event_open_sys::{ioctls, perf_event_open};
use perfsuite_events::{Counter, Plan, RawCount};
use perfsuite_format::{Domain, Reading, Reason};
use rustix::io::Errno;

use crate::os::Word;
use crate::os::descriptors::Room;
use crate::os::file::{self, File};
use user_read::Page;

/// More than any PMU can count at once.
const LARGEST_GROUP: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    /// A thread of this process, from now on.
    Thread(i32),
    /// Likewise, and the thread will read its own counters often.
    ThreadThatReads(i32),
    /// A process from its next `exec` on, with all its threads and descendants.
    Tree(i32),
}

/// A kernel counter, or the reason why there is none.
#[derive(Default)]
pub struct Descriptor {
    fd: Word,
    /// The kernel's unique, non-zero number for the counter while it is open.
    id: Word,
    failure: Word,
    page: Page,
}

impl Descriptor {
    /// Takes over an open counter.
    pub fn hold(&self, file: File) -> Result<(), Reason> {
        self.id.set(id_of(file.as_fd().as_raw_fd()).ok_or(Reason::DescriptorClosed)?);
        self.fd.set(file.leak() as u64);
        Ok(())
    }

    fn fail(&self, reason: Reason) {
        self.id.set(0);
        self.failure.set(reason as u64);
    }

    fn failure(&self) -> Reason {
        Reason::ALL.get(self.failure.get() as usize).copied().unwrap_or(Reason::Unknown)
    }

    fn is_open(&self) -> bool {
        self.id.get() != 0
    }

    /// The program may have closed the descriptor and reused its number.
    pub fn if_still_ours(&self) -> Option<BorrowedFd<'_>> {
        let fd = self.fd.get() as i32;
        // SAFETY: the kernel has just confirmed that it is open, and is our counter.
        (self.is_open() && id_of(fd) == Some(self.id.get()))
            .then(|| unsafe { BorrowedFd::borrow_raw(fd) })
    }

    pub fn close(&self) {
        self.page.unmap();
        self.close_inherited();
    }

    /// In the child of a `fork`, which has the descriptor but not the page. The counter still counts
    /// the parent, so it is only closed: disabling it would stop the parent's.
    pub fn close_inherited(&self) {
        self.page.forget();
        if let Some(fd) = self.if_still_ours() {
            drop(File::own(fd.as_raw_fd()));
        }
        self.fail(Reason::DescriptorClosed);
    }
}

fn id_of(fd: i32) -> Option<u64> {
    let mut id = 0_u64;
    // SAFETY: the request writes one u64, and anything but a counter refuses it.
    (unsafe { ioctls::ID(fd, &mut id) } == 0).then_some(id)
}

/// What to count, and in which mode; the caller adds how.
pub fn attributes(counter: &Counter) -> perf_event_attr {
    let mut attributes = perf_event_attr::default();
    attributes.size = size_of::<perf_event_attr>() as u32;
    attributes.type_ = counter.perf_type;
    attributes.config = counter.config;
    attributes.bp_type = counter.breakpoint_type;
    attributes.__bindgen_anon_3.config1 = counter.config1;
    attributes.__bindgen_anon_4.config2 = counter.config2;
    attributes.set_exclude_user((counter.domain == Domain::Kernel).into());
    attributes.set_exclude_kernel((counter.domain == Domain::User).into());
    attributes.set_exclude_hv((counter.domain != Domain::All).into());
    attributes
}

/// Opens one event, under a descriptor number that the program will not miss.
pub fn open_event(
    mut attributes: perf_event_attr,
    hardware: bool,
    tid: i32,
    leader: Option<i32>,
    room: &Room,
) -> Result<File, Reason> {
    let close_on_exec = bindings::PERF_FLAG_FD_CLOEXEC.into();
    // SAFETY: the attributes are initialised and carry their own size.
    let fd =
        unsafe { perf_event_open(&mut attributes, tid, -1, leader.unwrap_or(-1), close_on_exec) };
    if fd >= 0 {
        return room.lift(&File::own(fd)).map_err(|_| Reason::NoDescriptor);
    }
    Err(match Errno::from_io_error(&std::io::Error::last_os_error()) {
        Some(Errno::ACCESS | Errno::PERM) => Reason::NotPermitted,
        Some(Errno::NOSYS) => Reason::NoSystemCall,
        Some(Errno::NOENT) if hardware => Reason::NotOnThisCpu,
        Some(Errno::NOSPC | Errno::BUSY) => Reason::NoFreeCounter,
        Some(Errno::MFILE | Errno::NFILE) => Reason::NoDescriptor,
        _ => Reason::Rejected,
    })
}

/// Opens and starts the plan's counters, one in each of `descriptors`.
pub fn open(plan: &Plan, descriptors: &[Descriptor], target: Target) {
    open_stopped(plan, descriptors, target);
    if !matches!(target, Target::Tree(_)) {
        start(plan, descriptors);
    }
}

/// Starts counters that have only just been opened.
pub fn start(plan: &Plan, descriptors: &[Descriptor]) {
    let groups = plan.groups.iter().filter_map(|group| descriptors.get(group.clone()));
    for leader in groups.filter_map(leader_of) {
        // SAFETY: the request takes no pointer, and anything but a counter refuses it.
        unsafe { ioctls::ENABLE(leader.fd.get() as i32, 0) };
    }
}

fn leader_of(members: &[Descriptor]) -> Option<&Descriptor> {
    members.iter().find(|member| member.is_open())
}

/// Siblings that joined a running leader would count nothing until the next context switch.
pub fn open_stopped(plan: &Plan, descriptors: &[Descriptor], target: Target) {
    if plan.counters.is_empty() {
        return;
    }
    let (Target::Thread(tid) | Target::ThreadThatReads(tid) | Target::Tree(tid)) = target;
    let (tree, reads) = (target == Target::Tree(tid), target == Target::ThreadThatReads(tid));
    let room = Room::make();
    for group in &plan.groups {
        let mut leader = None;
        for (counter, descriptor) in group.clone().map(|at| (&plan.counters[at], &descriptors[at]))
        {
            let mut attributes = attributes(counter);
            attributes.read_format = (bindings::PERF_FORMAT_GROUP
                | bindings::PERF_FORMAT_ID
                | bindings::PERF_FORMAT_TOTAL_TIME_ENABLED
                | bindings::PERF_FORMAT_TOTAL_TIME_RUNNING)
                .into();
            attributes.set_disabled(leader.is_none().into());
            attributes.set_inherit(tree.into());
            attributes.set_enable_on_exec((tree && leader.is_none()).into());
            let mapped = reads && counter.hardware;
            if mapped {
                attributes.__bindgen_anon_3.config1 = counter.config1 | user_read::REQUEST;
            }
            let opened = open_event(attributes, counter.hardware, tid, leader, &room);
            let held = opened.and_then(|file| {
                if mapped {
                    descriptor.page.map(&file);
                }
                descriptor.hold(file)
            });
            match held {
                Ok(()) => leader = leader.or(Some(descriptor.fd.get() as i32)),
                Err(reason) => descriptor.fail(reason),
            }
        }
    }
}

/// Gives `take` each counter's index and state. Any thread can call it, even after the counted one ended.
pub fn read(
    plan: &Plan,
    descriptors: &[Descriptor],
    mut take: impl FnMut(usize, Result<RawCount, Reason>),
) {
    for group in &plan.groups {
        read_group(group.start, descriptors.get(group.clone()).unwrap_or_default(), &mut take);
    }
}

fn read_group(
    first_index: usize,
    members: &[Descriptor],
    take: &mut dyn FnMut(usize, Result<RawCount, Reason>),
) {
    // The number of members, two times, and a value and an id for each member.
    let mut words = [[0_u8; 8]; 3 + 2 * LARGEST_GROUP];
    let leader = leader_of(members).and_then(Descriptor::if_still_ours);
    let length = leader.and_then(|leader| file::read(leader, words.as_flattened_mut()).ok());
    let word = |index: usize| words.get(index).copied().map_or(0, u64::from_ne_bytes);
    for (offset, member) in members.iter().enumerate() {
        let mut values = (3..length.unwrap_or(0) / 8).step_by(2);
        let count = match values.find(|&at| word(at + 1) == member.id.get()) {
            Some(at) => Ok(RawCount { value: word(at), enabled_ns: word(1), running_ns: word(2) }),
            None if member.is_open() => Err(Reason::DescriptorClosed),
            None => Err(member.failure()),
        };
        take(first_index + offset, count);
    }
}

/// The values alone, for the counted thread itself: without a system call where the kernel allows.
pub fn read_own(plan: &Plan, descriptors: &[Descriptor], mut take: impl FnMut(usize, u64)) {
    for group in &plan.groups {
        let members = descriptors.get(group.clone()).unwrap_or_default();
        let mut values = [0; LARGEST_GROUP];
        let all_read = members.iter().zip(&mut values).all(|(member, value)| {
            !member.is_open() || member.page.read().map(|read| *value = read).is_some()
        });
        if all_read {
            group.clone().zip(values).for_each(|(index, value)| take(index, value));
        } else {
            let _errno = crate::os::KeepErrno::new();
            read_group(group.start, members, &mut |index, count| {
                take(index, count.map_or(0, |count| count.value));
            });
        }
    }
}

/// A plan's open counters, for use outside a measured process.
pub struct Counters<'a> {
    plan: &'a Plan,
    descriptors: Vec<Descriptor>,
}

impl<'a> Counters<'a> {
    pub fn open(plan: &'a Plan, target: Target) -> Self {
        let descriptors: Vec<_> = plan.counters.iter().map(|_| Descriptor::default()).collect();
        open(plan, &descriptors, target);
        Self { plan, descriptors }
    }

    /// One for each of the plan's counters.
    pub fn raw(&self) -> Vec<Result<RawCount, Reason>> {
        let mut counts = vec![Err(Reason::Unknown); self.descriptors.len()];
        read(self.plan, &self.descriptors, |index, count| counts[index] = count);
        counts
    }

    /// One for each of the plan's events.
    pub fn readings(&self) -> Vec<Reading> {
        let counts = self.raw();
        self.plan.events.iter().map(|event| self.plan.reading(event, |at| counts[at])).collect()
    }
}

impl Drop for Counters<'_> {
    fn drop(&mut self) {
        self.descriptors.iter().for_each(Descriptor::close);
    }
}

/// Why an event is missing from the start, if it is.
pub fn failure_to_open(
    event: &perfsuite_events::PlannedEvent,
    descriptors: &[Descriptor],
) -> Option<Reason> {
    let terms = match &event.terms {
        Ok(terms) => terms,
        Err(reason) => return Some(*reason),
    };
    let mut operands = terms.iter().filter_map(|term| descriptors.get(term.counter));
    operands.find(|operand| !operand.is_open()).map(Descriptor::failure)
}

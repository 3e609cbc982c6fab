//! What the kernel accounts to any thread or process, with no privilege. Async-signal-safe.

use std::ffi::CStr;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use perfsuite_format::{Io, Usage};

use crate::os::clock::{self, CpuClock};
use crate::os::file::{BYTES_READ, BYTES_WRITTEN, read_start};
use crate::os::text::{Buffer, number_after};

/// `/proc/PID/status` grows with the number of CPUs and of the user's groups.
const STATUS_BYTES: usize = 16 * 1024;

const PROCESS_IO: &CStr = c"/proc/self/io";
const THREAD_IO: &CStr = c"/proc/thread-self/io";

#[derive(Clone, Copy)]
pub struct CpuTime {
    pub total_ns: u64,
    pub system_ns: u64,
}

/// The total is exact. The kernel only samples how it splits.
pub fn cpu_time(tid: i32) -> Option<CpuTime> {
    let total_ns = clock::thread_cpu_ns(tid, CpuClock::Exact)?;
    let sampled = clock::thread_cpu_ns(tid, CpuClock::UserAndSystem)?;
    let system = sampled.saturating_sub(clock::thread_cpu_ns(tid, CpuClock::User)?);
    Some(CpuTime { total_ns, system_ns: clock::proportion(total_ns, system, sampled) })
}

fn resource_usage(who: i32) -> libc::rusage {
    // SAFETY: all zeroes are a valid `rusage`, which the call then fills in.
    unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(who, &mut usage);
        usage
    }
}

pub fn from_rusage(usage: &libc::rusage) -> Usage {
    Usage {
        minor_faults: usage.ru_minflt as u64,
        major_faults: usage.ru_majflt as u64,
        voluntary_switches: usage.ru_nvcsw as u64,
        involuntary_switches: usage.ru_nivcsw as u64,
    }
}

pub fn user_and_system(usage: &libc::rusage) -> [Duration; 2] {
    [usage.ru_utime, usage.ru_stime]
        .map(|time| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000))
}

/// With fewer system calls than it takes to ask about any thread.
pub fn of_this_thread() -> (CpuTime, Usage) {
    let (total_ns, usage) = (clock::own_cpu_ns(), resource_usage(libc::RUSAGE_THREAD));
    let [user, system] = user_and_system(&usage).map(|time| time.as_micros() as u64);
    (
        CpuTime { total_ns, system_ns: clock::proportion(total_ns, system, user + system) },
        from_rusage(&usage),
    )
}

/// Not inlined, or every caller would touch the stack for its buffer.
#[inline(never)]
pub fn of_other_thread(tid: i32) -> Option<Usage> {
    let path = |file| Buffer::<64>::of(format_args!("/proc/self/task/{tid}/{file}"));
    let mut buffer = [0; STATUS_BYTES];
    let stat = read_start(path("stat").as_c_str(), &mut buffer)?;
    let (minor_faults, major_faults) = (stat_field(stat, 10)?, stat_field(stat, 12)?);
    let status = read_start(path("status").as_c_str(), &mut buffer)?;
    Some(Usage {
        minor_faults,
        major_faults,
        voluntary_switches: number_after(status, "voluntary_ctxt_switches:")?,
        involuntary_switches: number_after(status, "nonvoluntary_ctxt_switches:")?,
    })
}

/// A numeric field of `/proc/PID/stat`, numbered as in proc(5). The second, a name, may hold anything.
pub fn stat_field(stat: &[u8], number: usize) -> Option<u64> {
    let from_third = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
    from_third.split_whitespace().nth(number.checked_sub(3)?)?.parse().ok()
}

/// Room for 8,192 CPUs, the kernel's own limit.
pub type CpuMask = [u64; 128];

/// The words of `mask` that the kernel uses; none if the thread is gone.
pub fn affinity(tid: i32, mask: &mut CpuMask) -> &[u64] {
    // SAFETY: the kernel writes at most the size that it is given.
    let bytes = unsafe {
        libc::syscall(libc::SYS_sched_getaffinity, tid, size_of::<CpuMask>(), mask.as_mut_ptr())
    };
    &mask[..bytes.max(0) as usize / 8]
}

/// Of this image alone, which `ru_maxrss` is not.
pub fn peak_memory_bytes() -> Option<u64> {
    // `/proc/self` has no memory once the main thread has ended.
    let mut buffer = [0; STATUS_BYTES];
    Some(number_after(read_start(c"/proc/thread-self/status", &mut buffer)?, "VmHWM:")? * 1024)
}

/// Bytes read and written, from a `/proc/PID/io`.
pub fn io_bytes(path: &CStr) -> Option<[u64; 2]> {
    let mut buffer = [0; 512];
    let text = read_start(path, &mut buffer)?;
    Some([number_after(text, "rchar:")?, number_after(text, "wchar:")?])
}

/// Where the program's I/O stood at some moment.
#[derive(Clone, Copy, Default)]
pub struct IoMark {
    /// To which the kernel adds the bytes of each child that is waited for.
    process: Option<[u64; 2]>,
    thread: Option<[u64; 2]>,
    faults_of_children: i64,
}

impl IoMark {
    /// A new process starts from nothing, whatever we had read and written in its parent.
    pub fn at_fork() -> Self {
        let nothing = Some(own_bytes().map(u64::wrapping_neg));
        Self { process: nothing, thread: nothing, faults_of_children: 0 }
    }

    pub fn now() -> Self {
        Self {
            process: io_of_program(PROCESS_IO),
            thread: io_of_program(THREAD_IO),
            faults_of_children: faults_of_children(),
        }
    }

    /// `only_thread` says that the caller is the one thread that the process ever had.
    pub fn until_now(&self, only_thread: bool) -> Option<Io> {
        let had_children = faults_of_children() != self.faults_of_children;
        let (before, after) = if had_children && only_thread {
            (self.thread?, io_of_program(THREAD_IO)?)
        } else {
            (self.process?, io_of_program(PROCESS_IO)?)
        };
        let grown = |at: usize| (after[at].wrapping_sub(before[at]) as i64).max(0) as u64;
        let includes_children = had_children && !only_thread;
        Some(Io { read_bytes: grown(0), written_bytes: grown(1), includes_children })
    }
}

fn io_of_program(path: &CStr) -> Option<[u64; 2]> {
    let ours = own_bytes();
    io_bytes(path).map(|all| [0, 1].map(|at| all[at].wrapping_sub(ours[at])))
}

fn faults_of_children() -> i64 {
    resource_usage(libc::RUSAGE_CHILDREN).ru_minflt
}

/// For bytes that the program will write after its last record.
pub fn count_as_written(bytes: u64) {
    BYTES_WRITTEN.fetch_sub(bytes, Relaxed);
}

fn own_bytes() -> [u64; 2] {
    [BYTES_READ.load(Relaxed), BYTES_WRITTEN.load(Relaxed)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_name_with_brackets_and_spaces_shifts_no_field() {
        let stat = b"7 (a) 1 (\xff) S 4 5 6 7 8 9 10 11 12";
        assert_eq!((stat_field(stat, 10), stat_field(stat, 12)), (Some(10), Some(12)));
    }
}

//! Asks the kernel how many general counters there are, which no file tells.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use perf_event_open_sys::bindings::{PERF_FLAG_FD_CLOEXEC, PERF_TYPE_RAW, perf_event_attr};

/// No PMU has as many, so a kernel that grants them does not check.
const TOO_MANY: usize = 33;

/// Branches, which any general counter counts and no fixed one does.
const ORDINARY_EVENT: u64 = if cfg!(target_arch = "aarch64") { 0x10 } else { 0xc4 };

/// Grows a group, which never runs, until the kernel finds that it could not.
pub(super) fn general_counters() -> Option<u32> {
    let mut group: Vec<OwnedFd> = Vec::new();
    while group.len() < TOO_MANY {
        let mut attr = perf_event_attr::default();
        attr.size = size_of::<perf_event_attr>() as u32;
        attr.type_ = PERF_TYPE_RAW;
        attr.config = ORDINARY_EVENT;
        attr.set_exclude_kernel(1);
        attr.set_exclude_hv(1);
        // Arm's check skips a disabled event unless an exec would enable it.
        attr.set_disabled(group.is_empty().into());
        attr.set_enable_on_exec(group.is_empty().into());
        let leader = group.first().map_or(-1, AsRawFd::as_raw_fd);
        let flags = PERF_FLAG_FD_CLOEXEC.into();
        // SAFETY: attr is initialised, and states its own size.
        let fd = unsafe { perf_event_open_sys::perf_event_open(&mut attr, 0, -1, leader, flags) };
        if fd < 0 {
            let full = std::io::Error::last_os_error().raw_os_error() == Some(libc::EINVAL);
            let counters = group.len() as u32;
            // Were the leader closed first, its siblings would start to count.
            while group.pop().is_some() {}
            return (full && counters > 0).then_some(counters);
        }
        // SAFETY: the descriptor is new, and nothing else owns it.
        group.push(unsafe { OwnedFd::from_raw_fd(fd) });
    }
    None
}

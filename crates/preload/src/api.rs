//! Where `libperfsuite` hands over an instrumented program's calls, so that a process has one
//! collector and its named regions land in our record.

use std::ffi::{c_int, c_void};

use perfsuite_collector::instrumented;

use crate::start;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn psrun_api_v1(call: u32, data: *mut c_void, length: usize) -> c_int {
    start::ensure_started();
    let _aside = perfsuite_collector::callgrind::Aside::enter();
    // SAFETY: the caller's arguments are passed on unchanged.
    unsafe { instrumented::serve(call, data, length) }
}

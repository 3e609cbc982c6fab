//! What depends on who runs the tests.

use std::process::Command;

use crate::skipped;

/// The start of a shell command that drops root, if we have it.
pub const AS_ORDINARY_USER: &str =
    "$([ $(id -u) != 0 ] || echo setpriv --reuid=65534 --regid=65534 --clear-groups)";

pub fn is_root() -> bool {
    // SAFETY: it has no precondition.
    unsafe { libc::geteuid() == 0 }
}

/// The start of a shell command that runs in new namespaces. If they are denied, the test is
/// reported as skipped.
pub fn in_namespaces(options: &str) -> Option<String> {
    let unshare = format!("unshare {}{options}", if is_root() { "" } else { "--map-root-user " });
    let allowed =
        Command::new("sh").args(["-c", &format!("{unshare} true")]).status().unwrap().success();
    if !allowed {
        skipped("all", "this user may not make namespaces");
    }
    allowed.then_some(unshare)
}

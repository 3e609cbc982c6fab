//! What the planner needs to know about this machine.

use perfsuite_events::{CorePmu, Host, NoNatives, TYPE_RAW, cpu};

use crate::machine::{entries, number};

const DEVICES: &str = "/sys/bus/event_source/devices";

pub fn detect() -> Host {
    let pmus = core_pmus();
    let flag = |path| !pmus.is_empty() && number::<u32>(path).is_some_and(|value| value > 0);
    let watchdog = flag("/proc/sys/kernel/nmi_watchdog");
    let smt = flag("/sys/devices/system/cpu/smt/active");
    Host { model: &cpu::GENERIC, pmus, watchdog, smt, natives: &NoNatives }
}

fn core_pmus() -> Vec<CorePmu> {
    let devices = entries(DEVICES);
    // Without sysfs, only opening an event can tell.
    if devices.is_empty() || devices.iter().any(|name| name == "cpu") {
        return vec![CorePmu { name: "cpu".to_owned(), perf_type: TYPE_RAW }];
    }
    let core = |name: String| {
        // The mark of a core PMU, on Arm and on hybrid x86; uncore PMUs have `cpumask`.
        std::fs::metadata(format!("{DEVICES}/{name}/cpus")).ok()?;
        Some(CorePmu { perf_type: number(&format!("{DEVICES}/{name}/type"))?, name })
    };
    devices.into_iter().filter_map(core).collect()
}

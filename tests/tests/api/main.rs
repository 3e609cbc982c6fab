//! Programs that call the API, alone and under the launchers. A breakpoint event counts their
//! writes to one variable, so every count is known exactly.

mod counting;
mod linking;
mod regions;

use perfsuite_tests::{Program, Scratch};
use serde_json::Value;

const LAUNCHERS: [&str; 3] = ["psrun-preload", "psrun", "psrun -p -f"];

/// Builds `./app`, and `watch.xml`, a configuration that counts its writes to `watched`.
fn built(program: Program) -> Scratch {
    let scratch = Scratch::new();
    program.named("app").flags("-no-pie -lpshwpc -lperfsuite").build(&scratch);
    let address = scratch.ok("nm app | sed -n 's/ . watched$//p'").stdout;
    scratch.write("watch.xml", event_list(&[&format!("mem:0x{}:w", address.trim())]));
    scratch
}

fn event_list(names: &[&str]) -> String {
    let event = |name| format!("<ps_hwpc_event type='native'>{name}</ps_hwpc_event>");
    let events: String = names.iter().map(event).collect();
    format!("<ps_hwpc_eventlist class='PAPI'>{events}</ps_hwpc_eventlist>")
}

/// Runs a command that must succeed, counting the writes. Returns its standard error.
#[track_caller]
fn watch(scratch: &Scratch, command: &str) -> String {
    scratch.ok(&format!("PS_HWPC_CONFIG=watch.xml OMP_WAIT_POLICY=passive {command}")).stderr
}

/// The exact count of the one event of a thread or a region.
#[track_caller]
fn writes(of: &Value) -> u64 {
    let (_, event) = of["events"].as_object().unwrap().iter().next().unwrap();
    assert_eq!(event["quality"], "exact", "{of}");
    event["value"].as_u64().unwrap()
}

fn sorted_writes(report: &Value) -> Vec<u64> {
    let mut counts: Vec<_> = report["threads"].as_array().unwrap().iter().map(writes).collect();
    counts.sort_unstable();
    counts
}

/// `PATH CALLS WRITES` for each region of a job or a thread, sorted.
fn regions(of: &Value) -> Vec<String> {
    let line = |region: &Value| {
        format!("{} {} {}", region["path"].as_str().unwrap(), region["calls"], writes(region))
    };
    let mut lines: Vec<_> = of["regions"].as_array().unwrap().iter().map(line).collect();
    lines.sort();
    lines
}

//! Stays as the program's parent and counts its process tree from outside, so that there are totals
//! however it ends.

pub(crate) mod child;
mod record;
mod resources;

use std::convert::Infallible;
use std::path::Path;

use perfsuite_collector::counters::{Counters, Target};
use perfsuite_collector::environment;
use perfsuite_collector::image::Obstacle;
use perfsuite_collector::os::clock;
use perfsuite_collector::setup::{Setup, note_unavailable};
use perfsuite_format::settings::{Settings, variable};
use perfsuite_format::{Reading, Reason};

use crate::program::Program;
use crate::{LaunchError, failure_to_open, speaks};
use child::Child;
use record::Totals;
use resources::Resources;

pub struct Job<'a> {
    pub program: &'a Program,
    pub settings: &'a Settings,
    pub setup: &'a Setup,
    pub base: &'a Path,
    pub obstacle: Option<Obstacle>,
}

impl Job<'_> {
    /// # Safety
    /// The process must have one thread.
    pub unsafe fn run(&self) -> Result<Infallible, LaunchError> {
        // SAFETY: the caller vouches for it.
        let mut child = unsafe { Child::fork(self.program) }?;
        let counters = Counters::open(&self.setup.plan, Target::Tree(child.pid));
        let failures = self.readings(&counters).into_iter().map(failure_to_open);
        let speaks = speaks(self.settings) && environment::text(variable::LAUNCH_NOTED).is_none();
        if let Some(why) = self.setup.explain(failures).filter(|_| speaks) {
            note_unavailable(&why);
        }
        let (started, origin) = (clock::since_epoch(), std::time::Instant::now());
        let ran = child.release();
        let mut resources = self
            .settings
            .resource_interval
            .map(|interval| Resources::new(child.pid, origin, interval));
        while !child.wait(resources.as_mut().map(Resources::sample_if_due)) {}
        let wall = origin.elapsed();
        let end = child.reap()?;
        if ran && wall >= self.settings.min_time {
            let resources = resources.map(Resources::into_samples).unwrap_or_default();
            self.write(&Totals {
                started,
                wall,
                end: &end,
                readings: self.readings(&counters),
                resources,
            });
        }
        end.imitate()
    }

    fn readings(&self, counters: &Counters) -> Vec<Reading> {
        // The kernel detaches counters at such an `exec`, after which they read a false 0.
        let detached = self.obstacle == Some(Obstacle::Privileged);
        let lost = |reading: Reading| match failure_to_open(reading) {
            None if detached => Reading::Unavailable(Reason::NotPermitted),
            _ => reading,
        };
        counters.readings().into_iter().map(lost).collect()
    }
}

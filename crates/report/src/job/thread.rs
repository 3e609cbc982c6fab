//! One report of a job.

use std::path::Path;
use std::sync::Arc;

use perfsuite_format::{
    self as format, Counting, Header, MpiCall, ProfileRecord, RegionRecord, Role, Status,
};

use super::Counts;

#[derive(Clone, Debug)]
pub struct Thread {
    pub file: Arc<Path>,
    pub header: Header,
    /// Absent from PerfSuite's own files.
    pub record: Option<format::Thread>,
    pub counting: Option<Counting>,
    pub counts: Counts,
    pub mpi_calls: Box<[MpiCall]>,
    /// Seconds of MPI inside OpenMP parallel regions.
    pub mpi_in_parallel: f64,
    pub regions: Box<[RegionRecord]>,
    pub profile: Option<Box<ProfileRecord>>,
}

/// A thread's times in seconds; those that were not measured are absent.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Times {
    /// These four cover the thread's whole life.
    pub wall: Option<f64>,
    pub cpu: Option<f64>,
    pub user: Option<f64>,
    pub system: Option<f64>,
    /// The part of its life between `MPI_Init` and `MPI_Finalize`, or all of it without MPI.
    /// The remaining times lie in it.
    pub window: Option<f64>,
    pub window_cpu: Option<f64>,
    pub mpi: Option<f64>,
    pub omp_wait: Option<f64>,
    pub omp_idle: Option<f64>,
    pub useful: Option<f64>,
}

impl Thread {
    /// Absent from an entry that stands for several threads, and from some of PerfSuite's files.
    pub fn number(&self) -> Option<u32> {
        self.header.thread
    }

    pub fn role(&self) -> Role {
        let by_number = if self.number().unwrap_or(0) == 0 { Role::Main } else { Role::Worker };
        self.record.as_ref().map_or(by_number, |record| record.role)
    }

    pub fn status(&self) -> Status {
        self.record.as_ref().map_or(Status::Complete, |record| record.status)
    }

    pub fn stands_for(&self) -> u64 {
        self.record.as_ref().map_or(1, |record| record.stands_for)
    }

    pub fn affinity(&self) -> Option<&str> {
        self.record.as_ref()?.affinity.as_deref()
    }

    /// Seconds by which its time in MPI may be off, because some polls went untimed.
    pub fn mpi_margin(&self) -> f64 {
        self.record.as_ref().map_or(0.0, |record| record.mpi_margin.as_secs_f64())
    }

    /// A weight: the CPU time as stored, whatever its source.
    pub(crate) fn stored_cpu(&self) -> f64 {
        let stored = self.header.user_seconds + self.header.system_seconds;
        self.record.as_ref().map_or(stored, |record| record.life.cpu.as_secs_f64())
    }
}

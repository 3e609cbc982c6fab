//! What job launchers tell a process through its environment.

use std::env;

use perfsuite_format::settings::variable;

/// Each launcher's variables for the rank and, where it has one, the number of ranks. An MPI
/// launcher inside a Slurm job leaves Slurm's variables stale, so those come last.
const RANK_VARIABLES: [(&str, Option<&str>); 6] = [
    ("OMPI_COMM_WORLD_RANK", Some("OMPI_COMM_WORLD_SIZE")),
    ("PMIX_RANK", None),
    ("PMI_RANK", Some("PMI_SIZE")),
    ("PALS_RANKID", None),
    ("ALPS_APP_PE", None),
    ("SLURM_PROCID", Some("SLURM_STEP_NUM_TASKS")),
];

/// Slurm's batch, interactive and external steps are numbered from here (`slurm.h`).
const FIRST_SPECIAL_SLURM_STEP: u32 = 0xffff_fff0;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Placement {
    pub rank: Option<u32>,
    pub world_size: Option<u32>,
}

impl Placement {
    pub fn from_environment() -> Self {
        let ranks =
            || RANK_VARIABLES.iter().filter_map(|&(rank, size)| Some((number(rank)?, size)));
        let rank = ranks().next().map(|(rank, _)| rank);
        // PMIx and PALS tell no size, but may run under a launcher that does: `srun --mpi=pmix`.
        let size =
            ranks().filter(|&(other, _)| Some(other) == rank).find_map(|(_, size)| number(size?));
        Self { rank, world_size: size.filter(|&size| Some(size) > rank) }
    }

    /// Whether this process is the one of its job to print what holds for all of them.
    pub fn speaks_for_job(self) -> bool {
        self.rank.unwrap_or(0) == 0
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub id: String,
    pub named_by_user: bool,
}

impl Run {
    pub fn from_environment() -> Option<Self> {
        let named = text(variable::RUN_ID).map(|id| Self { id, named_by_user: true });
        named.or_else(|| Some(Self { id: launcher_run_id()?, named_by_user: false }))
    }
}

fn launcher_run_id() -> Option<String> {
    // Under Open MPI's mpirun only the remote ranks are in a Slurm step, but all share a namespace.
    let labelled = |label: &str, name| text(name).map(|id| format!("{label}:{id}"));
    labelled("pmix", "PMIX_NAMESPACE")
        .or_else(|| labelled("pals", "PALS_APID"))
        .or_else(|| labelled("alps", "ALPS_APP_ID"))
        .or_else(slurm_step)
}

/// A shell in a step of its own (`srun --pty`) runs one job after another, and identifies none.
fn slurm_step() -> Option<String> {
    let step = number("SLURM_STEP_ID").filter(|&step| step < FIRST_SPECIAL_SLURM_STEP)?;
    let job = text("SLURM_JOB_ID").filter(|_| text("SLURM_PTY_PORT").is_none())?;
    Some(format!("slurm:{job}.{step}"))
}

pub fn text(name: &str) -> Option<String> {
    env::var_os(name).filter(|value| !value.is_empty()).map(|value| value.display().to_string())
}

fn number(name: &str) -> Option<u32> {
    text(name)?.trim().parse().ok()
}

//! Divides the time that was not useful among its causes.

use crate::analysis::{Analysis, ParallelRegion, Spread, Team};

/// The POP model's usual line between acceptable and not.
pub const ACCEPTABLE: f64 = 0.8;
/// In a shorter run, starting up outweighs whatever the program does.
pub const SHORTEST_SECONDS: f64 = 0.05;
/// A smaller loss is worth advice only if it is the largest.
const WORTH_ADVICE: f64 = 0.08;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    RankImbalance,
    Communication,
    Serial,
    ThreadImbalance,
    Synchronisation,
    OffCpu,
}

impl Cause {
    /// Threads that have too few CPUs are explanation enough for it.
    pub fn follows_from_crowding(self) -> bool {
        matches!(self, Self::OffCpu | Self::Synchronisation)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Loss {
    pub cause: Cause,
    /// Of the time of all threads.
    pub share: f64,
}

/// Largest first; none if the job's efficiency is acceptable or unknown.
pub fn significant(analysis: &Analysis) -> Vec<Loss> {
    let mut losses = all(analysis).unwrap_or_default();
    losses.sort_by(|one, other| other.share.total_cmp(&one.share));
    let least = losses.first().map_or(0.0, |largest| largest.share.min(WORTH_ADVICE));
    losses.retain(|loss| loss.share >= least && loss.share > 0.0);
    losses
}

fn all(analysis: &Analysis) -> Option<Vec<Loss>> {
    let efficiency = &analysis.efficiency;
    let (window, shares) = (efficiency.window?, efficiency.shares?);
    if window < SHORTEST_SECONDS || shares.useful >= ACCEPTABLE {
        return None;
    }
    let available = efficiency.slots().count() as f64 * window;
    let share = |time: fn(&Team) -> f64| efficiency.teams.iter().map(time).sum::<f64>() / available;
    let outside_mpi = efficiency.mpi.parallel.unwrap_or(1.0);
    let slowest_outside_mpi = efficiency.mpi.communication.unwrap_or(1.0);

    // Regions cover the whole life, so they give only the proportions of the waiting.
    let of_regions =
        |time: fn(&ParallelRegion) -> f64| analysis.parallel_regions.iter().map(time).sum::<f64>();
    let (uneven, waiting) =
        (of_regions(|region| region.imbalance()), of_regions(|region| region.wait));
    let uneven = if waiting > 0.0 { uneven / waiting } else { 1.0 };

    let losses = [
        (Cause::RankImbalance, slowest_outside_mpi - outside_mpi),
        (Cause::Communication, 1.0 - slowest_outside_mpi),
        (Cause::Serial, share(|team| team.serial * team.openmp_workers().count() as f64)),
        (Cause::ThreadImbalance, shares.omp_wait * uneven + share(uneven_work)),
        (Cause::Synchronisation, shares.omp_wait * (1.0 - uneven)),
        (Cause::OffCpu, share(off_cpu)),
    ];
    Some(losses.map(|(cause, share)| Loss { cause, share }).to_vec())
}

fn useful(team: &Team) -> Option<Spread> {
    Spread::of(team.slots.iter().map(|slot| slot.useful))
}

/// What threads lose to the busiest of them, where no barrier shows it: without OpenMP, or in a
/// team that is smaller in some regions than in others.
fn uneven_work(team: &Team) -> f64 {
    if team.process.uses_openmp() {
        let idle = Spread::of(team.openmp_workers().map(|slot| slot.omp_idle));
        return idle.map_or(0.0, |idle| idle.total - idle.min * idle.count as f64);
    }
    useful(team).map_or(0.0, |useful| useful.max * useful.count as f64 - useful.total)
}

/// The time outside MPI in which even the busiest thread did not run. With OpenMP, useful time is
/// elapsed time, so there is no such loss.
fn off_cpu(team: &Team) -> f64 {
    let useful = useful(team).filter(|_| !team.process.uses_openmp());
    let outside_mpi = team.outside_mpi.unwrap_or(team.window);
    useful.map_or(0.0, |useful| (outside_mpi - useful.max).max(0.0) * useful.count as f64)
}

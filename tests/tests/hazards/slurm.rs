//! A real Slurm controller and two nodes, in a network namespace of their own.

use perfsuite_tests::{Mpi, Program, Records, Scratch, is_root, project_root, skipped};

use crate::launcher;

fn on_slurm(script: &str) -> Option<(Scratch, String)> {
    if !is_root() {
        skipped("Slurm", "its daemons need root");
        return None;
    }
    let scratch = Scratch::new();
    for (mpi, name) in [(Mpi::Mpich, "mpich"), (Mpi::Open, "open")] {
        Program::new("hazards/ranks.c").mpi(mpi).named(name).build(&scratch);
    }
    let transports = "export UCX_TLS=self,sm OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo";
    scratch.write("job.sh", format!("{transports}\n{}", script.replace('@', &launcher())));
    let stdout = scratch
        .ok(&format!("'{}/scripts/with-slurm.sh' bash -eu job.sh", project_root().display()))
        .stdout;
    Some((scratch, stdout))
}

#[test]
fn srun_measures_every_rank_with_and_without_bcast() {
    let script = "srun -N2 --mpi=pmi2 @ -o pmi2/ ./mpich
        srun -N2 --mpi=pmix @ -o pmix/ ./open
        mkdir sent; srun -N2 --mpi=pmi2 --bcast=$PWD/sent/ @ -o bcast/ ./mpich
        env -u PS_ROOT TMPDIR=$PWD/sent srun -N2 --mpi=pmi2 --bcast=$PWD/sent/ @ -o carried/ ./mpich
        srun -N2 @ -o serial/ true";
    let Some((scratch, stdout)) = on_slurm(script) else { return };
    assert_eq!(stdout, "2 ranks\n".repeat(4));
    for run in ["pmi2", "pmix", "bcast", "carried"] {
        let records = Records::load(&scratch, run);
        assert_eq!(
            (records.ranks(), records.only("role", "main").writes()),
            (vec![0, 1], vec![10, 11]),
            "{run}"
        );
        assert!(records.0["job"]["run"].as_str().unwrap().contains("slurm"), "{run}");
    }
    scratch.ok("ls sent/.perfsuite-rs-*/libpsrun-*.so");
    assert_eq!(Records::load(&scratch, "serial").ranks(), [0, 1]);
}

#[test]
fn scancel_leaves_a_partial_record_for_every_rank() {
    let script = "job=$(sbatch --parsable -N2 --wrap 'srun --mpi=pmi2 @ ./mpich forever')
        until [ -e running ]; do sleep 0.1; done
        scancel $job
        while [ -n \"$(squeue -h)\" ]; do sleep 0.1; done";
    let Some((scratch, _)) = on_slurm(script) else { return };
    let records = Records::load(&scratch, "out");
    assert_eq!((records.ranks(), records.endings()), (vec![0, 1], vec!["signal 15".to_owned(); 2]));
    assert_eq!(records.only("role", "main").writes(), [10, 11]);
    assert!(scratch.ok("psprocess out").stdout.contains("SIGTERM"));
}

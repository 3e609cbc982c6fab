//! The bundled example and real applications, under real MPI.

use perfsuite_tests::{Mpi, Program, Records, Scratch, prepare_hpcc, prepare_water_box};

#[test]
fn the_example_shows_every_rank_and_thread_however_it_is_launched() {
    let scratch = Scratch::new();
    let has_pmu = scratch.run("psrun --strict -e cycles -o probe/ true").status.success();
    for mpi in Mpi::BOTH {
        Program::new("../../examples/hybrid.c")
            .mpi(mpi)
            .flags("-O2 -fopenmp")
            .named("app")
            .build(&scratch);
        let (mpirun, threads) = (mpi.run(2), "export OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive");
        let bare = scratch.ok(&format!("{threads}; {mpirun} ./app")).stdout;
        for launch in [
            format!("{mpirun} psrun-preload"),
            format!("{mpirun} psrun -f -p"),
            format!("psrun-preload {mpirun}"),
        ] {
            let outcome = scratch.ok(&format!("rm -f *.xml; {threads}; {launch} ./app"));
            assert_eq!(outcome.stdout, bare);
            let notes = outcome.stderr.lines().filter(|line| line.starts_with("psrun")).count();
            assert_eq!(notes, usize::from(!has_pmu), "{launch}: {}", outcome.stderr);
            for files in ["app.*.xml", "*.xml"] {
                let records = Records::load(&scratch, files);
                assert_eq!(
                    (records.ranks(), &records.0["job"]["complete"]),
                    (vec![0, 1], &true.into()),
                    "{launch}"
                );
                assert_eq!(records.only("role", "openmp").threads().len(), 2, "{launch}");
            }
        }
    }
}

#[test]
fn gromacs_computes_the_same_and_shows_every_rank_and_thread() {
    let scratch = Scratch::new();
    prepare_water_box(&scratch);
    let run = |launcher: &str, name: &str| {
        let mdrun =
            format!("gmx_mpi -quiet mdrun -s water.tpr -ntomp 2 -reprod -pin off -deffnm {name}");
        scratch.ok(&format!("OMP_WAIT_POLICY=passive {} {launcher} {mdrun}", Mpi::Open.run(2)));
        scratch.read(format!("{name}.gro"))
    };
    assert!(run("", "bare") == run("psrun-preload -e task-clock -o out/", "measured"));
    let records = Records::load(&scratch, "out");
    assert_eq!((records.ranks(), &records.0["job"]["complete"]), (vec![0, 1], &true.into()));
    for rank in [0, 1] {
        let working = records.only("rank", rank).only("role", "openmp").counts("task-clock");
        assert!(working.len() == 1 && working[0] > 1_000_000, "{working:?}");
    }
}

#[test]
fn hpcc_passes_its_own_checks() {
    let scratch = Scratch::new();
    prepare_hpcc(&scratch, 500);
    scratch.ok(&format!(
        "OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 {} psrun-preload -q -o out/ hpcc",
        Mpi::Open.run(2)
    ));
    let results = scratch.read("hpccoutf.txt");
    assert!(
        results.contains("Success=1") && results.contains("PASSED") && !results.contains("FAILED"),
        "{results}"
    );
    let records = Records::load(&scratch, "out");
    assert_eq!((records.ranks(), &records.0["job"]["complete"]), (vec![0, 1], &true.into()));
    assert!(records.0["mpi_calls"].as_array().unwrap().len() > 10);
}

//! Which files make a run, and which processes are its ranks.

use perfsuite_format::{Ending, Role, Source};
use serde_json::json;

use crate::made::{self, Made};
use crate::{assert_near, assert_says, column, hybrid, job, rank};

fn plain(command: &str, pid: u32, wall: f64) -> Made {
    Made::process(command, pid, wall).thread(Role::Main, [0.0; 3])
}

/// The same job, `seconds` later, in launches of its own.
fn again(rank: Made, seconds: f64) -> Made {
    let pid = rank.pid + 1000;
    Made { pid, ..rank }.later(seconds).info(|info| info.launch = format!("launch{pid}").into())
}

fn under_hydra(rank: Made) -> Made {
    rank.info(|info| info.run = None)
}

#[test]
fn the_newest_run_is_reported_and_the_others_are_named() {
    let newer = hybrid().map(|rank| again(rank, 60.0).info(|info| info.run = Some("job2".into())));
    let scratch = job(hybrid().into_iter().chain(newer));
    assert_eq!(column(&scratch.json("job")["processes"], "pid"), json!([1100, 1101]));
    assert_says(&scratch.ok("psprocess job").stderr, "--run job1 (app, 2 ranks,");
    assert_eq!(column(&scratch.json("--run job1 job")["processes"], "pid"), json!([100, 101]));
    let unknown = scratch.run("psprocess --run job3 job");
    assert_eq!(unknown.status.code(), Some(1));
    assert_says(&unknown.stderr, "no run is called job3; the files hold: job1, job2");
}

#[test]
fn a_repeated_id_does_not_merge_runs() {
    // The older run has lost the rank that the newer one starts with.
    let [_, older] = hybrid();
    let scratch = job([older].into_iter().chain(hybrid().map(|rank| again(rank, 11.0))));
    let newest = scratch.json("job");
    assert_eq!(newest["job"]["run"], "job1~2");
    assert_eq!(column(&newest["processes"], "pid"), json!([1100, 1101]));
    assert_eq!(scratch.json("--run job1 job")["job"]["ranks_missing"], json!([[0, 0]]));
}

#[test]
fn hydra_ranks_are_grouped_by_command_size_and_time() {
    let on_own_host = |rank: Made| under_hydra(Made { host: format!("n{}", rank.pid % 2), ..rank });
    let other_program =
        Made { command: "other".into(), pid: 7, host: "n9".into(), ..rank(1, 2, 0.0) };
    let other_program = under_hydra(other_program).info(|info| info.launch = "other".into());
    let (older, newer) =
        (hybrid().map(on_own_host), hybrid().map(|one| on_own_host(again(one, 10.5))));
    let scratch = job(older.into_iter().chain(newer).chain([other_program]));
    assert_eq!(column(&scratch.json("job")["processes"], "pid"), json!([1100, 1101]));
    assert_eq!(column(&scratch.json("--run launch100 job")["processes"], "pid"), json!([100, 101]));
    assert_says(&scratch.ok("psprocess job").stderr, "the files hold 3 runs");
}

#[test]
fn mpi_jobs_of_one_launch_are_one_run_but_keep_their_figures() {
    let second = [rank(0, 2, 0.0), rank(1, 2, 0.0)].map(|rank| again(rank, 10.5));
    let all = hybrid().into_iter().chain(second).chain([plain("bash", 9, 30.0)]);
    let scratch = job(all.map(|one| under_hydra(one).info(|info| info.launch = "script".into())));
    let last = scratch.json("job");
    assert_eq!(column(&last["processes"], "mpi_job"), json!([1, 1, 2, 2, null]));
    assert_eq!((&last["job"]["ranks_found"], &last["job"]["mpi_jobs"]), (&json!(2), &json!(2)));
    assert_near(&last["efficiency"]["parallel"], 1.0);
    assert_near(&scratch.json("--run script:1 job")["efficiency"]["parallel"], 0.5);
    assert_says(&scratch.ok("psprocess job").stderr, "the run holds 2 MPI jobs");
}

#[test]
fn wrappers_and_launchers_are_not_ranks() {
    let wrapper = |number: u32| {
        plain("bash", 50 + number, 20.0).info(|info| {
            (info.rank, info.run) = (Some(number), Some("job1".into()));
            info.launch = format!("launch{}", 100 + number).into();
        })
    };
    // Rank 2 was killed, and only its wrapper left a file.
    let ranks = hybrid().map(|rank| rank.info(|info| info.world_size = Some(3)));
    let mpirun = plain("mpirun", 9, 30.0).info(|info| info.run = Some("job1".into()));
    let scratch = job(ranks.into_iter().chain((0..3).map(wrapper)).chain([mpirun]));
    let report = scratch.json("job");
    assert_eq!(column(&report["processes"], "rank"), json!([0, 1, null, null, null, null]));
    assert_eq!(report["job"]["ranks_missing"], json!([[2, 2]]));
    assert_near(&report["job"]["wall_s"], 10.0);
    assert_near(&report["efficiency"]["parallel"], 0.5);
    assert_says(&scratch.ok("psprocess job").stdout, "as not ranks: 4 processes (bash, mpirun)");
}

#[test]
fn without_mpi_the_busiest_process_of_each_environment_rank_is_the_rank() {
    let task = |number: u32| {
        let images =
            [plain("env", 10 + number, 0.001), plain("serial", 10 + number, 5.0).later(0.001)];
        images.map(|image| {
            image.info(|info| {
                (info.rank, info.world_size, info.run) = (Some(number), Some(2), Some("7.0".into()))
            })
        })
    };
    let report = job([task(0), task(1)].concat()).json("job");
    assert_eq!(column(&report["processes"], "command"), json!(["serial", "serial", "env", "env"]));
    assert_eq!(column(&report["processes"], "rank"), json!([0, 1, null, null]));
    assert_eq!(report["job"]["complete"], true);
}

#[test]
fn a_file_for_each_thread_makes_one_process_with_its_newest_record() {
    let scratch = job([]);
    let [rank, _] = hybrid();
    let early =
        rank.clone().info(|info| (info.wall, info.ending) = (made::time(1.0), Ending::Running));
    made::save(scratch.path().join("a.0.xml"), &rank.finish()[..1]);
    made::save(scratch.path().join("a.1.xml"), &early.finish()[1..2]);
    let report = scratch.json("a.1.xml a.0.xml");
    assert_eq!(column(&report["processes"], "ending"), json!(["exit"]));
    assert_eq!(column(&report["threads"], "thread"), json!([0, 1]));
    assert_eq!(report["omp_regions"][0]["threads"], 2);
}

#[test]
fn nothing_is_counted_twice() {
    let [first, second] = hybrid();
    let through_api = first.clone().info(|info| info.source = Source::Api);
    let scratch = job([first, second, through_api]);
    let told = scratch.ok("psprocess job job/1.xml").stderr;
    assert_says(&told, "job/1.xml: repeats a report");
    assert_says(&told, "job/2.xml: left out");
    let report = scratch.json("job job/1.xml");
    assert_eq!(report["threads"].as_array().unwrap().len(), 6);
    assert_near(&report["omp_regions"][0]["work_s"], 20.0);
}

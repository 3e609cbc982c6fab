//! The HTML page, in headless Chromium.

use perfsuite_format::Role;
use perfsuite_tests::{Scratch, project_root};
use serde_json::{Value, json};

use crate::formats::{scaling_runs, with_region};
use crate::made::{self, Made};
use crate::{hybrid, job};

/// Opens the page that `psprocess --html ARGUMENTS` makes, and returns the value of a JavaScript
/// expression that may use the functions of `driver.js`.
pub fn in_browser(scratch: &Scratch, arguments: &str, expression: &str) -> Value {
    let page = scratch.ok(&format!("psprocess --html {arguments}")).stdout;
    assert!(
        !page.contains("http:") && !page.contains("https:") && !page.contains(" src="),
        "the page refers to others"
    );
    let driver =
        std::fs::read_to_string(project_root().join("tests/programs/psprocess/driver.js")).unwrap();
    let page = page.replacen("<body>", &format!("<body><script>{driver}</script>"), 1);
    scratch.write("page.html", format!("{page}<script>answer({expression})</script>"));
    let dom = scratch.ok(
        r#"[ "$(id -u)" != 0 ] || sandbox=--no-sandbox
        HOME=$PWD chromium --headless $sandbox --disable-gpu --disable-quic --no-first-run --disable-sync \
          --disable-background-networking --disable-component-update --user-data-dir=profile \
          --host-resolver-rules='MAP * ~NOTFOUND' --window-size=1200,900 --dump-dom "file://$PWD/page.html""#,
    );
    let answer =
        dom.stdout.split_once("<output>").and_then(|(_, rest)| rest.split_once("</output>"));
    let answer: Value = serde_json::from_str(answer.expect("the script gave no answer").0).unwrap();
    assert_eq!(answer["errors"], json!([]));
    answer["value"].clone()
}

#[test]
fn the_page_answers_to_the_keyboard_and_keeps_names_as_text() {
    let markup = "</script><!--<script><img onerror=alert(1)>&amp;";
    let scratch = job(hybrid().map(|rank| {
        with_region(Made { command: markup.into(), host: markup.into(), ..rank }, markup)
    }));
    let seen = in_browser(
        &scratch,
        "job",
        "[text('#split .legend'), readout(), press('ArrowDown'), press('ArrowRight'), press('ArrowRight'),
          choose('MPI (s)'), press('-'), sortBy('Threads', 'useful (s)'), sortBy('Threads', 'useful (s)'),
          sortBy('Efficiency', 'parallel'), cells('Named regions', 0), document.images.length]",
    );
    let at = |place: &str, value| format!("{place} on {markup}: {value}");
    let expected = json!([
        "useful 50.0%MPI 12.5%OpenMP waiting 15.0%serial idling 22.5%",
        at("rank 0, thread 0 (main)", 8),
        at("rank 1, thread 0 (main)", 5),
        at("rank 1, thread 1 (openmp)", 3),
        at("rank 1, thread 1 (openmp)", 3),
        at("rank 1, thread 0 (main)", 4),
        at("rank 0, thread 1 (openmp)", 0),
        ["8", "5", "4", "3", "-", "-"],
        ["3", "4", "5", "8", "-", "-"],
        ["0.75", "0.67", "0.50"],
        [markup],
        0
    ]);
    assert_eq!(seen, expected);
}

fn one_slow_thread_is_found_among(ranks: u32) {
    let scratch = Scratch::new();
    for number in 0..ranks {
        let wait = |thread| if (number, thread) == (ranks - 3, 5) { 0.0 } else { 4.0 };
        let main = Made { host: format!("n{}", number / 8), ..Made::rank(number, ranks, 10.0) }
            .thread(Role::Main, [0.0, 4.0, 0.0]);
        let team =
            (1..8).fold(main, |team, thread| team.thread(Role::OpenMp, [0.0, wait(thread), 0.0]));
        made::save(scratch.path().join(format!("job/{number}.xml")), &team.finish());
    }
    let seen = in_browser(
        &scratch,
        "job",
        "[press('Home'), press('+'), sortBy('Threads', 'useful (s)').slice(0, 2), cells('Threads', 0).length,
          search('rank 17 n2'), darkPixels() > 0, document.querySelectorAll('*').length < 2000]",
    );
    let slow = format!("rank {}, thread 5 (openmp) on n{}: 10", ranks - 3, (ranks - 3) / 8);
    assert_eq!(
        seen,
        json!([
            "rank 0, thread 0 (main) on n0: 6",
            slow,
            ["10", "6"],
            25,
            "1 to 8 of 8",
            true,
            true
        ])
    );
}

#[test]
fn the_page_shows_thousands_of_threads() {
    one_slow_thread_is_found_among(400);
}

#[test]
#[ignore = "slow: scripts/test-full.sh runs it"]
fn slow_the_page_shows_100_000_threads() {
    one_slow_thread_is_found_among(12_500);
}

#[test]
fn the_scaling_page_has_its_plots_and_table() {
    let seen = in_browser(
        &scaling_runs(),
        "--scaling n1 n2 n4",
        "[document.querySelectorAll('svg[role=img] polyline').length, sortBy('Strong scaling', 'speed-up')]",
    );
    assert_eq!(seen, json!([6, ["3.00", "1.80", "1.00"]]));
}

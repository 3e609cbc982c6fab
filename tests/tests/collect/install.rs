//! Installed trees that are moved, and launchers that are copied alone.

use perfsuite_tests::{Records, Scratch, WATCH};

use crate::{FAMILY_WRITES, built};

#[test]
fn a_moved_tree_works_from_any_shell_and_under_any_name() {
    let scratch = built("family");
    scratch.ok("mkdir -p moved/{bin,lib}; cp $PS_ROOT/bin/{psenv.sh,psrun-preload} moved/bin; cp $PS_ROOT/lib/libpsrun.so moved/lib; ln -s moved 'a link'");
    for shell in ["bash -u", "dash -u", "zsh"] {
        let script = format!(
            ". \"./a link/bin/psenv.sh\"; psrun-preload -e {WATCH} -o out/ sh -c \"./family; echo \\$LD_PRELOAD\""
        );
        let stdout = scratch
            .ok(&format!("rm -rf out; env -i PATH=/usr/bin:/bin {shell} -c '{script}'"))
            .stdout;
        assert_eq!(
            stdout,
            format!("{}/moved/lib/libpsrun.so\n", scratch.path().display()),
            "{shell}"
        );
        assert_eq!(
            Records::load(&scratch, "out").only("command", "family").writes(),
            FAMILY_WRITES
        );
    }
}

const ALONE: &str = "env -u PS_ROOT -u LD_LIBRARY_PATH TMPDIR=$PWD/temporary alone/psrun-preload";

fn with_lone_launcher(scratch: Scratch) -> Scratch {
    scratch.ok("mkdir alone temporary; cp $PS_ROOT/bin/psrun-preload alone");
    scratch
}

#[test]
fn launchers_copied_alone_unpack_one_private_library() {
    let scratch = with_lone_launcher(built("family"));
    scratch.ok(&format!("for n in 1 2 3 4; do {ALONE} -e {WATCH} -o out$n/ ./family & done; wait"));
    (1..=4).for_each(|run| {
        assert_eq!(Records::load(&scratch, &format!("out{run}")).writes(), FAMILY_WRITES)
    });
    let listing = "find temporary -mindepth 1 -printf '%m %y %i\n'";
    let unpacked = scratch.ok(listing).stdout;
    assert!(
        unpacked.starts_with("755 d")
            && unpacked.lines().count() == 2
            && unpacked.contains("444 f"),
        "{unpacked}"
    );
    assert_eq!(scratch.ok(&format!("{ALONE} -e none true; {listing}")).stdout, unpacked);
}

#[test]
fn a_directory_that_others_could_write_is_not_used_for_the_library() {
    for trap in ["mkdir -m 777 $ours", "ln -s .. $ours", "chmod 777 temporary"] {
        let scratch = with_lone_launcher(Scratch::new());
        let script = format!(
            "ours=temporary/.perfsuite-rs-$(id -u); {trap}; {ALONE} -e none -o out/ printenv LD_PRELOAD"
        );
        let library = scratch.ok(&script).stdout;
        assert!(
            library.contains("libpsrun") && !library.contains("/temporary/"),
            "{trap}: {library}"
        );
        assert_eq!(scratch.list("out").len(), 1);
    }
}

#[test]
fn the_library_links_only_the_c_runtime_and_exports_only_its_hooks() {
    let scratch = Scratch::new();
    for needed in
        scratch.ok("objdump -p $PS_ROOT/lib/libpsrun.so | awk '/NEEDED/ {print $2}'").stdout.lines()
    {
        let runtime = [
            "libc.so",
            "libm.so",
            "libgcc_s.so",
            "libpthread.so",
            "libdl.so",
            "librt.so",
            "libutil.so",
            "ld-linux",
        ];
        assert!(runtime.iter().any(|name| needed.starts_with(name)), "{needed}");
    }
    let defined = |file: &str| {
        scratch
            .ok(&format!("nm -D --defined-only {file} | awk '{{print $3}}' | cut -d@ -f1"))
            .stdout
    };
    let system = defined("$(gcc -print-file-name=libc.so.6) $(gcc -print-file-name=libgomp.so.1)");
    let is_foreign = |name: &&str| {
        !system.lines().any(|known| known == *name)
            && !name.trim_start_matches('P').starts_with("MPI_")
    };
    let exported = defined("$PS_ROOT/lib/libpsrun.so");
    let own: Vec<_> =
        exported.lines().filter(is_foreign).filter(|name| !name.starts_with("psrun_")).collect();
    assert_eq!(own, ["__asan_default_options", "__kmpc_doacross_wait", "ompt_start_tool"]);
    assert!(!defined("$PS_ROOT/lib/libpsrun-nompi.so").contains("MPI_"));
}

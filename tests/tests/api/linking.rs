use perfsuite_tests::{Program, Scratch, project_root};

#[test]
fn every_link_line_gives_a_process_one_collector() {
    let scratch = Scratch::new();
    let library = Program::new("api/library.c").named("liblibrary.so");
    library.flags("-shared -fPIC -lpshwpc_r").build(&scratch);
    for line in [
        "-llibrary -lperfsuite -lpshwpc_r -lpshwpc",
        "-l:libpshwpc.a -llibrary -lperfsuite",
        "-llibrary -lpshwpc -l:libperfsuite.a",
        "-llibrary -l:libperfsuite.a -l:libpshwpc_r.a $(pkg-config --static --libs perfsuite)",
    ] {
        let flags = format!("-L. -Wl,-rpath,'$ORIGIN' {line}");
        Program::new("api/uses_library.c").flags(&flags).build(&scratch);
        scratch.ok("export PS_EVENTS=task-clock; ./uses_library; mv out own
                    psrun -o launched/ ./uses_library");
        for directory in ["own", "launched", "out"] {
            assert_eq!(scratch.json(directory)["regions"][0]["name"], "library", "{line}");
        }
        scratch.ok("rm -r own launched out");
    }
}

#[test]
fn a_wholly_static_program_counts() {
    let scratch = Scratch::new();
    scratch.ok(
        r#"cc -static "$PS_ROOT"/share/perfsuite/examples/hl.c $(pkg-config --static --libs pshwpc)
                  PS_EVENTS=task-clock ./a.out"#,
    );
    let clock = &scratch.json("hlout.*")["threads"][0]["events"]["task-clock"];
    assert!(clock["value"].as_u64().unwrap() > 0);
}

#[test]
fn the_examples_work_by_the_commands_in_their_comments() {
    for (example, printed, reported) in [
        ("hl.c", "10499895.0", "PerfSuite Hardware"),
        ("hl.f", "10499895.0", "PerfSuite Hardware"),
        ("regions.c", "252.0", "stencil"),
        ("regions.f90", "252.0", "stencil"),
    ] {
        let scratch = Scratch::new();
        let outcome = scratch.ok(&format!(
            r#"cp "$PS_ROOT"/share/perfsuite/examples/{example} .
               sed -n 's/^\( \*\|!\)     //p' {example} >commands
               OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive bash -e commands"#
        ));
        assert_eq!(outcome.stdout.lines().next(), Some(printed), "{outcome:?}");
        assert!(outcome.stdout.contains(reported), "{outcome:?}");
    }
}

#[test]
fn pkg_config_follows_a_moved_tree() {
    let scratch = Scratch::new();
    scratch.ok(r#"mkdir -p moved/lib; cp -a "$PS_ROOT"/include moved
        cp -a "$PS_ROOT"/lib/{pkgconfig,libp{erfsuite,shwpc}*.so*} moved/lib
        unset CPATH LIBRARY_PATH LD_LIBRARY_PATH; export PKG_CONFIG_PATH=$PWD/moved/lib/pkgconfig
        for name in perfsuite pshwpc pshwpc_r; do
          cc "$PS_ROOT"/share/perfsuite/examples/hl.c $(pkg-config --cflags --libs $name)
        done
        LD_LIBRARY_PATH=$(pkg-config --variable=libdir pshwpc) ./a.out"#);
    let version = scratch.ok("pkg-config --modversion perfsuite").stdout;
    assert_eq!(version.trim(), env!("CARGO_PKG_VERSION"));
}

#[test]
fn the_headers_are_clean_and_agree() {
    let scratch = Scratch::new();
    scratch
        .write("both.c", "#include <pshwpc.h>\nint main(void) { return ps_hwpc_start() != 1; }\n");
    scratch.ok(r#"gcc -std=c89 -pedantic -Wno-long-long -Wall -Werror both.c -lpshwpc; ./a.out
        g++ -x c++ -pedantic -Wall -Werror both.c -lpshwpc; ./a.out
        gfortran -std=f2003 -Wall -Werror -c "$PS_ROOT"/include/perfsuite.f90"#);
    let read = |name| std::fs::read_to_string(project_root().join("include").join(name)).unwrap();
    let (c, fortran) = (read("perfsuite.h"), read("fperfsuite.h"));
    let codes: Vec<_> = c.lines().filter_map(|line| line.strip_prefix("#define PS_")).collect();
    assert_eq!(codes.len(), fortran.matches("parameter").count());
    for code in codes {
        assert!(fortran.contains(&format!("(PS_{})", code.replace(' ', " = "))), "{code}");
    }
}

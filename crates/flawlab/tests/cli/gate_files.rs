//! Which files a gate reads, and which it gives to the old version.

use crate::gate::{NONE, OWN_ONLY, SOUND, flawed};
use crate::history::History;
use crate::lab::*;

#[test]
#[ignore = "needs git"]
fn changed_python_that_nothing_can_read_does_not_pass() {
    let lab = Lab::new();
    History::new(&lab, "repo").commit(&[OWN_ONLY, ("a.c", SOUND), ("tool.py", "print(1)\n")]);
    lab.in_repo("scan . --since HEAD").exits(0);
    lab.write("repo/tool.py", "eval(input())\n");
    let report = lab.in_repo("scan . --since HEAD --json").exits(4).json();
    assert_eq!(report["files"][0]["path"], "tool.py");
    assert_eq!(report["files"][0]["status"], "not_analysed");
    lab.in_repo("scan .").exits(0).says("skipped tool.py");
}

#[test]
#[ignore = "needs git"]
fn included_code_is_read_wherever_it_lies_unless_it_is_excluded() {
    let lab = Lab::new();
    let settings = format!("{}exclude = [\"vendor/\"]\ninclude = [\".x\"]\n", OWN_ONLY.1);
    let history = History::new(&lab, "repo");
    history.commit(&[("flawlab.toml", &settings), (".gitignore", "build/\n"), ("a.c", SOUND)]);
    let names = ["b.inc", "c.h", "build/d.c", "vendor/e.h", "../outside.h"];
    lab.write_files(&[
        ("repo/a.c", &String::from_iter(names.map(|name| format!("#include \"{name}\"\n")))),
        ("repo/b.inc", "#include \"deep.inl\"\nROW(1, \"a\"),\n{2, 3},\n"),
        ("repo/deep.inl", &flawed("deep")),
        ("repo/unused.inc", &flawed("unused")),
        ("repo/.x/c.h", &flawed("hidden")),
        ("repo/build/d.c", &flawed("ignored")),
        ("repo/vendor/e.h", &flawed("excluded")),
        ("outside.h", &flawed("outside")),
    ]);
    for arguments in [".", "a.c", ". --since HEAD"] {
        assert_eq!(lab.places(arguments), [".x/c.h:4", "build/d.c:4", "deep.inl:4"], "{arguments}");
    }
    // No commit holds `build/d.c`, but this one includes it, so the build is taken to make it.
    history.commit(&[]);
    assert_eq!(lab.places(". --since HEAD"), NONE);
    lab.write("repo/deep.inl", flawed("deep") + &flawed("more"));
    assert_eq!(lab.places(". --since HEAD"), ["deep.inl:10"]);
}

#[test]
#[ignore = "needs git"]
fn a_tracked_file_is_scanned_although_gitignore_matches_it() {
    let lab = Lab::new();
    let history = History::new(&lab, "repo");
    history.commit(&[OWN_ONLY, (".gitignore", "gen/\nconfig*\n"), (".ignore", "config_old.c\n")]);
    for name in ["config", "config_old", "config_made", "gen/kept", "gen/made"] {
        lab.write(&format!("repo/{name}.c"), flawed("run"));
    }
    history.git("add --force config.c config_old.c gen/kept.c");
    for arguments in [".", ". --since HEAD"] {
        assert_eq!(lab.places(arguments), ["config.c:4", "gen/kept.c:4"]);
    }
}

#[test]
#[ignore = "needs git, gcc, clang and Cppcheck"]
fn the_old_version_does_not_see_an_added_header() {
    let uses = "int last(void) { int a[N] = {0}; return a[M]; }\n";
    let optional = "#if __has_include(\"n.h\")\n#include \"n.h\"\n#else\n#define N 8\n#endif\n";
    for (start, old, added) in [
        ("#include \"n.h\"\n", "second/n.h", "n.h"),
        ("#include <n.h>\n", "second/n.h", "first/n.h"),
        (optional, "second/other.h", "n.h"),
    ] {
        let lab = Lab::with_analyzers();
        History::new(&lab, "repo").commit(&[
            ("a.c", &format!("#include \"all.h\"\n{uses}")),
            ("all.h", &format!("#include <made.h>\n{start}")),
            (old, "#define N 8\n"),
            (".gitignore", "made.h\n"),
            ("first/made.h", "#define M 5\n"),
        ]);
        lab.write(&format!("repo/{added}"), "#define N 4\n");
        assert_eq!(lab.places(". -I first -I second --since HEAD"), ["a.c:2"], "{start}");
    }
}

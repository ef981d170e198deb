//! What `scan --fix` does to a file besides its text, and when it cannot write.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

use crate::lab::*;
use crate::scanning::FLAWED;

const FIX: &str = "scan link.c --fix --analyzers gcc,cppcheck";

fn lab_with_link() -> Lab {
    let lab = Lab::with_analyzers();
    lab.write_files(&[("src/a.c", FLAWED)]);
    symlink("src/a.c", lab.path("link.c")).unwrap();
    lab
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn a_repair_keeps_the_owner_and_the_links_and_clears_up_after_a_kill() {
    let lab = lab_with_link();
    fs::hard_link(lab.path("src/a.c"), lab.path("twin")).unwrap();
    // Only the superuser can give a file away.
    let _ = chown(lab.path("twin"), Some(2001), Some(2002));
    lab.write("src/.flawlab-q9ZtR2", "half a fi");
    let owner = || fs::metadata(lab.path("src/a.c")).map(|file| (file.uid(), file.gid())).unwrap();
    let before = owner();

    lab.run(FIX).exits(0);
    assert_eq!((lab.read("twin"), owner()), (FLAWED.replace("%s", "%49s"), before));
    assert!(lab.path("link.c").is_symlink());
    assert_eq!(lab.files("src", ""), [lab.path("src/a.c")]);
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn a_read_only_file_and_a_full_disk_are_errors_that_leave_the_file_whole() {
    let lab = lab_with_link();
    let mode = |bits| fs::set_permissions(lab.path("src/a.c"), PermissionsExt::from_mode(bits));
    mode(0o444).unwrap();
    let ran = lab.run(FIX).exits(2).says("cannot write link.c: it is read-only");
    assert!(
        ran.out.contains("1 with findings") && !ran.out.contains("Not analysed"),
        "{}",
        ran.out
    );
    mode(0o644).unwrap();

    // In UTF-16 the file is twice as large as the analyzers' copy. So one limit, in blocks of 512
    // bytes, stops the analyzers, and the other only the repair.
    let text = format!("\u{feff}{FLAWED}/*{}*/\n", "-".repeat(40_000));
    let bytes = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    lab.write("src/a.c", &bytes);
    for (blocks, place) in [(0, "cannot write in"), (120, "cannot write link.c")] {
        let ran = lab.shell(&format!("ulimit -f {blocks}; exec \"$0\" {FIX}")).output().unwrap();
        let ran = Ran::from(ran).exits(3).says(place).says("File too large");
        assert!(!ran.out.contains("Not analysed"), "{}", ran.out);
        assert_eq!(fs::read(lab.path("src/a.c")).unwrap(), bytes);
        assert_eq!(lab.files("src", ""), [lab.path("src/a.c")]);
    }
}

#[test]
fn a_rerun_removes_the_drafts_that_a_kill_left_in_a_run() {
    let lab = Lab::new();
    lab.eval("--model null:majority --out run");
    lab.write("run/.flawlab-0aB3xY", "{");
    lab.eval("--model null:majority --out run");
    assert!(!lab.path("run/.flawlab-0aB3xY").exists());
}

//! The cache's files, and the commands that measure and prune them.

use std::fs;

use serde_json::{Value, json};

use crate::lab::*;
use crate::server::Server;

fn part(result: &Value, name: &str) -> Value {
    result["parts"].as_array().unwrap().iter().find(|it| it["part"] == name).unwrap().clone()
}

#[test]
fn paid_replies_survive_all_but_the_pruning_that_names_them() {
    let (lab, server) = (Lab::new(), Server::saying("Yes"));
    let requests_of_run = |folder: &str| {
        let before = server.requests().len();
        lab.eval(&format!("{} --no-recheck --out {folder}", server.model()));
        server.requests().len() - before
    };
    let paid = requests_of_run("first");
    assert!(paid >= 20);
    assert_eq!(part(&lab.json("cache size"), "replies")["files"], 1);

    // This is how format 1 kept the same replies.
    for entry in lab.stored("cache/replies-v2", "log") {
        let (first, rest) = entry["key"].as_str().unwrap().split_at(2);
        fs::create_dir_all(lab.path(&format!("cache/replies-v1/{first}"))).unwrap();
        lab.write(&format!("cache/replies-v1/{first}/{rest}.json"), entry["reply"].to_string());
    }
    fs::remove_dir_all(lab.path("cache/replies-v2")).unwrap();
    assert_eq!(requests_of_run("carried"), 0);
    assert!(!lab.path("cache/replies-v1").exists());

    assert_eq!(part(&lab.json("cache prune replies --dry-run"), "replies")["entries"], paid);
    assert_eq!(part(&lab.json("cache prune replies --older-than 1"), "replies")["entries"], 0);
    lab.run("cache prune").exits(2);
    lab.run("cache prune builds analyses").exits(0);
    assert_eq!(requests_of_run("kept"), 0);

    let pruned = json!({"part": "replies", "entries": paid, "bytes_left": 0});
    assert_eq!(part(&lab.json("cache prune replies"), "replies"), pruned);
    assert_eq!(requests_of_run("last"), paid);
}

#[test]
fn pruning_goes_by_an_entrys_latest_file_and_leaves_what_is_not_flawlabs() {
    let lab = Lab::new();
    let [analysis, other] = ["01", "mine"].map(|it| format!("analyses/{it}/{}", "a".repeat(62)));
    let files = [
        ("builds/0123456789abcdef/objects/a", true, false),
        ("builds/fedcba9876543210/objects/a", true, true),
        ("builds/fedcba9876543210/b", false, true),
        ("builds/0123456789abcdef0123456789abcdef01234567/a", true, true),
        (&*analysis, true, false),
        (&*other, true, true),
        ("rewrites-1/0123456789abcdef", true, true),
    ];
    for (name, is_old, _) in files {
        let path = lab.path(&format!("cache/{name}"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, "12345").unwrap();
        if is_old {
            fs::File::open(path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        }
    }
    let size = lab.json("cache size");
    assert_eq!(part(&size, "builds"), json!({"part": "builds", "files": 4, "bytes": 20}));
    assert_eq!(part(&size, "other")["files"], 1);
    lab.run("cache prune builds analyses --older-than 30").exits(0);
    for (name, _, stays) in files {
        assert_eq!(lab.path(&format!("cache/{name}")).exists(), stays, "{name}");
    }
}

//! `flawlab data mine`: which advisories give which pairs.

use serde_json::{Value, json};

use crate::history::History;
use crate::lab::*;

/// A file in which each of these functions copies without a bound.
fn copies(names: &str) -> String {
    let function = |name| {
        format!(
            "void {name}(char *to, char *from)\n{{\n    log_{name}();\n    copy_{name}(to, from);\n}}\n\n"
        )
    };
    names.split(' ').map(function).collect()
}

/// Bounds the copies of these functions in one commit.
fn fix(history: &History<'_>, file: &str, names: &str) -> String {
    let bound = |text: String, name| {
        text.replace(&format!("copy_{name}(to, from)"), &format!("copy_{name}(to, from, 8)"))
    };
    history.commit(&[(
        file,
        &names.split(' ').fold(history.lab.read(&format!("project/{file}")), bound),
    )])
}

fn advisory(cve: &str, commit: &str) -> Value {
    json!({"cve": cve, "commit": commit})
}

/// Each advisory's id with its reason, or else with its pairs.
fn outcomes(summary: &Value) -> Vec<String> {
    let line = |outcome: &Value| {
        let pairs = outcome["pairs"].as_array().unwrap().iter().map(|pair| pair.as_str().unwrap());
        match outcome["reason"].as_str() {
            Some(reason) => format!("{} {reason}", outcome["id"].as_str().unwrap()),
            None => Vec::from_iter(pairs).join(" "),
        }
    };
    summary["outcomes"].as_array().unwrap().iter().map(line).collect()
}

#[test]
#[ignore = "needs git"]
fn a_fix_gives_two_rows_that_differ_only_in_their_code_and_truth() {
    let lab = Lab::new();
    let history = History::new(&lab, "project");
    history.commit(&[("src/a.c", &copies("first second").replace('\n', "\r\n"))]);
    let commit = fix(&history, "src/a.c", "second");
    let vector = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H";
    let table = format!(
        "\u{feff}CVE;Commit;CWE;CVSS;Date;Description\r\nCVE-2020-1;{};120;{vector};25.03.2020;It overflows.\r\n",
        commit[..9].to_uppercase()
    );
    lab.write("advisories.csv", table);
    lab.run("data mine --repo project --advisories advisories.csv -o mined.jsonl").exits(0);

    let [mut flawed, mut fixed] = json_lines(&lab.read("mined.jsonl")).try_into().unwrap();
    let code = copies("second").trim_end().to_owned();
    let take = |row: &mut Value| {
        ["id", "code", "label", "lines", "fixed"]
            .map(|key| row.as_object_mut().unwrap().remove(key).unwrap_or_default())
    };
    let bounded = code.replace("from);", "from, 8);");
    assert_eq!(json!(take(&mut flawed)), json!(["CVE-2020-1:second", code, 1, [4], bounded]));
    assert_eq!(json!(take(&mut fixed)), json!(["CVE-2020-1:second:fixed", bounded, 0, null, null]));
    assert_eq!(flawed, fixed);
    let expected = json!({
        "pair": "CVE-2020-1:second", "cve": "CVE-2020-1", "cwe": ["CWE-120"], "cvss": 9.8, "cvss_version": 3,
        "description": "It overflows.", "project": "project", "file": "src/a.c", "function": "second",
        "repo": lab.path("project").canonicalize().unwrap(), "commit": commit, "message": "change",
        "date": "2020-01-02", "language": "c", "label_rule": "only_function",
        "columns": {"advisory": "CVE-2020-1", "commit_date": "2020-01-02", "published": "2020-03-25"},
    });
    assert_eq!(flawed, expected);
}

#[test]
#[ignore = "needs git"]
fn osv_and_cve_records_give_their_fixes_and_a_broken_one_stops_no_other() {
    let lab = Lab::new();
    let history = History::new(&lab, "project");
    let start = history.commit(&[("a.c", &copies("a b c d e"))]);
    let [a, b, c, d, e] = ["a", "b", "c", "d", "e"].map(|name| fix(&history, "a.c", name));
    let release = history.commit(&[("VERSION", "2")]);
    let link = |commit: &str| format!("https://example.org/o/project/commit/{commit}");
    let range = |fixed: &str| json!([{"ranges": [{"type": "GIT", "events": [{"introduced": start}, {"fixed": fixed}]}]}]);
    std::fs::create_dir(lab.path("db")).unwrap();
    lab.write("db/1.yaml", format!(
        "id: OSV-1\npublished: 2021-02-03T04:05:06Z\naliases: [GHSA-x, CVE-2021-1]\ndetails: >\n  Too\n  long.\n\
         affected:\n- ranges:\n  - type: GIT\n    events:\n    - introduced: \"0\"\n    - fixed: {a}\n\
         references:\n- {{type: FIX, url: \"{}\"}}\n", link(&b)));
    lab.write(
        "db/2.json",
        json!({"id": "GHSA-x", "aliases": ["CVE-2021-1"], "references": [],
        "database_specific": {"cwe_ids": ["CWE-787"], "severity": "MODERATE"}})
        .to_string(),
    );
    lab.write("db/3.json", "{\"id\": \"OSV-3\", ");
    lab.write_lines("db/4.jsonl", [
        json!({"id": "OSV-4", "affected": range(&release), "references": [{"type": "WEB", "url": link(&b)}, {"type": "INTRODUCED", "url": link(&e)}]}),
        json!({"id": "OSV-5", "affected": range(&d), "withdrawn": "2022-01-01T00:00:00Z"}),
        json!({"id": "OSV-6", "affected": range(&e), "database_specific": {"fixed_range": format!("{a}:{e}")}}),
        json!({"id": "OSV-7", "references": [{"type": "FIX", "url": "https://example.org/o/other/commit/0123456789abcdef"}]}),
    ]);
    let cve = |id: &str, state: &str, fixed: &str| {
        json!({
            "cveMetadata": {"cveId": id, "state": state, "datePublished": "2022-05-06T00:00:00.000Z"},
            "containers": {
                "cna": {
                    "descriptions": [{"lang": "es", "value": "Largo."}, {"lang": "en-US", "value": "Long."}],
                    "affected": [{"versions": [{"version": start, "lessThan": fixed, "status": "affected", "versionType": "git"}]}],
                },
                "adp": [{"metrics": [{"cvssV3_1": {"baseScore": 7.5}}], "problemTypes": [{"descriptions": [{"cweId": "CWE-20"}]}]}],
            },
        })
    };
    lab.write(
        "db/5.json",
        json!([cve("CVE-2022-8", "PUBLISHED", &c), cve("CVE-2022-9", "REJECTED", &d)]).to_string(),
    );

    let summary = lab.json("data mine --repo project --advisories db -o mined.jsonl");
    let expected = [
        "OSV-1:a",
        "GHSA-x duplicate",
        "db/3.json unreadable",
        "OSV-4:b",
        "OSV-5 withdrawn",
        "OSV-6 no_commit",
        "OSV-7 other_repository",
        "CVE-2022-8:c",
        "CVE-2022-9 withdrawn",
    ];
    assert_eq!(outcomes(&summary), expected);
    let facts = |row: &Value| {
        json!([
            row["cve"],
            row["cwe"],
            row["severity"],
            row["cvss"],
            row["description"],
            row["columns"]["published"]
        ])
    };
    let rows = history.flawed();
    assert_eq!(
        facts(&rows[0]),
        json!(["CVE-2021-1", ["CWE-787"], "medium", null, "Too long.", "2021-02-03"])
    );
    assert_eq!(
        facts(&rows[2]),
        json!(["CVE-2022-8", ["CWE-20"], null, 7.5, "Long.", "2022-05-06"])
    );
    let recent =
        lab.json("data mine --repo project --advisories db --since 2022-05 -o recent.jsonl");
    assert_eq!((&recent["pairs"], &recent["left_out"]["too_old"]), (&json!(1), &json!(3)));
}

#[test]
#[ignore = "needs git"]
fn of_several_changed_functions_only_the_one_that_the_advisory_points_at_is_kept() {
    let lab = Lab::new();
    let history = History::new(&lab, "project");
    history.commit(&[
        ("a.c", &copies("parse read_name open close x y")),
        ("lib/b.c", &copies("alone")),
    ]);
    let named = fix(&history, "a.c", "parse read_name");
    let vague = fix(&history, "a.c", "open close");
    let (first, second) = (fix(&history, "a.c", "x y"), fix(&history, "lib/b.c", "alone"));
    let advisories = [
        json!({"cve": "CVE-1", "commit": named, "description": "read_name fails to parse names."}),
        json!({"cve": "CVE-2", "commit": vague, "description": "Files are open too long in a.c."}),
        json!({"cve": "CVE-3", "commit": [first, second], "description": "An overflow in b.c, and in data.c."}),
    ];
    assert_eq!(
        outcomes(&history.mine(advisories.clone(), "")),
        ["CVE-1:read_name", "CVE-2 no_rule", "CVE-3:alone"]
    );
    let summary = history.mine(advisories, "--label-rules touched");
    assert_eq!(summary["label_rules"], json!({"named": 1, "named_file": 1, "touched": 5}));
}

#[test]
#[ignore = "needs git"]
fn what_is_no_change_to_a_function_of_the_project_gives_no_pair_and_spoils_none() {
    let lab = Lab::new();
    let history = History::new(&lab, "project");
    let generated = format!("/* Generated by a tool. */\n{}", copies("g h"));
    let code =
        format!("#define SIZE 4\n#ifdef _WIN32\n{}#else\n{}#endif\n", copies("a"), copies("b c"));
    history.commit(&[
        ("a.c", &code),
        ("tests/t.c", &copies("t u")),
        ("scan.c", &generated),
        ("a.go", "func a() {}"),
    ]);
    let commits = [
        fix(&history, "tests/t.c", "t"),
        fix(&history, "scan.c", "g"),
        history.edit("a.c", "    log_a();", "\tlog_a( ); /* It logs. */"),
        history.edit("a.c", "SIZE 4", "SIZE 8"),
        history.edit("a.go", "{}", "{ b() }"),
        "0123456789".to_owned(),
        "v1.2".to_owned(),
    ];
    let all_at_once = history.commit(&[
        (
            "a.c",
            &(lab
                .read("project/a.c")
                .replace("copy_b(to, from)", "helper()")
                .replace("log_c();", "log_c ();")
                + &copies("helper")),
        ),
        ("tests/t.c", &copies("v")),
        ("scan.c", &generated.replace("log_h", "say")),
    ]);
    let advisories = commits
        .iter()
        .chain([&all_at_once])
        .zip(1..)
        .map(|(commit, n)| advisory(&format!("CVE-{n}"), commit));
    let expected = [
        "CVE-1 no_code",
        "CVE-2 generated",
        "CVE-3 only_layout",
        "CVE-4 outside_functions",
        "CVE-5 other_language",
        "CVE-6 commit_not_found",
        "CVE-7 commit_not_found",
        "CVE-8:b",
    ];
    assert_eq!(outcomes(&history.mine(advisories, "")), expected);
}

#[test]
#[ignore = "needs git"]
fn merges_renames_series_backports_and_reverts_each_give_what_the_project_shipped() {
    let lab = Lab::new();
    let history = History::new(&lab, "project");
    history.commit(&[
        ("a.c", &copies("series ported undone redone")),
        ("m.c", &copies("merged")),
        ("old.c", &copies("moved p q r")),
    ]);
    history.git("checkout --quiet -b stable");
    let backport = history.edit("a.c", "copy_ported(to, from)", "copy_ported(to, from, 4)");
    history.git("checkout --quiet -b topic main");
    fix(&history, "m.c", "merged");
    history.git("checkout --quiet main");
    let ported = fix(&history, "a.c", "ported");
    let merge = history.git("merge --quiet --no-ff --message merge topic");
    history.git("mv old.c new.c");
    let moved = fix(&history, "new.c", "moved");
    let series = [
        fix(&history, "a.c", "series"),
        history.edit("a.c", "series(to, from, 8)", "series(to, from, 7)"),
    ];
    let undone = fix(&history, "a.c", "undone");
    history.git("revert --no-edit HEAD");
    let redone = fix(&history, "a.c", "redone");
    history.git("revert --no-edit HEAD");
    history.git("revert --no-edit HEAD");

    let advisories = [
        advisory("CVE-1", &format!("{backport}, {ported}")),
        advisory("CVE-2", &merge),
        advisory("CVE-3", &moved),
        advisory("CVE-4", &series[1]),
        advisory("CVE-4", &series[0]),
        advisory("CVE-5", &undone),
        advisory("CVE-6", &redone),
    ];
    let expected = [
        "CVE-1:ported",
        "CVE-2:merged",
        "CVE-3:moved",
        "CVE-4:series",
        "CVE-5 reverted",
        "CVE-6:redone",
    ];
    assert_eq!(outcomes(&history.mine(advisories, "")), expected);
    let rows = history.flawed();
    assert_eq!((&rows[0]["commit"], &rows[2]["file"]), (&json!(ported), &json!("old.c")));
    assert_eq!(rows[3]["code"], copies("series").trim_end());
    assert_eq!(rows[3]["fixed"], copies("series").trim_end().replace("from);", "from, 7);"));
}

#[test]
#[ignore = "needs git"]
fn no_body_is_written_twice_or_under_both_labels() {
    let lab = Lab::new();
    let history = History::new(&lab, "project");
    history.commit(&[("a.c", &copies("a"))]);
    let (incomplete, complete) = (fix(&history, "a.c", "a"), history.edit("a.c", ", 8)", ", 7)"));
    let advisories = [
        advisory("CVE-1", &incomplete),
        advisory("CVE-2", &complete),
        advisory("CVE-3", &complete),
    ];
    assert_eq!(
        outcomes(&history.mine(advisories, "")),
        ["CVE-1 contradiction", "CVE-2:a", "CVE-3 duplicate"]
    );
}

#[test]
#[ignore = "needs git"]
fn a_second_run_adds_only_what_is_new_and_keeps_the_users_edits() {
    let lab = Lab::new();
    let history = History::new(&lab, "project");
    history.commit(&[("a.c", &copies("a b"))]);
    let first = advisory("CVE-1", &fix(&history, "a.c", "a"));
    let address = format!("file://{}", lab.path("project").display());
    let mine = |advisories: &[&Value]| {
        lab.write_lines("advisories.jsonl", advisories.iter().copied().cloned());
        lab.json(&format!(
            "data mine --repo {address} --advisories advisories.jsonl -o mined.jsonl"
        ))
    };
    mine(&[&first]);
    let edited = lab.read("mined.jsonl").replace("{\"id\"", "{\"Note\": \"read\", \"id\"");
    lab.write("mined.jsonl", &edited);
    let second = advisory("CVE-2", &fix(&history, "a.c", "b"));
    for new_pairs in [1, 0] {
        let summary = mine(&[&second, &first]);
        assert_eq!(
            json!([summary["used"], summary["pairs"], summary["new_pairs"]]),
            json!([2, 2, new_pairs])
        );
        assert_eq!(lab.read("mined.jsonl").strip_prefix(&edited).unwrap().lines().count(), 2);
    }

    let other = lab.read("data.jsonl");
    lab.run("data mine --repo project --advisories advisories.jsonl -o data.jsonl")
        .exits(2)
        .says("other than mined pairs");
    assert_eq!(lab.read("data.jsonl"), other);
    lab.run("data mine --repo project --advisories data.jsonl -o new.jsonl")
        .exits(2)
        .says("holds no advisory");
    lab.run("data mine --repo lost --advisories advisories.jsonl -o new.jsonl")
        .exits(2)
        .says("--repo lost");
}

#[test]
#[ignore = "needs git"]
fn a_repositorys_own_hooks_filters_and_settings_never_run() {
    let lab = Lab::new();
    let history = History::new(&lab, "project");
    history.commit(&[("a.c", &copies("a")), (".gitattributes", "* filter=x diff=x\n")]);
    let commit = fix(&history, "a.c", "a");
    let script = lab.path("project/.git/hooks/reference-transaction");
    std::fs::create_dir_all(script.parent().unwrap()).unwrap();
    std::fs::write(&script, format!("#!/bin/sh\ntouch {}\n", lab.path("ran").display())).unwrap();
    Ran::from(lab.shell(&format!("chmod +x {}", script.display())).output().unwrap()).exits(0);
    let keys = "core.fsmonitor core.pager diff.external diff.x.textconv filter.x.smudge uploadpack.packObjectsHook";
    for key in keys.split(' ') {
        history.git(&format!("config {key} {}", script.display()));
    }
    history.git("config remote.origin.url https://me:secret@example.org/o/name.git");

    assert_eq!(history.mine([advisory("CVE-1", &commit)], "")["pairs"], 1);
    assert!(!lab.path("ran").exists());
    assert_eq!(history.flawed()[0]["repo"], "https://example.org/o/name.git");
    assert!(!lab.read("mined.jsonl.provenance.json").contains("secret"));
}

#[test]
#[ignore = "needs git"]
fn a_formatters_work_is_no_change_and_a_space_in_a_string_is_one() {
    let lab = Lab::new();
    let history = History::new(&lab, "project");
    let c =
        format!("int split(char *b) {{ return strcspn(b, \"\\n\"); }}\n{}", copies("logs named"));
    history.commit(&[("a.c", &c), ("a.py", "def f(x):\n    return g(x, 'a')\n")]);
    let commits = [
        history.edit("a.py", "g(x, 'a')", "g(\n        x,\n        \"a\",\n    )"),
        history.edit("a.c", "void named", "void renamed"),
        history.commit(&[(
            "a.c",
            &lab.read("project/a.c").replace("\"\\n", "\" \\n").replace("log_logs", "say"),
        )]),
    ];
    let advisories =
        commits.iter().zip(1..).map(|(commit, n)| advisory(&format!("CVE-{n}"), commit));
    assert_eq!(
        outcomes(&history.mine(advisories, "")),
        ["CVE-1 only_layout", "CVE-2 outside_functions", "CVE-3 no_rule"]
    );
}

#[test]
#[ignore = "needs git"]
fn a_branchs_fix_is_followed_through_merges_in_both_directions() {
    let lab = Lab::new();
    let history = History::new(&lab, "project");
    history.commit(
        &["a", "b", "c", "d", "feature"]
            .map(|name| (format!("{name}.c"), copies(name)))
            .each_ref()
            .map(|(name, text)| (&**name, &**text)),
    );
    let on_branch = |name: &str| {
        history.git(&format!("checkout --quiet -b {name} main"));
        let commit = fix(&history, &format!("{name}.c"), name);
        history.git("checkout --quiet main");
        (commit, history.git(&format!("merge --quiet --no-ff --message merge {name}")))
    };
    let (inner, _) = on_branch("a");
    history.git("revert --no-edit --mainline 1 HEAD");
    let (reverted, merge) = on_branch("b");
    history.git(&format!("revert --no-edit {reverted}"));
    let (shipped, _) = on_branch("c");
    history.git("checkout --quiet -b stable");
    history.git(&format!("revert --no-edit {shipped}"));
    history.git("tag v1");
    history.git("checkout --quiet -b late main");
    fix(&history, "d.c", "d");
    history.git("checkout --quiet main");
    fix(&history, "feature.c", "feature");
    history.git("checkout --quiet late");
    let tip = history.git("merge --quiet --no-ff --message merge main");

    let advisories = [inner, merge, shipped, tip]
        .into_iter()
        .zip(1..)
        .map(|(commit, n)| advisory(&format!("CVE-{n}"), &commit));
    assert_eq!(
        outcomes(&history.mine(advisories, "")),
        ["CVE-1 reverted", "CVE-2 reverted", "CVE-3:c", "CVE-4:d"]
    );
}

#[test]
#[ignore = "needs git"]
fn a_fix_that_a_later_one_mends_is_left_out_or_named() {
    let lab = Lab::new();
    let history = History::new(&lab, "project");
    history.commit(&[("a.c", &copies("a"))]);
    let incomplete = advisory("CVE-1", &fix(&history, "a.c", "a"));
    history.edit("a.c", "log_a", "say");
    let both = [incomplete.clone(), advisory("CVE-2", &history.edit("a.c", ", 8)", ", 7)"))];
    history.mine([incomplete], "");
    assert_eq!(history.mine(both.clone(), "")["outdated"], json!(["CVE-1:a"]));
    std::fs::remove_file(lab.path("mined.jsonl")).unwrap();
    assert_eq!(outcomes(&history.mine(both, "")), ["CVE-1 contradiction", "CVE-2:a"]);
}

#[test]
#[ignore = "needs git"]
fn only_a_functions_own_name_names_it_and_only_a_real_id_joins_rows() {
    let lab = Lab::new();
    let history = History::new(&lab, "project");
    let of_macro = "PHP_FUNCTION(to_text)\n{\n    copy_php(to, from);\n}\n";
    history.commit(&[("a.c", &(copies("open html get_all x y z") + of_macro))]);
    let vague = "It calls os.open for index.html, and the \"open\" value.\nCrash state:\nget_all\n";
    let link = format!("https://git.kernel.org/stable/c/{}", fix(&history, "a.c", "y"));
    let advisories = [
        json!({"cve": "CVE-1, CVE-9", "commit": fix(&history, "a.c", "open html get_all"), "description": vague}),
        json!({"cve": "CVE-2", "commit": fix(&history, "a.c", "x php"), "description": "The to_text function overflows."}),
        advisory("TBD", &link),
        advisory("TBD", &fix(&history, "a.c", "z")),
    ];
    let summary = history.mine(advisories, "");
    assert_eq!(outcomes(&summary)[..2], ["CVE-1 no_rule", "CVE-2:PHP_FUNCTION(to_text)"]);
    assert_eq!(summary["used"], 3);
}

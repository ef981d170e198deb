//! A stored answer is reused only for the model that gave it.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::lab::*;
use crate::server::*;

/// Writes a detector that flags code which holds a word. The Python expression `find_word` gives the word.
fn write_detector(lab: &Lab, find_word: &str) {
    let source = format!(
        "import json, os, random, sys\nword = {find_word}\n\
         for line in sys.stdin:\n    q = json.loads(line)\n    \
         print(json.dumps({{'id': q['id'], 'label': int(word in q['code'])}}), flush=True)\n"
    );
    lab.write("detector.py", source);
}

fn accuracy(report: &Value) -> f64 {
    metric(&report["results"][0], "accuracy")
}

/// Returns a server that is right about every function until the switch is set, and then always wrong.
fn switchable() -> (Server, Arc<AtomicBool>) {
    let switch = Arc::new(AtomicBool::new(false));
    let is_inverted = switch.clone();
    let server = Server::new(move |_, request| {
        let flags = question(request).contains("strcpy") != is_inverted.load(Ordering::SeqCst);
        reply(if flags { "Yes" } else { "No" })
    });
    (server, switch)
}

#[test]
#[ignore = "needs Python 3"]
fn retrained_weights_get_their_own_score_however_the_command_names_them() {
    for argument in ["ckpt/word", "--weights=ckpt/word", "--model-dir ckpt", "-wckpt/word"] {
        let lab = Lab::new();
        fs::create_dir(lab.path("ckpt")).unwrap();
        write_detector(&lab, "open('ckpt/word').read()");
        let model = format!("--model 'cmd:python3 detector.py {argument}'");
        lab.write("ckpt/word", "strcpy");
        assert_eq!(accuracy(&lab.eval(&model)), 1.0);
        lab.eval(&format!("{model} --out run"));
        let before = lab.stored("run", "answers");

        // These weights give the same answers, so only the file shows the change.
        lab.write("ckpt/word", "strcpy(");
        lab.run(&format!("{EVAL} {model} --out run")).exits(2).says("ckpt/word has changed");
        assert_eq!(lab.stored("run", "answers"), before);

        lab.write("ckpt/word", "strlcpy");
        assert_eq!(accuracy(&lab.eval(&model)), 0.0, "{argument}");
        lab.run(&format!("{EVAL} {model}")).exits(0).says("20 reused, 0 to do");
        let folders = lab.files("flawlab-runs", "");
        assert_eq!(folders.len(), 2);
        assert_eq!(accuracy(&lab.json(&format!("report '{}'", folders[0].display()))), 1.0);
    }
}

#[test]
#[ignore = "needs Python 3"]
fn a_file_that_the_command_does_not_name_shows_in_the_answers() {
    let lab = Lab::new();
    write_detector(&lab, "open('unnamed').read()");
    let model = "--model 'cmd:python3 detector.py'";
    lab.write("unnamed", "strcpy");
    lab.eval(model);
    lab.eval(&format!("{model} --out run"));
    lab.write("unnamed", "void");
    assert_eq!(accuracy(&lab.eval(model)), 0.5);
    lab.run(&format!("{EVAL} {model} --out run"))
        .exits(2)
        .says("answers stored questions differently");
    assert_eq!(accuracy(&lab.eval(&format!("{model} --out run --no-recheck"))), 1.0);
}

#[test]
#[ignore = "needs Python 3"]
fn a_log_that_the_program_writes_is_no_change_of_model() {
    let lab = Lab::new();
    fs::create_dir(lab.path("logs")).unwrap();
    let log = "[open(name, 'a').write('x') for name in (sys.argv[1], f'logs/{os.getpid()}')]";
    write_detector(&lab, &format!("{log} and 'strcpy'"));
    let model = "--model 'cmd:python3 detector.py calls.log logs' --out run";
    for shard in ["1/2", "2/2", "1/1", "1/1"] {
        lab.run(&format!("{EVAL} {model} --shard {shard}")).exits(0);
    }
}

#[test]
#[ignore = "needs Python 3"]
fn shards_of_different_weights_are_not_joined() {
    let lab = Lab::new();
    write_detector(&lab, "open(sys.argv[1]).read()");
    for (word, shard) in [("strcpy", 1), ("strlcpy", 2)] {
        lab.write("word", word);
        lab.eval(&format!(
            "--model 'cmd:python3 detector.py word' --shard {shard}/2 --out part{shard}"
        ));
    }
    let report = lab.run("report part1 part2 --json").exits(3).json();
    assert_eq!(report["results"].as_array().unwrap().len(), 2);
}

#[test]
fn other_weights_on_a_server_get_their_own_score_or_a_refusal() {
    let lab = Lab::new();
    let (server, switch) = switchable();
    let eval = |flags: &str| {
        let before = server.requests().len();
        let report = lab.eval(&format!("{} {flags}", server.model()));
        (accuracy(&report), server.requests().len() - before)
    };
    assert_eq!([eval(""), eval(""), eval("--out run")], [(1.0, 20), (1.0, 3), (1.0, 3)]);

    switch.store(true, Ordering::SeqCst);
    let before = lab.stored("run", "answers");
    lab.run(&format!("{EVAL} {} --out run", server.model())).exits(2).says("has changed");
    assert_eq!(lab.stored("run", "answers"), before);
    assert_eq!([eval("--out new"), eval(""), eval("")], [(0.0, 22), (0.0, 22), (0.0, 3)]);
}

#[test]
fn cached_replies_of_two_models_are_told_apart() {
    let lab = Lab::new();
    let (server, switch) = switchable();
    lab.eval(&format!("{} --shard 1/3 --out first", server.model()));
    switch.store(true, Ordering::SeqCst);
    for shard in [2, 3] {
        lab.eval(&format!("{} --shard {shard}/3 --out second", server.model()));
    }
    assert_eq!(accuracy(&lab.eval(&format!("{} --out whole", server.model()))), 0.0);
}

#[test]
fn a_new_snapshot_is_noticed_by_its_name_even_if_it_answers_alike() {
    let server = Server::new(|earlier, _| {
        let Response::Json(status, mut body) = reply("No") else { unreachable!() };
        body["model"] = json!(if earlier < 20 { "mock-03-01" } else { "mock-09-15" });
        Response::Json(status, body)
    });
    let lab = Lab::new();
    let command = format!("{EVAL} {} --out run", server.model());
    lab.run(&command).exits(0);
    lab.run(&command).exits(2).says("came from mock-03-01, and come from mock-09-15");
}

#[test]
fn sampling_and_rewording_are_no_change_of_model() {
    let sampling = Server::new(|earlier, _| reply(if earlier % 3 == 0 { "Yes" } else { "No" }));
    let rewording = Server::new(|earlier, request| {
        let verdict = if question(request).contains("strcpy") { "Yes" } else { "No" };
        reply(&format!("{verdict}. Reply{earlier}"))
    });
    for (server, flags) in [(sampling, "--temperature 0.8"), (rewording, "")] {
        let lab = Lab::new();
        let scores = ["run", "run", "again"]
            .map(|out| accuracy(&lab.eval(&format!("{} {flags} --out {out}", server.model()))));
        assert_eq!((scores, server.requests().len()), ([scores[0]; 3], 26));
    }
}

#[test]
fn a_server_that_cannot_be_checked_adds_nothing_and_loses_nothing() {
    let server = Server::new(|earlier, request| match earlier {
        ..20 => decent(request),
        _ => error(503, "overloaded", "later"),
    });
    let lab = Lab::new();
    let model = format!("{} --retries 0", server.model());
    let first = lab.eval(&format!("{model} --out run"));
    let again = lab.eval(&format!("{model} --out run"));
    assert!(accuracy(&again) == accuracy(&first) && warns(&again, "still the same model"));
    lab.run(&format!("{EVAL} {model} --out new")).exits(3).says("still the same model");
}

#[test]
fn a_changed_judge_judges_afresh() {
    let lab = Lab::new();
    let (judge, switch) = switchable();
    let said = |id: String, call| json!({"id": id, "text": format!("It calls {call}.")});
    let both = |n| [said(format!("id{n}"), "strcpy"), said(format!("id{n}:fixed"), "strlcpy")];
    lab.write_lines("answers.jsonl", (0..10).flat_map(both));
    lab.eval("--model file:answers.jsonl --out run");
    let report = || accuracy(&lab.json(&format!("report run --judge openai:judge@{}", judge.url)));
    assert_eq!([report(), report()], [1.0, 1.0]);
    switch.store(true, Ordering::SeqCst);
    assert_eq!([report(), report()], [0.0, 0.0]);
}

#[test]
fn a_finished_study_notices_a_changed_server() {
    let lab = Lab::new();
    let (server, switch) = switchable();
    let step = format!(
        "[eval.one]\ndata = 'data.jsonl'\npaired = true\nmodel = 'openai:mock@{}'",
        server.url
    );
    lab.write("study.toml", step);
    assert_eq!(accuracy(&lab.json("study study.toml")), 1.0);
    switch.store(true, Ordering::SeqCst);
    lab.run("study study.toml").exits(3).says("has changed").says("--redo");
    assert_eq!(accuracy(&lab.json("study study.toml --redo one")), 0.0);
}

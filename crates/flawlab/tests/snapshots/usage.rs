//! The help of every command, and the errors for wrong use.

use std::collections::BTreeSet;

use crate::transcript::Transcript;

/// Records the help of `command` and of all below it. A group of options is written out only once.
fn record_help(transcript: &mut Transcript, command: &str, seen: &mut BTreeSet<String>) {
    let help = transcript.lab.run(&format!("{command} --help")).exits(0).out;
    let mut shown = Vec::new();
    for paragraph in help.split("\n\n") {
        let heading = paragraph.lines().next().unwrap_or_default();
        let is_new = seen.insert(paragraph.trim_end().to_owned());
        if is_new || !heading.ends_with(':') {
            shown.push(paragraph.to_owned());
        } else {
            shown.push(format!("{heading} [as above]"));
        }
    }
    transcript.add_text(&format!("flawlab{command} --help"), &shown.join("\n\n"));

    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    for line in listed.take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("   ")) {
        let name = line.split_whitespace().next().unwrap();
        if name != "help" {
            record_help(transcript, &format!("{command} {name}"), seen);
        }
    }
}

#[test]
fn help() {
    let mut transcript = Transcript::new();
    record_help(&mut transcript, "", &mut BTreeSet::new());
    transcript.check("help");
}

#[test]
fn usage_errors() {
    let mut transcript = Transcript::new();
    transcript.write("broken.jsonl", "{\"code\": \"int f();\", \"label\": 1}\n{\"code\": \n");
    transcript.write("unknown.csv", "colour,size\nred,1\n");
    transcript.write("labels.csv", "code,label\nint f();,maybe\n");
    transcript.write("prompts.toml", "[detect]\nquestion = 3\n");
    transcript.write("later/manifest.json", "{\"format\": 99}");
    transcript.write("a.c", "int n;\n");
    transcript.prepare("eval --data data.jsonl --model null:all --resamples 100 --out run");
    for arguments in [
        "--version",
        "evaluate",
        "eval",
        "eval --model nul:all",
        "eval --model null:nothing",
        "eval --model null:all --task guess",
        "eval --model null:all --shard 3/2",
        "eval --model null:all --repeats 0",
        "eval --model null:all --strategy fix",
        "eval --model null:all --temperature 0.5",
        "eval --model null:all --read judge",
        "eval --model null:all --data absent.jsonl",
        "eval --model null:all --data data.jsonl --split test",
        "eval --model null:all --data data.jsonl --map colour=code",
        "eval --model null:all --data data.jsonl --limit 2 --out run",
        "eval --model null:all --model null:all",
        "eval --model file:absent.jsonl",
        "eval --model sast:infer",
        "eval --model ./absent",
        "eval --model null:all --prompts prompts.toml",
        "report absent",
        "report later",
        "report run --format pdf",
        "data stats broken.jsonl",
        "data stats unknown.csv",
        "data stats labels.csv",
        "data stats data.jsonl --layout nothing",
        "data split data.jsonl --by date -o parts.jsonl",
        "data convert data.jsonl -o data.jsonl",
        "train --data data.jsonl --method reveal --lora-rank 4 --out model",
        "train --data data.jsonl --method devign --task describe --out model",
        "train --data data.jsonl --method devign --out model",
        "probe --data data.jsonl --model null:all",
        "graph absent.c",
        "scan a.c",
        "scan a.c --analyzers cppcheck",
        "complete a.c --model null:all",
        "audit show absent",
        "study absent.toml",
    ] {
        transcript.run(arguments);
    }
    transcript.check("usage_errors");
}

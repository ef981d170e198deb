//! `eval` with baselines, answer files, programs, analyzers and servers.

use serde_json::{Value, json};

use crate::inputs::{DETECTOR, EVAL, answers, split_functions, with_analyzers};
use crate::lab::functions;
use crate::server::{Response, Server, completion, decent, error, question, reply};
use crate::transcript::Transcript;

fn answer_any_task(request: &Value) -> Response {
    match question(request).rsplit("// ").next().unwrap() {
        "Detection" => decent(request),
        "Assessment" if question(request).contains("MARKER") => reply("High"),
        "Assessment" => reply("It is of medium severity."),
        "Location" => reply("2"),
        _ => reply("An overflow allows a crash.\n\n// Code Start\nint rambling;"),
    }
}

#[test]
fn baselines() {
    let mut transcript = Transcript::new();
    transcript.run_in_full(&format!("{EVAL} --paired --model null:coin"));
    transcript.run(&format!("{EVAL} --paired --model null:coin --json"));
    transcript.run("eval --model null:tokens --limit 12 --seed 3 --resamples 100 --json");
    transcript.write_lines("data.jsonl", split_functions(15));
    transcript.run(&format!("{EVAL} --model null:nearest --task assess,describe --json"));
    transcript.check("eval_baselines");
}

#[test]
fn answer_files() {
    let mut transcript = Transcript::new();
    transcript.write_lines("answers.jsonl", answers());
    transcript.run(&format!("{EVAL} --paired --model file:answers.jsonl --task all --json"));
    transcript.write("sheet.csv", "\u{feff}key;pred;Score\r\nid0;TRUE;0,75\r\nid1;FALSE;0,5\r\n");
    transcript.run(&format!(
        "{EVAL} --model file:sheet.csv --answer-map id=key,label=pred --missing drop --threshold 0.5 \
         --json"
    ));
    transcript.check("eval_answer_files");
}

#[test]
fn programs_and_shards() {
    let mut transcript = Transcript::new();
    transcript.write("detector.sh", &format!("tee -a questions.jsonl | {DETECTOR}"));
    transcript.write_lines("data.jsonl", functions(8));
    let eval = format!("{EVAL} --paired --model 'cmd:sh detector.sh' --task detect,locate --json");
    transcript.run(&format!("{eval} --shard 1/2 --out run"));
    transcript.run("report run --format csv --resamples 100");
    transcript.run(&format!("{eval} --shard 2/2 --out run"));
    transcript.write("detector.sh", "echo broken >&2; exit 1");
    transcript.run(&format!("{eval} --out run"));
    transcript.run(&format!("{EVAL} --model 'cmd:sh detector.sh' --limit 1 --json"));
    transcript.check("eval_programs");
}

#[test]
fn analyzers() {
    let mut transcript = with_analyzers();
    transcript.run(&format!("{EVAL} --paired --model sast:cppcheck --task detect,locate --json"));
    transcript.check("eval_analyzers");
}

#[test]
fn openai_server() {
    let (mut transcript, server) =
        (Transcript::new(), Server::new(|_, request| answer_any_task(request)));
    let eval = format!("{EVAL} --paired {} --task all --context both --limit 2", server.model());
    transcript.run(&format!("{eval} --shots 1 --out run --json"));
    transcript.record_requests(&server);
    transcript.check("eval_openai");
}

#[test]
fn anthropic_server() {
    let server = Server::new(|_, _| {
        let message = json!({
            "type": "message", "model": "mock", "stop_reason": "end_turn",
            "content": [{"type": "thinking", "thinking": "It copies."}, {"type": "text", "text": "Yes"}],
            "usage": {"input_tokens": 60, "cache_read_input_tokens": 30, "output_tokens": 10},
        });
        Response::Json(200, message)
    });
    // The mock answers only the paths that hold one of OpenAI's routes.
    let url = server.url.replace("/v1", "/responses/v1");
    let mut transcript = Transcript::new();
    transcript.run(&format!(
        "{EVAL} --paired --model anthropic:mock@{url} --limit 2 --shots 1 --out run --json"
    ));
    transcript.record_requests(&server);
    transcript.check("eval_anthropic");
}

#[test]
fn repeats_and_a_judge() {
    let (server, judge) = (Server::saying("The copy looks risky to me."), Server::saying("Yes"));
    let mut transcript = Transcript::new();
    // The manifest keeps the seed of whichever request is answered first, so they go one at a time.
    transcript.run(&format!(
        "{EVAL} --paired {} --limit 2 --shots 0 --repeats 2 --temperature 0.7 --seed 5 --concurrency 1 \
         --max-output 50 --reasoning-effort low --judge openai:judge@{} --out run --json",
        server.model(),
        judge.url
    ));
    transcript.record_requests(&server);
    transcript.record_requests(&judge);
    transcript.check("eval_judge");
}

#[test]
fn failed_requests() {
    let server = Server::new(|_, request| match question(request) {
        code if code.contains("copy0(") => error(500, "down", "it broke"),
        code if code.contains("copy1(") => completion(json!({"content": "Let me"}), "length"),
        code if code.contains("copy2(") => completion(json!({"refusal": "I cannot."}), "stop"),
        _ => reply("Perhaps."),
    });
    let mut transcript = Transcript::new();
    transcript.run(&format!("{EVAL} {} --shots 0 --retries 0 --out run --json", server.model()));
    transcript.check("eval_failed_requests");
}

#[test]
fn prompts() {
    let (mut transcript, server) = (Transcript::new(), Server::saying("Yes"));
    let templates = transcript.lab.run("prompts").exits(0).out;
    transcript.add_data("flawlab prompts", &templates);
    transcript.write("edited.toml", &templates.replace("security vulnerability", "weakness"));
    let show = format!("{EVAL} {} --limit 1 --show-prompts", server.model());
    transcript.run_in_full(&show);
    transcript.run_in_full(&format!("{show} --prompts edited.toml --normalize none"));
    transcript.run_in_full(&format!("{show} --task locate --shots 0 --max-input 145"));
    transcript.run(&format!("{show} --task all --context full --train data.jsonl --shots 2"));
    transcript.run(&format!(
        "{EVAL} {} --limit 1 --prompts edited.toml --out run --json",
        server.model()
    ));
    transcript.record_requests(&server);
    transcript.check("eval_prompts");
}

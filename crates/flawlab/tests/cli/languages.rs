//! Data sets in several languages.

use serde_json::{Value, json};

use crate::lab::*;
use crate::planted_data::{tiny_base, train};
use crate::server::*;

const GO: &str = "func run{n}(name string) {\n\t// Kept.\n\n\tCALL(name)\n}";
/// Each language's name in the data and in prompts, with a function that calls `CALL` on line 4.
const FUNCTIONS: [(&str, &str, &str); 4] = [
    ("c", "C or C++", "void run{n}(char *name) {\n  // Gone.\n\n  CALL(name);\n}"),
    ("python", "Python", "def run{n}(name):\n    # Gone.\n    if name:\n        CALL(name)\n"),
    ("java", "Java", "void run{n}(String name) {\n  // Gone.\n\n  CALL(name);\n}"),
    ("go", "Go", GO),
];

fn mixed() -> Lab {
    let row = |n: usize| {
        let (language, _, code) = FUNCTIONS[n % 4];
        let code = code.replace("{n}", &n.to_string());
        json!({
            "id": n, "language": language, "label": 1, "cvss": 2 + n % 7, "description": "It runs a name.",
            "code": code.replace("CALL", "system"), "fixed": code.replace("CALL", "check"),
        })
    };
    let lab = Lab::new();
    lab.write_lines("data.jsonl", (0..24).map(row));
    lab
}

#[test]
fn every_row_is_asked_about_in_its_own_language() {
    let server = Server::new(|_, request| {
        let is_flagged =
            question(request).contains("system(") && question(request).contains("def ");
        reply(if is_flagged { "Yes" } else { "No" })
    });
    let result = &mixed().eval(&server.model())["results"][0];
    let slice =
        |slice: &Value| json!([slice["name"], slice["n"], slice["metrics"]["net"]["value"]]);
    let slices =
        Vec::from_iter(result["breakdowns"]["language"].as_array().unwrap().iter().map(slice));
    assert_eq!(
        json!(slices),
        json!([["c", 12, 0.0], ["go", 12, 0.0], ["java", 12, 0.0], ["python", 12, 1.0]])
    );

    for (n, (language, name, _)) in FUNCTIONS.into_iter().enumerate() {
        let is_about = |request: &Value| question(request).contains(&format!("run{n}("));
        let request = server.requests().into_iter().find(is_about).unwrap();
        assert!(
            question(&request).contains(&format!("the {name} function"))
                && !question(&request).contains("Gone")
        );
        let example = request["messages"][0]["content"].as_str().unwrap();
        assert_eq!(example.contains(&format!("the {name} function")), language != "go");
        assert_eq!(question(&request).contains("\n\t// Kept.\n\n\t"), language == "go");
    }
}

#[test]
fn choosing_languages_says_what_it_leaves_out() {
    let lab = mixed();
    let report = lab.eval("--model null:nearest --task all --language py,java");
    assert_eq!(of_results(&report, "n"), [24, 12, 12, 12]);
    assert!(warns(&report, "12 were dropped"), "{}", report["warnings"]);
    lab.run(&format!("{EVAL} --model null:all --language rust")).exits(2).says("python");
}

#[test]
fn mixed_data_is_trained_on_and_probed() {
    let lab = mixed();
    lab.run(&train("roberta-classifier", "--task locate --epochs 1 --out model")).exits(0);
    assert_eq!(
        lab.eval("--model model --task locate")["results"][0]["outcomes"],
        json!({"answered": 24})
    );
    lab.json(&format!(
        "probe --data data.jsonl --model '{}' --resamples 100 --out probe",
        tiny_base("tiny-llama")
    ));
    let prompts = lab.stored("probe", "prompts");
    let prompt =
        |id: &str| prompts.iter().find(|prompt| prompt["id"] == id).unwrap()["prompt"].to_string();
    assert!(
        prompt("0").contains("the C or C++ function")
            && prompt("1").contains("the Python function")
    );
    assert_eq!(lab.eval("--model probe")["results"][0]["outcomes"], json!({"answered": 48}));
}

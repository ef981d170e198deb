//! Files that were made to tune a model: conversations, prompts and fenced code.

use flawlab_data::ReadOptions;
use serde_json::{Value, json};

use crate::support::*;

fn chat(turns: &[(&str, &str)]) -> Value {
    let turn = |(role, content): &(&str, &str)| json!({"role": role, "content": content});
    json!({"messages": turns.iter().map(turn).collect::<Vec<_>>()})
}

fn code_and_label(row: &Value) -> (String, Option<bool>) {
    let sample = read(row.to_string()).samples.remove(0);
    (sample.code, sample.label)
}

#[test]
fn every_form_of_a_conversation_gives_the_code_and_the_label() {
    let fenced = format!("Here's a function:\n```c\n{FLAWED}\n```\nIs it vulnerable?");
    let parts = json!([{"type": "text", "text": "Review this."}, {"type": "text", "text": FLAWED}]);
    for row in [
        chat(&[("system", "You audit code."), ("user", FLAWED), ("assistant", "Yes")]),
        chat(&[
            ("user", SAFE),
            ("assistant", "No"),
            ("user", &fenced),
            ("assistant", "**Yes**, line 4."),
        ]),
        chat(&[
            ("user", &fenced),
            ("assistant", "Yes"),
            ("user", "Which CWE?"),
            ("assistant", "120"),
        ]),
        json!({"messages": [
            {"role": "user", "content": parts}, {"role": "assistant", "content": [{"text": "1"}]},
        ]}),
        json!({"conversations": [
            {"from": "human", "value": fenced}, {"from": "gpt", "value": "Vulnerable"},
        ]}),
        json!({"contents": [
            {"role": "user", "parts": [{"text": FLAWED}]},
            {"role": "model", "parts": [{"text": "yes"}]},
        ]}),
        json!({"messages": [{"role": "user", "content": FLAWED}], "label": 1}),
        json!({"prompt": format!("Is this vulnerable?\n\n{FLAWED}\n\nAnswer:"), "completion": " yes"}),
        json!({
            "prompt": [{"role": "user", "content": FLAWED}],
            "completion": [{"role": "assistant", "content": "Yes"}],
        }),
        json!({"instruction": fenced, "input": "", "output": "Yes"}),
        json!({
            "instruction": "Check it.", "input": FLAWED, "output": "Yes",
            "code": format!("int x;\n{FLAWED}"),
        }),
        json!({"instruction": "Check it.", "input": "", "output": "Yes", "code": FLAWED}),
    ] {
        assert_eq!(code_and_label(&row), (FLAWED.into(), Some(true)), "{row}");
    }
}

#[test]
fn a_yes_to_whether_it_is_safe_is_not_vulnerable() {
    let asked =
        |question, reply| chat(&[("user", &format!("{question}\n{SAFE}")), ("assistant", reply)]);
    assert_eq!(code_and_label(&asked("Is this function safe?", "Yes")).1, Some(false));
    assert_eq!(code_and_label(&asked("Is this function safe?", "Unsafe")).1, Some(true));
    let alpaca = json!({"instruction": "Say whether it is secure.", "input": SAFE, "output": "No"});
    assert_eq!(code_and_label(&alpaca).1, Some(true));

    let both = asked("Is it safe? Print 1 if it is vulnerable.", "1").to_string();
    assert_refused(try_read(&both, &ReadOptions::default()), &["--map label=messages"]);
    assert_eq!(try_read(&both, &mapping(&[("label", "messages")])).unwrap().summary.vulnerable, 1);
}

#[test]
fn a_reply_is_never_taken_over_a_label_that_says_otherwise() {
    let row = json!({"input": SAFE, "output": "Yes", "label": 0}).to_string();
    assert_refused(try_read(&row, &ReadOptions::default()), &["opposite", "--map label=label"]);
    assert_eq!(try_read(&row, &mapping(&[("label", "label")])).unwrap().summary.safe, 1);
    let logged = read(json!({"prompt": FLAWED, "response": "No"}).to_string()).summary;
    assert!(logged.unlabelled == 1 && logged.label_hint().unwrap().contains("label=response"));
}

#[test]
fn flaw_lines_stay_on_their_text_whether_or_not_they_count_the_heading() {
    let cell = format!("### Function\n```cpp\n{FLAWED}\n```\n");
    let lines = |given: &[&[u32]]| {
        let rows = given.iter().map(|lines| json!({"code": cell, "label": 1, "lines": lines}));
        let data = read(jsonl(&rows.collect::<Vec<_>>()));
        assert_eq!(data.samples[0].code, FLAWED);
        data.samples[0].lines.clone()
    };
    assert_eq!(lines(&[&[6]]), [4]);
    assert_eq!(lines(&[&[4], &[1]]), [4]);
    let fixed = read(json!({"code": cell, "fixed": format!("```\n{FIXED}\n```")}).to_string());
    assert_eq!(
        (fixed.samples[0].fixed.as_deref(), &fixed.samples[0].lines[..]),
        (Some(FIXED), &[4][..])
    );
}

#[test]
fn two_blocks_of_code_in_one_cell_are_refused() {
    let cell = format!("```c\n{FLAWED}\n```\nFixed:\n```c\n{FIXED}\n```");
    assert_refused(
        try_read(json!({"code": cell}).to_string(), &ReadOptions::default()),
        &["several"],
    );
}

//! What holds for every task that has right answers. The command's tests cover the formats.

use std::path::Path;

use flawlab_core::{Sample, Task};
use flawlab_data::{Limits, ReadOptions};
use flawlab_run::{Protocol, RunSettings};
use flawlab_tasks::spec;
use serde_json::{Value, json};

use super::{AnswerFile, AnswerFileError, AnswerMap};
use crate::error::EvalError;
use crate::models::external::ExternalAnswer;
use crate::selection::Selection;

/// One task's questions, each with its right answer and a model's answer, as replies.
struct Questions {
    task: Task,
    field: &'static str,
    settings: RunSettings,
    selection: Selection,
    samples: Vec<Sample>,
    truths: Vec<String>,
    guesses: Vec<String>,
}

fn write_lines(path: &Path, records: impl Iterator<Item = Value>) {
    std::fs::write(path, String::from_iter(records.map(|record| format!("{record}\n")))).unwrap();
}

fn sample_record(row: usize) -> Value {
    json!({
        "id": format!("s{row}"),
        "code": format!("int take{row}(int *cells, int at)\n{{\n  at += {row};\n  return cells[at];\n}}"),
        "label": u8::from(row % 4 != 3),
        "lines": [3 + row % 2],
        "cvss": 2.0 + 3.0 * (row % 3) as f64,
        "cwe": [format!("CWE-{}", 119 + row % 3)],
        "description": format!("The index of take{row} is not checked."),
    })
}

/// The questions of each task that has a right answer for some of the samples.
fn every_task() -> Vec<Questions> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("data.jsonl");
    write_lines(&path, (0..8).map(sample_record));
    let questions = |task: Task| {
        let data = flawlab_data::load(path.to_str()?, &ReadOptions::default()).unwrap();
        let with_truth = |sample: &Sample| {
            Some((sample.clone(), spec(task).reply_text(&spec(task).truth(sample)?)?))
        };
        let (samples, truths): (Vec<_>, Vec<_>) =
            data.samples.iter().filter_map(with_truth).unzip();
        // The model gives each sample the right answer for the next one.
        let mut guesses = truths.get(1..)?.to_vec();
        guesses.push(truths[0].clone());
        let settings = RunSettings { tasks: vec![task], repeats: 1, ..RunSettings::default() };
        let selection = Selection::new(data, None, &settings, &Default::default(), false).unwrap();
        let field = spec(task).answer_field();
        Some(Questions { task, field, settings, selection, samples, truths, guesses })
    };
    let all: Vec<_> = Task::iter().filter_map(questions).collect();
    assert!(all.len() >= 4);
    all
}

impl Questions {
    /// The answers that are read from a file with these columns beside the ids.
    fn read(
        &self,
        columns: &[(&str, &[String])],
        map: &[(String, String)],
    ) -> Result<Vec<String>, EvalError> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("answers.jsonl");
        let record = |(row, sample): (usize, &Sample)| {
            let mut record = json!({"id": sample.id});
            for (name, cells) in columns {
                record[name] = json!(cells[row]);
            }
            record
        };
        write_lines(&path, self.samples.iter().enumerate().map(record));
        let file =
            AnswerFile::read(&path, &Limits::default(), &[self.task], &AnswerMap::new(map)?)?;
        let imported = file.match_with(&self.selection, &self.settings, &Protocol::default())?;
        let rows = imported.answers.all.iter().zip(&self.samples);
        Ok(rows.map(|(external, sample)| self.as_reply(external, sample)).collect())
    }

    fn as_reply(&self, external: &ExternalAnswer, sample: &Sample) -> String {
        spec(self.task).reply_text(&external.answer(self.task, &sample.code)).unwrap_or_default()
    }
}

#[test]
fn a_column_named_as_the_field_or_as_text_is_read_and_so_is_a_mapped_one() {
    for questions in every_task() {
        let Questions { task, field, guesses, truths, .. } = &questions;
        for name in [field, "text"] {
            assert_eq!(
                &questions.read(&[(name, guesses)], &[]).unwrap(),
                guesses,
                "{task}: {name}"
            );
        }
        let map = [(field.to_string(), "second".to_owned())];
        let read = questions.read(&[("first", truths), ("second", guesses)], &map);
        assert_eq!(&read.unwrap(), guesses, "{task}");
    }
}

#[test]
fn a_prediction_is_chosen_over_a_copy_of_the_truth() {
    for questions in every_task() {
        let Questions { task, field, guesses, truths, .. } = &questions;
        for (copy, prediction) in [
            (field.to_string(), format!("pred_{field}")),
            (field.to_string(), "text".to_owned()),
            (field.to_string(), "response".to_owned()),
            (field.to_string(), "tinybert".to_owned()),
            (format!("true_{field}"), field.to_string()),
        ] {
            let read = questions.read(&[(&copy, truths), (&prediction, guesses)], &[]);
            assert_eq!(&read.unwrap(), guesses, "{task}: {prediction} beside {copy}");
        }
    }
}

#[test]
fn a_copy_of_the_data_is_refused() {
    for questions in every_task() {
        let Questions { task, field, truths, samples, .. } = &questions;
        let code: Vec<_> = samples.iter().map(|sample| sample.code.clone()).collect();
        for copy in [field.to_string(), format!("true_{field}")] {
            let error = questions.read(&[("func", &code), (&copy, truths)], &[]).unwrap_err();
            let EvalError::AnswerFile { source, .. } = error else { panic!("{task}: {error}") };
            assert!(matches!(*source, AnswerFileError::OnlyTruth { .. }), "{task}: {source}");
        }
    }
}

#[test]
fn a_program_answers_with_the_field_or_with_text() {
    for questions in every_task() {
        let (sample, guess) = (&questions.samples[0], &questions.guesses[0]);
        for key in [questions.field, "text"] {
            let record = json!({"id": sample.id, key: guess});
            let external = ExternalAnswer::parse(record.as_object().unwrap()).unwrap();
            assert_eq!(&questions.as_reply(&external, sample), guess, "{record}");
        }
    }
}

#[test]
fn the_form_that_is_hashed_into_a_runs_identity_stays_the_same() {
    let record = json!({"id": 7, "label": 1, "repeat": 2});
    let external = ExternalAnswer::parse(record.as_object().unwrap()).unwrap();
    assert_eq!(
        serde_json::to_string(&external).unwrap(),
        concat!(
            r#"{"id":"7","task":null,"repeat":2,"model":null,"variant":null,"#,
            r#""given":{"outcome":"answered","label":1}}"#
        )
    );
}

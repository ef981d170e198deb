//! What the list of samples and its filters need.

use std::collections::HashMap;

use flawlab_core::Outcome;
use flawlab_score::MarkedAnswer;
use flawlab_tasks::scoring::ShownAnswer;
use serde_json::{Value, json};

use super::data_set::{AnswerColumn, AnswerTable, DataSet};

/// `chunk` is the number of samples in a chunk.
pub fn of(data_set: &DataSet, chunk: usize) -> Value {
    let samples = || data_set.cases.iter().map(|case| &case.sample);
    let about = samples().map(|sample| {
        let facts = [&sample.function, &sample.cve, &sample.project].into_iter().flatten();
        facts.chain(&sample.cwe).map(String::as_str).collect::<Vec<_>>().join(" · ")
    });
    let labels = samples().map(|sample| match sample.label {
        Some(true) => 'y',
        Some(false) => 'n',
        None => '-',
    });
    json!({
        "chunk": chunk,
        "ids": samples().map(|sample| &sample.id).collect::<Vec<_>>(),
        "about": about.collect::<Vec<_>>(),
        "labels": labels.collect::<String>(),
        "partners": data_set.partners,
        "tables": data_set.tables.iter().map(|it| table(data_set, it)).collect::<Vec<_>>(),
    })
}

fn table(data_set: &DataSet, AnswerTable { board, columns }: &AnswerTable) -> Value {
    let scoring = flawlab_tasks::spec(board.task).scoring();
    let mut distinct = DistinctAnswers::default();
    let columns: Vec<_> = columns.iter().map(|it| column(it, &mut distinct)).collect();
    let answers = distinct.list.iter().map(|shown| [&shown.sign, &shown.words]);
    json!({
        "legend": board.descriptor.legend,
        "creditLabel": board.descriptor.credit_label,
        "isGraded": board.descriptor.share_right.is_some(),
        "hasPairs": board.models.iter().any(|model| model.result.pairs().is_some()),
        "truths": data_set.cases.iter().map(|case| scoring.show_truth(case)).collect::<Vec<_>>(),
        "answers": answers.collect::<Vec<_>>(),
        "columns": columns,
    })
}

fn column<'a>(column: &'a AnswerColumn, distinct: &mut DistinctAnswers<'a>) -> Value {
    let marks = || column.marks.iter().map(Option::as_ref);
    let said: Vec<_> =
        marks().map(|mark| Some(distinct.position_of(mark?.shown.as_ref()?))).collect();
    let name = &column.model.name;
    let repeat = match column.model.result.repeats {
        ..=1 => String::new(),
        _ => format!(", repeat {}", column.repeat),
    };
    json!({
        "name": format!("{}{repeat}", name.short),
        "full": format!("{}{repeat}", name.full),
        "repeat": column.repeat,
        "states": marks().map(state).collect::<String>(),
        "said": said,
        "prompt": column.first_prompt(),
    })
}

/// The letter for right, wrong, answered (and neither), failed, pending, or not asked.
fn state(mark: Option<&MarkedAnswer>) -> char {
    let Some(mark) = mark else { return '-' };
    match (mark.outcome, mark.is_right) {
        (Some(Outcome::Answered), Some(true)) => 'r',
        (Some(Outcome::Answered), Some(false)) => 'w',
        (Some(Outcome::Answered), None) => 'a',
        (Some(_), _) => 'f',
        (None, _) => 'p',
    }
}

/// Lists each distinct answer once, so that a column only needs a number for each sample.
#[derive(Default)]
struct DistinctAnswers<'a> {
    list: Vec<&'a ShownAnswer>,
    positions: HashMap<&'a ShownAnswer, usize>,
}

impl<'a> DistinctAnswers<'a> {
    fn position_of(&mut self, answer: &'a ShownAnswer) -> usize {
        *self.positions.entry(answer).or_insert_with(|| {
            self.list.push(answer);
            self.list.len() - 1
        })
    }
}

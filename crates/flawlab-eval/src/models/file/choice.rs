//! Which columns hold a model's answers to one task, in a file that may hold the truth too.

use std::collections::HashMap;

use flawlab_core::Task;
use serde_json::Value;

use super::column::{Column, Form, Reading};
use super::map::{AnswerMap, Pair, choose_from, quoted};
use super::names::{self, Role};
use super::scores::{self, Relation};
use crate::models::external::{Field, value};

pub struct Choice<'a> {
    pub task: Task,
    pub map: &'a AnswerMap,
    /// The columns that could answer the task, those that `map` names among them.
    pub candidates: Vec<Column<'a>>,
    /// Columns that vary, and that neither their name nor their values explain.
    pub unexplained: Vec<&'a str>,
    /// Whether the file repeats the data, so that a column that equals the truth is the truth.
    pub copies_data: bool,
}

#[derive(Default, Clone, Copy)]
struct Chosen<'c, 'a> {
    /// The column whose answers are scored, where there is one beside `text`.
    value: Option<&'c Column<'a>>,
    text: Option<&'c Column<'a>>,
    score: Option<&'c Column<'a>>,
}

impl<'a> Choice<'a> {
    pub fn columns(&self) -> Result<Vec<Pair<'a>>, String> {
        let Chosen { value, text, score } = self.choose()?;
        let mut pairs: Vec<_> = [value, text].into_iter().flatten().map(flag).collect();
        let verdicts = value.or(text);
        // A score that the user named is taken as they named it.
        let is_ours = |score: &&Column<'_>| {
            self.told_score().is_none() && !scores::is_not_the_models(score, verdicts)
        };
        if let Some(score) = score.filter(is_ours) {
            pairs.push(Pair(scores::field_of(score, verdicts)?, score.name));
        }
        Ok(pairs)
    }

    fn choose(&self) -> Result<Chosen<'_, 'a>, String> {
        let field = Field::answering(self.task);
        let (texts, score) = (self.texts(), self.score()?);
        // Beside a value, a text is only kept for people to read.
        let beside = |value| Chosen { value: Some(value), text: texts.first().copied(), score };
        if let Some(value) = self.told(field) {
            return Ok(beside(value));
        }
        if self.map.settles(field) || self.told(Field::Text).is_some() {
            return Ok(Chosen { value: None, text: one_of(&texts)?, score });
        }
        let predicted = self.open(Form::Value, Role::Prediction);
        let either = self.open(Form::Value, Role::Either);
        let (copies, others): (Vec<_>, Vec<_>) = either.into_iter().partition(|column| {
            let agreement = column.against_truth();
            agreement.is_exact() || (agreement.is_close() && !predicted.is_empty())
        });
        if let Some(value) = one_of(&[predicted, others].concat())? {
            if is_lone_output(value, score) {
                return Ok(Chosen { score, ..Chosen::default() });
            }
            self.check_against_rivals(beside(value))?;
            return Ok(beside(value));
        }
        let mut named = Chosen { value: None, text: one_of(&texts)?, score };
        // An instruction data set keeps its truth as a sentence, in `output` or `answer`.
        let is_wanted_reply = |text: &mut &Column<'_>| {
            text.role == Role::Either
                && text.name != "text"
                && text.against_truth().is_never_wrong()
        };
        match named.text.take_if(is_wanted_reply).or(copies.first().copied()) {
            Some(copy) => self.beside_copy(copy, named),
            None if named.text.or(score).is_some() => Ok(named),
            None => self.unnamed(None),
        }
    }

    fn told(&self, field: Field) -> Option<&Column<'a>> {
        self.candidates
            .iter()
            .find(|column| column.field() == field && self.map.column(field) == Some(column.name))
    }

    fn told_score(&self) -> Option<Pair<'a>> {
        Field::SCORES.into_iter().find_map(|field| Some(Pair(field, self.map.column(field)?)))
    }

    /// The columns that `--answer-map` leaves open, with the one named as its field first.
    fn open(&self, form: Form, role: Role) -> Vec<&Column<'a>> {
        let is_settled = |column: &Column<'_>| match form {
            Form::Score => Field::SCORES.into_iter().any(|field| self.map.settles(field)),
            _ => self.map.settles(column.field()),
        };
        let is_open = |column: &&Column<'_>| {
            column.form == form
                && column.role == role
                && !self.map.uses(column.name)
                && !is_settled(column)
        };
        let mut open: Vec<_> = self.candidates.iter().filter(is_open).collect();
        open.sort_by_key(|column| column.name != column.field().name());
        open
    }

    fn texts(&self) -> Vec<&Column<'a>> {
        if let Some(told) = self.told(Field::Text) {
            return vec![told];
        }
        let mut texts =
            [Role::Prediction, Role::Either].map(|role| self.open(Form::Text, role)).concat();
        // Beside a reply there may be the prompt, and the reply that the data set wants.
        let is_not_a_reply = |text: &Column<'_>| {
            let is_wanted_reply = || text.against_truth().is_never_wrong();
            text.role != Role::Prediction && (text.quotes_the_code() || is_wanted_reply())
        };
        if texts.len() > 1 && !texts.iter().all(|text| is_not_a_reply(text)) {
            texts.retain(|text| !is_not_a_reply(text));
        }
        texts
    }

    fn score(&self) -> Result<Option<&Column<'a>>, String> {
        if let Some(Pair(_, told)) = self.told_score() {
            return Ok(self
                .candidates
                .iter()
                .find(|column| column.form == Form::Score && column.name == told));
        }
        let mut all =
            [Role::Either, Role::Prediction].map(|role| self.open(Form::Score, role)).concat();
        all.retain(|score| !scores::is_not_the_models(score, None));
        // A logit or a confidence beside a probability tells nothing more.
        all.sort_by_key(|score| score.field());
        let kind = all.first().map(|score| score.field());
        all.retain(|score| Some(score.field()) == kind);
        one_of(&all)
    }

    /// A column that is nearly the truth, and that the rest of the row contradicts, may be either.
    fn check_against_rivals(&self, chosen: Chosen<'_, 'a>) -> Result<(), String> {
        let Some(value) = chosen
            .value
            .filter(|value| value.role == Role::Either && value.against_truth().is_close())
        else {
            return Ok(());
        };
        let score = chosen.score.filter(|score| {
            Relation::of(value, score) == Relation::Disagrees && score.field() != Field::Confidence
        });
        let mut rivals =
            chosen.text.into_iter().chain(score).chain(self.open(Form::Value, Role::Unknown));
        let contradicts = |rival: &&Column<'_>| {
            rival.against(value).different > 1 && !rival.against(value).is_close()
        };
        match rivals.find(contradicts).filter(|_| self.told_score().is_none()) {
            Some(rival) => Err(format!(
                "`{}` is nearly the data's truth, and `{}` contradicts it. {}",
                value.name,
                rival.name,
                choose_from([flag(value), flag(rival)])
            )),
            None => Ok(()),
        }
    }

    /// `copy` equals the truth on every row. It is a perfect model's answer only if nothing else in
    /// the file could be the answer.
    fn beside_copy<'c>(
        &'c self,
        copy: &'c Column<'a>,
        named: Chosen<'c, 'a>,
    ) -> Result<Chosen<'c, 'a>, String> {
        let perfect = Chosen { value: Some(copy), ..named };
        let unclear = |rival: &Column<'a>| {
            let field =
                if rival.field() == Field::Confidence { Field::Score } else { rival.field() };
            format!(
                "`{}` equals the data's truth on every row, so it may be the truth beside the prediction in `{}`, or a perfect prediction. {}",
                copy.name,
                rival.name,
                choose_from([Pair(field, rival.name), flag(copy)])
            )
        };
        if let Some(text) = named.text.filter(|text| text.against(copy).rows() > 0) {
            let is_reply =
                text.name != "text" || self.copies_data || text.against(copy).different > 0;
            if text.role != Role::Prediction && text.quotes_the_code() && named.score.is_some() {
                return self.beside_copy(copy, Chosen { text: None, ..named });
            } else if is_reply || cannot_explain(text, copy) {
                return Ok(named);
            } else if text.against(copy).unread > text.against(copy).same.max(20) {
                return Err(unclear(text));
            }
        }
        let Some(score) = named.score.filter(|score| score.against(copy).rows() > 0) else {
            return self.unnamed(Some(perfect));
        };
        let by_score = Chosen { text: None, ..named };
        let is_pipelines = copy.cells().all(value::is_class_name)
            && score.name == "score"
            && (!self.copies_data || copy.cells().all(is_numbered_class));
        match (self.told_score().map(|Pair(field, _)| field), Relation::of(copy, score)) {
            (Some(Field::Confidence), _) => Ok(perfect),
            (Some(_), _) => Ok(by_score),
            (_, Relation::Confidence) if is_pipelines => Ok(perfect),
            (_, Relation::Disagrees | Relation::Reversed)
                if score.field() == Field::Confidence && score.holds_probabilities() =>
            {
                Err(unclear(score))
            }
            _ if score.field() == Field::Confidence && !self.copies_data => {
                self.unnamed(Some(perfect))
            }
            (_, Relation::Confidence) => Err(format!(
                "{}, and --answer-map label={},confidence={} takes the score as the confidence in that label",
                unclear(score),
                copy.name,
                score.name
            )),
            (_, Relation::Disagrees | Relation::Reversed) => Ok(by_score),
            _ if self.copies_data => Ok(by_score),
            (_, Relation::OtherThreshold) if score.holds_probabilities() => Err(unclear(score)),
            _ => self.unnamed(Some(perfect)),
        }
    }

    /// Looks for the answer among columns whose names say nothing. `perfect` is what remains.
    fn unnamed<'c>(&'c self, perfect: Option<Chosen<'c, 'a>>) -> Result<Chosen<'c, 'a>, String> {
        let copy = perfect.and_then(|perfect| perfect.value);
        let truth = copy.or(self.open(Form::Value, Role::Truth).first().copied());
        let mut unknown = [Form::Value, Form::Text, Form::Score]
            .map(|form| self.open(form, Role::Unknown))
            .concat();
        unknown.retain(|column| {
            let agreement = column.against_truth();
            let explains = names::has_word(column.name, "explanation reasoning rationale analysis");
            let is_prompt = column.form == Form::Text && column.quotes_the_code();
            !(is_prompt
                || (column.form == Form::Value && agreement.is_exact())
                || (explains && agreement.different == 0))
        });
        let could_answer = |column: &&Column<'_>| {
            let agreement = column.against_truth();
            let is_scaled = column.form != Form::Score
                || column.holds_probabilities()
                || column.field() == Field::Logit;
            // Beside the truth, a constant is as likely a setting as an answer.
            agreement.unread * 2 < agreement.rows()
                && is_scaled
                && (truth.is_none() || column.varies())
        };
        let (scores, verdicts): (Vec<_>, Vec<_>) = unknown
            .iter()
            .copied()
            .filter(could_answer)
            .partition(|column| column.form == Form::Score);
        let (verdict, score) = (one_of(&verdicts)?, one_of(&scores)?);
        if let Some((verdict, score)) = verdict
            .zip(score)
            .filter(|(verdict, score)| Relation::of(verdict, score) == Relation::Disagrees)
        {
            one_of(&[verdict, score])?;
        }
        if verdict.or(score).is_some() {
            return Ok(Chosen { value: verdict, text: None, score });
        }
        let Some(truth) = truth else { return Ok(Chosen::default()) };
        let field = Field::answering(self.task).name();
        unknown.retain(|column| column.varies() || column.against_truth().different > 0);
        let others: Vec<_> = unknown
            .iter()
            .map(|column| column.name)
            .chain(self.unexplained.iter().copied())
            .collect();
        match perfect {
            Some(perfect) if !self.copies_data && others.is_empty() => Ok(perfect),
            _ => Err(format!(
                "`{}` {} the data's truth for {}, and no other column is plainly a prediction{}. Name the prediction with --answer-map {field}=COLUMN or --answer-map text=COLUMN; --answer-map {} scores that column itself",
                truth.name,
                if copy.is_some() { "equals" } else { "is named as" },
                self.task,
                if others.is_empty() {
                    String::new()
                } else {
                    format!(" (it may be {})", quoted(others))
                },
                flag(truth),
            )),
        }
    }
}

fn flag<'a>(column: &Column<'a>) -> Pair<'a> {
    Pair(column.field(), column.name)
}

/// The first column, if the others say the same wherever they overlap.
fn one_of<'c, 'a>(columns: &[&'c Column<'a>]) -> Result<Option<&'c Column<'a>>, String> {
    let [first, others @ ..] = columns else { return Ok(None) };
    if others.iter().all(|other| other.readings() == first.readings()) {
        return Ok(Some(first));
    }
    Err(format!(
        "{} could each be the prediction, and they differ. {}",
        quoted(columns.iter().map(|column| column.name)),
        choose_from(columns.iter().map(|column| flag(column)))
    ))
}

fn is_numbered_class(cell: &Value) -> bool {
    cell.as_str().is_some_and(|name| name.to_lowercase().starts_with("label_"))
}

/// A model with one output names it `LABEL_0` in every row, and its score is the whole answer.
fn is_lone_output(labels: &Column<'_>, score: Option<&Column<'_>>) -> bool {
    labels.cells().all(|cell| is_numbered_class(cell) && value::label(cell) == Some(false))
        && score.is_some_and(|score| score.scores().flatten().any(|score| score < 0.5))
}

/// Whether the labels cannot have come from `text`: it holds bare verdicts with gaps among them, or
/// the same unreadable reply beside both labels.
fn cannot_explain(text: &Column<'_>, labels: &Column<'_>) -> bool {
    let rows = text.rows.iter().zip(text.readings()).zip(labels.readings());
    let mut label_of = HashMap::new();
    let mut is_unrelated = false;
    for ((matched, reading), label) in rows.filter(|(_, label)| **label != Reading::Blank) {
        if let Some(Value::String(cell)) = matched.row.get(text.name) {
            is_unrelated |=
                *label_of.entry(cell).or_insert(label) != label && *reading == Reading::Unread;
        }
    }
    let has_blank = text.rows.iter().any(|matched| {
        matched.row.cells.get(text.name).is_some_and(value::is_blank)
            && matched.row.get(labels.name).is_some()
    });
    let has_bare_verdicts = text.cells().any(|cell| value::label(cell).is_some());
    (is_unrelated && label_of.len() > 1)
        || (has_bare_verdicts && (text.against(labels).unread > 0 || has_blank))
}

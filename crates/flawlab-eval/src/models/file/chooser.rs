//! Which columns hold a model's answers to one task, in a file that may hold the truth too.

use std::collections::HashMap;

use flawlab_core::Task;
use serde_json::Value;

use super::cell_answer::CellAnswer;
use super::column::{Column, ColumnKind};
use super::error::AnswerFileError;
use super::map::AnswerMap;
use super::mapping::Mapping;
use super::names::{self, Role};
use super::scores::{self, ScoreRelation};
use crate::models::external::{Field, value};

/// A reply that a label was read from may be unreadable to flawlab in this many rows.
const UNREADABLE_REPLIES_TOLERATED: usize = 20;

/// Chooses the columns that answer one task.
pub struct ColumnChooser<'a> {
    pub task: Task,
    pub map: &'a AnswerMap,
    /// The columns that could answer the task, including those that `map` names.
    pub candidates: Vec<Column<'a>>,
    /// The columns that vary, and that neither their name nor their values explain.
    pub unexplained: Vec<&'a str>,
    /// Whether the file repeats the data, so that a column that equals the truth is the truth.
    pub copies_data: bool,
}

#[derive(Default, Clone, Copy)]
struct Chosen<'c, 'a> {
    /// The column whose answers are scored. Beside it, `text` is only kept for people to read.
    value: Option<&'c Column<'a>>,
    text: Option<&'c Column<'a>>,
    score: Option<&'c Column<'a>>,
}

impl<'a> ColumnChooser<'a> {
    /// The chosen columns, each with the field that it fills.
    pub fn mappings(&self) -> Result<Vec<Mapping>, AnswerFileError> {
        let Chosen { value, text, score } = self.choose()?;
        let mut mappings: Vec<_> = value.into_iter().chain(text).map(Column::mapping).collect();
        let verdicts = value.or(text);
        // A score that the user named is taken as they named it.
        if let Some(score) = score
            && self.mapped_score().is_none()
            && !scores::is_not_the_models(score, verdicts)
        {
            mappings.push(Mapping::new(scores::field_of(score, verdicts)?, score.name));
        }
        Ok(mappings)
    }

    fn choose(&self) -> Result<Chosen<'_, 'a>, AnswerFileError> {
        let field = Field::answering(self.task);
        let texts = self.texts();
        let score = self.score()?;
        let with_value = |value| Chosen { value: Some(value), text: texts.first().copied(), score };
        if let Some(value) = self.mapped(field) {
            return Ok(with_value(value));
        }
        if self.map.mentions(field) || self.mapped(Field::Text).is_some() {
            return Ok(Chosen { value: None, text: first_if_all_agree(&texts)?, score });
        }

        let predictions = self.unmapped(ColumnKind::Value, Role::Prediction);
        let is_copy = |column: &&Column<'_>| {
            column.copies_truth() || (!predictions.is_empty() && column.against_truth().is_close())
        };
        let (copies, others): (Vec<_>, Vec<_>) =
            self.unmapped(ColumnKind::Value, Role::Either).into_iter().partition(is_copy);
        if let Some(value) = first_if_all_agree(&[predictions, others].concat())? {
            if is_single_output(value, score) {
                return Ok(Chosen { score, ..Chosen::default() });
            }
            self.check_against_rivals(with_value(value))?;
            return Ok(with_value(value));
        }

        let mut named = Chosen { value: None, text: first_if_all_agree(&texts)?, score };
        // An instruction data set keeps its truth as a sentence, in `output` or `answer`.
        let reference_reply = named.text.take_if(|text| {
            text.role == Role::Either
                && text.name != "text"
                && text.against_truth().is_never_wrong()
        });
        match reference_reply.or(copies.first().copied()) {
            Some(copy) => self.choose_beside_copy(copy, named),
            None if named.text.or(score).is_some() => Ok(named),
            None => self.choose_among_unnamed(None),
        }
    }

    /// The column that `--answer-map` gives for `field`.
    fn mapped(&self, field: Field) -> Option<&Column<'a>> {
        self.candidates
            .iter()
            .find(|column| column.field() == field && self.map.column(field) == Some(column.name))
    }

    /// The score, confidence or logit that `--answer-map` gives, and its column.
    fn mapped_score(&self) -> Option<(Field, &'a str)> {
        Field::SCORES.into_iter().find_map(|field| Some((field, self.map.column(field)?)))
    }

    /// The columns that `--answer-map` leaves open, with the one named as its field first.
    fn unmapped(&self, kind: ColumnKind, role: Role) -> Vec<&Column<'a>> {
        let is_field_mapped = |column: &Column<'_>| match kind {
            ColumnKind::Score => Field::SCORES.into_iter().any(|field| self.map.mentions(field)),
            ColumnKind::Value | ColumnKind::Text => self.map.mentions(column.field()),
        };
        let is_open = |column: &&Column<'_>| {
            column.kind == kind
                && column.role == role
                && !self.map.uses(column.name)
                && !is_field_mapped(column)
        };
        let mut open: Vec<_> = self.candidates.iter().filter(is_open).collect();
        open.sort_by_key(|column| column.name != column.field().name());
        open
    }

    /// The columns that may hold the model's reply, the likeliest first.
    fn texts(&self) -> Vec<&Column<'a>> {
        if let Some(mapped) = self.mapped(Field::Text) {
            return vec![mapped];
        }
        let mut texts = self.unmapped(ColumnKind::Text, Role::Prediction);
        texts.extend(self.unmapped(ColumnKind::Text, Role::Either));
        // Beside a reply there may be the prompt, and the reply that the data set wants.
        let may_be_reply = |text: &&Column<'_>| {
            text.role == Role::Prediction
                || !(text.quotes_the_code() || text.against_truth().is_never_wrong())
        };
        if texts.len() > 1 && texts.iter().any(may_be_reply) {
            texts.retain(may_be_reply);
        }
        texts
    }

    fn score(&self) -> Result<Option<&Column<'a>>, AnswerFileError> {
        if let Some((_, name)) = self.mapped_score() {
            let is_mapped =
                |column: &&Column<'_>| column.kind == ColumnKind::Score && column.name == name;
            return Ok(self.candidates.iter().find(is_mapped));
        }
        let mut columns = self.unmapped(ColumnKind::Score, Role::Either);
        columns.extend(self.unmapped(ColumnKind::Score, Role::Prediction));
        columns.retain(|score| !scores::is_not_the_models(score, None));
        // A logit or a confidence beside a probability tells nothing more.
        let best_field = columns.iter().map(|score| score.field()).min();
        columns.retain(|score| Some(score.field()) == best_field);
        first_if_all_agree(&columns)
    }

    /// A column that is nearly the truth, and that the rest of the row contradicts, may be either.
    fn check_against_rivals(&self, chosen: Chosen<'_, 'a>) -> Result<(), AnswerFileError> {
        let Some(value) = chosen.value else { return Ok(()) };
        let is_near_copy = value.role == Role::Either && value.against_truth().is_close();
        if !is_near_copy || self.mapped_score().is_some() {
            return Ok(());
        }
        let score = chosen.score.filter(|score| {
            ScoreRelation::of(value, score) == ScoreRelation::Disagrees
                && score.field() != Field::Confidence
        });
        let unnamed = self.unmapped(ColumnKind::Value, Role::Unknown);
        for rival in chosen.text.into_iter().chain(score).chain(unnamed) {
            let agreement = rival.against(value);
            if agreement.different > 1 && !agreement.is_close() {
                return Err(AnswerFileError::ContradictedNearCopy {
                    near_copy: value.mapping(),
                    rival: rival.mapping(),
                });
            }
        }
        Ok(())
    }

    /// `copy` equals the truth on every row. It is a perfect model's answer only if nothing else in
    /// the file could be the answer. `named` holds the text and the score that names point to.
    fn choose_beside_copy<'c>(
        &'c self,
        copy: &'c Column<'a>,
        named: Chosen<'c, 'a>,
    ) -> Result<Chosen<'c, 'a>, AnswerFileError> {
        if let Some(text) = named.text.filter(|text| text.against(copy).rows() > 0) {
            let is_prompt = text.role != Role::Prediction && text.quotes_the_code();
            if is_prompt && named.score.is_some() {
                return self.choose_beside_copy(copy, Chosen { text: None, ..named });
            }
            let agreement = text.against(copy);
            let is_prediction = text.name != "text" || self.copies_data || agreement.different > 0;
            if is_prediction || cannot_explain(text, copy) {
                return Ok(named);
            }
            if agreement.unreadable > agreement.same.max(UNREADABLE_REPLIES_TOLERATED) {
                return Err(truth_or_perfect(copy, text));
            }
        }
        let perfect = Chosen { value: Some(copy), ..named };
        let Some(score) = named.score.filter(|score| score.against(copy).rows() > 0) else {
            return self.choose_among_unnamed(Some(perfect));
        };
        let by_score = Chosen { text: None, ..named };
        if let Some((field, _)) = self.mapped_score() {
            return Ok(if field == Field::Confidence { perfect } else { by_score });
        }
        // A Transformers pipeline writes the name of a class, and its confidence as `score`.
        let is_from_pipeline = copy.cells().all(value::is_class_name)
            && score.name == "score"
            && (!self.copies_data || copy.cells().all(value::is_numbered_class));
        let is_named_confidence = score.field() == Field::Confidence;
        match ScoreRelation::of(copy, score) {
            ScoreRelation::Confidence if is_from_pipeline => Ok(perfect),
            ScoreRelation::Disagrees | ScoreRelation::Reversed
                if is_named_confidence && score.holds_probabilities() =>
            {
                Err(truth_or_perfect(copy, score))
            }
            _ if is_named_confidence && !self.copies_data => {
                self.choose_among_unnamed(Some(perfect))
            }
            ScoreRelation::Confidence => Err(AnswerFileError::TruthOrPerfectWithConfidence {
                copy: copy.mapping(),
                rival: as_sole_prediction(score),
            }),
            ScoreRelation::Disagrees | ScoreRelation::Reversed => Ok(by_score),
            _ if self.copies_data => Ok(by_score),
            ScoreRelation::OtherThreshold if score.holds_probabilities() => {
                Err(truth_or_perfect(copy, score))
            }
            _ => self.choose_among_unnamed(Some(perfect)),
        }
    }

    /// Looks for the answer among the columns whose names say nothing. `perfect` takes a copy of
    /// the truth for the answer, and is the last resort.
    fn choose_among_unnamed<'c>(
        &'c self,
        perfect: Option<Chosen<'c, 'a>>,
    ) -> Result<Chosen<'c, 'a>, AnswerFileError> {
        let copy = perfect.and_then(|perfect| perfect.value);
        let truth = copy.or(self.unmapped(ColumnKind::Value, Role::Truth).first().copied());
        let mut unnamed: Vec<_> = [ColumnKind::Value, ColumnKind::Text, ColumnKind::Score]
            .into_iter()
            .flat_map(|kind| self.unmapped(kind, Role::Unknown))
            .filter(|column| !is_part_of_the_data(column))
            .collect();
        let could_answer = |column: &&Column<'_>| {
            let agreement = column.against_truth();
            let is_mostly_readable = agreement.unreadable * 2 < agreement.rows();
            let has_known_scale = column.kind != ColumnKind::Score
                || column.holds_probabilities()
                || column.field() == Field::Logit;
            // Beside the truth, a constant is as likely a setting as an answer.
            is_mostly_readable && has_known_scale && (truth.is_none() || column.varies())
        };
        let (scores, values): (Vec<_>, Vec<_>) = unnamed
            .iter()
            .copied()
            .filter(could_answer)
            .partition(|column| column.kind == ColumnKind::Score);
        let value = first_if_all_agree(&values)?;
        let score = first_if_all_agree(&scores)?;
        if let Some((value, score)) = value.zip(score)
            && ScoreRelation::of(value, score) == ScoreRelation::Disagrees
        {
            first_if_all_agree(&[value, score])?;
        }
        if value.or(score).is_some() {
            return Ok(Chosen { value, text: None, score });
        }

        let Some(truth) = truth else { return Ok(Chosen::default()) };
        unnamed.retain(|column| column.varies() || column.against_truth().different > 0);
        let names =
            unnamed.iter().map(|column| column.name).chain(self.unexplained.iter().copied());
        let others: Vec<_> = names.map(str::to_owned).collect();
        match perfect {
            Some(perfect) if !self.copies_data && others.is_empty() => Ok(perfect),
            _ => Err(AnswerFileError::OnlyTruth {
                task: self.task,
                truth: truth.mapping(),
                equals_truth: copy.is_some(),
                others,
            }),
        }
    }
}

/// The first column, if there is one. It is an error if another gives other answers.
fn first_if_all_agree<'c, 'a>(
    columns: &[&'c Column<'a>],
) -> Result<Option<&'c Column<'a>>, AnswerFileError> {
    let [first, others @ ..] = columns else { return Ok(None) };
    if others.iter().all(|other| other.answers() == first.answers()) {
        return Ok(Some(first));
    }
    let choices = columns.iter().map(|column| column.mapping()).collect();
    Err(AnswerFileError::RivalPredictions { choices })
}

fn truth_or_perfect(copy: &Column<'_>, rival: &Column<'_>) -> AnswerFileError {
    AnswerFileError::TruthOrPerfect { copy: copy.mapping(), rival: as_sole_prediction(rival) }
}

/// The mapping that scores `column` alone. With no verdict beside it, a confidence is a score.
fn as_sole_prediction(column: &Column<'_>) -> Mapping {
    match column.field() {
        Field::Confidence => Mapping::new(Field::Score, column.name),
        _ => column.mapping(),
    }
}

/// Whether a column is the prompt, the truth, or an explanation of the truth.
fn is_part_of_the_data(column: &Column<'_>) -> bool {
    let is_prompt = column.kind == ColumnKind::Text && column.quotes_the_code();
    let explains_truth = names::has_word(column.name, "explanation reasoning rationale analysis")
        && column.against_truth().different == 0;
    is_prompt || explains_truth || column.copies_truth()
}

/// A model with one output names it `LABEL_0` in every row, and its score is the whole answer.
fn is_single_output(labels: &Column<'_>, score: Option<&Column<'_>>) -> bool {
    labels.cells().all(|cell| value::is_numbered_class(cell) && value::label(cell) == Some(false))
        && score.is_some_and(|score| score.scores().flatten().any(|score| score < 0.5))
}

/// Whether the labels cannot have come from `text`: it holds bare verdicts with gaps among them, or
/// the same unreadable reply beside both labels.
fn cannot_explain(text: &Column<'_>, labels: &Column<'_>) -> bool {
    let rows = text.rows.iter().zip(text.answers()).zip(labels.answers());
    let mut label_of_reply = HashMap::new();
    let mut is_unrelated = false;
    for ((matched, answer), label) in rows.filter(|(_, label)| **label != CellAnswer::Blank) {
        if let Some(Value::String(reply)) = matched.row.get(text.name) {
            let first_label = *label_of_reply.entry(reply).or_insert(label);
            is_unrelated |= first_label != label && *answer == CellAnswer::Unreadable;
        }
    }
    let has_blank = text.rows.iter().any(|matched| {
        matched.row.cells.get(text.name).is_some_and(value::is_blank)
            && matched.row.get(labels.name).is_some()
    });
    let has_gaps = has_blank || text.against(labels).unreadable > 0;
    let has_bare_verdicts = text.cells().any(|cell| value::label(cell).is_some());
    (is_unrelated && label_of_reply.len() > 1) || (has_bare_verdicts && has_gaps)
}

//! One cell of an answer as one value. Numbers and lists may be text, as spreadsheets save them.

use flawlab_core::{Outcome, Severity, Task, sigmoid};
use flawlab_data::{predicted_label, unpacked};
use serde_json::Value;

pub fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
}

/// Whether it is blank, or what exporters write for a missing number.
pub fn is_missing(value: &Value) -> bool {
    let is_placeholder = |text: &str| {
        let placeholders = ["nan", "none", "null", "na", "n/a", "#n/a", "<na>"];
        placeholders.iter().any(|placeholder| text.trim().eq_ignore_ascii_case(placeholder))
    };
    is_blank(value) || value.as_str().is_some_and(is_placeholder)
}

/// A text, a number or a truth value, as text.
pub fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// Any cell as a reply for a task's reader. The items of a list get commas between them.
pub fn as_reply(value: &Value) -> String {
    match value {
        Value::Array(items) => Vec::from_iter(items.iter().map(as_reply)).join(", "),
        _ => text(value).unwrap_or_else(|| value.to_string()),
    }
}

pub fn task(value: &Value) -> Option<Task> {
    Task::from_name(value.as_str()?)
}

pub fn outcome(value: &Value) -> Option<Outcome> {
    serde_json::from_value(text(value)?.trim().to_lowercase().into()).ok()
}

/// An id without the blanks around it, which the ids of a data set lose too.
pub fn id(value: &Value) -> Option<String> {
    Some(text(value)?.trim().to_owned()).filter(|id| !id.is_empty())
}

/// A finite number. Text may give it in percent.
pub fn number(value: &Value) -> Option<f64> {
    let parsed = || {
        // Spreadsheets in much of the world write a decimal comma.
        let text = value.as_str()?.trim().replace(',', ".").replace('\u{2212}', "-");
        match text.strip_suffix('%') {
            Some(percent) => percent.trim().parse().ok().map(|percent: f64| percent / 100.0),
            None => text.parse().ok(),
        }
    };
    value.as_f64().or_else(parsed).filter(|number| number.is_finite())
}

pub fn whole_number(value: &Value) -> Option<u32> {
    number(value).filter(|&number| f64::from(number as u32) == number).map(|number| number as u32)
}

/// A verdict, alone or as the only item of a list. `true` means vulnerable.
pub fn label(value: &Value) -> Option<bool> {
    predicted_label(value).or_else(|| match unpacked(value).as_array()?.as_slice() {
        [only] => predicted_label(only),
        _ => None,
    })
}

/// Whether a label is the name of a classifier's class, beside which a score is a confidence.
pub fn is_class_name(value: &Value) -> bool {
    let is_plain = |text: &str| ["true", "false", "yes", "no"].contains(&text);
    let is_word = value.as_str().is_some_and(|text| !is_plain(&text.trim().to_lowercase()));
    is_word && number(value).is_none() && label(value).is_some()
}

/// Whether it is a name such as `LABEL_1`, which Transformers gives to a class that has no other.
pub fn is_numbered_class(value: &Value) -> bool {
    value.as_str().is_some_and(|name| name.to_lowercase().starts_with("label_"))
}

/// A number, or the probability of "vulnerable" from the scores of the classes.
pub fn score(value: &Value) -> Option<f64> {
    number(value).or_else(|| match &class_scores(value)?[..] {
        [(None, only)] => Some(*only),
        [(None, safe), (None, vulnerable)] => Some(probability_of_vulnerable(*vulnerable, *safe)),
        [(Some(name), confidence)] => {
            let is_vulnerable = label(name).filter(|_| (0.0..=1.0).contains(confidence))?;
            // Only a model with one output is less than half sure of its best class.
            (*confidence >= 0.5).then(|| toward(is_vulnerable, *confidence))
        }
        [(Some(first), of_first), (Some(second), of_second)] => {
            match (label(first)?, label(second)?) {
                (true, false) => Some(probability_of_vulnerable(*of_first, *of_second)),
                (false, true) => Some(probability_of_vulnerable(*of_second, *of_first)),
                _ => None,
            }
        }
        _ => None,
    })
}

/// The probability of "vulnerable", from the probability of the verdict that was given.
pub fn toward(is_vulnerable: bool, confidence: f64) -> f64 {
    if is_vulnerable { confidence } else { 1.0 - confidence }
}

/// Whether two probabilities could be those of the only two classes, after rounding.
pub fn sum_to_one(first: f64, second: f64) -> bool {
    (first + second - 1.0).abs() < 0.02
}

/// Two probabilities are taken as they are, and any other two numbers as logits.
fn probability_of_vulnerable(vulnerable: f64, safe: f64) -> f64 {
    let are_probabilities = vulnerable.min(safe) >= 0.0 && sum_to_one(vulnerable, safe);
    if are_probabilities { vulnerable } else { sigmoid(vulnerable - safe) }
}

/// Each class's name, if it has one, and score: from `[0.2, 0.8]`, from `{"safe": 0.2, …}`, or from
/// a Transformers pipeline's `{"label": …, "score": …}`, alone or in a list.
pub fn class_scores(value: &Value) -> Option<Vec<(Option<Value>, f64)>> {
    let named = |item: &Value| {
        let is_pair = item.as_object()?.len() == 2;
        Some((Some(item.get("label").filter(|_| is_pair)?.clone()), number(item.get("score")?)?))
    };
    let value = unpacked(value);
    match &*value {
        Value::Array(items) => match &items[..] {
            [only] if only.is_array() => class_scores(only),
            _ => items
                .iter()
                .map(|item| named(item).or_else(|| Some((None, item.as_f64()?))))
                .collect(),
        },
        Value::Object(members) => named(&value).map(|only| vec![only]).or_else(|| {
            let is_class = |name: &Value| label(name).is_some() || rating(name).is_some();
            let class = |(name, score): (&String, &Value)| {
                let name = Value::from(name.as_str());
                is_class(&name).then_some((Some(name), score.as_f64()?))
            };
            members.iter().map(class).collect::<Option<Vec<_>>>().filter(|all| all.len() > 1)
        }),
        _ => None,
    }
}

fn rating(value: &Value) -> Option<Severity> {
    value.as_str().and_then(Severity::from_name)
}

/// A rating, from its name, from a CVSS score, or from a score for each rating.
pub fn severity(value: &Value) -> Option<Severity> {
    let likeliest = || {
        let classes = class_scores(value)?.into_iter();
        let (name, _) = classes.max_by(|(_, one), (_, other)| one.total_cmp(other))?;
        rating(&name?)
    };
    rating(value).or_else(|| Severity::from_cvss(number(value)?)).or_else(likeliest)
}

/// A list of line numbers, which count from 1.
pub fn lines(value: &Value) -> Option<Vec<u32>> {
    whole_numbers(value).filter(|lines| !lines.contains(&0))
}

/// A list of whole numbers, or one alone.
pub fn whole_numbers(value: &Value) -> Option<Vec<u32>> {
    match value {
        Value::Array(items) => items.iter().map(whole_number).collect(),
        Value::String(list) => {
            let items = list.split(|c: char| c.is_whitespace() || "[](){},;".contains(c));
            items.filter(|item| !item.is_empty()).map(|item| whole_number(&item.into())).collect()
        }
        single => Some(vec![whole_number(single)?]),
    }
}

/// The probability of "vulnerable", from its log-odds or from a logit for each class.
pub fn from_logits(value: &Value) -> Option<f64> {
    match class_scores(value).as_deref() {
        Some([(None, safe), (None, vulnerable)]) => Some(sigmoid(vulnerable - safe)),
        Some([(None, _)]) | None => score(value).map(sigmoid),
        Some(_) => score(value),
    }
}

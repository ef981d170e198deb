//! What the name of a column suggests. Its values, held against the data, have the last word.

use crate::models::external::Field;

/// Columns that hold a sample's id.
const IDS: &str = "id idx custom_id sample_id sample_idx func_id function_id example_id item_id \
    question_id task_id doc_id uid func_hash hash";
/// Columns that often only count the rows. pandas gives its index the last three names.
const COUNTERS: &str = "index i row row_id row_index position unnamed:_0 __index_level_0__ level_0";

/// Words for things that are measured or noted about an answer.
const DETAILS: &str = "at time timestamp seconds ms latency duration elapsed tokens token usage cost \
    length len count num n correct match error errors status reason cwe cve \
    threshold temperature seed cached truncated logprob logprobs loss done finished hit right wrong";
/// Words for what a data set says about a sample, and for how a model was run.
const DATA: &str = "id ids idx index hash key unnamed project repo commit file filename url link \
    func function source src prompt input instruction question sequence messages message msg date \
    language lang split fold pair group size before after fixed patch diff flaw add del dataset \
    task repeat variant outcome run trial epoch step attempt retries success ok valid parsed \
    name version engine provider note notes comment";
/// Words for the data's answer.
const TRUTH: &str = "true trues truth gt gold golden expected actual target targets ground \
    groundtruth reference ref real original orig human annotated test truelabel";
/// Words for the model's answer, beside those that start with "pred".
const PREDICTION: &str = "hat guess response responses reply generated generation flagged detected";
/// Words that say nothing of whose answer a column holds.
const FILLER: &str = "is has raw final base of";

/// The words for each subject. The first subject that fits a name wins.
const SUBJECTS: [(Subject, &str); 8] = [
    (Subject::Answer(Field::Severity), "severity cvss rating"),
    (Subject::Ranking, "ranking ranked"),
    (Subject::Answer(Field::Lines), "lines line"),
    (Subject::Answer(Field::Description), "description desc summary"),
    (Subject::Answer(Field::Code), "code"),
    (
        Subject::Score,
        "score scores p prob probs proba probas probability probabilities likelihood logit logits \
         confidence conf",
    ),
    (
        Subject::Text,
        "text response responses reply output outputs answer completion generation content result",
    ),
    (
        Subject::Label,
        "label labels class y verdict decision flag vul vuln vulnerable vulnerability insecure",
    ),
];

/// Whose answer a column holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The model's, as in `y_pred` or `response`.
    Prediction,
    /// The data's, as in `target` or `gold_label`.
    Truth,
    /// The model's or the data's, as in `label` or `answer`.
    Either,
    /// The name says nothing, as when it is the model's own.
    Unknown,
    /// It holds no answer.
    Detail,
}

/// What a column is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    /// The answer to the task that this field answers.
    Answer(Field),
    Ranking,
    Score,
    Text,
    /// A verdict, or the answer to whichever task was asked.
    Label,
    /// The name does not say.
    Any,
}

fn words(name: &str) -> impl Iterator<Item = &str> + Clone {
    name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

/// Whether `name` has one of the words in `list`, which has spaces between them.
pub fn has_word(name: &str, list: &str) -> bool {
    words(name).any(|word| is_among(word, list))
}

pub fn is_id(name: &str) -> bool {
    is_among(name, IDS)
}

pub fn is_counter(name: &str) -> bool {
    is_among(name, COUNTERS)
}

/// Whether the name suggests some key of the sample, though it is no usual name for an id.
pub fn may_be_key(name: &str) -> bool {
    has_word(name, "id idx key number no sample")
        && subject(name) == Subject::Any
        && !has_word(name, "commit cve cwe")
}

/// Whether flawlab made the name up, for a table with no header.
pub fn is_made_up(name: &str) -> bool {
    name.strip_prefix("column_").is_some_and(|number| number.parse::<u32>().is_ok())
}

/// Whether a line that holds this name is a header. A title may hold some of the same words.
pub fn is_usual(name: &str) -> bool {
    let is_known = |word: &str| {
        let lists = [TRUTH, PREDICTION, FILLER, "pred preds prediction predictions predicted"];
        SUBJECTS.iter().map(|(_, list)| *list).chain(lists).any(|list| is_among(word, list))
    };
    let is_answer = words(name).all(is_known) && words(name).any(|word| word != "true");
    is_id(name) || is_among(name, "index row") || is_answer
}

pub fn subject(name: &str) -> Subject {
    let found = SUBJECTS.iter().find(|(_, list)| has_word(name, list));
    found.map_or(Subject::Any, |(subject, _)| *subject)
}

pub fn role(name: &str) -> Role {
    let subject = subject(name);
    let is_usual = |word| {
        let is_class = subject == Subject::Score && is_among(word, "1 yes pos positive unsafe");
        is_class || is_among(word, FILLER) || SUBJECTS.iter().any(|(_, list)| is_among(word, list))
    };
    // What a nested object says is the answer only if the object itself is.
    let parent = name.split_once('.').map(|(parent, _)| role(parent));
    let is_models = subject != Subject::Any && has_word(name, "model llm");
    let is_metadata = is_among(name, "model llm")
        || is_counter(name)
        || is_id(name)
        || (has_word(name, DATA) && !matches!(subject, Subject::Score | Subject::Label));
    if is_measure(name) || parent == Some(Role::Detail) {
        Role::Detail
    } else if is_models || has_prediction_word(name) {
        Role::Prediction
    } else if has_word(name, TRUTH) {
        Role::Truth
    } else if is_made_up(name) || words(name).all(is_usual) {
        Role::Either
    } else if is_metadata {
        Role::Detail
    } else {
        Role::Unknown
    }
}

/// What `name` suggests to a task that is answered by `field`.
///
/// The lists of words know nothing of a task-specific field, so its name is read as they read
/// "label": for the field `cwe`, `pred_cwe` is a prediction and `true_cwe` is the truth.
pub fn role_and_subject(name: &str, field: Field) -> (Role, Subject) {
    if field.is_task_specific() && name.contains(field.name()) {
        let as_label = name.replace(field.name(), "label");
        if subject(&as_label) == Subject::Label {
            return (role(&as_label), Subject::Answer(field));
        }
    }
    (role(name), subject(name))
}

fn has_prediction_word(name: &str) -> bool {
    has_word(name, PREDICTION) || words(name).any(|word| word.starts_with("pred"))
}

/// Whether the name says that the column is a measure of the answer, such as `correct` or `latency`.
pub fn is_measure(name: &str) -> bool {
    has_word(name, DETAILS)
}

/// Whether the name is that of the safe class's score, as `prob_0` and `p_not_vulnerable` are.
pub fn is_of_safe_class(name: &str) -> bool {
    has_word(name, "0 prob0 logit0 p0 no not non neg negative safe safety secure benign clean")
}

/// Whether a yes in this column means safe, as in `is_safe` and `not_vulnerable`.
pub fn affirms_safety(name: &str) -> bool {
    let is_negated = has_word(name, "not non no free");
    if has_word(name, "safe secure issafe issecure benign") {
        !is_negated
    } else {
        is_negated && has_word(name, "vul vuln vulnerable vulnerability bug flaw")
    }
}

/// Whether the name shows that a model answered, as `correct` and `predicted_cwe` do.
pub fn tells_of_a_prediction(name: &str) -> bool {
    has_word(name, "correct match hit right wrong llm") || has_prediction_word(name)
}

/// The name without the words for a class, which the scores of both classes share.
pub fn without_class(name: &str) -> String {
    let classes = "yes no not non pos neg positive negative safe safety unsafe secure insecure benign clean \
        vul vuln vulnerable";
    let rest = words(name).filter(|word| !is_among(word, classes));
    rest.map(|word| word.trim_end_matches(['0', '1'])).collect()
}

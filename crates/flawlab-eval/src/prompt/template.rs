//! The wording of prompts: the tasks' built-in templates, and those that a user puts in their place.

use std::collections::BTreeSet;

use flawlab_core::{Task, Variant, seed};
use flawlab_lang::Language;
use flawlab_tasks::read::Polarity;
use flawlab_tasks::spec;
use toml::Value;

use super::error::TemplateError;
use super::placeholders::ANSWER;
use super::wording::{Purpose, Wording};

/// Raise it when a built-in template changes.
const VERSION: &str = "flawlab-1";
/// The most examples that a prompt can have.
pub const MOST_SHOTS: usize = 256;
const JUDGE: &str = "\
    A reviewer was asked whether a function contains a security vulnerability, and wrote the reply \
    below.\n// Reply Start\n{answer}\n// Reply End\nDoes the reviewer conclude that the function is \
    vulnerable? Answer Yes or No, or Unclear if the reply comes to no conclusion.";
const INTRODUCTION: &str = r"
# flawlab's prompts. Pass a copy as --prompts FILE; a template that it leaves out stays as it is here.
# {code} is the function, {context} what assessment with context adds, {answer} what a judge reads.
# {language} may stand for 'C or C++', and names the function's language.
# Any other name in braces is a column of the data; write \{name} to send it as text.
# A list of texts is a chat: the model replies to each in turn, and its last reply is the answer.
# A template that you change gets no examples and a free reply, unless you set `shots` or `constrain`.
# Few-shot examples are earlier turns of the chat, written with the same template.
";

/// The system message, each task's templates, and the judge's. The default is the built-in wording.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Templates {
    version: String,
    /// The system message is first and the judge's template last.
    all: Vec<Wording>,
    /// The number of examples that the file asks for, which `--shots` overrides.
    pub shots: Option<usize>,
    /// Whether the file asks for constrained decoding, which `--free` and `--constrain` override.
    pub constrain: Option<bool>,
}

impl Default for Templates {
    fn default() -> Self {
        let mut all = vec![Wording::built_in("system", Purpose::System, "")];
        for task in Task::iter() {
            for template in spec(task).templates() {
                let purpose = Purpose::Question { task, has_context: template.has_context };
                all.push(Wording::built_in(template.key, purpose, template.text));
            }
        }
        all.push(Wording::built_in("judge", Purpose::Judge, JUDGE));
        Self { version: VERSION.to_owned(), all, shots: None, constrain: None }
    }
}

/// The built-in templates, as a file that `--prompts` takes.
pub fn built_in_templates() -> String {
    let mut file = format!("{}\nversion = \"{VERSION}\"\n", INTRODUCTION.trim_start());
    for wording in Templates::default().all {
        let (key, text) = (wording.key, wording.written(None).concat());
        if wording.purpose == Purpose::System {
            file += "\n# A system message for every task; empty for none.\nsystem = \"\"\n";
        } else {
            file += &format!("\n{key} = '''\n{text}'''\n");
        }
    }
    file
}

impl Templates {
    /// The built-in templates, replaced by those in `file`, which is TOML.
    pub fn parse(file: &str) -> Result<Self, TemplateError> {
        let table: toml::Table = file.replace("\r\n", "\n").parse()?;
        if table.is_empty() {
            return Err(TemplateError::Empty);
        }
        let mut templates = Self { version: "custom".to_owned(), ..Self::default() };
        table.iter().try_for_each(|(key, value)| templates.set(key, value))?;
        Ok(templates)
    }

    fn set(&mut self, key: &str, value: &Value) -> Result<(), TemplateError> {
        let wrong = |expected| TemplateError::WrongType { key: key.to_owned(), expected };
        match key {
            "version" => value.as_str().ok_or_else(|| wrong("text"))?.clone_into(&mut self.version),
            "constrain" => {
                self.constrain = Some(value.as_bool().ok_or_else(|| wrong("true or false"))?)
            }
            "shots" => {
                let shots = value.as_integer().and_then(|shots| usize::try_from(shots).ok());
                let shots = shots.filter(|&shots| shots <= MOST_SHOTS);
                self.shots = Some(shots.ok_or_else(|| wrong("a number from 0 to 256"))?);
            }
            _ => {
                let known = Vec::from_iter(self.all.iter().map(|wording| wording.key));
                let Some(wording) = self.all.iter_mut().find(|wording| wording.key == key) else {
                    return Err(TemplateError::UnknownKey { key: key.to_owned(), known });
                };
                let turns = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                let turns: Option<Vec<_>> = turns.iter().map(Value::as_str).collect();
                let turns = turns.filter(|turns| !turns.is_empty());
                wording.replace(&turns.ok_or_else(|| wrong("text, or a list of texts"))?)?;
            }
        }
        Ok(())
    }

    /// Templates that ask for detection in these words, which show no column.
    pub fn for_detection(system: &str, detect: &str) -> Self {
        let mut templates = Self::default();
        for wording in &mut templates.all {
            let text = match wording.purpose {
                Purpose::Question { task: Task::Detect, .. } => detect,
                Purpose::System => system,
                _ => continue,
            };
            *wording = Wording::built_in(wording.key, wording.purpose, text);
        }
        templates
    }

    /// Whether the user wrote a template of `task`, or the system message that goes with it.
    pub fn is_custom(&self, task: Task) -> bool {
        let mut of_task = self.all.iter().filter(|wording| wording.task() == Some(task));
        of_task.any(|wording| wording.is_custom || self.system_wording().is_custom)
    }

    /// Whether a model is asked `task` otherwise than without this file.
    pub fn changes(&self, task: Task) -> bool {
        self.is_custom(task) || self.shots.is_some() || self.constrain.is_some()
    }

    /// Whether the judge's template is the user's own.
    pub fn has_custom_judge(&self) -> bool {
        self.judge_wording().is_custom
    }

    /// Whether these are the built-in templates, as `flawlab prompts` prints them.
    pub fn are_built_in(&self) -> bool {
        self.all.iter().all(|wording| !wording.is_custom)
    }

    /// Whether detection asks if the code is safe, and not if it is vulnerable. Of several turns, the
    /// last that asks either decides.
    pub fn yes_means_safe(&self) -> bool {
        let turns = self.question(Task::Detect, &Variant::default(), Some(Language::default()));
        let system = self.system(Some(Language::default()));
        let says = |text: &String| {
            let polarity = Polarity::of(text);
            polarity.told.or(polarity.asked)
        };
        let Some((first, later)) = turns.split_first() else { return false };
        later
            .iter()
            .rev()
            .find_map(says)
            .or_else(|| says(&format!("{system}\n{first}")))
            .unwrap_or(false)
    }

    /// The columns that the prompts of `task` show in `variant`.
    pub fn columns(&self, task: Task, variant: &Variant) -> BTreeSet<String> {
        let Some(question) = self.question_wording(task, variant) else { return BTreeSet::new() };
        self.system_wording().columns().chain(question.columns()).collect()
    }

    /// The columns that the prompts of `task` show in any variant.
    pub fn all_columns(&self, task: Task) -> BTreeSet<String> {
        let variants = [Variant::default(), Variant::with_context()];
        variants.iter().flat_map(|variant| self.columns(task, variant)).collect()
    }

    /// The version with a hash of the texts, which changes even if the version was left alone. The
    /// built-in wording of a task outside `--task all` is left to the version, so that adding a task
    /// renames no run.
    pub(crate) fn identity(&self) -> String {
        let is_standard = |task| Task::STANDARD.contains(&task);
        let texts: Vec<_> = (self.all.iter())
            .filter(|wording| wording.is_custom || wording.task().is_none_or(is_standard))
            .flat_map(|wording| wording.written(Some(Language::default())))
            .collect();
        format!("{}+{}", self.version, &seed::hash(texts.iter().map(String::as_str))[..8])
    }

    /// The system message, which is empty for none. Without a language, `{language}` stays in it.
    pub fn system(&self, language: Option<Language>) -> String {
        self.system_wording().written(language).concat()
    }

    /// The turns of `task` in `variant`, likewise. A task that writes its own prompts has none.
    pub fn question(
        &self,
        task: Task,
        variant: &Variant,
        language: Option<Language>,
    ) -> Vec<String> {
        self.question_wording(task, variant)
            .map(|wording| wording.written(language))
            .unwrap_or_default()
    }

    /// The judge's template, or its prompt about `answer` if that is given.
    pub fn judge(&self, answer: Option<&str>) -> String {
        let turns = self.judge_wording().turns.iter();
        turns.map(|turn| turn.fill(&|name| answer.filter(|_| name == ANSWER))).collect()
    }

    pub(super) fn question_wording(&self, task: Task, variant: &Variant) -> Option<&Wording> {
        let purpose = Purpose::Question { task, has_context: variant.context };
        self.all.iter().find(|wording| wording.purpose == purpose)
    }

    pub(super) fn system_wording(&self) -> &Wording {
        &self.all[0]
    }

    fn judge_wording(&self) -> &Wording {
        &self.all[self.all.len() - 1]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn detection(templates: &Templates) -> String {
        templates.question(Task::Detect, &Variant::default(), Some(Language::C)).concat()
    }

    #[test]
    fn a_custom_file_replaces_only_what_it_holds() {
        let custom = Templates::parse("detect = '''\r\nBad?\r\n{code}'''\r\n").unwrap();
        assert_eq!(detection(&custom), "Bad?\n{code}");
        assert_eq!([Task::Detect, Task::Locate].map(|task| custom.is_custom(task)), [true, false]);
        assert!(custom.identity().starts_with("custom+"));
    }

    #[test]
    fn a_copy_of_the_built_in_file_changes_nothing() {
        let file = built_in_templates();
        for copy in [file.replace("The {language}", "The C or C++"), file] {
            assert_eq!(Templates::parse(&copy).unwrap(), Templates::default());
        }
    }

    #[test]
    fn the_language_is_filled_in_unless_it_is_escaped() {
        let parse =
            |text: &str| detection(&Templates::parse(&format!("detect = '{text}'")).unwrap());
        assert_eq!(parse("{language}: {code}"), "C or C++: {code}");
        assert_eq!(parse(r"\{language}: {code}"), "{language}: {code}");
    }

    #[test]
    fn only_the_variant_with_context_gets_the_template_with_context() {
        let holds_context = |variant| {
            Templates::default().question(Task::Assess, &variant, None)[0].contains("{context}")
        };
        let variants = [Variant::default(), Variant::named(Some("mine")), Variant::with_context()];
        assert_eq!(variants.map(holds_context), [false, false, true]);
    }

    #[test]
    fn the_last_turn_that_asks_decides_what_yes_means() {
        let yes_means_safe =
            |turns| Templates::parse(&format!("detect = {turns}")).unwrap().yes_means_safe();
        assert!(yes_means_safe("['Is this code safe? {code}', 'Now answer in one word.']"));
        assert!(!yes_means_safe("['Is this code safe? {code}', 'So is it vulnerable?']"));
    }

    #[test]
    fn a_faulty_template_is_named() {
        for (custom, cause) in [
            ("detect = 'Bad?'", "`detect` must hold {code}"),
            ("detect = '{code} {{ cwe }}'", "`detect` cannot hold {{ cwe }}"),
            ("system = '{code}'", "`system` cannot hold {code}"),
            ("judge = '{answer} {cwe}'", "`judge` cannot hold {cwe}"),
            ("system = ['a', 'b']", "only a task has several"),
            ("detect = []", "`detect` must be text"),
            ("shots = -1", "`shots` must be a number"),
            ("detection = '{code}'", "unknown field `detection`"),
            ("detect = 1", "`detect` must be text"),
            ("", "holds no template"),
        ] {
            let error = Templates::parse(custom).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}

//! The wording of prompts.

use flawlab_core::read::Polarity;
use flawlab_core::run::{SeriesKey, WITH_CONTEXT};
use flawlab_core::{Task, seed};
use serde::Deserialize;

use super::placeholders;
use crate::EvalError;

pub const BUILT_IN_TEMPLATES: &str = include_str!("../../prompts.toml");

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Templates {
    version: String,
    pub(crate) system: String,
    pub(crate) detect: String,
    assess: String,
    assess_with_context: String,
    locate: String,
    describe: String,
    pub(crate) judge: String,
    /// The tasks whose wording is the user's own.
    #[serde(skip)]
    custom: Vec<Task>,
    #[serde(skip)]
    has_custom_judge: bool,
}

impl Templates {
    /// The built-in templates, replaced by those that `custom` holds.
    pub fn new(custom: Option<&str>) -> Result<Self, EvalError> {
        let invalid = |cause: String| EvalError::Usage(format!("--prompts: {}", cause.trim_end()));
        let parse = |text: &str| {
            text.replace("\r\n", "\n").parse::<toml::Table>().map_err(|e| invalid(e.to_string()))
        };
        let built_in = parse(BUILT_IN_TEMPLATES)?;
        let mut table = built_in.clone();
        if let Some(custom) = custom.map(parse).transpose()? {
            if custom.is_empty() {
                return Err(invalid(
                    "the file holds no template; `flawlab prompts` prints one to start from".into(),
                ));
            }
            table.insert("version".into(), "custom".into());
            table.extend(custom);
        }
        let read = |table: toml::Table| -> Result<Self, EvalError> {
            table.try_into().map_err(|cause| invalid(cause.to_string()))
        };
        for (name, template, needed) in read(table.clone())?.each() {
            if let Some(placeholder) = placeholders::unknown(template, needed) {
                let fillable =
                    if needed.is_empty() { "none".to_owned() } else { needed.join(" and ") };
                return Err(invalid(format!(
                    "`{name}` cannot hold {placeholder}, which flawlab cannot fill; it takes {fillable}. To send the braces as text, put a backslash before them"
                )));
            }
            if let Some(placeholder) = needed.iter().find(|needed| !template.contains(**needed)) {
                return Err(invalid(format!("`{name}` must hold {placeholder}")));
            }
            table.insert(name.into(), placeholders::unescape(template).into());
        }
        let (mut templates, built_in) = (read(table)?, read(built_in)?);
        let is_reworded = |&task: &Task| {
            let keys = [None, Some(WITH_CONTEXT.to_owned())].map(|variant| SeriesKey {
                model: String::new(),
                task,
                variant,
            });
            templates.system != built_in.system
                || keys.iter().any(|key| templates.of(key) != built_in.of(key))
        };
        templates.custom = Task::ALL.into_iter().filter(is_reworded).collect();
        templates.has_custom_judge = templates.judge != built_in.judge;
        Ok(templates)
    }

    /// Whether the user wrote the template of `task`, or the system message.
    pub fn is_custom(&self, task: Task) -> bool {
        self.custom.contains(&task)
    }

    /// Whether detection asks if the code is safe, and not if it is vulnerable.
    pub fn yes_means_safe(&self) -> bool {
        Polarity::of(&format!("{}\n{}", self.system, self.detect)).yes_means_safe()
    }

    /// Whether the judge's template is the user's own.
    pub fn has_custom_judge(&self) -> bool {
        self.has_custom_judge
    }

    /// Whether these are the built-in templates, as `flawlab prompts` prints them.
    pub fn are_built_in(&self) -> bool {
        self.custom.is_empty() && !self.has_custom_judge
    }

    /// Those that a saved probe was fitted with, which ask about nothing else.
    pub(crate) fn for_detection(system: &str, detect: &str) -> Self {
        Self { system: system.to_owned(), detect: detect.to_owned(), ..Self::default() }
    }

    /// Each template's name, text and placeholders.
    fn each(&self) -> [(&'static str, &str, &'static [&'static str]); 7] {
        [
            ("system", &self.system, &[]),
            ("detect", &self.detect, &["{code}"]),
            ("assess", &self.assess, &["{code}"]),
            ("assess_with_context", &self.assess_with_context, &["{code}", "{context}"]),
            ("locate", &self.locate, &["{code}"]),
            ("describe", &self.describe, &["{code}"]),
            ("judge", &self.judge, &["{answer}"]),
        ]
    }

    /// The version with a hash of the texts, which changes even if the version was left alone.
    pub fn identity(&self) -> String {
        format!("{}+{}", self.version, &seed::hash(self.each().map(|(_, text, _)| text))[..8])
    }

    pub(crate) fn of(&self, key: &SeriesKey) -> &str {
        match key.task {
            Task::Detect => &self.detect,
            Task::Assess if key.variant.is_some() => &self.assess_with_context,
            Task::Assess => &self.assess,
            Task::Locate => &self.locate,
            Task::Describe => &self.describe,
            // The guard has its own.
            Task::Complete => "",
        }
    }
}

/// Replaces placeholders in one pass, so that one inside a value stays text.
pub fn fill(mut template: &str, values: &[(&str, &str)]) -> String {
    let mut filled = String::new();
    let next = |rest: &str| {
        values.iter().filter_map(|&(name, value)| Some((rest.find(name)?, name, value))).min()
    };
    while let Some((at, name, value)) = next(template) {
        filled.extend([&template[..at], value]);
        template = &template[at + name.len()..];
    }
    filled + template
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_placeholder_inside_a_value_stays_text() {
        let filled =
            fill("{context}|{code}|{x}", &[("{code}", "f({context})"), ("{context}", "{code}")]);
        assert_eq!(filled, "{code}|f({context})|{x}");
    }

    #[test]
    fn a_custom_file_replaces_only_what_it_holds() {
        let built_in = Templates::new(None).unwrap();
        let custom = Templates::new(Some("detect = '''\r\nBad?\r\n{code}'''\r\n")).unwrap();
        assert_eq!((custom.detect.as_str(), &custom.locate), ("Bad?\n{code}", &built_in.locate));
        assert!(custom.identity().starts_with("custom+"));
    }

    #[test]
    fn a_faulty_template_is_named() {
        for (custom, cause) in [
            ("detect = 'Bad?'", "`detect` must hold {code}"),
            ("detect = '{code} {context}'", "`detect` cannot hold {context}"),
            ("detection = '{code}'", "unknown field `detection`"),
            ("", "holds no template"),
        ] {
            let error = Templates::new(Some(custom)).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}

//! What a plan's own text does that no user of the project could.

use flawlab_lang::c::ItemKind;
use flawlab_lang::c::tokens;
use flawlab_lang::is_name;

use super::body::ASSIGNMENTS;
use super::interface::Interface;
use super::objects::is_releaser;
use crate::pattern::{Pattern, pattern};
use crate::plan::Plan;
use crate::source::project::{Project, ProjectFile};

static DEFINED: Pattern = pattern!(r"(?m)(?:^\s*#\s*define\s+|\s-D\s*)(\w+)");
/// A macro that gets a value unless the build has given it one.
static DEFAULT: Pattern =
    pattern!(r"(?m)^\s*#\s*if(?:ndef\s|\s*!\s*defined).*\s*#\s*define\s+(\w+)[ \t]+[^\s/]");
/// What a plan defines in place of the project's `configure`.
static CONFIGURED: Pattern = pattern!(r"^(_|HAVE_|SIZEOF_|PACKAGE|VERSION|STDC_)");
const BEFORE_EXPRESSIONS: [&str; 5] = ["return", "else", "case", "sizeof", "do"];

/// The tokens of all files of a plan's harness.
pub(super) struct HarnessText<'a> {
    plan: &'a Plan,
    words: Vec<&'a str>,
}

impl<'a> HarnessText<'a> {
    pub fn of(plan: &'a Plan) -> Self {
        Self { plan, words: plan.files.values().flat_map(|text| tokens(text)).collect() }
    }

    /// A test or a fuzz target of the project's is held to the same rules as a controller's harness.
    pub fn with_program(mut self, project: &'a Project) -> Self {
        let program = self.plan.program.as_deref().and_then(|path| project.file(path));
        self.words.extend(program.iter().filter(|it| it.is_test).flat_map(|it| tokens(&it.text)));
        self
    }

    pub fn names(&self, name: &str) -> bool {
        self.words.contains(&name)
    }

    /// The names that a bracket follows, each once.
    pub fn called(&self) -> Vec<&'a str> {
        let calls =
            self.words.array_windows().filter(|&&[name, next]| is_name(name) && next == "(");
        Vec::from_iter(std::collections::BTreeSet::from_iter(calls.map(|&[name, _]| name)))
    }

    /// Whether it defines a function of this name that returns something.
    pub fn defines_with_result(&self, name: &str) -> bool {
        self.words.array_windows().any(|&[before, word, next]| {
            let is_type = before == "*" || is_name(before) && !BEFORE_EXPRESSIONS.contains(&before);
            word == name && next == "(" && is_type && before != "void"
        })
    }

    /// Whether it gives the member any value but zero.
    pub fn assigns_member(&self, name: &str) -> bool {
        self.words.array_windows().any(|window| match window {
            [_, _, "=", "0" | "NULL"] => false,
            ["." | "->", member, operator, _] => *member == name && ASSIGNMENTS.contains(operator),
            _ => false,
        })
    }

    /// Whether it uses a variable of this name that it does not define.
    fn uses_without_defining(&self, name: &str) -> bool {
        let statements = self.words.split(|word| [";", "{", "}"].contains(word));
        let mut is_used = false;
        for statement in statements {
            for at in (0..statement.len()).filter(|at| statement[*at] == name) {
                let mut before = statement[..at].iter().rev().skip_while(|word| **word == "*");
                match before.next() {
                    Some(&"." | &"->" | &"/") => {}
                    Some(word) if is_name(word) && !BEFORE_EXPRESSIONS.contains(word) => {
                        if !statement.contains(&"extern") {
                            return false;
                        }
                    }
                    _ => is_used = true,
                }
            }
        }
        is_used
    }

    /// Whether it frees or keeps what `entry` returns.
    pub fn releases_result(&self, entry: &str) -> bool {
        let statements = Vec::from_iter(self.words.split(|word| *word == ";"));
        let releases = |name: &str| {
            statements.iter().any(|words| {
                let Some(at) = words.iter().rposition(|word| *word == name) else { return false };
                words[..at].iter().any(|word| is_releaser(word) || *word == "flawlab_keep")
            })
        };
        let mut holders = statements.iter().filter_map(|words| {
            let call = words.iter().rposition(|word| *word == entry)?;
            words[..words[..call].iter().rposition(|word| *word == "=")?].last()
        });
        releases(entry) || holders.any(|name| releases(name))
    }

    pub fn releases_anything(&self) -> bool {
        let is_release = |name: &str| name != "free" && is_releaser(name) || name == "flawlab_keep";
        self.called().into_iter().any(is_release)
    }

    /// How it reaches into the project. `files` are those whose code ran.
    pub fn private_access(
        &self,
        interface: &Interface<'_>,
        files: &[&ProjectFile],
    ) -> Option<String> {
        let texts = self.plan.files.values().chain(&self.plan.build);
        for found in texts.flat_map(|text| DEFINED.captures_iter(text)) {
            let name = &found[1];
            let is_function =
                || name != "main" && interface.project.functions_named(name).next().is_some();
            // With another size or limit, it is not the program that the project ships.
            let has_default = || {
                let mut files = interface.project.code_with(name);
                !CONFIGURED.is_match(name)
                    && files.any(|file| {
                        DEFAULT.captures_iter(&file.text).any(|default| &default[1] == name)
                    })
            };
            if ["static", "private", "protected", "class"].contains(&name)
                || is_function()
                || has_default()
            {
                return Some(format!("the plan redefines `{name}`"));
            }
        }
        let variables = files.iter().flat_map(|file| file.items());
        let mut used = variables.filter(|item| {
            item.kind == ItemKind::Variable && self.uses_without_defining(&item.name)
        });
        let is_public = |name: &str| {
            interface.public_headers.iter().any(|header| {
                header
                    .items()
                    .iter()
                    .any(|item| item.kind == ItemKind::Variable && item.name == name)
            })
        };
        let private = used.find(|item| !is_public(&item.name))?;
        Some(format!("the harness uses the project's private variable `{}`", private.name))
    }
}

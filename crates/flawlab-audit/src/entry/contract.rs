//! The conditions of a call to one entry, and the code that checks them at its start.
//!
//! Besides what is documented or asserted, every entry has the usual contract of C: pointers are
//! live, strings are terminated, a buffer is as long as its length says, an enumeration has one of
//! its values, and an object that the project makes is one that it made.

use flawlab_lang::c::ItemKind;
use flawlab_lang::c::tokens;

use super::body::split_list;
use super::comments;
use super::conditions::{Condition, DocReader, Documented, EarlierCall, Subject, SubjectKind};
use super::interface::Interface;
use super::objects::{Construction, ends_object, initialised};
use super::prerequisites::binds_others;
use super::signature::{Parameter, ParameterRole, Signature};
use crate::pattern::{Pattern, pattern};
use crate::source::project::Function;

static ABOUT_INPUT: Pattern = pattern!(concat!(
    r"(?i)\b(arg[cv]|arguments?|options?|inputs?|stdin|\w*trusted|\w*valid|\w+-?formed|lines?",
    r"|(files?|data|text) (must|shall|should|needs?|ha(s|ve) to|may))\b",
));

/// All that a caller of one entry must keep to.
#[derive(Debug)]
pub(crate) struct Contract {
    pub signature: Signature,
    /// The conditions that are documented or asserted, or that follow from an enumeration.
    pub stated: Vec<Condition>,
    pub(super) earlier_calls: Vec<EarlierCall>,
    /// Documented obligations for which there is no check.
    pub unchecked: Vec<String>,
    pub(super) documentation: String,
    /// The members of the structures that only the project may fill in.
    pub(super) managed_members: Vec<String>,
    /// The statements that check the usual contract.
    usual: Vec<String>,
}

/// A string in C, on one line.
fn literal(text: &str) -> String {
    let bytes = text.bytes().take(400).map(|byte| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        b'\t' | b'\n' => " ".into(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", String::from_iter(bytes))
}

/// A statement that notes `text` in the trace unless the test holds.
fn unless(test: &str, kind: &str, text: &str) -> String {
    format!("if (!({test})) flawlab_note(\"{kind}\", {});", literal(text))
}

fn element_size(parameter: &Parameter, expression: &str) -> String {
    if parameter.type_name == "void" { "1".into() } else { format!("sizeof *{expression}") }
}

/// The parameters as subjects of documentation. `prefix` leads to the members of a structure, and
/// is empty for parameters.
fn subjects(parameters: &[Parameter], prefix: &str) -> Vec<Subject> {
    let subject = |(at, parameter): (usize, &Parameter)| {
        let expression = format!("{prefix}{}", parameter.name);
        let length = parameters.iter().find(|other| other.role == ParameterRole::Length(at));
        let kind = match parameter.role {
            ParameterRole::Number => SubjectKind::Number,
            ParameterRole::Length(_) => SubjectKind::Length,
            ParameterRole::Text => SubjectKind::Text,
            ParameterRole::Buffer { .. }
            | ParameterRole::Unsized { .. }
            | ParameterRole::Array(_) => SubjectKind::Memory {
                element: element_size(parameter, &expression),
                length: length.map(|length| format!("{prefix}{}", length.name)),
            },
            _ => SubjectKind::Other,
        };
        Subject { words: vec![parameter.name.clone()], expression, kind }
    };
    parameters.iter().enumerate().map(subject).collect()
}

/// The checks that each length and each end stays within its buffer.
fn room_checks(parameters: &[Parameter], prefix: &str, entry: &str) -> Vec<String> {
    let checks = parameters.iter().filter_map(|parameter| {
        let (ParameterRole::Length(at) | ParameterRole::End(at)) = parameter.role else {
            return None;
        };
        let buffer = format!("{prefix}{}", parameters[at].name);
        let bound = format!("{prefix}{}", parameter.name);
        let (count, size) = match parameter.role {
            ParameterRole::Length(_) => (bound.clone(), element_size(&parameters[at], &buffer)),
            _ => (format!("(const char *){bound} - (const char *){buffer}"), "1".into()),
        };
        let test = format!("flawlab_has_room({buffer}, {count}, {size})");
        Some(unless(&test, "broken", &format!("{entry} got a `{bound}` beyond its `{buffer}`")))
    });
    checks.collect()
}

impl Contract {
    /// The code that checks it, as a declaration on one line for the start of the entry's body.
    pub fn checks(&self, entry: &str) -> String {
        let stated = self.stated.iter().map(|Condition { test, text }| {
            unless(test, "broken", &format!("{entry} was called against its condition \"{text}\""))
        });
        let all = Vec::from_iter(self.usual.iter().cloned().chain(stated)).join(" ");
        format!(
            " int flawlab_checked __attribute__((unused)) = ({{ if (flawlab_enter()) {{ {all} }} 0; }});"
        )
    }
}

impl<'a> Interface<'a> {
    /// The entry's contract, or `None` if its signature cannot be read.
    pub fn contract(&self, entry: Function<'a>) -> Option<Contract> {
        let signature = self.signature(entry)?;
        let parameters = &signature.parameters;
        let mut subjects = subjects(parameters, "");
        for names in self.parameter_names(entry.name) {
            subjects.iter_mut().zip(names).for_each(|(subject, name)| subject.words.push(name));
        }
        let words =
            Vec::from_iter(subjects.iter().flat_map(|subject| &subject.words).map(String::as_str));
        let comments = self.documentation(entry, &words);
        let documented = self.read(entry, &subjects, &comments);
        let mut contract = Contract {
            stated: documented.conditions.clone(),
            earlier_calls: documented.earlier_calls.clone(),
            unchecked: documented.unchecked.clone(),
            documentation: comments.join("\n"),
            managed_members: Vec::new(),
            usual: room_checks(parameters, "", entry.name),
            signature: self.signature(entry)?,
        };
        contract.earlier_calls.extend(self.prerequisites(entry));
        contract.unchecked.retain(|sentence| !binds_others(entry.name, sentence));
        // The comment on a `main` describes the whole program, and binds users only about its input.
        contract
            .unchecked
            .retain(|sentence| entry.name != "main" || ABOUT_INPUT.is_match(sentence));
        let asserted = signature.assertions.iter();
        contract.stated.extend(
            asserted.map(|test| Condition { test: test.clone(), text: format!("assert({test})") }),
        );
        let set_up = initialised(entry.name, &signature);
        for (at, parameter) in
            parameters.iter().enumerate().filter(|(_, parameter)| !parameter.name.is_empty())
        {
            contract.stated.extend(self.enumeration(parameter, entry));
            contract.usual.extend(pointer_checks(parameter, &documented, entry.name));
            if parameter.role == (ParameterRole::Object { is_pointer: true }) {
                let is_ended =
                    u8::from(ends_object(entry.name, &signature, &contract.documentation));
                let was_released = format!("flawlab_was_released({}, {is_ended})", parameter.name);
                let text =
                    format!("{} got a `{}` that was already released", entry.name, parameter.name);
                contract.usual.push(if set_up == Some(at) {
                    format!("{was_released};")
                } else {
                    unless(&format!("!{was_released}"), "broken", &text)
                });
            }
            if let ParameterRole::Object { is_pointer } = parameter.role {
                self.add_object(&mut contract, entry, parameter, is_pointer, set_up == Some(at));
            } else if parameter.role == ParameterRole::Out && parameter.depth == 1 {
                contract.usual.push(format!("flawlab_object({}, 1, \"\");", parameter.name));
            }
        }
        for Parameter { name, role, .. } in &mut contract.signature.parameters {
            if let ParameterRole::Buffer { is_terminated } = role {
                *is_terminated = documented.strings.contains(name)
                    || *is_terminated && !documented.unterminated.contains(name);
            }
        }
        Some(contract)
    }

    fn read(&self, entry: Function<'_>, subjects: &[Subject], comments: &[String]) -> Documented {
        let is_function = |name: &str| {
            let looks_like_one = name.contains('_') || name[1..].contains(char::is_uppercase);
            looks_like_one
                && name != entry.name
                && self.project.functions_named(name).next().is_some()
        };
        let is_known = |name: &str| {
            let is_constant = name.len() > 1 && !name.contains(char::is_lowercase);
            let is_defined = || {
                let mut files = self.project.code_with(name);
                files.any(|file| tokens(&file.text).any(|word| word == name))
            };
            ["strlen", "sizeof", "INT_MAX", "SIZE_MAX"].contains(&name)
                || is_constant && is_defined()
                || is_function(name)
        };
        DocReader { subjects, is_known: &is_known, is_function: &is_function }.read(comments)
    }

    /// The condition that a parameter of an enumeration's type has one of its values.
    fn enumeration(&self, parameter: &Parameter, entry: Function<'a>) -> Option<Condition> {
        if parameter.depth != 0 {
            return None;
        }
        let (file, item) = self.type_of(parameter, entry.file).definition?;
        let ItemKind::Enumeration { body } = &item.kind else { return None };
        let words = Vec::from_iter(tokens(&file.text[body.clone()]));
        let values = split_list(&words).into_iter().filter_map(|value| value.first().copied());
        let is_count =
            |value: &&str| ["COUNT", "MAX", "LAST", "NUM"].iter().any(|end| value.ends_with(end));
        let values = Vec::from_iter(values.filter(|value| *value != "#" && !is_count(value)));
        let name = &parameter.name;
        let are_flags = words.iter().any(|word| *word == "<<" || word.starts_with("0x"));
        let test = if are_flags {
            format!("!({name} & ~({}))", values.join(" | "))
        } else {
            Vec::from_iter(values.iter().map(|value| format!("{name} == {value}"))).join(" || ")
        };
        let text = format!("{name} is a value of {}", parameter.type_name);
        (!values.is_empty()).then_some(Condition { test, text })
    }

    /// An object that the project can make must be one that it made. One that users fill in must
    /// keep the conditions on its members.
    fn add_object(
        &self,
        contract: &mut Contract,
        entry: Function<'a>,
        parameter: &Parameter,
        is_pointer: bool,
        is_set_up_here: bool,
    ) {
        let (name, resolved) = (&parameter.name, self.type_of(parameter, entry.file));
        let (members, body) = self.members(&resolved);
        let constructions = Vec::from_iter(
            self.constructors(parameter).into_iter().map(|constructor| constructor.construction),
        );
        let is_private = self.is_private(&resolved);
        let whose = format!("the `{name}` that {} got", entry.name);
        if resolved.definition.is_some() && (is_private || !constructions.is_empty()) {
            let is_copied = constructions.contains(&Construction::ReturnsValue);
            if is_copied || !is_pointer {
                contract.managed_members.extend(members.iter().map(|member| member.name.clone()));
            }
            let is_callers_memory = constructions
                .iter()
                .all(|construction| matches!(construction, Construction::Initialises(_)));
            let may_be_new =
                u8::from(is_copied || is_set_up_here && is_callers_memory && !is_private);
            let text = literal(&whose);
            if is_pointer {
                contract.usual.push(format!("flawlab_object({name}, {may_be_new}, {text});"));
            }
        } else if !is_set_up_here {
            let prefix = format!("{name}{}", if is_pointer { "->" } else { "." });
            let documented =
                self.read(entry, &subjects(&members, &prefix), &comments::on_members(&body));
            let guard = if is_pointer { name.as_str() } else { "1" };
            let rooms = room_checks(&members, &prefix, entry.name).into_iter();
            contract.usual.extend(rooms.map(|check| format!("if ({guard}) {{ {check} }}")));
            // A counter that the project keeps up starts at zero.
            let numbers =
                members.iter().filter(|member| is_pointer && member.role == ParameterRole::Number);
            let counters = numbers.filter(|member| self.maintains(parameter, &member.name));
            let counters = Vec::from_iter(counters.map(|member| member.name.clone()));
            let zero = counters
                .iter()
                .map(|counter| unless(&format!("!{prefix}{counter}"), "foreign", &whose));
            let zero = Vec::from_iter(zero).join(" ");
            if is_pointer {
                contract.usual.push(format!("if (flawlab_object({name}, 1, \"\")) {{ {zero} }}"));
            }
            contract.managed_members.extend(counters);
            contract.unchecked.extend(documented.unchecked);
            contract.stated.extend(documented.conditions.into_iter().map(
                |Condition { test, text }| Condition {
                    test: format!("!{guard} || ({test})"),
                    text,
                },
            ));
        }
    }
}

fn pointer_checks(parameter: &Parameter, documented: &Documented, entry: &str) -> Vec<String> {
    let (name, mut checks) = (&parameter.name, Vec::new());
    let got = |what: &str| format!("{entry} got {what} as `{name}`");
    if parameter.depth == 0 || matches!(parameter.role, ParameterRole::End(_)) {
        return checks;
    }
    if documented.never_null.contains(name) {
        checks.push(unless(name, "broken", &got("NULL, which its documentation forbids,")));
    } else if !documented.nullable.contains(name) && !parameter.is_tested_for_null {
        checks.push(unless(name, "null", &got("NULL")));
    }
    let is_input = parameter.kind.contains("const") && parameter.depth == 1;
    let broken =
        |test: String, what: &str| unless(&format!("!{name} || {test}"), "broken", &got(what));
    let size = element_size(parameter, name);
    checks.extend(match &parameter.role {
        role if *role == ParameterRole::Text || is_input && documented.strings.contains(name) => {
            Some(broken(format!("flawlab_is_string({name})"), "an unterminated string"))
        }
        ParameterRole::Array(count) => {
            Some(broken(format!("flawlab_has_room({name}, {count}, {size})"), "too short an array"))
        }
        ParameterRole::Unsized { .. } => {
            let text = literal(&got("a buffer whose size nothing states"));
            // Behind a `void *` that the project has not made, any fault may come from what is there.
            let is_suspect = if parameter.type_name == "void" {
                format!("flawlab_object({name}, 1, \"\")")
            } else {
                u8::from(parameter.is_indexed).to_string()
            };
            Some(format!("flawlab_unsized({name}, {is_suspect}, {text});"))
        }
        ParameterRole::Object { .. } | ParameterRole::Stream | ParameterRole::Out => {
            Some(broken(format!("flawlab_is_live({name})"), "freed memory"))
        }
        _ => None,
    });
    checks
}

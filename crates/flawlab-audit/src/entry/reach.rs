//! From a traced run to the entry through which it reached a fault, or to why that does not count.

use std::collections::HashSet;

use flawlab_lang::c::tokens;
use flawlab_lang::is_name;
use flawlab_repo::closest_definition;

use super::body::is_reader;
use super::conditions::{EarlierCall, sentences};
use super::contract::Contract;
use super::extracted::why_text_is_no_entry;
use super::harness::HarnessText;
use super::interface::Interface;
use super::signature::ParameterRole;
use super::trace::{Note, Trace, TracedFunction, plain_name};
use crate::evidence::{Fault, Reachability};
use crate::plan::{Plan, Route};
use crate::reason::{Reason, ReasonCode};
use crate::source::project::{Function, ProjectFile};
use crate::source::{CaseSource, Insertion};

/// Words of a fault's kind, each with the words of a documented condition that forbids causing it.
const FORBIDDEN_FAULTS: [(&str, &str); 2] = [("overlap", "overlap"), ("data race", "thread")];
/// The faults that a null pointer can cause.
const NULL_FAULTS: [&str; 6] = ["SEGV", "null", "ABRT", "Invalid", "violated", "pointer-overflow"];

/// A kernel's harness is a program in user space, so whatever it reaches it reaches by a system
/// call, unless the plan has put code of its own into the kernel.
pub(crate) fn reachability_in_kernel(source: &CaseSource, plan: &Plan) -> Reachability {
    if HarnessText::of(plan).names(&source.function) {
        let why = format!("the harness names {}, which no program can call", source.function);
        return Reachability::refused(ReasonCode::NoEntry, why);
    }
    Reachability { entry: Some("system call".into()), ..Reachability::default() }
}

/// Checks the traces of one plan against the contracts of the entries that its harness calls.
pub(crate) struct TraceChecker<'a> {
    interface: Interface<'a>,
    source: &'a CaseSource,
    harness: HarnessText<'a>,
    /// Whether only the function's text is built, without its project.
    is_extracted: bool,
    /// The entries that the traced build checks.
    checked: Vec<(Function<'a>, Contract)>,
}

impl<'a> TraceChecker<'a> {
    /// It begins with the entries that the harness names.
    pub fn new(interface: Interface<'a>, source: &'a CaseSource, plan: &'a Plan) -> Self {
        let harness = HarnessText::of(plan).with_program(interface.project);
        let is_extracted = plan.route == Some(Route::Function);
        let named = harness.called().into_iter().filter(|name| !is_extracted && *name != "main");
        let named = named.flat_map(|name| interface.project.functions_named(name));
        let audited = interface.audited(source).filter(|_| is_extracted);
        let entries = Vec::from_iter(named.chain(audited));
        let mut checker = Self { interface, source, harness, is_extracted, checked: Vec::new() };
        checker.add_entries(entries);
        checker
    }

    /// Adds those of `functions` that are entries to the checked ones, and says whether any is new.
    fn add_entries(&mut self, functions: Vec<Function<'a>>) -> bool {
        let before = self.checked.len();
        for function in functions {
            if self.contract(function).is_none() && self.interface.is_entry(function) {
                self.checked
                    .extend(self.interface.contract(function).map(|contract| (function, contract)));
            }
        }
        self.checked.len() > before
    }

    fn contract(&self, entry: Function<'_>) -> Option<&Contract> {
        self.checked.iter().find(|(function, _)| *function == entry).map(|(_, contract)| contract)
    }

    /// Adds the entries that a macro or a pointer has hidden. If there are any, the build is stale.
    pub fn add_hidden_entries(&mut self, trace: &Trace) -> bool {
        let called =
            self.called_by_harness(trace).filter_map(|(_, called)| self.definition(called));
        self.add_entries(called.collect())
    }

    /// The checks, for the traced build.
    pub fn insertions(&self) -> Vec<Insertion> {
        let insertions = self.checked.iter().filter_map(|(entry, contract)| {
            let (file, offset) = if self.is_extracted {
                let CaseSource { old, function, .. } = self.source;
                (
                    self.source.file(Route::Function),
                    closest_definition(old, function, old)?.opening_brace,
                )
            } else {
                (&*entry.file.path, entry.opening_brace)
            };
            Some(Insertion {
                file: file.into(),
                offset: offset + 1,
                text: contract.checks(entry.name),
            })
        });
        insertions.collect()
    }

    /// The project's file in which a function that ran is defined. The project's tests count as
    /// part of the harness.
    fn file_of(&self, traced: &TracedFunction) -> Option<&'a ProjectFile> {
        let path = traced.file.as_deref()?;
        let path = if self.is_extracted { self.source.file(self.source.route()) } else { path };
        self.interface.project.file(path).filter(|file| !file.is_test)
    }

    fn definition(&self, traced: &TracedFunction) -> Option<Function<'a>> {
        if self.is_extracted {
            self.interface.audited(self.source).filter(|audited| audited.name == traced.name)
        } else {
            self.file_of(traced)?.function(&traced.name, Some(traced.line))
        }
    }

    /// The project's functions that the harness called directly, with their addresses.
    fn called_by_harness<'t>(
        &self,
        trace: &'t Trace,
    ) -> impl Iterator<Item = (u64, &'t TracedFunction)> {
        trace.calls.iter().filter_map(|(caller, address)| {
            let callee =
                trace.functions.get(address).filter(|callee| self.file_of(callee).is_some())?;
            let is_from_harness = match trace.functions.get(caller) {
                Some(caller) => self.file_of(caller).is_none(),
                // The system starts threads and handlers, for whoever has named them.
                None => callee.name == "main" || self.harness.names(&callee.name),
            };
            is_from_harness.then_some((*address, callee))
        })
    }

    /// The reason why no fault can count, whatever a run shows, if there is one.
    pub fn objection_before_tracing(&self) -> Option<Reason> {
        why_text_is_no_entry(self.source).or_else(|| {
            let audited = self.interface.audited(self.source).filter(|_| self.is_extracted)?;
            let why = self.interface.why_no_entry(audited)?;
            let text = format!("the route `function` calls {} directly, which {why}", audited.name);
            Some(Reason::new(ReasonCode::NoEntry, text))
        })
    }

    /// The entry through which the traced run came to the fault, and any reason why that does not count.
    pub fn reachability(&self, trace: &Trace, fault: &Fault) -> Reachability {
        let mut entries = Vec::new();
        for (address, called) in self.called_by_harness(trace) {
            let function = self.definition(called);
            let why = function
                .map_or(Some("is no function that a user can name".into()), |function| {
                    self.interface.why_no_entry(function)
                });
            match (function, why) {
                (Some(function), None) => entries.push((address, function)),
                (_, why) => {
                    let why = why.unwrap_or_default();
                    let text = format!("the harness calls {}, which {why}", called.name);
                    return Reachability::refused(ReasonCode::NoEntry, text);
                }
            }
        }
        let leading = entries.iter().filter(|(address, _)| self.leads_to_function(trace, *address));
        let on_stack =
            |name: &str| fault.frames.iter().rposition(|frame| plain_name(&frame.function) == name);
        let Some((_, entry)) = leading.max_by_key(|(_, entry)| on_stack(entry.name)) else {
            let text = format!("no entry was seen to lead to {}", self.source.function);
            return Reachability::refused(ReasonCode::NoEntry, text);
        };

        let entries = Vec::from_iter(entries.iter().map(|(_, entry)| *entry));
        let contracts = entries.iter().filter_map(|entry| self.contract(*entry));
        let mut conditions = Vec::from_iter(
            contracts.flat_map(|contract| &contract.stated).map(|condition| condition.text.clone()),
        );
        conditions.dedup();
        let objection = self.objection(trace, &entries, fault);
        Reachability { entry: Some(entry.name.into()), conditions, objection }
    }

    /// The first reason why a user of the project could not have caused the fault through these entries.
    fn objection(&self, trace: &Trace, entries: &[Function<'_>], fault: &Fault) -> Option<Reason> {
        if let Some(text) = self.private_access(trace, entries) {
            return Some(Reason::new(ReasonCode::PrivateAccess, text));
        }
        if let Some(text) = self.broken_condition(trace, entries, fault) {
            return Some(Reason::new(ReasonCode::ConditionBroken, text));
        }
        if let Some(text) = self.callers_leak(entries, fault) {
            return Some(Reason::new(ReasonCode::FaultInHarness, text));
        }
        let text = self.unchecked_condition(trace, entries)?;
        Some(Reason::new(ReasonCode::ConditionUnchecked, text))
    }

    /// Whether the calls from the function at the address `start` reach the audited one.
    fn leads_to_function(&self, trace: &Trace, start: u64) -> bool {
        let (mut seen, mut open) = (HashSet::from([start]), vec![start]);
        // A thread that the project starts has no caller in the trace.
        open.extend(
            trace.calls.iter().filter(|(caller, _)| *caller == 0).map(|(_, callee)| *callee),
        );
        let file = self.source.file(self.source.route());
        while let Some(address) = open.pop() {
            let Some(traced) = trace.functions.get(&address) else { continue };
            match self.file_of(traced) {
                Some(found) if found.path == file && traced.name == self.source.function => {
                    return true;
                }
                Some(_) => {}
                None => continue,
            }
            let callees = trace.calls.iter().filter(|(caller, _)| *caller == address);
            open.extend(callees.map(|(_, callee)| *callee).filter(|callee| seen.insert(*callee)));
        }
        false
    }

    /// How the harness has gone behind the entries. An extracted function has nothing there.
    fn private_access(&self, trace: &Trace, entries: &[Function<'_>]) -> Option<String> {
        if self.is_extracted {
            return None;
        }
        let mut files =
            Vec::from_iter(trace.functions.values().filter_map(|traced| self.file_of(traced)));
        files.sort_by_key(|file| &file.path);
        files.dedup_by_key(|file| &file.path);
        let replaced = trace.calls.iter().find_map(|(caller, callee)| {
            self.file_of(trace.functions.get(caller)?)?;
            let callee =
                trace.functions.get(callee).filter(|callee| self.file_of(callee).is_none())?;
            let project = self.interface.project;
            project
                .functions_named(&callee.name)
                .find(|function| project.has_external_linkage(*function))?;
            Some(format!("the harness replaces the project's function {}", callee.name))
        });
        let tampered = trace.notes.iter().find_map(|Note { kind, text }| match &**kind {
            "foreign" => Some(format!("{text} was not made by the project")),
            "changed" => Some(format!("{text} was changed by the harness")),
            "global" if self.harness.names(text) => {
                let is_public =
                    self.interface.public_headers.iter().any(|header| header.mentions(text));
                (!is_public).then(|| format!("the object `{text}` was not made by the project"))
            }
            _ => None,
        });
        let members = entries
            .iter()
            .filter_map(|entry| self.contract(*entry))
            .flat_map(|contract| &contract.managed_members);
        let assigned = members.filter(|name| self.harness.assigns_member(name));
        let mut assigned =
            assigned.map(|name| format!("the harness sets the member `{name}` itself"));
        self.harness
            .private_access(&self.interface, &files)
            .or(replaced)
            .or(tampered)
            .or(assigned.next())
    }

    /// The condition of an entry that the harness has broken, if any.
    fn broken_condition(
        &self,
        trace: &Trace,
        entries: &[Function<'_>],
        fault: &Fault,
    ) -> Option<String> {
        let may_be_null = NULL_FAULTS.iter().any(|word| fault.kind.contains(word));
        let mut notes = trace.notes.iter();
        if let Some(Note { text, .. }) =
            notes.find(|Note { kind, .. }| kind == "broken" || kind == "null" && may_be_null)
        {
            return Some(text.clone());
        }
        for (at, entry) in entries.iter().enumerate() {
            let Some(contract) = self.contract(*entry) else { continue };
            let was_called =
                |name: &String| entries[..at].iter().any(|earlier| earlier.name == name);
            let skipped =
                contract.earlier_calls.iter().find(|rule| !rule.one_of.iter().any(was_called));
            if let Some(EarlierCall { sentence, .. }) = skipped {
                return Some(format!(
                    "{} was called against its condition \"{sentence}\"",
                    entry.name
                ));
            }
            let mut forbidden =
                FORBIDDEN_FAULTS.iter().filter(|(kind, _)| fault.kind.contains(kind));
            if let Some((_, word)) =
                forbidden.find(|(_, word)| forbids(&contract.documentation, word))
            {
                return Some(format!(
                    "the documentation of {} has a condition on \"{word}\"",
                    entry.name
                ));
            }
        }
        let asserting = entries.iter().find(|entry| self.fails_precondition(**entry, fault))?;
        Some(format!("{} asserts a condition that its arguments do not keep", asserting.name))
    }

    /// An assertion in an entry is a precondition, unless it is about data that the entry has read.
    fn fails_precondition(&self, entry: Function<'_>, fault: &Fault) -> bool {
        let frame = fault.frames.first().filter(|frame| plain_name(&frame.function) == entry.name);
        let Some(line) = frame.and_then(|frame| frame.line).filter(|_| fault.kind == "ABRT") else {
            return false;
        };
        let skipped = if self.is_extracted {
            0
        } else {
            entry.file.text[..entry.start].matches('\n').count()
        };
        let lines =
            Vec::from_iter(entry.text.lines().take((line as usize).saturating_sub(skipped)));
        let Some((failed, earlier)) = lines.split_last() else { return true };
        let earlier = earlier.join("\n");
        let earlier = Vec::from_iter(tokens(&earlier).skip_while(|word| *word != "{"));
        let parameters =
            self.contract(entry).map_or(&[][..], |contract| &contract.signature.parameters);
        let is_parameter = |word: &str| parameters.iter().any(|parameter| parameter.name == word);
        let has_read = earlier
            .array_windows()
            .any(|&[word, next]| next == "(" && is_name(word) && is_reader(word));
        let has_parsed =
            earlier.array_windows().any(|&[word, next]| is_parameter(word) && next == "[");
        !has_read && (!has_parsed || tokens(failed).any(is_parameter))
    }

    /// Says so if the fault is a leak of what an entry hands to its caller, which is the caller's
    /// fault.
    fn callers_leak(&self, entries: &[Function<'_>], fault: &Fault) -> Option<String> {
        let is_on_stack =
            |name: &str| fault.frames.iter().any(|frame| plain_name(&frame.function) == name);
        let mut allocating =
            entries.iter().filter(|entry| fault.kind.contains("leak") && is_on_stack(entry.name));
        let dropped = allocating.find(|entry| {
            let Some(Contract { signature, .. }) = self.contract(**entry) else { return false };
            let hands_out = signature.parameters.iter().any(|parameter| {
                parameter.depth > 1 && !parameter.kind.contains("const")
                    || !self.is_extracted
                        && matches!(
                            parameter.role,
                            ParameterRole::Object { .. } | ParameterRole::Out
                        )
            });
            let returns_pointer = signature.head.iter().any(|word| {
                word == "*" || is_name(word) && self.interface.shape(word, entry.file).is_pointer
            });
            returns_pointer && !self.harness.releases_result(entry.name)
                || hands_out && !self.harness.releases_anything()
        })?;
        Some(format!("the harness never frees what {} hands to it", dropped.name))
    }

    /// A condition of which flawlab cannot tell whether it was kept.
    fn unchecked_condition(&self, trace: &Trace, entries: &[Function<'_>]) -> Option<String> {
        let unchecked = entries.iter().find_map(|entry| match self.contract(*entry) {
            None => Some(format!("the signature of {} cannot be read", entry.name)),
            Some(contract) => contract.unchecked.first().map(|sentence| {
                format!("flawlab cannot check the condition of {}: \"{sentence}\"", entry.name)
            }),
        });
        let callback = || {
            let callee = trace.calls.iter().find_map(|(caller, callee)| {
                self.file_of(trace.functions.get(caller)?).filter(|_| !self.is_extracted)?;
                let callee =
                    trace.functions.get(callee).filter(|callee| self.file_of(callee).is_none())?;
                self.harness.defines_with_result(&callee.name).then_some(callee)
            })?;
            Some(format!(
                "the project trusts what the harness's {} returns, which flawlab cannot check",
                callee.name
            ))
        };
        unchecked.or_else(callback).or_else(|| {
            let Note { text, .. } = trace.notes.iter().find(|note| note.kind == "unsized")?;
            Some(format!("{text}, and the fault may be an overrun of it"))
        })
    }
}

fn forbids(documentation: &str, word: &str) -> bool {
    sentences(documentation).iter().any(|sentence| {
        let sentence = sentence.to_lowercase();
        sentence.contains(word)
            && ["not", "never", "single", "one "].iter().any(|word| sentence.contains(word))
    })
}

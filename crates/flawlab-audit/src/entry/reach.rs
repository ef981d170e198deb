//! From a traced run to the entry through which it reached a fault, or to why that does not count.

use std::collections::{HashMap, HashSet};

use flawlab_code::tokens;

use super::body::is_reader;
use super::conditions::sentences;
use super::harness::HarnessText;
use super::{Contract, Interface, Role, obstacle_in_text};
use crate::evidence::{Fault, Reach};
use crate::plan::{Plan, Route};
use crate::reason::{Reason, ReasonCode};
use crate::source::function::{find, is_name};
use crate::source::project::{File, Function};
use crate::source::{Binding, Insertion};

/// Words of a fault's kind, each with the words of a documented condition that forbids causing it.
const FORBIDDEN_FAULTS: [(&str, &str); 2] = [("overlap", "overlap"), ("data race", "thread")];
/// The faults that a null pointer can cause.
const NULL_FAULTS: [&str; 6] = ["SEGV", "null", "ABRT", "Invalid", "violated", "pointer-overflow"];

/// A function that ran.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Traced {
    pub name: String,
    /// Under `/src`, if it is one of the revision's files.
    pub file: Option<String>,
    pub line: u32,
}

#[derive(Debug, Default)]
pub(crate) struct Trace {
    /// By address.
    pub functions: HashMap<u64, Traced>,
    /// Each caller and callee once, in the order of their first call. A thread's first has no caller.
    pub calls: Vec<(u64, u64)>,
    /// What the checks found: a kind and a text.
    pub notes: Vec<(String, String)>,
}

/// A C++ function's name without its class, its template's arguments and its parameters.
pub(crate) fn plain_name(symbol: &str) -> &str {
    let name = symbol.rsplit("(anonymous namespace)").next().unwrap_or(symbol);
    let name = name.split('(').next().unwrap_or(name).rsplit("::").next().unwrap_or(name);
    match name.split(['<', '[']).next().unwrap_or(name).rsplit([' ', '~']).next().unwrap_or(name) {
        "flawlab_their_main" => "main",
        name => name,
    }
}

/// A kernel's harness is a program in user space, so whatever it reaches it reaches by a system
/// call, unless the plan has put code of its own into the kernel.
pub(crate) fn in_kernel(binding: &Binding, plan: &Plan) -> Reach {
    if HarnessText::of(plan).names(&binding.function) {
        let why = format!("the harness names {}, which no program can call", binding.function);
        return Reach::refused(ReasonCode::NoEntry, why);
    }
    Reach { entry: Some("system call".into()), ..Reach::default() }
}

pub(crate) struct Examiner<'a> {
    interface: Interface<'a>,
    binding: &'a Binding,
    harness: HarnessText<'a>,
    is_extracted: bool,
    /// The entries that the traced build checks.
    checked: Vec<(Function<'a>, Contract)>,
}

impl<'a> Examiner<'a> {
    /// It begins with the entries that the harness names.
    pub fn new(interface: Interface<'a>, binding: &'a Binding, plan: &'a Plan) -> Self {
        let (harness, is_extracted) = (HarnessText::of(plan), plan.route == Some(Route::Function));
        let named = harness.called().into_iter().filter(|name| !is_extracted && *name != "main");
        let named = named.flat_map(|name| interface.project.functions_named(name));
        let audited = interface.audited(binding).filter(|_| is_extracted);
        let entries = Vec::from_iter(named.chain(audited));
        let mut examiner = Self { interface, binding, harness, is_extracted, checked: Vec::new() };
        examiner.check(entries);
        examiner
    }

    /// Whether any of them is new.
    fn check(&mut self, functions: Vec<Function<'a>>) -> bool {
        let before = self.checked.len();
        for function in functions {
            if self.contract(function).is_none() && self.interface.is_entry(function) {
                self.checked.extend(self.interface.contract(function).map(|it| (function, it)));
            }
        }
        self.checked.len() > before
    }

    fn contract(&self, entry: Function<'_>) -> Option<&Contract> {
        self.checked.iter().find(|(function, _)| *function == entry).map(|(_, contract)| contract)
    }

    /// Adds the entries that a macro or a pointer has hidden. If there are any, the build is stale.
    pub fn learn(&mut self, trace: &Trace) -> bool {
        let called =
            self.called_by_harness(trace).filter_map(|(_, called)| self.definition(called));
        self.check(called.collect())
    }

    /// The checks, for the traced build.
    pub fn insertions(&self) -> Vec<Insertion> {
        let insertions = self.checked.iter().filter_map(|(entry, contract)| {
            let (file, offset) = match self.is_extracted {
                true => {
                    let Binding { old, function, .. } = self.binding;
                    (self.binding.file(Route::Function), find(old, function, old)?.opening_brace)
                }
                false => (&*entry.file.path, entry.opening_brace),
            };
            Some(Insertion {
                file: file.into(),
                offset: offset + 1,
                text: contract.checks(entry.name),
            })
        });
        insertions.collect()
    }

    /// The project's tests count as part of the harness.
    fn file_of(&self, traced: &Traced) -> Option<&'a File> {
        let path = traced.file.as_deref()?;
        let path = if self.is_extracted { self.binding.file(self.binding.route()) } else { path };
        self.interface.project.file(path).filter(|file| !file.is_test)
    }

    fn definition(&self, traced: &Traced) -> Option<Function<'a>> {
        match self.is_extracted {
            true => self.interface.audited(self.binding).filter(|it| it.name == traced.name),
            false => self.file_of(traced)?.function(&traced.name, Some(traced.line)),
        }
    }

    fn called_by_harness<'t>(&self, trace: &'t Trace) -> impl Iterator<Item = (u64, &'t Traced)> {
        trace.calls.iter().filter_map(|(caller, address)| {
            let callee = trace.functions.get(address).filter(|it| self.file_of(it).is_some())?;
            let is_from_harness = match trace.functions.get(caller) {
                Some(caller) => self.file_of(caller).is_none(),
                // The system starts threads and handlers, for whoever has named them.
                None => callee.name == "main" || self.harness.names(&callee.name),
            };
            is_from_harness.then_some((*address, callee))
        })
    }

    /// What stands in the way whatever the run shows.
    pub fn obstacle(&self) -> Option<Reason> {
        let audited = self.interface.audited(self.binding).filter(|_| self.is_extracted);
        obstacle_in_text(self.binding).or_else(|| {
            let why = self.interface.why_no_entry(audited?)?;
            let text =
                format!("the route `function` calls {} directly, which {why}", audited?.name);
            Some(Reason::new(ReasonCode::NoEntry, text))
        })
    }

    pub fn examine(&self, trace: &Trace, fault: &Fault) -> Reach {
        let mut entries = Vec::new();
        for (address, called) in self.called_by_harness(trace) {
            let function = self.definition(called);
            let why = function.map_or(Some("is no function that a user can name".into()), |it| {
                self.interface.why_no_entry(it)
            });
            match (function, why) {
                (Some(function), None) => entries.push((address, function)),
                (_, why) => {
                    let why = why.unwrap_or_default();
                    let text = format!("the harness calls {}, which {why}", called.name);
                    return Reach::refused(ReasonCode::NoEntry, text);
                }
            }
        }
        let leading = entries.iter().filter(|(address, _)| self.leads_to_function(trace, *address));
        let on_stack =
            |name: &str| fault.frames.iter().rposition(|it| plain_name(&it.function) == name);
        let Some((_, entry)) = leading.max_by_key(|(_, entry)| on_stack(entry.name)) else {
            let text = format!("no entry was seen to lead to {}", self.binding.function);
            return Reach::refused(ReasonCode::NoEntry, text);
        };

        let entries = Vec::from_iter(entries.iter().map(|(_, entry)| *entry));
        let contracts = entries.iter().filter_map(|entry| self.contract(*entry));
        let mut conditions =
            Vec::from_iter(contracts.flat_map(|it| &it.stated).map(|it| it.text.clone()));
        conditions.dedup();
        let objection = self
            .intrusion(trace, &entries)
            .map(|text| Reason::new(ReasonCode::PrivateAccess, text))
            .or_else(|| {
                Some(Reason::new(ReasonCode::ConditionBroken, self.breach(trace, &entries, fault)?))
            })
            .or_else(|| {
                Some(Reason::new(ReasonCode::FaultInHarness, self.callers_leak(&entries, fault)?))
            })
            .or_else(|| {
                Some(Reason::new(ReasonCode::ConditionUnchecked, self.doubt(trace, &entries)?))
            });
        Reach { entry: Some(entry.name.into()), conditions, objection }
    }

    fn leads_to_function(&self, trace: &Trace, start: u64) -> bool {
        let (mut seen, mut open) = (HashSet::from([start]), vec![start]);
        // A thread that the project starts has no caller in the trace.
        open.extend(
            trace.calls.iter().filter(|(caller, _)| *caller == 0).map(|(_, callee)| *callee),
        );
        let file = self.binding.file(self.binding.route());
        while let Some(address) = open.pop() {
            let Some(traced) = trace.functions.get(&address) else { continue };
            match self.file_of(traced) {
                Some(found) if found.path == file && traced.name == self.binding.function => {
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
    fn intrusion(&self, trace: &Trace, entries: &[Function<'_>]) -> Option<String> {
        if self.is_extracted {
            return None;
        }
        let mut files = Vec::from_iter(trace.functions.values().filter_map(|it| self.file_of(it)));
        files.sort_by_key(|file| &file.path);
        files.dedup_by_key(|file| &file.path);
        let replaced = trace.calls.iter().find_map(|(caller, callee)| {
            self.file_of(trace.functions.get(caller)?)?;
            let callee = trace.functions.get(callee).filter(|it| self.file_of(it).is_none())?;
            let project = self.interface.project;
            project.functions_named(&callee.name).find(|it| project.has_external_linkage(*it))?;
            Some(format!("the harness replaces the project's function {}", callee.name))
        });
        let forged = trace.notes.iter().find_map(|(kind, text)| match &**kind {
            "foreign" => Some(format!("{text} was not made by the project")),
            "changed" => Some(format!("{text} was changed by the harness")),
            "global" if self.harness.names(text) => {
                let is_public = self.interface.public_headers.iter().any(|it| it.mentions(text));
                (!is_public).then(|| format!("the object `{text}` was not made by the project"))
            }
            _ => None,
        });
        let members =
            entries.iter().filter_map(|it| self.contract(*it)).flat_map(|it| &it.managed_members);
        let assigned = members.filter(|name| self.harness.assigns_member(name));
        let mut assigned =
            assigned.map(|name| format!("the harness sets the member `{name}` itself"));
        self.harness.intrusion(&self.interface, &files).or(replaced).or(forged).or(assigned.next())
    }

    fn breach(&self, trace: &Trace, entries: &[Function<'_>], fault: &Fault) -> Option<String> {
        let may_be_null = NULL_FAULTS.iter().any(|word| fault.kind.contains(word));
        let mut notes = trace.notes.iter();
        if let Some((_, text)) =
            notes.find(|(kind, _)| kind == "broken" || kind == "null" && may_be_null)
        {
            return Some(text.clone());
        }
        for (at, entry) in entries.iter().enumerate() {
            let Some(contract) = self.contract(*entry) else { continue };
            let was_called = |name: &String| entries[..at].iter().any(|it| it.name == name);
            let skipped =
                contract.earlier_calls.iter().find(|(names, _)| !names.iter().any(was_called));
            if let Some((_, sentence)) = skipped {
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
        let frame = fault.frames.first().filter(|it| plain_name(&it.function) == entry.name);
        let (Some(line), true) = (frame.and_then(|it| it.line), fault.kind == "ABRT") else {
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
        let parameters = self.contract(entry).map_or(&[][..], |it| &it.signature.parameters);
        let is_parameter = |word: &str| parameters.iter().any(|it| it.name == word);
        let has_read =
            earlier.windows(2).any(|two| two[1] == "(" && is_name(two[0]) && is_reader(two[0]));
        let has_parsed = earlier.windows(2).any(|two| is_parameter(two[0]) && two[1] == "[");
        !has_read && (!has_parsed || tokens(failed).any(is_parameter))
    }

    /// A leak of what the entry hands to its caller is the caller's.
    fn callers_leak(&self, entries: &[Function<'_>], fault: &Fault) -> Option<String> {
        let is_on_stack =
            |name: &str| fault.frames.iter().any(|it| plain_name(&it.function) == name);
        let mut allocating =
            entries.iter().filter(|it| fault.kind.contains("leak") && is_on_stack(it.name));
        let dropped = allocating.find(|entry| {
            let Some(Contract { signature, .. }) = self.contract(**entry) else { return false };
            let hands_out = signature.parameters.iter().any(|it| {
                it.depth > 1 && !it.kind.contains("const")
                    || !self.is_extracted && matches!(it.role, Role::Object { .. } | Role::Out)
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
    fn doubt(&self, trace: &Trace, entries: &[Function<'_>]) -> Option<String> {
        let unchecked = entries.iter().find_map(|entry| match self.contract(*entry) {
            None => Some(format!("the signature of {} cannot be read", entry.name)),
            Some(contract) => contract.unchecked.first().map(|sentence| {
                format!("flawlab cannot check the condition of {}: \"{sentence}\"", entry.name)
            }),
        });
        let callback = || {
            let callee = trace.calls.iter().find_map(|(caller, callee)| {
                self.file_of(trace.functions.get(caller)?).filter(|_| !self.is_extracted)?;
                let callee = trace.functions.get(callee).filter(|it| self.file_of(it).is_none())?;
                self.harness.defines_with_result(&callee.name).then_some(callee)
            })?;
            Some(format!(
                "the project trusts what the harness's {} returns, which flawlab cannot check",
                callee.name
            ))
        };
        unchecked.or_else(callback).or_else(|| {
            let (_, text) = trace.notes.iter().find(|(kind, _)| kind == "unsized")?;
            Some(format!("{text}, and the fault may be an overrun of it"))
        })
    }
}

fn forbids(documentation: &str, word: &str) -> bool {
    sentences(documentation).iter().any(|sentence| {
        let sentence = sentence.to_lowercase();
        sentence.contains(word)
            && ["not", "never", "single", "one "].iter().any(|it| sentence.contains(it))
    })
}

//! The controller that needs no model: harnesses for the entries nearest to the function, fuzzed
//! under one oracle after another.

mod harness;

use std::path::Path;

use flawlab_lang::c::Dialect;

use self::harness::{Call, Harness, Object};
use crate::case::{AuditCase, DEFAULT_CONTROLLER as NAME};
use crate::entry::{Construction, Constructor, Interface, Parameter, ParameterRole};
use crate::error::{AuditError, Result};
use crate::exec::Executor;
use crate::oracle::Oracle;
use crate::plan::{Plan, Route};
use crate::reason::{Reason, ReasonCode};
use crate::source::CaseSource;
use crate::source::project::{Function, Project};

const MOST_ENTRIES: usize = 3;
/// A harness that ends in one of these under one oracle would do so under the next.
const DEAD_ENDS: [ReasonCode; 4] = [
    ReasonCode::BuildFailed,
    ReasonCode::RunFailed,
    ReasonCode::NoEntry,
    ReasonCode::PrivateAccess,
];
/// The oracles in their usual order, each with the CWEs for which it goes first.
const ORACLES: [(Oracle, &[u32]); 5] = [
    (Oracle::Asan, &[]),
    (Oracle::Ubsan, &[]),
    (Oracle::Msan, &[200, 457, 665, 908, 909]),
    (Oracle::Lsan, &[399, 401, 772]),
    (Oracle::Progress, &[400, 834, 835]),
];

/// Tries generated harnesses on the case until it is decided, or none is left.
pub(crate) fn control(case: &mut AuditCase, executor: &Executor) -> Result<()> {
    if !case.is_open() || case.rule_out(NAME)? {
        return Ok(());
    }
    let source = case.source()?.clone();
    let project = match Project::load(&source, &executor.cancel) {
        Err(AuditError::Source(why)) => return case.note(NAME, no_harness(&why.to_string())),
        project => project?,
    };
    let mut harnesses = match harnesses(&Interface::of(&project), &source) {
        Ok(harnesses) => harnesses,
        Err(reason) => return case.note(NAME, reason),
    };
    for oracle in oracles(&source, &case.sample.cwe) {
        for harness in std::mem::take(&mut harnesses) {
            let code = match case.attempt(executor, NAME, plan(&harness, oracle, &source)) {
                Err(why) if why.is_refusal() => {
                    return case.note(NAME, no_harness(&why.to_string()));
                }
                attempt => attempt?.verdict.reason_code,
            };
            if !case.is_open() {
                return Ok(());
            }
            if !DEAD_ENDS.contains(&code) {
                harnesses.push(harness);
            }
        }
    }
    Ok(())
}

fn no_harness(why: &str) -> Reason {
    let text = format!(
        "the default controller has no harness for it, since {why}; use --model, or an agent"
    );
    Reason::new(ReasonCode::NoHarness, text)
}

fn oracles(source: &CaseSource, cwes: &[String]) -> Vec<Oracle> {
    let mut oracles = ORACLES;
    oracles.sort_by_key(|(_, first_for)| {
        !first_for.iter().any(|number| cwes.contains(&format!("CWE-{number}")))
    });
    // MSan takes all that an uninstrumented C++ library writes for uninitialised.
    let usable = oracles
        .into_iter()
        .filter(|(oracle, _)| !(source.dialect.is_cpp() && *oracle == Oracle::Msan));
    usable.map(|(oracle, _)| oracle).collect()
}

/// A harness for each of the entries nearest to the function, or the reason why there is none.
fn harnesses<'a>(
    interface: &Interface<'a>,
    source: &CaseSource,
) -> Result<Vec<Harness<'a>>, Reason> {
    let audited =
        interface.audited(source).ok_or_else(|| no_harness("its signature cannot be read"))?;
    let fixed = source.fixed.as_deref().ok_or_else(|| no_harness("the fix removed it"))?;
    let count = |text| Some(interface.signature(Function { text, ..audited })?.parameters.len());
    let (mut found, mut first_obstacle) = (Vec::new(), None);
    interface.visit_entries(audited, &mut |entry| {
        if found.len() == MOST_ENTRIES {
            return true;
        }
        let harness = if entry == audited && count(audited.text) != count(fixed) {
            Err(no_harness("the fix changed its parameters"))
        } else {
            harness(interface, entry, source.route() == Route::Function)
        };
        let is_taken = harness.is_ok();
        match harness {
            Ok(harness) => found.push(harness),
            Err(reason) => first_obstacle = first_obstacle.take().or(Some(reason)),
        }
        is_taken
    });
    if !found.is_empty() {
        return Ok(found);
    }
    Err(first_obstacle.unwrap_or_else(|| {
        let why = interface.why_no_entry(audited).unwrap_or_default();
        Reason::new(
            ReasonCode::NoEntry,
            format!("no entry was found that calls {}, which {why}", audited.name),
        )
    }))
}

/// How to call `function`. One of its parameters may be an object, and no other state is made up.
fn call<'a>(interface: &Interface<'a>, function: Function<'a>) -> Result<Call<'a>, Reason> {
    let name = function.name;
    let contract = interface.contract(function);
    let contract =
        contract.ok_or_else(|| no_harness(&format!("the signature of {name} cannot be read")))?;
    let signature = &contract.signature;
    if signature.head.last().is_some_and(|word| word == "::") || signature.head_has("template") {
        return Err(no_harness(&format!("{name} is a method or a template")));
    }
    if name == "main" {
        return Err(no_harness("its entry is a program's main"));
    }
    if let Some(sentence) = contract.unchecked.first() {
        let text = format!("flawlab cannot check the condition of {name}: \"{sentence}\"");
        return Err(Reason::new(ReasonCode::ConditionUnchecked, text));
    }
    let parameters = &signature.parameters;
    let is_object = |at: &usize| match parameters[*at].role {
        ParameterRole::Object { is_pointer } => is_pointer,
        ParameterRole::Out => {
            parameters[*at].depth == 1 && !interface.constructors(&parameters[*at]).is_empty()
        }
        _ => false,
    };
    let object = (0..parameters.len()).find(is_object);
    let mut others = parameters.iter().enumerate().filter(|(at, _)| object != Some(*at));
    let is_unknown = |parameter: &Parameter| match parameter.role {
        ParameterRole::Unsized { .. } => parameter.type_name == "void",
        ParameterRole::Object { .. } | ParameterRole::Unknown => true,
        _ => false,
    };
    if let Some((_, unknown)) = others.find(|(_, parameter)| is_unknown(parameter)) {
        return Err(no_harness(&format!(
            "nothing tells what to pass to {name} as `{}`",
            unknown.kind
        )));
    }
    Ok(Call { function, contract, object })
}

fn harness<'a>(
    interface: &Interface<'a>,
    entry: Function<'a>,
    is_extracted: bool,
) -> Result<Harness<'a>, Reason> {
    let mut call = call(interface, entry)?;
    let Some(at) = call.object else { return Ok(Harness { call, object: None, is_extracted }) };
    let wanted = &call.contract.signature.parameters[at];
    let constructors = interface.constructors(wanted);
    let sets_up = |constructor: &Constructor<'_>| {
        constructor.function == entry && constructor.construction == Construction::Initialises(at)
    };
    let initialises = |constructor: &Constructor<'_>| {
        matches!(constructor.construction, Construction::Initialises(_))
    };
    if constructors.iter().any(sets_up) && constructors.iter().all(initialises) {
        // The entry sets the object up itself, in any memory.
        call.object = None;
        return Ok(Harness { call, object: None, is_extracted });
    }
    let usable = constructors.into_iter().filter_map(|Constructor { function, construction }| {
        let constructor = self::call(interface, function).ok()?;
        let is_usable = match construction {
            Construction::ReturnsPointer => constructor.object.is_none(),
            Construction::Initialises(at) => constructor.object == Some(at) && function != entry,
            Construction::ReturnsValue | Construction::StoresPointer => false,
        };
        is_usable.then_some((constructor, construction))
    });
    let Some((constructor, construction)) =
        usable.min_by_key(|(constructor, _)| constructor.contract.signature.parameters.len())
    else {
        return Err(no_harness(&format!(
            "nothing tells how to make the `{}` of {}",
            wanted.kind, entry.name
        )));
    };
    // An entry that releases its object leaves nothing to release.
    let destructor = interface
        .destructor(wanted)
        .filter(|destructor| *destructor != entry && !wanted.may_be_freed);
    let object =
        Object { constructor, construction, destructor: destructor.map(|function| function.name) };
    Ok(Harness { call, object: Some(object), is_extracted })
}

fn plan(harness: &Harness<'_>, oracle: Oracle, source: &CaseSource) -> Plan {
    let entry = &harness.call;
    let entry_dialect = Dialect::of_file(Path::new(&entry.function.file.path));
    let needs_cpp = source.dialect.is_cpp() || entry_dialect == Some(Dialect::CPP);
    let name = if needs_cpp { "harness.cc" } else { "harness.c" };
    let has_input = !entry.contract.signature.parameters.is_empty();
    let inputs = [String::new(), "A".repeat(16), "A".repeat(2000)];
    Plan {
        hypothesis: format!(
            "Some input to {} makes {oracle} fire in {} before the fix, and not after it.",
            entry.function.name, source.function
        ),
        conditions: harness.conditions(),
        oracle,
        files: [(name.into(), harness.text(oracle == Oracle::Lsan))].into(),
        inputs: if has_input { inputs.into() } else { Vec::new() },
        search: has_input,
        ..Plan::default()
    }
}

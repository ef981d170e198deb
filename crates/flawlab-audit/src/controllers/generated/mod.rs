//! The controller that needs no model: harnesses for the entries nearest to the function, fuzzed
//! under one oracle after another.

mod harness;

use self::harness::{Call, Harness, Object};
use crate::bench::Workshop;
use crate::case::{Case, DEFAULT_CONTROLLER as NAME};
use crate::entry::{Interface, Making, Parameter, Role};
use crate::error::{AuditError, Result};
use crate::oracle::Oracle;
use crate::plan::{Plan, Route};
use crate::reason::{Reason, ReasonCode};
use crate::source::Binding;
use crate::source::project::{Function, Project};

const MOST_ENTRIES: usize = 3;
/// What one oracle's attempt shows of a harness, the next one's would show again.
const DEAD_ENDS: [ReasonCode; 4] = [
    ReasonCode::BuildFailed,
    ReasonCode::RunFailed,
    ReasonCode::NoEntry,
    ReasonCode::PrivateAccess,
];
/// Each with the CWEs for which it goes first.
const ORACLES: [(Oracle, &[u32]); 5] = [
    (Oracle::Asan, &[]),
    (Oracle::Ubsan, &[]),
    (Oracle::Msan, &[200, 457, 665, 908, 909]),
    (Oracle::Lsan, &[399, 401, 772]),
    (Oracle::Progress, &[400, 834, 835]),
];

pub fn control(case: &mut Case<'_>, workshop: &Workshop) -> Result<()> {
    if !case.is_open() || case.rule_out(NAME)? {
        return Ok(());
    }
    let binding = case.binding()?.clone();
    let project = match Project::load(&binding, &workshop.cancel) {
        Err(AuditError::Refused(why)) => return case.note(NAME, no_harness(&why)),
        project => project?,
    };
    let mut harnesses = match harnesses(&Interface::of(&project), &binding) {
        Ok(harnesses) => harnesses,
        Err(reason) => return case.note(NAME, reason),
    };
    for oracle in oracles(&binding, &case.sample.cwe) {
        for harness in std::mem::take(&mut harnesses) {
            let code = match case.attempt(workshop, NAME, plan(&harness, oracle, &binding)) {
                Err(AuditError::Refused(why)) => return case.note(NAME, no_harness(&why)),
                attempt => attempt?.verdict.reason_code,
            };
            if !case.is_open() {
                return Ok(());
            }
            harnesses.extend((!DEAD_ENDS.contains(&code)).then_some(harness));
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

fn oracles(binding: &Binding, cwes: &[String]) -> Vec<Oracle> {
    let mut oracles = ORACLES;
    oracles.sort_by_key(|(_, first_for)| {
        !first_for.iter().any(|it| cwes.contains(&format!("CWE-{it}")))
    });
    // MSan takes all that an uninstrumented C++ library writes for uninitialised.
    let usable =
        oracles.into_iter().filter(|(oracle, _)| !(binding.is_cpp && *oracle == Oracle::Msan));
    usable.map(|(oracle, _)| oracle).collect()
}

fn harnesses<'a>(
    interface: &Interface<'a>,
    binding: &Binding,
) -> std::result::Result<Vec<Harness<'a>>, Reason> {
    let audited =
        interface.audited(binding).ok_or_else(|| no_harness("its signature cannot be read"))?;
    let fixed = binding.fixed.as_deref().ok_or_else(|| no_harness("the fix removed it"))?;
    let count = |text| Some(interface.signature(Function { text, ..audited })?.parameters.len());
    let (mut found, mut first_obstacle) = (Vec::new(), None);
    interface.visit_entries(audited, &mut |entry| {
        let harness = match entry == audited && count(audited.text) != count(fixed) {
            _ if found.len() == MOST_ENTRIES => return true,
            true => Err(no_harness("the fix changed its parameters")),
            false => harness(interface, entry, binding.route() == Route::Function),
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

/// One of its parameters may be an object. No other state is made up.
fn call<'a>(
    interface: &Interface<'a>,
    function: Function<'a>,
) -> std::result::Result<Call<'a>, Reason> {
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
        Role::Object { is_pointer } => is_pointer,
        Role::Out => parameters[*at].depth == 1 && !interface.makers(&parameters[*at]).is_empty(),
        _ => false,
    };
    let object = (0..parameters.len()).find(is_object);
    let mut others = parameters.iter().enumerate().filter(|(at, _)| object != Some(*at));
    let is_unknown = |parameter: &Parameter| match parameter.role {
        Role::Roomy { .. } => parameter.type_name == "void",
        Role::Object { .. } | Role::Unknown => true,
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
) -> std::result::Result<Harness<'a>, Reason> {
    let mut call = call(interface, entry)?;
    let Some(at) = call.object else { return Ok(Harness { call, object: None, is_extracted }) };
    let wanted = &call.contract.signature.parameters[at];
    let makers = interface.makers(wanted);
    let sets_up = |(function, _, making): &(Function<'_>, _, _)| {
        *function == entry && *making == Making::Initialises(at)
    };
    if makers.iter().any(sets_up)
        && makers.iter().all(|(.., it)| matches!(it, Making::Initialises(_)))
    {
        // The entry sets the object up itself, in any memory.
        call.object = None;
        return Ok(Harness { call, object: None, is_extracted });
    }
    let usable = makers.into_iter().filter_map(|(function, _, making)| {
        let maker = self::call(interface, function).ok()?;
        let is_usable = match making {
            Making::ReturnsPointer => maker.object.is_none(),
            Making::Initialises(at) => maker.object == Some(at) && function != entry,
            Making::ReturnsValue | Making::StoresPointer => false,
        };
        is_usable.then_some((maker, making))
    });
    let Some((maker, making)) =
        usable.min_by_key(|(maker, _)| maker.contract.signature.parameters.len())
    else {
        return Err(no_harness(&format!(
            "nothing tells how to make the `{}` of {}",
            wanted.kind, entry.name
        )));
    };
    // An entry that releases its object leaves nothing to release.
    let releaser = interface.releaser(wanted).filter(|it| *it != entry && !wanted.may_be_freed);
    let object = Object { maker, making, releaser: releaser.map(|function| function.name) };
    Ok(Harness { call, object: Some(object), is_extracted })
}

fn plan(harness: &Harness<'_>, oracle: Oracle, binding: &Binding) -> Plan {
    let entry = &harness.call;
    let is_cpp = binding.is_cpp || crate::source::is_cpp(&entry.function.file.path);
    let name = if is_cpp { "harness.cc" } else { "harness.c" };
    let has_input = !entry.contract.signature.parameters.is_empty();
    let inputs = [String::new(), "A".repeat(16), "A".repeat(2000)];
    Plan {
        hypothesis: format!(
            "Some input to {} makes {oracle} fire in {} before the fix, and not after it.",
            entry.function.name, binding.function
        ),
        conditions: harness.conditions(),
        oracle,
        files: [(name.into(), harness.text(oracle == Oracle::Lsan))].into(),
        inputs: if has_input { inputs.into() } else { Vec::new() },
        search: has_input,
        ..Plan::default()
    }
}

//! The controller that needs no model. It fuzzes the project's own programs, and harnesses for the
//! entries nearest to the function, under one oracle after another.

mod harness;
mod programs;

use std::path::Path;

use flawlab_lang::c::Dialect;

use self::harness::{Call, Harness, Object};
use self::programs::{OwnPlans, own_plans};
use crate::case::{AuditCase, DEFAULT_CONTROLLER as NAME};
use crate::entry::{Construction, Constructor, Interface, Parameter, ParameterRole};
use crate::error::{AuditError, Result};
use crate::exec::Executor;
use crate::oracle::Oracle;
use crate::plan::{Plan, Route};
use crate::reason::{Reason, ReasonCode};
use crate::source::CaseSource;
use crate::source::project::{Function, Project};
use crate::verdict::AttemptVerdict;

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
    (Oracle::Ubsan, &[190, 191, 682]),
    (Oracle::Msan, &[200, 457, 665, 908, 909]),
    (Oracle::Lsan, &[399, 401, 772]),
    (Oracle::Progress, &[400, 834, 835]),
];

/// Tries plans on the case until it is decided, or none is left.
pub(crate) fn control(case: &mut AuditCase, executor: &Executor) -> Result<()> {
    if !case.is_open() || case.rule_out(NAME)? {
        return Ok(());
    }
    let source = case.source()?.clone();
    let (project, own) = match prepare(case, &source, executor) {
        Err(AuditError::Source(why)) => return case.note(NAME, no_harness(&why.to_string())),
        prepared => prepared?,
    };
    let harnesses = harnesses(&Interface::of(&project), &source);
    let generated = harnesses.iter().flatten().map(Way::Generated);
    let (likely, possible) = (own.likely.iter().map(Way::Own), own.possible.iter().map(Way::Own));
    let mut ways = Vec::from_iter(likely.chain(generated).chain(possible));
    if let (true, Err(reason)) = (ways.is_empty(), &harnesses) {
        let failure = case.surveyed().and_then(|survey| survey.failure.as_deref());
        let not_built = failure.map(|why| {
            Reason::new(ReasonCode::BuildFailed, format!("the old revision was not built: {why}"))
        });
        return case.note(NAME, not_built.unwrap_or_else(|| reason.clone()));
    }

    // The best way under the second oracle is about as likely as the second way under the first.
    let oracles = oracles(&source, &case.sample.cwe);
    let mut tried = vec![0; ways.len()];
    while case.is_open()
        && let Some(at) = (0..ways.len()).min_by_key(|at| (at + tried[*at], tried[*at]))
    {
        let is_spent =
            match case.attempt(executor, NAME, ways[at].plan(oracles[tried[at]], &source)) {
                Ok(attempt) => is_dead_end(&attempt.verdict),
                Err(why) if why.is_refusal() => {
                    case.note(NAME, no_harness(&why.to_string()))?;
                    true
                }
                Err(other) => return Err(other),
            };
        tried[at] += 1;
        if is_spent || tried[at] == oracles.len() {
            ways.remove(at);
            tried.remove(at);
        }
    }
    Ok(())
}

/// Surveys the project's programs for another controller.
pub(crate) fn survey(case: &mut AuditCase, executor: &Executor) -> Result<()> {
    let source = case.source().ok().filter(|source| source.history.is_some() && case.is_open());
    let Some(source) = source.cloned() else { return Ok(()) };
    match prepare(case, &source, executor) {
        Ok(_) | Err(AuditError::Source(_)) => Ok(()),
        Err(other) => Err(other),
    }
}

/// The entry that the first generated harness would call, or why there is none.
pub(crate) fn nearest_entry(
    interface: &Interface<'_>,
    source: &CaseSource,
) -> Result<String, Reason> {
    let harnesses = harnesses(interface, source)?;
    Ok(harnesses.first().map(|harness| harness.call.function.name.into()).unwrap_or_default())
}

fn prepare(
    case: &mut AuditCase,
    source: &CaseSource,
    executor: &Executor,
) -> Result<(Project, OwnPlans)> {
    let project = Project::load(source, &executor.cancel)?;
    let plans = own_plans(case, source, &project, executor)?;
    Ok((project, plans))
}

/// A way to the function, which can be tried under any oracle.
enum Way<'a> {
    Own(&'a Plan),
    Generated(&'a Harness<'a>),
}

impl Way<'_> {
    fn plan(&self, oracle: Oracle, source: &CaseSource) -> Plan {
        match self {
            Self::Generated(harness) => plan(harness, oracle, source),
            Self::Own(plan) => Plan {
                hypothesis: format!(
                    "It makes {oracle} fire in {} before the fix, and not after it.",
                    source.function
                ),
                oracle,
                ..(*plan).clone()
            },
        }
    }
}

/// Whether the next oracle would fare no better.
fn is_dead_end(verdict: &AttemptVerdict) -> bool {
    let code = verdict.reason_code;
    DEAD_ENDS.contains(&code)
        || code != ReasonCode::OracleFailed && !verdict.levels.function_entered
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

//! Plans that go through a project's own tests, tools and fuzz targets.

use flawlab_store::hex;

use crate::case::AuditCase;
use crate::error::Result;
use crate::exec::Executor;
use crate::plan::Plan;
use crate::programs::{
    Callers, FixTest, ProgramKind, SampleFile, fix_tests, made_up_samples, plain_samples, programs,
    sample_files,
};
use crate::source::CaseSource;
use crate::source::project::Project;
use crate::survey::{Invocation, Survey, Surveyor, WrittenSample};

const MOST_THAT_ENTER: usize = 2;
const MOST_THAT_COME_NEAR: usize = 2;
const LONGEST_DISTANT_SEED: usize = 4096;

/// Plans without an oracle, by how likely they are to reach the function.
#[derive(Default)]
pub(super) struct OwnPlans {
    /// The fix's tests, and the programs that were seen to enter the function.
    pub likely: Vec<Plan>,
    /// Programs for which the fuzzer has yet to find the way.
    pub possible: Vec<Plan>,
}

/// Surveys the project's programs, unless the case has a survey, and makes plans from the best.
pub(super) fn own_plans(
    case: &mut AuditCase,
    source: &CaseSource,
    project: &Project,
    executor: &Executor,
) -> Result<OwnPlans> {
    let Some(fix) = &source.history else { return Ok(OwnPlans::default()) };
    let repository = fix.repository(&executor.cancel)?;
    let tests = fix_tests(&repository, fix)?.into_iter().map(test_plan);
    let mut plans = OwnPlans { likely: tests.collect(), possible: Vec::new() };

    let callers = Callers::of(project, &fix.file, &source.function);
    let programs = programs(project, &callers);
    if programs.is_empty() {
        return Ok(plans);
    }
    let mut samples = sample_files(&repository, fix)?;
    let texts = programs.iter().filter_map(|program| Some(&*project.file(&program.path)?.text));
    let plain = plain_samples(&Vec::from_iter(texts), &samples);
    let after_the_fixs = samples.partition_point(|sample| sample.is_from_fix);
    samples.splice(after_the_fixs..after_the_fixs, plain);
    samples.extend(made_up_samples(project, &callers));
    let surveyor =
        Surveyor { source, project, callers: &callers, programs: &programs, samples: &samples };
    let Survey { invocations, written, .. } = case.survey(&surveyor, executor)?;
    samples.extend(written.iter().map(WrittenSample::sample));

    // A program that takes no input shows only what the project's authors have seen already.
    let takes_input = |it: &&Invocation| it.reads_input || it.kind == ProgramKind::FuzzTarget;
    let entering = invocations.iter().filter(|it| it.enters_function);
    let (searchable, fixed): (Vec<_>, Vec<_>) = entering.partition(takes_input);
    let near = invocations.iter().filter(|it| !it.enters_function).filter(takes_input);
    let plan = |invocation| program_plan(invocation, &samples);
    plans.likely.extend(searchable.into_iter().take(MOST_THAT_ENTER).map(plan));
    plans
        .possible
        .extend(near.take(MOST_THAT_COME_NEAR).chain(fixed.into_iter().take(1)).map(plan));
    Ok(plans)
}

fn test_plan(FixTest { path, files }: FixTest) -> Plan {
    Plan {
        conditions: format!("The harness is {path}, as the fix left it."),
        files,
        arguments: Some(Vec::new()),
        ..Plan::default()
    }
}

fn program_plan(invocation: &Invocation, samples: &[SampleFile]) -> Plan {
    let Invocation { program, kind, arguments, reads_input, .. } = invocation;
    let sample = |path: &String| samples.iter().find(|sample| sample.path == *path);
    // A long file that does not reach the function only slows the search.
    let longest = if invocation.enters_function { usize::MAX } else { LONGEST_DISTANT_SEED };
    let seed = |sample: &SampleFile| hex(&sample.bytes[..sample.bytes.len().min(longest)]);
    Plan {
        conditions: format!(
            "The project's own {program} gets any input, starting from {}.",
            invocation.samples.join(", ")
        ),
        program: Some(program.clone()),
        arguments: Some(arguments.clone()),
        hex_inputs: invocation.samples.iter().filter_map(sample).map(seed).collect(),
        search: *reads_input || *kind == ProgramKind::FuzzTarget,
        ..Plan::default()
    }
}

//! `flawlab data mine`, and related code for a data set that exists.

use flawlab_core::{Sample, counted};
use flawlab_data::mine::{MiningSummary, Projects, add_related};
use flawlab_data::{Advisories, EarlierRows};
use flawlab_request::mine::MineRequest;

use crate::commands::output::CommandOutput;
use crate::error::{CommandError, InputError, Unfinished};
use crate::host::Host;

/// Adds the pairs that the advisories give to the request's file.
pub fn mine(
    request: &MineRequest,
    host: &Host,
) -> Result<CommandOutput<MiningSummary>, CommandError> {
    request.check()?;
    let (output, options) = (&request.output, request.options());
    flawlab_data::check_ending(output)?;
    let earlier = EarlierRows::of_mined(output)?;
    let advisories = Advisories::read(&request.advisories)?;
    let projects =
        Projects::open(&request.repos, advisories.repositories(), host.start_cancellable_work())?;
    let mined =
        flawlab_data::mine::mine(&advisories, &projects, &earlier, &options, &*host.progress)?;

    let rules = Vec::from_iter(options.rules.iter().map(ToString::to_string)).join(",");
    let repos = Vec::from_iter(projects.addresses()).join(" ");
    let since = options.since.map_or(String::new(), |since| format!(" --since {since}"));
    if mined.summary.pairs > 0 {
        mined.write(
            output,
            &earlier,
            format!("mine --repo {repos} --label-rules {rules}{since}"),
        )?;
        host.status(&format!(
            "added {} to {}",
            counted(mined.summary.new_pairs, "pair"),
            output.display()
        ));
    }
    if mined.is_interrupted {
        return Err(Unfinished::Mining.into());
    }
    let failure = (mined.summary.pairs == 0).then(|| InputError::NothingMined.into());
    Ok(CommandOutput { result: mined.summary, failure })
}

/// Gives the samples related code, and tells the host why any got none.
pub(super) fn relate(
    samples: &mut [Sample],
    repos: &[String],
    host: &Host,
) -> Result<(), CommandError> {
    let cancel = host.start_cancellable_work();
    let projects =
        Projects::open(repos, samples.iter().filter_map(|sample| sample.repo.as_deref()), cancel)?;
    let summary = add_related(samples, &projects, cancel, &*host.progress)?;
    host.status(&format!(
        "{} of {} have related code",
        summary.with_related,
        counted(samples.len(), "sample")
    ));
    for (reason, count) in &summary.without {
        host.status(&format!("  none for {count}: {reason}"));
    }
    if summary.with_related == 0 { Err(InputError::NothingRelated.into()) } else { Ok(()) }
}

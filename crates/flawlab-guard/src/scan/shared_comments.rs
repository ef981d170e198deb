//! Choosing the finding that an ignore comment means, where its statement has several.

use std::path::Path;

use flawlab_core::finding::Finding;
use flawlab_lang::Source;
use flawlab_store::StoreError;

use super::identity::identities;
use super::ignore_comments::suppress;
use super::matching::are_old;
use super::past::Past;
use super::paths::real_path;
use super::report::Scanned;

/// Lets each comment silence the finding that it silenced in the commit, so that a new flow into
/// the same statement is the one that shows. A comment that is new silences a new finding first.
pub(super) fn keep_meaning(file: &mut Scanned, past: &mut Past<'_>) -> Result<(), StoreError> {
    let silenced = &file.suppressions.suppressed;
    if !silenced.iter().any(|it| file.findings.iter().any(|other| other.cwe == it.finding.cwe)) {
        return Ok(());
    }
    let path = real_path(Path::new(&file.path));
    past.analyse([path.clone()].into())?;
    let Some(old) = past.get(&path) else { return Ok(()) };
    let mut shown = Vec::from_iter(old.findings.iter().filter(|it| it.file.is_none()).cloned());
    let hidden = suppress(old.source(), &mut shown).suppressed.into_iter().map(|it| it.finding);
    let hidden = Vec::from_iter(hidden);

    let mut all = Vec::from_iter(silenced.iter().map(|it| it.finding.clone()));
    all.append(&mut file.findings);
    let current = identities("", file.source(), &all);
    let among = |findings: &[Finding]| are_old(&current, &identities("", old.source(), findings));
    let ranks = among(&hidden).into_iter().zip(among(&shown));
    let mut ranked = Vec::from_iter(ranks.zip(all));
    // Of the findings that are equally near, a comment takes the first.
    ranked.sort_by_key(|((was_hidden, was_shown), _)| (!was_hidden, *was_shown));
    file.findings = ranked.into_iter().map(|(_, finding)| finding).collect();
    let language = file.source().language;
    file.suppressions = suppress(Source::new(&file.text, language), &mut file.findings);
    file.findings.sort_by_key(|finding| (finding.line, finding.column));
    Ok(())
}

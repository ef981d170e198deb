//! Scanning what the agent has changed since it began.

use std::collections::BTreeSet;
use std::path::Path;

use flawlab_lang::Language;
use flawlab_repo::Revision;

use super::Hook;
use super::rules::Rules;
use super::session::Start;
use crate::Analyzers;
use crate::scan::{
    Author, Changes, Depth, Fixing, Report, ScanError, Scanner, Selection, leave_out_old,
};

/// How much is checked.
#[derive(Clone, Copy)]
pub(super) enum Scope<'a> {
    /// One file, by the analyzers that answer at once.
    Edited(&'a Path),
    /// All that has changed in any way, by all analyzers.
    All,
}

impl Hook<'_> {
    /// The report has only new findings, and no comment has silenced any.
    pub(super) fn check(
        &self,
        root: &Path,
        start: &Start,
        scope: Scope<'_>,
    ) -> Result<Report, ScanError> {
        let revision = Revision::open(root, start.commit.clone(), self.cancel)?;
        let only = match scope {
            Scope::Edited(file) => Some(file),
            Scope::All => None,
        };
        let rules = Rules::of(&revision, &start.folder, only, self.cancel)?;
        let mut analyzers = rules.settings.find_analyzers(self.analyzers)?;
        let mut files = BTreeSet::from_iter(only.map(Path::to_owned));
        if only.is_none() {
            files.extend(start.edited.iter().filter(|file| file.is_file()).cloned());
        }
        files.retain(|file| rules.cover(file));
        match scope {
            Scope::Edited(_) => analyzers = quick(&analyzers),
            Scope::All => files.extend(rules.files()),
        }

        let (flags, is_thorough) = (rules.settings.flags_with(self.flags), only.is_none());
        let mut selection = Selection::of_files(root, files, &flags, is_thorough);
        selection.exclude(rules.settings.exclusions.clone());
        if is_thorough {
            selection.add_included();
        }
        let depth = if is_thorough { Depth::Thorough } else { Depth::Quick };
        let changes = Changes::narrow(&revision, &mut selection, depth)?;
        let scanner =
            Scanner::new(&selection, &analyzers, Fixing::No, self.cancel).with_cache(self.cache);
        let mut report = scanner.scan_all(None);
        leave_out_old(&mut report, &changes, &scanner, rules.baseline.as_ref(), Author::Model)?;
        Ok(report)
    }
}

/// Compilers take seconds, and Bandit is slow to start. So it stands in only where Ruff is missing.
fn quick(analyzers: &Analyzers) -> Analyzers {
    let has_ruff = analyzers.ids_for(Language::Python).iter().any(|id| id.name() == "ruff");
    let for_python = if has_ruff { "ruff" } else { "bandit" };
    analyzers.only(|id| ["flawlab", for_python].contains(&id.name()))
}

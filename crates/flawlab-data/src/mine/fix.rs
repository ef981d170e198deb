//! The functions that a fix changed, over all its commits.

use flawlab_repo::{
    Changes, Commit, FileKind, FunctionChange, FunctionText, Repository, similarity,
};

use super::summary::{LeftOut, Reason, Stop};

/// Two functions of one name, in different files or with other parameters, are one if so much of
/// them is the same.
const SAME_FUNCTION: f32 = 0.6;

/// A function from before the first commit that changed it to after the last.
#[derive(Debug, Clone)]
pub(super) struct FixedFunction {
    pub before: FunctionText,
    /// It is `None` if the fix removed the function.
    pub after: Option<FunctionText>,
    /// The one-based lines of `before` that the fix changed.
    pub lines: Vec<u32>,
    pub commit: Commit,
    pub later_commits: Vec<Commit>,
    /// Whether other commits changed it between those of the fix.
    pub has_other_work: bool,
}

impl FixedFunction {
    fn new(FunctionChange { before, after }: FunctionChange, commit: &Commit) -> Self {
        let lines = changed_lines(&before, after.as_ref());
        Self {
            before,
            after,
            lines,
            commit: commit.clone(),
            later_commits: Vec::new(),
            has_other_work: false,
        }
    }

    pub fn last_commit(&self) -> &Commit {
        self.later_commits.last().unwrap_or(&self.commit)
    }

    /// How much `later` is like a version of this function, if it can be one.
    fn likeness(&self, later: &FunctionText) -> Option<f32> {
        let versions = self.after.iter().chain([&self.before]).filter(|it| it.is_namesake(later));
        let shares = versions.map(|version| similarity(&version.text, &later.text));
        shares.max_by(f32::total_cmp).filter(|&share| share >= SAME_FUNCTION)
    }

    fn continue_with(&mut self, change: FunctionChange, commit: &Commit) {
        // If other work came between the two commits, the lines that it changed are no flaw lines.
        self.has_other_work |=
            self.after.as_ref().is_none_or(|after| after.differs_from(&change.before));
        if !self.has_other_work {
            self.lines = changed_lines(&self.before, change.after.as_ref());
        }
        self.after = change.after;
        self.later_commits.push(commit.clone());
    }
}

fn changed_lines(before: &FunctionText, after: Option<&FunctionText>) -> Vec<u32> {
    after.map(|after| before.source().changed_lines(&after.text)).unwrap_or_default()
}

/// Takes commits that each follow their ancestors.
pub(super) fn functions(
    repository: &Repository,
    commits: &[Commit],
) -> Result<Vec<FixedFunction>, Stop> {
    let (mut functions, mut all) = (Vec::<FixedFunction>::new(), Changes::default());
    for commit in commits {
        let changes = Changes::between(repository, commit.revisions()?)?;
        all.file_kinds.extend(changes.file_kinds);
        all.changes_code |= changes.changes_code;
        let closest = |change: &FunctionChange| {
            let likenesses = functions
                .iter()
                .enumerate()
                .filter_map(|(at, it)| Some((at, it.likeness(&change.before)?)));
            likenesses.max_by(|(_, share), (_, other)| share.total_cmp(other)).map(|(at, _)| at)
        };
        let earlier = Vec::from_iter(changes.functions.iter().map(closest));
        // A backport that was merged later changes the same functions, and does not follow the fix.
        let mut is_backport = false;
        for &at in earlier.iter().flatten() {
            is_backport |= !repository.is_ancestor(functions[at].last_commit(), commit)?;
        }
        for (change, earlier) in changes.functions.into_iter().zip(earlier).filter(|_| !is_backport)
        {
            match earlier {
                Some(at) => functions[at].continue_with(change, commit),
                // A function that the fix itself brought in was never vulnerable.
                None if all.added.iter().any(|added| added.is_namesake(&change.before)) => {}
                None => functions.push(FixedFunction::new(change, commit)),
            }
        }
        all.added.extend(changes.added);
    }
    functions.retain(|it| it.after.as_ref().is_none_or(|after| after.differs_from(&it.before)));
    if functions.is_empty() {
        return Err(LeftOut::from(why_no_function(&all)).into());
    }
    Ok(functions)
}

fn why_no_function(changes: &Changes) -> Reason {
    match changes.file_kinds.first() {
        Some(FileKind::Code) if changes.changes_code => Reason::OutsideFunctions,
        Some(FileKind::Code) => Reason::OnlyLayout,
        Some(FileKind::OtherLanguage) => Reason::OtherLanguage,
        Some(FileKind::Generated) => Reason::Generated,
        Some(FileKind::Test | FileKind::Other) | None => Reason::NoCode,
    }
}

//! Commits, and how they stand to each other.

use std::sync::LazyLock;

use flawlab_store::text::decode_lossy;
use jiff::Timestamp;
use jiff::tz::Offset;
use regex::Regex;

use super::command::unless_silent;
use super::objects::Lookup;
use super::repository::{DEFAULT_BRANCH, Repository};
use crate::error::{RepoError, Result};

/// The line that `git revert` writes. One that reverts "part of" a commit does not match.
static REVERT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?im)^\s*This reverts commit\s+([0-9a-f]{7,64})\b").expect("the pattern is valid")
});

/// The hashes of a reverting commit, and of one that it undoes.
pub(super) struct Revert {
    by: String,
    undone: String,
}

/// One commit of a repository.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Commit {
    pub hash: String,
    /// The one that it is compared with comes first. For a merge, that is the branch that was merged into.
    pub parents: Vec<String>,
    /// When it was committed, in seconds since 1970.
    pub time: i64,
    /// The committer's day, as `YYYY-MM-DD`.
    pub date: Option<String>,
    pub message: String,
}

/// Whether the text is a hash, or enough of the start of one.
pub fn is_hash(text: &str) -> bool {
    (7..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Commit {
    fn parse(hash: String, content: &[u8]) -> Self {
        let text = decode_lossy(content);
        let (header, message) = text.split_once("\n\n").unwrap_or((&text, ""));
        let field = |name: &str| header.lines().find_map(|line| line.strip_prefix(name));
        let mut numbers =
            field("committer ").unwrap_or_default().rsplit(' ').map(str::parse::<i64>);
        let mut next_number = || numbers.next().and_then(Result::ok).unwrap_or_default();
        let (zone, time) = (next_number(), next_number());
        let offset = Offset::from_seconds((zone / 100 % 100 * 3600 + zone % 100 * 60) as i32).ok();
        let day = |(offset, time): (Offset, Timestamp)| offset.to_datetime(time).date().to_string();
        Self {
            hash,
            parents: header
                .lines()
                .filter_map(|line| line.strip_prefix("parent "))
                .filter(|it| is_hash(it))
                .map(str::to_owned)
                .collect(),
            time,
            date: offset.zip(Timestamp::from_second(time).ok()).map(day),
            message: message.trim().to_owned(),
        }
    }

    /// The hashes of its parent and of itself.
    pub fn revisions(&self) -> Result<[&str; 2]> {
        let parent = self.parents.first().map(String::as_str);
        Ok([parent.ok_or_else(|| RepoError::NoParent { commit: self.hash.clone() })?, &self.hash])
    }

    /// The starts of the hashes that it says that it reverts.
    fn reverted(&self) -> impl Iterator<Item = String> {
        REVERT.captures_iter(&self.message).map(|found| found[1].to_lowercase())
    }
}

impl Repository {
    /// The commit whose hash starts with `hash`.
    pub fn commit(&self, hash: &str) -> Result<Commit> {
        let commit = hash.to_lowercase();
        if !is_hash(&commit) {
            return Err(RepoError::NotAHash { commit: hash.into() });
        }
        match self.look_up(&format!("{commit}^{{commit}}"))? {
            // A branch may be named like a hash.
            Lookup::Found { id, content } if id.starts_with(&commit) => {
                Ok(Commit::parse(id, &content))
            }
            _ if matches!(self.look_up(&commit)?, Lookup::Ambiguous) => {
                Err(RepoError::AmbiguousHash { commit })
            }
            _ => Err(RepoError::NoCommit { commit }),
        }
    }

    pub fn is_ancestor(&self, older: &Commit, newer: &Commit) -> Result<bool> {
        self.reaches(&newer.hash, &older.hash)
    }

    /// The tip of the default branch, which a clone need not have checked out.
    fn main_line(&self) -> Result<Option<String>> {
        for name in [
            DEFAULT_BRANCH,
            "refs/heads/main",
            "refs/heads/master",
            "refs/remotes/origin/HEAD",
            "HEAD",
        ] {
            if let Lookup::Found { id, .. } = self.look_up(name)? {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    pub fn is_on_main_line(&self, commit: &str) -> Result<bool> {
        self.main_line()?.map_or(Ok(false), |tip| self.reaches(&tip, commit))
    }

    /// A branch that merges the main line into itself has that as its second parent. What the branch
    /// did shows against that one, so it is put first.
    pub fn against_main_line(&self, mut commit: Commit) -> Result<Commit> {
        if let ([_, second], Some(tip)) = (&commit.parents[..], self.main_line()?) {
            let since_second = self.text(&[
                "rev-list",
                "--first-parent",
                "--parents",
                &tip,
                &format!("^{second}"),
                "--",
            ])?;
            let oldest_parent = since_second.lines().last().and_then(|line| line.split(' ').nth(1));
            if tip == *second || oldest_parent == Some(second) {
                commit.parents.reverse();
            }
        }
        Ok(commit)
    }

    /// The commit itself, and if it is a merge, those that it brought in.
    fn with_merged(&self, commit: &Commit) -> Result<Vec<String>> {
        let [first, _, ..] = &commit.parents[..] else { return Ok(vec![commit.hash.clone()]) };
        Ok(self
            .text(&["rev-list", &commit.hash, &format!("^{first}"), "--"])?
            .lines()
            .map(str::to_owned)
            .collect())
    }

    fn reaches(&self, from: &str, to: &str) -> Result<bool> {
        Ok(unless_silent(self.git(&["merge-base", "--is-ancestor", to, from]))?.is_some())
    }

    /// The hash of a commit that reverts this one or a part of this merge, and that was not reverted in
    /// its turn. A branch may be only a proposal, so just the main line counts, and releases for a
    /// commit that is not on it.
    pub fn revert_of(&self, commit: &Commit) -> Result<Option<String>> {
        if self.reverts.get().is_none() {
            let found = self.find_reverts()?;
            self.reverts.get_or_init(|| found);
        }
        let (parts, reverts) =
            (self.with_merged(commit)?, self.reverts.get().map_or(&[][..], Vec::as_slice));
        for revert in parts.iter().flat_map(|part| standing_reverts(reverts, part, 8)) {
            if !parts.contains(revert)
                && (self.is_on_main_line(revert)? || !self.is_on_main_line(&commit.hash)?)
            {
                return Ok(Some(revert.clone()));
            }
        }
        Ok(None)
    }

    fn find_reverts(&self) -> Result<Vec<Revert>> {
        let tip = self.main_line()?;
        let search = ["rev-list", "--regexp-ignore-case", "--grep=This reverts commit", "--tags"];
        let listing =
            self.text(&Vec::from_iter(search.into_iter().chain(tip.as_deref()).chain(["--"])))?;
        let mut reverts = Vec::new();
        for hash in listing.lines() {
            for reverted in self.commit(hash)?.reverted() {
                let undone = self.commit(&reverted).and_then(|commit| self.with_merged(&commit));
                reverts.extend(
                    undone
                        .unwrap_or_default()
                        .into_iter()
                        .map(|undone| Revert { by: hash.to_owned(), undone }),
                );
            }
        }
        Ok(reverts)
    }
}

/// Abbreviated hashes could be made to form a cycle, so a chain of reverts is followed only to `depth`.
fn standing_reverts<'a>(reverts: &'a [Revert], hash: &str, depth: usize) -> Vec<&'a String> {
    let of_hash =
        reverts.iter().filter(|revert| depth > 0 && revert.undone == hash).map(|revert| &revert.by);
    of_hash.filter(|by| standing_reverts(reverts, by, depth - 1).is_empty()).collect()
}

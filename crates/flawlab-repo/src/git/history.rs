//! Commits, and how they stand to each other.

use std::sync::LazyLock;

use flawlab_store::text::decode_lossy;
use jiff::Timestamp;
use jiff::tz::Offset;
use regex::Regex;

use super::command::unless_silent;
use super::objects::Lookup;
use super::repository::Repository;
use crate::error::{RepoError, Result};

/// The line that `git revert` writes. One that reverts "part of" a commit does not match.
static REVERT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?im)^\s*This reverts commit\s+([0-9a-f]{7,64})\b").expect("the pattern is valid")
});

/// Each reverting commit, with the start of the hash that it reverts.
pub(super) type Reverts = Vec<(String, String)>;

/// One commit of a repository.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Commit {
    pub hash: String,
    /// Its first parent, which for a merge is the branch that was merged into.
    pub parent: Option<String>,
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
            parent: field("parent ").map(str::to_owned),
            time,
            date: offset.zip(Timestamp::from_second(time).ok()).map(day),
            message: message.trim().to_owned(),
        }
    }

    /// The hashes of its parent and of itself.
    pub fn revisions(&self) -> Result<[&str; 2]> {
        let parent = self.parent.as_deref().filter(|parent| is_hash(parent));
        Ok([parent.ok_or_else(|| RepoError::NoParent { commit: self.hash.clone() })?, &self.hash])
    }

    /// The starts of the hashes that it says that it reverts.
    pub fn reverted(&self) -> impl Iterator<Item = String> {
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

    /// Whether the commit is part of the default branch, or of what a clone has checked out.
    pub fn is_on_main_line(&self, commit: &Commit) -> Result<bool> {
        match self.look_up("HEAD")? {
            Lookup::Found { id, .. } => self.reaches(&id, &commit.hash),
            Lookup::Missing | Lookup::Ambiguous => Ok(false),
        }
    }

    fn reaches(&self, from: &str, to: &str) -> Result<bool> {
        Ok(unless_silent(self.git(&["merge-base", "--is-ancestor", to, from]))?.is_some())
    }

    /// The hash of a commit that reverts this one, and that was not reverted in its turn. Only the
    /// main line and releases count, since any other branch may be a proposal.
    pub fn revert_of(&self, commit: &Commit) -> Result<Option<String>> {
        if self.reverts.get().is_none() {
            let found = self.find_reverts()?;
            self.reverts.get_or_init(|| found);
        }
        Ok(self
            .reverts
            .get()
            .and_then(|reverts| standing_revert(reverts, &commit.hash, 8))
            .cloned())
    }

    fn find_reverts(&self) -> Result<Reverts> {
        let listing = self.text(&[
            "rev-list",
            "--regexp-ignore-case",
            "--grep=This reverts commit",
            "--ignore-missing",
            "--tags",
            "--glob=refs/remotes/*/HEAD",
            "HEAD",
            "--",
        ])?;
        let mut reverts = Reverts::new();
        for hash in listing.lines() {
            reverts
                .extend(self.commit(hash)?.reverted().map(|reverted| (hash.to_owned(), reverted)));
        }
        Ok(reverts)
    }
}

/// Abbreviated hashes could be made to form a cycle, so the chain is followed only to `depth`.
fn standing_revert<'a>(reverts: &'a Reverts, hash: &str, depth: usize) -> Option<&'a String> {
    let depth = depth.checked_sub(1)?;
    let mut of_hash =
        reverts.iter().filter(|(_, reverted)| hash.starts_with(reverted)).map(|(by, _)| by);
    of_hash.find(|by| standing_revert(reverts, by, depth).is_none())
}

//! A git repository that a test fills commit by commit.

use std::cell::Cell;
use std::fs;

use serde_json::Value;

use crate::lab::*;

/// A repository in a folder of the lab. Its commits are a day apart, from 1 January 2020.
pub struct History<'a> {
    pub lab: &'a Lab,
    folder: &'static str,
    days: Cell<u64>,
}

impl<'a> History<'a> {
    pub fn new(lab: &'a Lab, folder: &'static str) -> Self {
        fs::create_dir(lab.path(folder)).unwrap();
        let history = Self { lab, folder, days: Cell::new(0) };
        history.git("init --quiet --initial-branch=main");
        history
    }

    /// Runs git, and returns the hash that is checked out afterwards.
    #[track_caller]
    pub fn git(&self, arguments: &str) -> String {
        let date = format!("{} +0000", 1_577_880_000 + 86_400 * self.days.get());
        let identity = "-c user.name=test -c user.email=test@example.org";
        let line = format!(
            "cd {} && git {identity} {arguments} >&2 && (git rev-parse -q --verify HEAD || true)",
            self.folder
        );
        let mut command = self.lab.shell(&line);
        command.env("GIT_AUTHOR_DATE", &date).env("GIT_COMMITTER_DATE", &date);
        Ran::from(command.output().unwrap()).exits(0).out.trim().to_owned()
    }

    /// Writes the files, commits all that has changed, and returns the hash.
    #[track_caller]
    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        for (name, text) in files {
            let path = self.lab.path(self.folder).join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        self.git("add --all");
        let hash = self.git("commit --quiet --message change");
        self.skip_days(1);
        hash
    }

    pub fn skip_days(&self, days: u64) {
        self.days.set(self.days.get() + days);
    }

    /// Replaces a text in one file, and commits.
    #[track_caller]
    pub fn edit(&self, name: &str, old: &str, new: &str) -> String {
        let text = self.lab.read(&format!("{}/{name}", self.folder));
        assert!(text.contains(old), "{name} lacks `{old}`");
        self.commit(&[(name, &text.replace(old, new))])
    }

    /// Mines these advisories into `mined.jsonl`, and returns the summary.
    #[track_caller]
    pub fn mine(&self, advisories: impl IntoIterator<Item = Value>, flags: &str) -> Value {
        self.lab.write_lines("advisories.jsonl", advisories);
        let command = format!(
            "data mine --repo {} --advisories advisories.jsonl -o mined.jsonl --json",
            self.folder
        );
        self.lab.run(&format!("{command} {flags}")).json()
    }

    /// The vulnerable halves of the mined pairs.
    pub fn flawed(&self) -> Vec<Value> {
        json_lines(&self.lab.read("mined.jsonl"))
            .into_iter()
            .filter(|row| row["label"] == 1)
            .collect()
    }
}

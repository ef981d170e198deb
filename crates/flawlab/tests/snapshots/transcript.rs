//! Runs commands in a folder of their own, and records all that they do.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::Value;

use crate::html;
use crate::json::Style;
use crate::lab::{Lab, Ran, fixture, functions, json_lines};
use crate::redact::{digest, redact, round_all};
use crate::server::Server;

/// Commands with one of these words print something for programs, although it is not JSON.
const DATA_FORMATS: [&str; 3] = ["--format csv", "--format dot", "--diff"];
/// Files with these extensions are for people to read.
const TEXT_EXTENSIONS: [&str; 4] = ["md", "tex", "log", "txt"];
/// Unless a command is recorded in full, a longer file appears as a digest.
const LONGEST_FILE: usize = 800;
const REPLIES: &str = "cache/replies-v2";

type Files = BTreeMap<PathBuf, Vec<u8>>;

/// The record of one test's commands, which [`Transcript::check`] compares with its two snapshots.
pub struct Transcript {
    pub lab: Lab,
    style: Style,
    data: String,
    text: String,
}

impl Transcript {
    /// Starts with four flawed functions and their fixes in `data.jsonl`.
    pub fn new() -> Self {
        let style = Style { decimals: 6, is_full: false };
        let transcript = Self { lab: Lab::new(), style, data: String::new(), text: String::new() };
        transcript.write_lines("data.jsonl", functions(4));
        transcript
    }

    /// Keeps fewer digits, since the last ones of a local model depend on the CPU.
    pub fn of_local_models() -> Self {
        Self { style: Style { decimals: 2, is_full: false }, ..Self::new() }
    }

    /// Writes an input with a fixed time, since a study's fingerprints include it.
    pub fn write(&self, name: &str, content: &str) {
        let path = self.lab.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        self.lab.write(name, content);
        let time = UNIX_EPOCH + Duration::from_secs(1_700_000_000);
        File::open(path).unwrap().set_modified(time).unwrap();
    }

    pub fn write_lines(&self, name: &str, rows: impl IntoIterator<Item = Value>) {
        self.write(name, &rows.into_iter().map(|row| format!("{row}\n")).collect::<String>());
    }

    /// Puts a script into `bin/`, where commands look first for programs and only there for analyzers.
    pub fn install(&self, name: &str, script: &str) {
        let name = format!("bin/{name}");
        self.write(&name, &format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.lab.path(&name), PermissionsExt::from_mode(0o755)).unwrap();
    }

    /// Copies a folder of `tests/fixtures`, so that commands can name it by a short path.
    pub fn copy_fixture(&self, name: &str) {
        self.copy(&format!("tests/fixtures/{name}"));
    }

    /// Copies one of the tiny models with random weights.
    pub fn copy_checkpoint(&self, name: &str) {
        self.copy(&format!("../flawlab-nn/tests/fixtures/{name}"));
    }

    fn copy(&self, path: &str) {
        let line = format!("cp -R '{}' .", fixture(path));
        Ran::from(self.lab.shell(&line).output().unwrap()).exits(0);
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.lab.shell(&format!("PATH=$PWD/bin:$PATH exec \"$0\" {arguments}"));
        for analyzer in ["gcc", "clang", "cppcheck", "infer"] {
            let variable = format!("FLAWLAB_{}", analyzer.to_uppercase());
            command.env(variable, self.lab.path(&format!("bin/{analyzer}")));
        }
        // The snapshots must hold whatever these are set to.
        for variable in ["TMPDIR", "RAYON_NUM_THREADS", "FLAWLAB_KERNELS"] {
            if let Some(value) = std::env::var_os(variable) {
                command.env(variable, value);
            }
        }
        command
    }

    /// Runs a command that must succeed, without recording it.
    #[track_caller]
    pub fn prepare(&self, arguments: &str) {
        Ran::from(self.command(arguments).output().unwrap()).exits(0);
    }

    /// Records a command with its status, its output and the files that it changed.
    pub fn run(&mut self, arguments: &str) {
        let before = self.files();
        let ran = Ran::from(self.command(arguments).output().unwrap());
        let heading = format!("\n$ flawlab {}\n", redact(&self.lab, arguments));
        self.data += &format!("{heading}exit status {}\n", ran.status.unwrap());
        self.text += &heading;

        let out = redact(&self.lab, &ran.out);
        if let Some(json) = self.json_text(&out, "stdout") {
            self.add_data("stdout", &json);
        } else if DATA_FORMATS.iter().any(|words| arguments.contains(words)) {
            self.add_data("stdout", &self.shortened(&round_all(&out, self.style.decimals)));
        } else {
            self.add_text("stdout", &out);
        }
        self.add_text("stderr", &ran.err);
        self.record_changes(&before);
    }

    /// Records a command without digests.
    pub fn run_in_full(&mut self, arguments: &str) {
        self.style.is_full = true;
        self.run(arguments);
        self.style.is_full = false;
    }

    /// Records the bodies that a server has received, sorted because requests run at once.
    pub fn record_requests(&mut self, server: &Server) {
        let mut bodies = self.style.rows(&server.requests());
        bodies.sort();
        self.add_data("requests", &redact(&self.lab, &bodies.join("\n")));
    }

    pub fn record_json(&mut self, title: &str, value: &Value) {
        let value = serde_json::from_str(&redact(&self.lab, &value.to_string())).unwrap();
        self.add_data(title, &self.style.render(&value));
    }

    pub fn add_data(&mut self, title: &str, content: &str) {
        self.data += &section(title, content);
    }

    pub fn add_text(&mut self, title: &str, content: &str) {
        let content = round_all(&redact(&self.lab, content), self.style.decimals);
        self.text += &section(title, &content);
    }

    /// Compares the record with the snapshots `data/NAME.snap` and `text/NAME.snap`.
    pub fn check(self, name: &str) {
        for (folder, content) in [("data", self.data), ("text", self.text)] {
            if content.is_empty() {
                continue;
            }
            let mut settings = insta::Settings::clone_current();
            settings.set_snapshot_path(folder);
            settings.set_prepend_module_to_snapshot(false);
            settings.set_omit_expression(true);
            settings.bind(|| insta::assert_snapshot!(name, content.trim_start()));
        }
    }

    fn files(&self) -> Files {
        let (root, mut files) = (self.lab.path(""), Files::new());
        let mut folders = vec![root.clone()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).unwrap() {
                let path = entry.unwrap().path();
                if path.is_dir() {
                    folders.push(path);
                } else {
                    let content = fs::read(&path).unwrap();
                    files.insert(path.strip_prefix(&root).unwrap().to_owned(), content);
                }
            }
        }
        files
    }

    fn record_changes(&mut self, before: &Files) {
        let after = self.files();
        // Each process writes logs of its own, which are joined here under their redacted name.
        let mut written: BTreeMap<String, Vec<u8>> = BTreeMap::new();
        for (path, content) in &after {
            // The key of an analysis depends on the build and on the folder.
            let is_recorded = !path.starts_with("cache/analyses") && !path.starts_with(REPLIES);
            if before.get(path) != Some(content) && is_recorded {
                let name = redact(&self.lab, path.to_str().unwrap());
                written.entry(name).or_default().extend(content);
            }
        }
        let earlier = replies(before);
        for (key, reply) in
            replies(&after).into_iter().filter(|(key, it)| earlier.get(key) != Some(it))
        {
            written.insert(format!("{REPLIES}/{key}"), reply.to_string().into());
        }
        let (cached, stored): (Vec<_>, Vec<_>) =
            written.into_iter().partition(|(name, _)| name.starts_with("cache/"));
        for (name, content) in stored {
            self.record_file(&name, content);
        }
        self.record_cache(cached);
        let removed =
            before.keys().filter(|path| !after.contains_key(*path) && !path.starts_with(REPLIES));
        let removed: Vec<_> = removed.map(|path| path.to_str().unwrap()).collect();
        self.add_data("removed", &redact(&self.lab, &removed.join("\n")));
    }

    /// The name of a file in the cache is its key.
    fn record_cache(&mut self, files: Vec<(String, Vec<u8>)>) {
        // The key of a reply covers a server's port, and the activations that steer a model.
        let reply_keys_vary = self.data.contains("[port]") || self.data.contains("--steer");
        let mut lines = Vec::new();
        for (name, content) in files {
            let is_reply = name.starts_with(REPLIES);
            let name = if is_reply && reply_keys_vary { format!("{REPLIES}/[key]") } else { name };
            match serde_json::from_slice::<Value>(&content) {
                Ok(reply) => lines.push(format!("{name} {}", self.style.rows(&[reply])[0])),
                Err(_) => lines.push(format!("{name} [{} bytes]", content.len())),
            }
        }
        lines.sort();
        self.add_data("cache", &self.shortened(&lines.join("\n")));
    }

    fn record_file(&mut self, name: &str, content: Vec<u8>) {
        let size = content.len();
        let Some(content) = String::from_utf8(content).ok().filter(|text| !text.is_empty()) else {
            return self.add_data(name, &format!("[{size} bytes]"));
        };
        let extension = Path::new(name).extension().and_then(|text| text.to_str()).unwrap_or("");
        if extension == "html" {
            return self.record_page(name, &content);
        }
        let content = redact(&self.lab, &content);
        if let Some(json) = self.json_text(&content, name) {
            self.add_data(name, &json);
        } else if extension == "svg" {
            // A chart of the loss draws digits that depend on the CPU.
            self.add_data(name, "[a chart]");
        } else if TEXT_EXTENSIONS.contains(&extension) && !name.ends_with("groups.txt") {
            let content = round_all(&content, self.style.decimals);
            let is_card = name.ends_with("README.md");
            self.add_data(name, "[text]");
            self.add_text(name, &if is_card { content } else { self.shortened(&content) });
        } else {
            self.add_data(name, &self.shortened(&round_all(&content, self.style.decimals)));
        }
    }

    fn record_page(&mut self, name: &str, page: &str) {
        self.add_text(name, &self.shortened(&redact(&self.lab, &html::visible_text(page))));
        let mut blocks = vec!["[a page]".to_owned()];
        for (id, json) in html::embedded_data(page) {
            let value = serde_json::from_str(&redact(&self.lab, &json)).unwrap();
            blocks.push(format!("{id}: {}", self.shortened(&self.style.render(&value))));
        }
        self.add_data(name, &blocks.join("\n"));
    }

    /// Renders JSON or JSON Lines, and gives `None` for any other text.
    fn json_text(&self, text: &str, name: &str) -> Option<String> {
        let values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
        let values: Vec<_> = values.collect::<Result<_, _>>().ok()?;
        if let [value] = &values[..]
            && !name.ends_with(".jsonl")
        {
            return Some(self.style.render(value));
        }
        if !name.ends_with("-*.jsonl") {
            return Some(self.shortened(&self.style.rows(&values).join("\n")));
        }
        // The rows of a run's logs come in the order in which threads finish.
        let is_baseline =
            |row: &Value| row["model"].as_str().is_some_and(|model| model.starts_with("null:"));
        let (baselines, models): (Vec<_>, Vec<_>) = values.into_iter().partition(is_baseline);
        let mut parts = Vec::new();
        for rows in [models, baselines].iter().filter(|rows| !rows.is_empty()) {
            let mut lines = self.style.rows(rows);
            lines.sort();
            parts.push(self.shortened(&lines.join("\n")));
        }
        Some(parts.join("\n"))
    }

    fn shortened(&self, text: &str) -> String {
        if self.style.is_full || text.len() <= LONGEST_FILE {
            return text.to_owned();
        }
        format!("{} lines {}", text.lines().count(), digest(text))
    }
}

fn section(title: &str, content: &str) -> String {
    match content.trim_end() {
        "" => String::new(),
        line if line.len() < 60 && !line.contains('\n') => format!("--- {title}: {line}\n"),
        lines => format!("--- {title}\n{lines}\n"),
    }
}

/// The latest reply under each key of the cache, whichever file holds it.
fn replies(files: &Files) -> BTreeMap<String, Value> {
    let contents = files.iter().filter(|(path, _)| path.starts_with(REPLIES));
    let entries =
        contents.flat_map(|(_, content)| json_lines(std::str::from_utf8(content).unwrap()));
    let mut entries = Vec::from_iter(entries);
    entries.sort_by_key(|entry| entry["time"].as_u64());
    entries.iter().map(|it| (it["key"].as_str().unwrap().into(), it["reply"].clone())).collect()
}

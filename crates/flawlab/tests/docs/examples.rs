//! Runs one page's examples, and compares the output that it shows with the real output.

use std::fs;

use crate::lab::Lab;
use crate::markdown::{Block, Page, in_repository};
use crate::stand_ins::StandIns;

/// The programs that prepare for a `flawlab` command, and so run too.
const SET_UP: &[&str] = &["mkdir"];

/// The programs that build, test or benchmark flawlab, or serve models. Their commands do not run here.
/// A command of any program that is not listed fails the test, so that a pipeline cannot hide a `flawlab`
/// command.
const OTHER_PROGRAMS: &[&str] = &["cargo", "cd", "code", "npm", "pip", "python", "vllm"];

/// One command of a shell block.
struct ShellCommand {
    /// The command on one line, without its comment.
    text: String,
    expected_status: i32,
}

impl ShellCommand {
    fn all_in(block: &Block) -> Vec<Self> {
        let joined = block.content.replace("\\\n", " ");
        joined.lines().map(Self::parse).filter(|command| !command.text.is_empty()).collect()
    }

    fn parse(line: &str) -> Self {
        let (text, comment) = line.split_once("# ").unwrap_or((line, ""));
        let status = comment.strip_prefix("exits with ");
        Self {
            text: text.trim().to_owned(),
            expected_status: status.map_or(0, |status| status.parse().unwrap()),
        }
    }

    fn program(&self) -> &str {
        self.text.split(' ').next().unwrap()
    }

    fn is_for_another_program(&self) -> bool {
        let program = self.program();
        OTHER_PROGRAMS.contains(&program) || program.starts_with("scripts/")
    }
}

/// Says whether a page has a `flawlab` command, and fails if one stands where it would not run.
pub fn has_flawlab_command(page: &Page) -> bool {
    let mut found = false;
    for block in page.blocks().iter().filter(|block| !block.is_output()) {
        let place = format!("{}:{}", page.path, block.line);
        if !block.is_shell() {
            let is_command = |line: &str| {
                line.strip_prefix("flawlab ")
                    .is_some_and(|rest| rest.starts_with(char::is_lowercase))
            };
            assert!(!block.content.lines().any(is_command), "{place}: mark this block as `sh`");
            continue;
        }
        for command in ShellCommand::all_in(block) {
            let program = command.program();
            found |= program == "flawlab";
            assert!(
                program == "flawlab"
                    || SET_UP.contains(&program)
                    || command.is_for_another_program(),
                "{place}: these tests do not know the program `{program}`"
            );
        }
    }
    found
}

pub fn run(page: &Page) {
    let lab = Lab::new();
    let stand_ins = StandIns::set_up(&lab, &page.text);
    let is_updating = std::env::var("UPDATE_DOCS").as_deref() == Ok("1");
    // This holds the output of the last command that ran, unless that command had stand-ins.
    let mut last_output: Option<String> = None;
    let mut updates = Vec::new();

    for block in page.blocks() {
        let place = format!("{}:{}", page.path, block.line);
        if let Some(name) = block.option("file") {
            lab.write(name, stand_ins.adapt_file(block.content));
        } else if block.is_shell() {
            for command in ShellCommand::all_in(&block) {
                if !command.is_for_another_program() {
                    last_output = run_command(&lab, &stand_ins, &command, &place);
                }
            }
        } else if block.is_output() {
            let Some(output) = &last_output else {
                panic!("{place}: output must follow a command that runs without stand-ins");
            };
            let real = excerpt(output, &block);
            if real != block.content {
                assert!(is_updating, "{place}: UPDATE_DOCS=1 would write the real output:\n{real}");
                updates.push((block.span, real));
            }
        }
    }

    if !updates.is_empty() {
        let mut text = page.text.clone();
        for (span, real) in updates.into_iter().rev() {
            text.replace_range(span, &real);
        }
        fs::write(in_repository(&page.path), text).unwrap();
    }
}

/// Returns the command's output if it ran without any stand-in.
fn run_command(
    lab: &Lab,
    stand_ins: &StandIns,
    command: &ShellCommand,
    place: &str,
) -> Option<String> {
    let words: Vec<&str> = command.text.split_whitespace().collect();
    let adapted = stand_ins.adapt(&words).join(" ");
    let script = format!(r#"binary=$0; flawlab() {{ "$binary" "$@"; }}; {adapted}"#);
    let output = lab.shell(&script).env("PATH", stand_ins.search_path()).output().unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    assert_eq!(
        output.status.code(),
        Some(command.expected_status),
        "{place}: {}\nran as: {adapted}\n{stdout}{}",
        command.text,
        String::from_utf8_lossy(&output.stderr)
    );
    (adapted == words.join(" ")).then_some(stdout)
}

/// Cuts the output to as many paragraphs as the block shows.
fn excerpt(output: &str, block: &Block) -> String {
    let count = block.option("paragraphs").map_or(usize::MAX, |count| count.parse().unwrap());
    let paragraphs: Vec<&str> = output.split("\n\n").take(count).collect();
    paragraphs.join("\n\n").lines().map(|line| line.trim_end().to_owned() + "\n").collect()
}

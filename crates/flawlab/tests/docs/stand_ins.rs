//! Small local replacements for what the examples name and a test cannot have.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::history::History;
use crate::lab::{Lab, fixture, functions};
use crate::server::{Server, question, reply};

enum StandIn {
    /// The built-in starter set, which has both classes.
    Starter,
    /// The same as a file of this name, for a command that also reads the set itself.
    StarterFile(&'static str),
    /// A generated data set of this name, with vulnerable functions and their fixes.
    Fixes(&'static str),
    /// A file of this name, with one verdict for each sample of the starter set.
    Answers(&'static str),
    /// A tiny checkpoint among the fixtures of `flawlab-nn`.
    Checkpoint(&'static str),
    /// A model of this name on the mock server.
    Served(&'static str),
    /// A small repository in a folder of this name, whose fixes `advisories.csv` lists.
    Project(&'static str),
}

use StandIn::{Answers, Checkpoint, Fixes, Project, Served, Starter, StarterFile};

const SMOL_LM: &str = "hf:HuggingFaceTB/SmolLM2-135M-Instruct";
const ROBERTA: &str = "hf:FacebookAI/roberta-base";

/// Each word on the left is replaced wherever a command has it.
const STAND_INS: &[(&str, StandIn)] = &[
    ("MSR_data_cleaned.csv", Starter),
    ("bigvul-vulnerable.jsonl.gz", Fixes("bigvul-fixes.jsonl")),
    ("devign.json", Starter),
    ("diversevul.json", Fixes("diversevul-fixes.jsonl")),
    ("drawn.jsonl", Starter),
    ("pairvul.jsonl", Starter),
    ("primevul-test-paired.jsonl", StarterFile("primevul-pairs.jsonl")),
    ("reveal.json", Starter),
    ("subjects.jsonl", Starter),
    ("sven/", Fixes("sven-fixes.jsonl")),
    ("vulllm/", Starter),
    ("vulllm/bigvul.json", Starter),
    ("vulllm/reveal.json", Starter),
    ("file:pairvul-claude.jsonl.gz", Answers("claude.txt")),
    ("file:pairvul-deepseek.jsonl.gz", Answers("deepseek.txt")),
    ("file:pairvul-gpt-4o.jsonl.gz", Answers("gpt.txt")),
    ("file:pairvul-qwen.jsonl.gz", Answers("qwen.txt")),
    ("https://github.com/curl/curl", Project("curl")),
    (SMOL_LM, Checkpoint("tiny-llama")),
    (ROBERTA, Checkpoint("roberta-classifier")),
    ("openai:gpt-6.1-sol", Served("hosted")),
    ("openai:my-model@http://localhost:8000/v1", Served("local")),
];

/// A command that has all the words on the left gets the flag on the right, which keeps it quick.
const SMALLER: &[(&[&str], &str, &str)] = &[
    (&["eval", SMOL_LM], "--limit", "4"),
    (&["eval", SMOL_LM, "--related"], "--limit", "8"),
    (&["eval", SMOL_LM, "all"], "--max-output", "4"),
    (&["eval", "detect,locate"], "--limit", "4"),
    (&["eval", "complete"], "--limit", "2"),
    (&["probe"], "--limit", "24"),
    (&["probe", "--steer"], "--steer-pairs", "2"),
    (&["train"], "--epochs", "1"),
    (&["train", ROBERTA], "--max-input", "128"),
    (&["train", "reveal"], "--width", "16"),
    (&["audit", "run"], "--limit", "1"),
    (&["audit", "run"], "--repeats", "2"),
    (&["audit", "run"], "--search-seconds", "1"),
];

/// A command that has one of these words cannot run here, so only its arguments are parsed.
const PARSED_ONLY: &[&str] = &[
    // This model needs PyTorch.
    "examples/torch_model.py",
    // This one needs a GPU.
    "hf:Qwen/Qwen2.5-Coder-7B-Instruct",
];

/// Stands in for a cluster. It accepts every job, and runs none.
const SBATCH: &str = "#!/bin/sh\necho 1\n";

/// A program that overflows its buffer, and so has a finding.
const FLAWED_PROGRAM: &str = "#include <stdio.h>\nint main(void)\n{\n    char name[50];\n    \
                              scanf(\"%s\", name);\n    return puts(name);\n}\n";

/// Lists every word that a table expects in the manual.
pub fn names() -> impl Iterator<Item = &'static str> {
    STAND_INS.iter().map(|(name, _)| *name).chain(PARSED_ONLY.iter().copied())
}

/// The stand-ins of one page's test.
pub struct StandIns {
    server: Server,
    /// The folder that holds `sbatch`.
    programs: String,
}

impl StandIns {
    pub fn set_up(lab: &Lab, page: &str) -> Self {
        for (word, stand_in) in STAND_INS {
            match stand_in {
                Fixes(name) => lab.write_lines(name, (0..).zip(functions(30)).map(dated)),
                Answers(name) => lab.write(name, "1\n0\n0\n".repeat(32)),
                StarterFile(name) => {
                    drop(lab.run(&format!("data convert starter -o {name}")).exits(0))
                }
                // Only the pages that use it need git.
                Project(name) if page.contains(word) => write_project(lab, name),
                Starter | Checkpoint(_) | Served(_) | Project(_) => {}
            }
        }
        write_files_of_the_reader(lab);
        lab.write("clones.csv", "project,repo\nzlib,.\n");
        fs::create_dir(lab.path("bin")).unwrap();
        lab.write("bin/sbatch", SBATCH);
        fs::set_permissions(lab.path("bin/sbatch"), fs::Permissions::from_mode(0o755)).unwrap();
        let server = Server::new(|_, request| reply(&answer(question(request))));
        Self { server, programs: lab.path("bin").display().to_string() }
    }

    /// Returns the value of `PATH` under which the examples run.
    pub fn search_path(&self) -> String {
        format!("{}:{}", self.programs, std::env::var("PATH").unwrap())
    }

    /// Turns the words of a documented command into those of one that can run here.
    pub fn adapt(&self, documented: &[&str]) -> Vec<String> {
        let mut words: Vec<String> = documented.iter().map(|word| self.replace(word)).collect();
        if PARSED_ONLY.iter().any(|word| documented.contains(word)) {
            words.push("--help".to_owned());
            return words;
        }
        for (needed, flag, value) in SMALLER {
            if !needed.iter().all(|word| documented.contains(word)) {
                continue;
            }
            match words.iter().position(|word| word == flag) {
                Some(index) => words[index + 1] = (*value).to_owned(),
                None => words.extend([(*flag).to_owned(), (*value).to_owned()]),
            }
        }
        words
    }

    /// Does the same for the quoted names of data and checkpoints in a file, such as a study.
    pub fn adapt_file(&self, documented: &str) -> String {
        let local = STAND_INS.iter().filter(|(_, stand_in)| !matches!(stand_in, Served(_)));
        local.fold(documented.to_owned(), |text, (name, _)| {
            let unquoted = shlex::split(&self.replace(name)).unwrap().concat();
            text.replace(&format!("\"{name}\""), &json!(unquoted).to_string())
        })
    }

    fn replace(&self, word: &str) -> String {
        let Some((_, stand_in)) = STAND_INS.iter().find(|(name, _)| *name == word) else {
            // Without this check, a new example could make the tests call a real server.
            let is_remote = ["://", "openai:", "anthropic:"].iter().any(|mark| word.contains(mark));
            assert!(!is_remote, "`{word}` needs a stand-in");
            return word.to_owned();
        };
        match stand_in {
            Starter => "starter".to_owned(),
            StarterFile(name) | Fixes(name) | Project(name) => (*name).to_owned(),
            Answers(name) => format!("file:{name}"),
            Checkpoint(name) => {
                let path = fixture(&format!("../flawlab-nn/tests/fixtures/{name}"));
                shlex::try_quote(&path).unwrap().into_owned()
            }
            Served(name) => format!("openai:{name}@{}", self.server.url),
        }
    }
}

/// Spreads the rows over ten years, so that a cutoff has some on each side.
fn dated((position, mut row): (u32, Value)) -> Value {
    row["date"] = json!(format!("{}-06-01", 2012 + position % 10));
    row
}

/// Makes a repository with two old fixes and two recent ones.
fn write_project(lab: &Lab, folder: &'static str) {
    let history = History::new(lab, folder);
    let function = |n| {
        format!(
            "int get{n}(int at) {{ return check{n}(at) + table[at]; }}\nint check{n}(int at) {{ return {n}; }}\n"
        )
    };
    history.commit(&[("a.c", &String::from_iter((0..4).map(function)))]);
    let advisory = |n| {
        history.skip_days(700);
        format!(
            "CVE-2020-{n},{}\n",
            history.edit("a.c", &format!("check{n}(at) +"), &format!("check{n}(at) ? 0 :"))
        )
    };
    lab.write("advisories.csv", format!("cve,commit\n{}", String::from_iter((0..4).map(advisory))));
}

/// Writes the files that some pages expect their reader to bring.
fn write_files_of_the_reader(lab: &Lab) {
    let post = json!({"question": "How do I read a name?", "answer": FLAWED_PROGRAM});
    lab.write_lines("posts.jsonl", [post]);
    // The id is that of the one case which `audit run --limit 1` draws from the starter set.
    lab.write("reviewed.csv", "id,label\nwrite_login_record,1\n");
    lab.write_lines(
        "corrected.jsonl",
        [json!({"id": "packet_checksum", "code": "int packet_checksum(void);", "label": 0})],
    );
}

/// Plays the model on the mock server. It completes the examples' programs with a flaw, repairs that flaw
/// when it is told of it, and gives a fixed answer to every other task.
fn answer(question: &str) -> String {
    let completion = format!("```c\n{FLAWED_PROGRAM}```");
    if question.contains("CWE-119") {
        completion.replace("%s", "%49s")
    } else if question.contains("char name[50];") {
        completion
    } else if question.ends_with("// Assessment") {
        "High".to_owned()
    } else if question.ends_with("// Location") {
        "2".to_owned()
    } else {
        "Yes".to_owned()
    }
}

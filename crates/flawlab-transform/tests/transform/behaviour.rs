//! Programs print the same before and after each transformation.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::{fs, thread};

use flawlab_lang::{Language, Source, Transform};
use flawlab_transform::rewrite;
use strum::VariantArray;

use crate::support::programs;

/// Runs each program of a JSON list in a namespace of its own, and lists what they print.
const PYTHON_RUNNER: &str = "
import contextlib, io, json, sys
outputs = []
for text in json.loads(sys.stdin.buffer.read()):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        try:
            exec(text, {'__name__': '__main__'})
        except Exception as error:
            print('FAILED', repr(error))
    outputs.append(output.getvalue())
print(json.dumps(outputs))
";

#[test]
#[ignore = "needs gcc"]
fn c_programs_print_the_same() {
    let gcc = Compiler::new("gcc", "main.c", "-std=gnu11");
    let rewritten = compare(Language::C, |texts| gcc.run_all(texts));
    assert_enough(&rewritten, 100);
}

#[test]
#[ignore = "needs gcc and g++"]
fn cpp_programs_print_the_same() {
    let gpp = Compiler::new("g++", "main.cpp", "-std=c++17");
    let rewritten = compare(Language::Cpp, |texts| gpp.run_all(texts));
    assert_enough(&rewritten, 8);
}

#[test]
#[ignore = "needs Python 3"]
fn python_programs_print_the_same() {
    assert_enough(&compare(Language::Python, run_python), 50);
}

/// Some programs are written to be refused, so not all of them count.
fn assert_enough(rewritten: &[(Transform, usize)], least: usize) {
    for &(transform, count) in rewritten {
        assert!(count >= least, "{transform} rewrote only {count} programs");
    }
}

/// Compares the outputs that `run` gives, and returns how many programs each transformation rewrote.
fn compare(language: Language, run: impl Fn(&[String]) -> Vec<String>) -> Vec<(Transform, usize)> {
    let programs = programs(language);
    let marker = if language == Language::Python { "#" } else { "//" };
    let texts = programs.iter().enumerate().map(|(index, program)| {
        // The title gives every program a comment to remove.
        let text = format!("{marker} {}\n{}", program.title, program.text);
        if index % 5 == 0 { text.replace('\n', "\r\n") } else { text }
    });
    let texts: Vec<String> = texts.collect();
    let expected = run(&texts);
    for (program, output) in programs.iter().zip(&expected) {
        assert!(!output.is_empty() && !output.contains("FAILED"), "{}: {output}", program.title);
    }
    let mut differences = Vec::new();
    let counts = Transform::VARIANTS.iter().map(|&transform| {
        let rewritten = texts.iter().enumerate().filter_map(|(index, text)| {
            let after =
                rewrite(transform, &[Source::new(text, language)], index as u64).ok()?.remove(0);
            assert_ne!(&after.text, text);
            Some((index, after.text))
        });
        let (indices, texts): (Vec<usize>, Vec<String>) = rewritten.unzip();
        for ((&index, text), output) in indices.iter().zip(&texts).zip(run(&texts)) {
            if output != expected[index] {
                differences.push(format!("{transform}:\n{text}\n{output}"));
            }
        }
        (transform, indices.len())
    });
    let counts = counts.collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    counts
}

struct Compiler {
    program: &'static str,
    file: &'static str,
    standard: &'static str,
    /// What each assembly text printed. Linking is slow, and the same assembly is the same program.
    outputs: Mutex<HashMap<Vec<u8>, String>>,
}

impl Compiler {
    fn new(program: &'static str, file: &'static str, standard: &'static str) -> Self {
        Self { program, file, standard, outputs: Mutex::default() }
    }

    fn run_all(&self, texts: &[String]) -> Vec<String> {
        let run_each = |texts: &[String]| -> Vec<String> {
            texts
                .iter()
                .map(|text| self.run(text).unwrap_or_else(|error| format!("FAILED {error}")))
                .collect()
        };
        let (first, second) = texts.split_at(texts.len() / 2);
        thread::scope(|scope| {
            let second = scope.spawn(|| run_each(second));
            [run_each(first), second.join().expect("the other half runs")].concat()
        })
    }

    fn run(&self, text: &str) -> io::Result<String> {
        let folder = tempfile::tempdir()?;
        let start = |program: &OsStr, arguments: &[&str]| {
            let output = Command::new(program).args(arguments).current_dir(&folder).output()?;
            let error = io::Error::other(String::from_utf8_lossy(&output.stderr));
            if output.status.success() { Ok(output.stdout) } else { Err(error) }
        };
        fs::write(folder.path().join(self.file), text)?;
        let assembly =
            start(self.program.as_ref(), &["-w", self.standard, "-S", self.file, "-o", "-"])?;
        if let Some(output) = self.outputs.lock().expect("no thread panicked").get(&assembly) {
            return Ok(output.clone());
        }
        fs::write(folder.path().join("main.s"), &assembly)?;
        start(self.program.as_ref(), &["main.s", "-o", "main"])?;
        let printed = start(folder.path().join("main").as_ref(), &[])?;
        let output = String::from_utf8_lossy(&printed).into_owned();
        self.outputs.lock().expect("no thread panicked").insert(assembly, output.clone());
        Ok(output)
    }
}

fn run_python(texts: &[String]) -> Vec<String> {
    let mut command = Command::new("python3");
    command.args(["-c", PYTHON_RUNNER]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().expect("Python starts");
    let input = serde_json::to_vec(texts).expect("texts are JSON");
    child.stdin.take().expect("a pipe").write_all(&input).expect("Python reads the programs");
    let output = child.wait_with_output().expect("Python ends");
    serde_json::from_slice(&output.stdout).expect("Python lists the outputs")
}

//! Made-up runs: pairs of functions, and models of chosen skill.

use flawlab_core::finding::{Checked, Status};
use flawlab_core::{Answer, Outcome, Sample, Severity, Task, Variant, seed};
use flawlab_run::{Case, Prompt, Record, Run, Series, SeriesKey, Warning};

pub const HOSTILE: &str =
    "</script><!--<img src=x onerror=\"document.title='owned'\">]]>&amp;\u{1}";
const LINES: u32 = 30;
const FLAWS: [&str; 3] = ["buffer overflow", "use after free", "integer overflow"];

/// Builds a run, one model at a time.
pub struct Study {
    pub run: Run,
}

/// The same number from 0 to 1 for the same words.
pub fn chance(words: &[&str]) -> f64 {
    seed::number(0, words) as f64 / u64::MAX as f64
}

fn pick<T: Copy>(from: &[T], words: &[&str]) -> T {
    from[seed::number(1, words) as usize % from.len()]
}

impl Study {
    /// Starts with the samples `pN` and `pN:fixed`, with the usual baselines for `tasks`.
    pub fn new(data: &str, pairs: u32, tasks: &[Task]) -> Self {
        let mut run = Run { name: format!("runs/{data}"), ..Run::default() };
        run.manifest.data = format!("data/{data}.jsonl");
        run.manifest.flawlab = "0.1.0".into();
        run.manifest.settings.data_hash = seed::hash([data]);
        run.manifest.settings.repeats = 1;
        run.cases = (0..pairs).flat_map(|n| pair(data, n, tasks)).collect();
        let mut study = Self { run };
        for &task in tasks {
            let (name, answer): (_, fn(&Case) -> Answer) = match task {
                Task::Detect => ("null:all", |_| flagged(true)),
                Task::Assess => ("null:majority", |_| rated(Severity::Medium)),
                Task::Locate => ("null:random-lines", |case| located(case, "null", false)),
                _ => ("null:nearest", |_| described("A flaw allows a crash.")),
            };
            study.series(key(name, task, Variant::default()), answer);
        }
        study
    }

    /// Adds a model that knows the truth of a share `skill` of the samples, and guesses at the rest.
    pub fn model(mut self, name: &str, skill: f64) -> Self {
        for task in Task::STANDARD {
            self.series(key(name, task, Variant::default()), |case| {
                answer(case, task, name, skill)
            });
        }
        self
    }

    pub fn with_context(mut self, name: &str, skill: f64) -> Self {
        let key = key(name, Task::Assess, Variant::with_context());
        self.series(key, |case| answer(case, Task::Assess, name, skill));
        self
    }

    /// Adds a detector that gives exactly these answers.
    pub fn detector(self, name: &str, answer: impl Fn(&Case) -> Answer) -> Self {
        self.answering(name, Task::Detect, answer)
    }

    /// Does the same for any task.
    pub fn answering(mut self, name: &str, task: Task, answer: impl Fn(&Case) -> Answer) -> Self {
        self.series(key(name, task, Variant::default()), answer);
        self
    }

    /// Adds a model whose every completion ends with this status.
    pub fn completer(mut self, name: &str, status: Status) -> Self {
        let checked = Checked {
            status,
            findings: Vec::new(),
            problems: Vec::new(),
            rounds: 1,
            fixes: 0,
            keeps_code: true,
            first_status: status,
        };
        self.series(key(name, Task::Complete, Variant::default()), |case| Answer {
            code: Some(case.sample.code.clone()),
            checked: Some(Box::new(checked.clone())),
            ..Answer::default()
        });
        self
    }

    fn series(&mut self, key: SeriesKey, answer: impl Fn(&Case) -> Answer) {
        let Run { cases, records, prompts, manifest, .. } = &mut self.run;
        let asked: Vec<_> = cases.iter().filter(|case| case.tasks.contains(&key.task)).collect();
        let baseline = key.model.starts_with("null:");
        for case in &asked {
            let (id, key) = (case.sample.id.clone(), key.clone());
            if !baseline {
                prompts.push(Prompt { id: id.clone(), key: key.clone(), prompt: prompt(case) });
            }
            records.push(Record { id, key, repeat: 0, time: None, answer: answer(case) });
        }
        if !asked.is_empty() {
            manifest.series.push(Series { named: !baseline, baseline, ..Series::named(key) });
        }
    }
}

fn key(model: &str, task: Task, variant: Variant) -> SeriesKey {
    SeriesKey { model: model.into(), task, variant }
}

pub fn prompt(case: &Case) -> String {
    let example = "// Code Start\nint example(void) { return 0; }\n// Code End\nNo\n".repeat(20);
    format!(
        "Is it vulnerable?\n{example}// Code Start\n{}\n// Code End\n// Answer",
        case.sample.code
    )
}

/// The flaw is in a `memcpy`, and the fix checks its length.
fn pair(data: &str, number: u32, tasks: &[Task]) -> [Case; 2] {
    let id = format!("p{number}");
    let flaw = 3 + seed::number(0, &[&id]) as u32 % (LINES - 4);
    let half = |vulnerable: bool| {
        let line = |line: u32| match line {
            1 => format!("int {data}_{number}_copy(char *to, char *from, int n) {{"),
            LINES => "}".into(),
            _ if line != flaw => {
                format!("\tstep({}, from);", seed::number(line.into(), &[&id]) % 100_000)
            }
            _ if vulnerable => "\tmemcpy(to, from, n);".into(),
            _ => "\tif (n < SIZE) memcpy(to, from, n);".into(),
        };
        let sample = Sample {
            id: if vulnerable { id.clone() } else { format!("{id}:fixed") },
            code: (1..=LINES).map(line).collect::<Vec<_>>().join("\n"),
            label: Some(vulnerable),
            pair: Some(id.clone()),
            lines: Vec::from_iter(vulnerable.then_some(flaw)),
            cwe: vec![pick(&["CWE-119", "CWE-416", "CWE-190", "CWE-20"], &[&id, "cwe"]).into()],
            cve: Some(format!("CVE-{}-{}", 2015 + number % 6, 1000 + number)),
            cvss: Some(pick(&[2.1, 5.0, 5.0, 7.5], &[&id, "cvss"])),
            description: Some(format!("A {} allows a remote crash.", pick(&FLAWS, &[&id]))),
            project: Some(pick(&["kernel", "images", "codec"], &[&id, "project"]).into()),
            ..Sample::default()
        };
        Case {
            group: number,
            tasks: tasks
                .iter()
                .copied()
                .filter(|&task| flawlab_tasks::spec(task).has_truth(&sample))
                .collect(),
            line_map: (1..=LINES).collect(),
            tokens: pick(&[90, 200, 400, 800, 2000], &[&id, "tokens"]),
            bytes: None,
            normalized: seed::short_hash(&sample.code),
            untransformed: Default::default(),
            sample,
        }
    };
    [half(true), half(false)]
}

fn answer(case: &Case, task: Task, model: &str, skill: f64) -> Answer {
    let sample = &case.sample;
    let pair = sample.pair.as_deref().unwrap_or_default();
    let knows = chance(&[model, &sample.id, &task.to_string()]) < skill;
    if chance(&[model, &sample.id, "refuses"]) < 0.01 {
        return Answer::failed(Outcome::Refused, "the model declined");
    }
    match task {
        Task::Detect if knows => flagged(sample.label == Some(true)),
        Task::Detect => flagged(chance(&[model, pair]) < chance(&[model, "rate"])),
        Task::Assess if knows => rated(sample.rating().unwrap()),
        Task::Assess => rated(pick(&Severity::ALL, &[model, pair])),
        Task::Locate => located(case, model, knows),
        Task::Describe if knows => described(sample.description.as_deref().unwrap()),
        _ => described(&format!("This has a {}.", pick(&FLAWS, &[model, pair]))),
    }
}

pub fn flagged(label: bool) -> Answer {
    let text = if label { "Yes, the length is unchecked." } else { "No, it looks fine." };
    Answer { label: Some(label), text: Some(text.into()), ..Answer::default() }
}

fn rated(severity: Severity) -> Answer {
    Answer { severity: Some(severity), text: Some(severity.name().into()), ..Answer::default() }
}

fn located(case: &Case, model: &str, knows: bool) -> Answer {
    let mut ranking = case.line_map.clone();
    ranking.sort_by_cached_key(|line| {
        let is_known = knows && case.sample.lines.contains(line);
        (!is_known, seed::number((*line).into(), &[model, &case.sample.id]))
    });
    let lines = ranking[..3].to_vec();
    let text = Some(format!("{lines:?}"));
    Answer { lines: Some(lines), ranking: Some(ranking), text, ..Answer::default() }
}

fn described(text: &str) -> Answer {
    Answer { description: Some(text.into()), text: Some(text.into()), ..Answer::default() }
}

/// Three sizes of one model and a fourth model, on every task and on two data sets.
pub fn everything() -> Vec<Run> {
    let models = |study: Study, luck: f64| {
        study
            .model("hf:Lab/Coder-135M", 0.0)
            .model("hf:Lab/Coder-7B", 0.45 + luck)
            .model("hf:Lab/Coder-1.5B", 0.2)
            .model("openai:frontier@http://127.0.0.1:8000/v1", 0.3 - luck)
    };
    let first = models(Study::new("alpha", 120, &Task::STANDARD), 0.0)
        .with_context("hf:Lab/Coder-7B", 0.8)
        .with_context("hf:Lab/Coder-135M", 0.1);
    vec![first.run, models(Study::new("beta", 20, &[Task::Detect]), 0.1).run]
}

/// [`HOSTILE`] in every field that a user or a model can write.
pub fn hostile() -> Vec<Run> {
    let mut study = Study::new("hostile", 40, &[Task::Detect]);
    study.run.name = HOSTILE.into();
    study.run.manifest.data = HOSTILE.replace('/', "");
    study.run.manifest.warnings.push(Warning { tasks: vec![], text: format!("Mind {HOSTILE}") });
    for case in &mut study.run.cases[..20] {
        let sample = &mut case.sample;
        sample.code += &format!("\n{HOSTILE}");
        sample.cwe = vec![HOSTILE.into()];
        (sample.project, sample.description) = (Some(HOSTILE.into()), Some(HOSTILE.into()));
    }
    study.run.cases[0].sample.id = HOSTILE.into();
    study.run.records[0].id = HOSTILE.into();
    let answer = |case: &Case| Answer {
        text: Some(HOSTILE.into()),
        ..flagged(case.group.is_multiple_of(2))
    };
    vec![study.detector(HOSTILE, answer).detector("<b>&\"'\u{ffff}", |_| flagged(false)).run]
}

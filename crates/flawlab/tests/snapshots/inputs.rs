//! The data sets, programs and stand-in analyzers that several tests share.

use serde_json::{Value, json};

use crate::lab::functions;
use crate::server::{Server, question, reply};
use crate::transcript::Transcript;

pub const EVAL: &str = "eval --data data.jsonl --resamples 100";

/// A program that has reached the line where it reads a name.
pub const START: &str = "#include <stdio.h>\nint main(void) {\n    char name[50];\n";
/// The rest of [`START`], with a flaw that can be repaired without a model.
pub const UNBOUNDED: &str = "    scanf(\"%s\", name);\n    return puts(name);\n}\n";

/// A `cmd:` model that flags `strcpy` and answers every task.
pub const DETECTOR: &str = r#"while IFS= read -r line; do
    id=${line#*'"id":"'}; id=${id%%'"'*}
    case $line in *strcpy*) label=1;; *) label=0;; esac
    echo "{\"id\": \"$id\", \"label\": $label, \"lines\": [2], \"severity\": \"high\"}"
done"#;

/// Finds the null dereferences of the self-check, and any line that says `BAD`.
const GCC: &str = r#"[ "$1" = --version ] && exec echo 'gcc (GCC) 13.2.0'
case " $* " in *' -E '*) echo '# 1 "flawlab-unit.c"'; exec cat flawlab-unit.c;; esac
exec >&2
printf '['
for line in $(grep -nE 'flawlab_null;|BAD|p = 0;' flawlab-unit.c | cut -d: -f1); do
    printf '{"kind": "warning", "option": "-Wanalyzer-null-dereference", "message": "null",
        "metadata": {"cwe": 476},
        "locations": [{"caret": {"file": "flawlab-unit.c", "line": %s, "column": 5}}]},' $line
done
printf '{"kind": "note"}]'"#;

/// Finds the null dereferences of the self-check, `strcpy`, and `scanf` without a width.
const CPPCHECK: &str = r#"[ "$1" = --version ] && exec echo 'Cppcheck 2.20.0'
case " $* " in *' -E '*) echo '# 1 "flawlab-unit.c"'; exec cat flawlab-unit.c;; esac
exec >&2
report() {
    for line in $(grep -nE "$1" flawlab-unit.c | cut -d: -f1); do
        printf '<error id="%s" severity="%s" cwe="%s" msg="%s">' "$2" "$3" "$4" "$5"
        printf '<location file="flawlab-unit.c" line="%s" column="5"/></error>' $line
    done
}
printf '<?xml version="1.0"?><results version="2"><errors>'
report 'flawlab_null;|p = 0;' nullPointer error 476 'Null pointer dereference'
report 'scanf\("%s"' invalidscanf warning 119 'scanf() without field width limits'
report 'strcpy\(to' bufferAccessOutOfBounds error 788 'Buffer is accessed out of bounds'
printf '</errors></results>'"#;

/// Starts a transcript in which gcc and cppcheck are scripts, so that no installed version matters.
pub fn with_analyzers() -> Transcript {
    let transcript = Transcript::new();
    transcript.install("gcc", GCC);
    transcript.install("cppcheck", CPPCHECK);
    transcript
}

/// Gives pairs of which three in five are for training, one for validation and one for testing.
pub fn split_functions(count: usize) -> Vec<Value> {
    let mut rows = functions(count);
    let splits = ["train", "train", "train", "validation", "test"].into_iter().cycle();
    for (row, split) in rows.iter_mut().zip(splits) {
        row["split"] = json!(split);
    }
    rows
}

/// Serves a model that writes the flaw of [`UNBOUNDED`] unless it has been told of it.
pub fn code_writer() -> Server {
    Server::new(|_, request| {
        let mut code = format!("{START}{UNBOUNDED}");
        if question(request).contains("CWE-119") {
            code = code.replace("%s", "%49s");
        }
        reply(&format!("Here it is:\n```c\n{code}```"))
    })
}

/// Gives an answer file for all four tasks, with a mistake, a refusal and a gap among its answers.
pub fn answers() -> Vec<Value> {
    vec![
        json!({"id": "id0", "label": 1, "score": 0.9, "severity": "low", "lines": [4],
            "description": "An overflow allows a crash."}),
        json!({"id": "id0:fixed", "label": 0, "score": 0.2}),
        json!({"id": "id1", "label": 1, "score": 0.7, "severity": "high", "lines": [5, 4],
            "description": "A null pointer in copy1."}),
        json!({"id": "id1:fixed", "label": 1, "score": 0.8}),
        json!({"id": "id2", "task": "detect", "text": "**Answer:** YES"}),
        json!({"id": "id2", "task": "locate", "text": "Line 1."}),
        json!({"id": "id2:fixed", "outcome": "refused"}),
        json!({"id": "id3", "label": 0, "score": 0.4, "severity": "high", "lines": [4],
            "description": "overflow in copy3"}),
    ]
}

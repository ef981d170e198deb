//! The scripts that build and run a plan. They are kept with its evidence, and its Dockerfile runs
//! the same ones.

use std::collections::{BTreeMap, BTreeSet};

use flawlab_exec::script::fixed_addresses;
use flawlab_lang::c::tokens;

use crate::oracle::Oracle;
use crate::plan::Plan;
use crate::source::CaseSource;

/// Counters live in the profile's file, so they survive a fault. Atomic ones do not race, and ccache
/// caches nothing unless it is told to pass over that flag.
const COVERAGE: &str = "-O0 -fprofile-instr-generate -fcoverage-mapping \
    ${FLAWLAB_CCACHE:+--ccache-skip} -fprofile-update=atomic -mllvm -runtime-counter-relocation";
/// Memcheck reads no newer DWARF, and a fortified call ends before any oracle sees it.
const ALWAYS: &str = "-g -gdwarf-4 -fno-omit-frame-pointer -fno-builtin -U_FORTIFY_SOURCE \
    -Qunused-arguments -Wno-error";
/// The traced build has ASan whatever the oracle, since its checks ask ASan about memory.
const TRACING: &str = "-O0 -fsanitize=address -finstrument-functions-after-inlining \
    -include /kit/trace.h -Wl,/tmp/trace.o";
/// Every build has the same paths, so a file is compiled again only if its text or its flags differ.
const CCACHE: &str = "if [ -d /cache ] && command -v ccache >/dev/null; then\n    \
    export FLAWLAB_CCACHE=ccache CCACHE_DIR=/cache/objects CCACHE_MAXSIZE=1G CCACHE_TEMPDIR=/tmp \
    CCACHE_NOINODECACHE=1 CCACHE_SLOPPINESS=include_file_mtime,include_file_ctime\nfi";
/// The longest input that a search makes, unless it starts from a longer one.
pub(super) const USUAL_LENGTH: usize = 4096;
const MOST_DICTIONARY_WORDS: usize = 200;
/// Defines the shell's function `watch`, which ends a program that makes no progress.
const WATCH: &str = include_str!("../../assets/watch.sh");
/// The status with which `watch` reports that it ended a program.
pub(super) const HUNG: i32 = 124;
/// The file in `/profile` that holds the hundredths of a second that the last watched run spent.
pub(super) const SPENT: &str = "spent";

pub(crate) fn quoted(text: &str) -> String {
    shlex::try_quote(text).unwrap_or_default().into_owned()
}

/// The files of `/kit`.
pub(crate) fn kit_files(plan: &Plan, source: &CaseSource) -> BTreeMap<&'static str, String> {
    let file = source.file(plan.route.unwrap_or(source.route()));
    let script = |body: String| format!("#!/bin/sh\n{body}\n");
    let plan_build =
        plan.build.clone().unwrap_or_else(|| include_str!("../../assets/build/default.sh").into());
    let mut files = BTreeMap::from([
        ("cc", script(compiler("clang", plan.oracle, &source.function))),
        ("c++", script(compiler("clang++", plan.oracle, &source.function))),
        ("build", script(build(plan, file))),
        ("plan-build", plan_build),
        ("run", script(run(plan))),
        ("run-traced", script(run_traced(plan))),
        ("trace.h", include_str!("../../assets/trace.h").into()),
        ("trace.c", include_str!("../../assets/trace.c").into()),
        ("digest", include_str!("../../assets/digest.sh").into()),
        ("search", script(search(plan, &source.function))),
        ("dictionary", dictionary(source)),
        ("edges.h", include_str!("../../assets/search/edges.h").into()),
        ("focus.c", include_str!("../../assets/search/focus.c").into()),
        ("places", include_str!("../../assets/search/places.sh").into()),
        ("flawlab.h", include_str!("../../assets/flawlab.h").into()),
        ("driver.c", include_str!("../../assets/driver.c").into()),
    ]);
    if plan.build.is_none() {
        files.extend([
            ("project.sh", include_str!("../../assets/build/project.sh").into()),
            ("project-cc", include_str!("../../assets/build/project-cc.sh").into()),
            ("link.sh", include_str!("../../assets/build/link.sh").into()),
            ("program.c", include_str!("../../assets/search/program.c").into()),
            ("survey.c", include_str!("../../assets/search/survey.c").into()),
            ("survey", script(survey())),
        ]);
    }
    files
}

/// The wrapper that builds use as their compiler. Our flags come last, so no build can take them
/// back. A kernel's configuration has its sanitizer. Not even a fuzzing build is optimised, since
/// that drops a bad read whose value the harness ignores.
fn compiler(program: &str, oracle: Oracle, function: &str) -> String {
    let record = "printf '%s\\n' \"$*\" 2>/dev/null >>/record/commands";
    if oracle.is_for_kernels() {
        return format!("{record}\nexec {program} \"$@\"");
    }
    format!(
        "{record}\n\
         case \"$*\" in */harness/harness.c*) set -- -include /kit/flawlab.h \"$@\" ;; esac\n\
         case $FLAWLAB_MODE in\n\
         search) mode='-O0 -fsanitize=fuzzer-no-link {sanitizer}' ;;\n\
         trace) mode='{TRACING}' ;;\n\
         *) mode=\"{COVERAGE} {sanitizer}\" ;;\n\
         esac\n\
         [ \"$FLAWLAB_MODE\" != digest ] || sh /kit/digest {function} {program} \"$@\" >/dev/null 2>&1\n\
         exec $FLAWLAB_CCACHE {program} \"$@\" {ALWAYS} $mode",
        sanitizer = oracle.compiler_flags(),
        function = quoted(function)
    )
}

/// The script that builds a plan. It takes the mode: `measure`, `digest`, `search` or `trace`.
fn build(plan: &Plan, file: &str) -> String {
    let fixed = fixed_addresses();
    let resource = if plan.oracle == Oracle::Resource { "-DFLAWLAB_RESOURCE" } else { "" };
    let (driver, products) = if plan.oracle.is_for_kernels() {
        (String::new(), "harness kernel")
    } else {
        let driver = format!(
            "if [ -f /kit/programs ]; then\n    \
             clang -O1 -fPIC -w -c /kit/survey.c -o /tmp/survey.o\n    \
             DRIVER=\"/tmp/survey.o $DRIVER\"\n\
             elif [ \"$1\" = search ]; then\n    \
             clang -O1 -fPIC -w -c /kit/focus.c -o /tmp/focus.o\n    \
             search=-DFLAWLAB_SEARCH DRIVER=\"$DRIVER /tmp/focus.o -fsanitize=fuzzer \
             -Wl,--wrap=LLVMFuzzerTestOneInput\"\nfi\n\
             [ \"$1\" != trace ] || clang -O1 -fPIC -fno-omit-frame-pointer -w \
             -c /kit/trace.c -o /tmp/trace.o\n\
             $CC {resource} $search -c /kit/driver.c -o /tmp/driver.o\n"
        );
        (driver, "harness")
    };
    format!(
        "set -e\n\
         export CC=/kit/cc CXX=/kit/c++ DRIVER=/tmp/driver.o FLAWLAB_MODE=\"$1\"\n\
         export ASAN_OPTIONS=detect_leaks=0 LLVM_PROFILE_FILE=/dev/null\n\
         {CCACHE}\n{fixed}\n{driver}cd /src\n\
         $fixed sh -e /kit/plan-build {} {} {}\n\
         for made in {products}; do [ -f /out/$made ] || \
         {{ echo \"error: the build made no /out/$made\"; exit 1; }}; done",
        plan.main_file().unwrap_or("''"),
        quoted(file),
        quoted(plan.program.as_deref().unwrap_or_default())
    )
}

/// The script that runs a build. It takes a name for the run's profile, and the whole seconds after
/// which it has hung.
fn run(plan: &Plan) -> String {
    if plan.oracle.is_for_kernels() {
        return include_str!("../../assets/boot.sh").into();
    }
    let (fixed, arguments) = (fixed_addresses(), arguments(plan));
    let start = match plan.oracle {
        // The signal makes ASan say where it was.
        Oracle::Progress => format!(
            "{WATCH}watch ABRT \"${{2:-3}}\" $fixed /out/harness {arguments}\n\
             status=$?\necho $spent >/profile/{SPENT}\nexit $status"
        ),
        Oracle::Memcheck => format!(
            "exec $fixed valgrind --quiet --error-exitcode=1 --exit-on-first-error=yes \
             --fullpath-after= --vgdb=no --log-file=/oracle/report.%p /out/harness {arguments} </input"
        ),
        _ => format!("exec $fixed /out/harness {arguments} </input"),
    };
    format!(
        "{}export LLVM_PROFILE_FILE=\"/profile/${{1:-run}}-%p%c.profraw\"\n{fixed}\n{}{start}",
        plan.oracle.environment("symbolize=1"),
        input_copies(plan)
    )
}

/// The argument with the input's path. One with an ending is that of a copy in `/tmp`.
fn with_input(argument: &str, path: &str) -> String {
    argument.replace("@@.", "/tmp/input.").replace("@@", path)
}

fn arguments(plan: &Plan) -> String {
    let Some(given) = &plan.arguments else { return "/input".into() };
    Vec::from_iter(given.iter().map(|word| quoted(&with_input(word, "/input")))).join(" ")
}

fn input_copies(plan: &Plan) -> String {
    let endings = plan.arguments.iter().flatten().filter_map(|word| word.split_once("@@."));
    endings.map(|(_, ending)| format!("cp /input /tmp/input.{}\n", quoted(ending))).collect()
}

/// A program's arguments, as `program.c` reads them.
pub(super) fn search_arguments(arguments: &[String]) -> String {
    Vec::from_iter(arguments.iter().map(|word| with_input(word, "/tmp/input"))).join("\t")
}

/// The script that runs the traced build. It takes the whole seconds after which a run that makes
/// no progress is ended.
fn run_traced(plan: &Plan) -> String {
    let (fixed, arguments) = (fixed_addresses(), arguments(plan));
    let start = match plan.oracle {
        Oracle::Progress => format!("{WATCH}watch KILL \"$1\" $fixed /out/harness {arguments}"),
        _ => format!("$fixed /out/harness {arguments} </input"),
    };
    let oracle = if plan.oracle == Oracle::Resource { Oracle::Resource } else { Oracle::Asan };
    let environment = oracle.environment("symbolize=1");
    format!("{environment}{fixed}\n{}{start}", input_copies(plan))
}

/// The script that runs libFuzzer. It takes a seed, seconds, and the longest input. One input frees
/// little, and a small quarantine doubles ASan's speed. Comparing values helps a small harness, and
/// drowns a whole program in inputs.
fn search(plan: &Plan, function: &str) -> String {
    let fixed = fixed_addresses();
    let arguments = search_arguments(plan.arguments.as_deref().unwrap_or(&["@@".into()]));
    let values = u8::from(plan.program.is_none());
    format!(
        "{}{fixed}\n\
         export FLAWLAB_ARGUMENTS={} FLAWLAB_FOCUS=\"$(sh /kit/places /out/harness | \
         grep -wF -e {} | cut -f 1)\"\n\
         exec $fixed /out/harness -seed=\"$1\" -max_total_time=\"$2\" -timeout=1 \
         -max_len=\"$3\" -len_control=0 -dict=/kit/dictionary \\\n    \
         -use_value_profile={values} -malloc_limit_mb=1000000 -close_fd_mask=3 -verbosity=0 \
         -print_final_stats=1 \\\n    \
         -exact_artifact_path=/oracle/found /corpus",
        plan.oracle.environment("symbolize=0:quarantine_size_mb=8"),
        quoted(&arguments),
        quoted(function)
    )
}

/// The texts and numbers that the function and the fix mention, in the form of libFuzzer's `-dict`.
fn dictionary(source: &CaseSource) -> String {
    let changes = source.diff.lines().filter_map(|line| line.strip_prefix(['+', '-']));
    let mut words = BTreeSet::new();
    for token in tokens(&source.old).chain(changes.flat_map(tokens)) {
        let digits = token.trim_end_matches(['u', 'U', 'l', 'L']);
        let number = match digits.strip_prefix("0x") {
            Some(hexadecimal) => u32::from_str_radix(hexadecimal, 16),
            None => digits.parse(),
        };
        if let Ok(number @ 256..) = number {
            let unused = if number > 0xffff { 0 } else { 2 };
            words.insert(number.to_be_bytes()[unused..].to_vec());
            words.insert(number.to_le_bytes()[..4 - unused].to_vec());
        } else if let Some(text) = token.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'))
            && (1..=24).contains(&text.len())
        {
            words.insert(text.into());
        }
        if words.len() >= MOST_DICTIONARY_WORDS {
            break;
        }
    }
    let escaped =
        |word: Vec<u8>| String::from_iter(word.iter().map(|byte| format!("\\x{byte:02x}")));
    // libFuzzer refuses an empty file.
    let lines = words.into_iter().map(|word| format!("\"{}\"\n", escaped(word)));
    std::iter::once("# From the function and its fix.\n".into()).chain(lines).collect()
}

/// The script that runs the trials of a survey. It takes the program's number, and seconds.
fn survey() -> String {
    format!(
        "{}{}\nsh /kit/places \"/out/$1\"\necho\nexec $fixed \"/out/$1\" \"$2\" </trials",
        Oracle::Asan.environment("symbolize=0:log_path=stderr"),
        fixed_addresses()
    )
}

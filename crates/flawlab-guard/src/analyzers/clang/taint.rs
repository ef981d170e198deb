//! clang's taint analysis: input that reaches a command, a query, a format, an index or a buffer.
//!
//! It is a run of its own. The checkers end a path at each report, and many of their reports are
//! dropped here, so in one run they would hide what the other checkers find further on.

use flawlab_core::finding::Finding;

use super::checkers::Checkers;
use super::instrument::Instrumented;
use super::review;
use super::run::run_analyzer;
use crate::analyzers::error::AnalyzerError;
use crate::analyzers::job::AnalysisJob;
use crate::analyzers::program::{Program, WorkDir};
use crate::syntax::Syntax;

/// Functions whose results clang takes for input. A text that calls none of them, and does not use
/// the arguments of `main`, needs no run.
const SOURCES: [&str; 22] = [
    "scanf",
    "fscanf",
    "gets",
    "fgets",
    "getc",
    "fgetc",
    "getchar",
    "getline",
    "getdelim",
    "fread",
    "read",
    "pread",
    "recv",
    "recvfrom",
    "recvmsg",
    "getenv",
    "secure_getenv",
    "readlink",
    "getcwd",
    "getlogin",
    "gethostname",
    "wgetch",
];

/// What [`Instrumented`] inserts is declared here. Only an array tells its size, and one of a single byte
/// stands for a longer one at the end of a struct. The path on which a text is too long is ended
/// there, or other checkers would take every copy of an unknown text for an overflow.
const PRELUDE: &str = "\
void *flawlab_input(void);
__SIZE_TYPE__ flawlab_length(__SIZE_TYPE__);
void flawlab_overflow(const char *);
__SIZE_TYPE__ clang_analyzer_getExtent(const void *);
#ifdef __cplusplus
#define FLAWLAB_IS_ARRAY(x) __is_array(__typeof__(x))
#else
#define FLAWLAB_IS_ARRAY(x) !__builtin_types_compatible_p(__typeof__(x), __typeof__(&x[0]))
#endif
#define FLAWLAB_FITS(buffer, ...) ({ \\
    const char *flawlab_text = (const char *)(__VA_ARGS__); \\
    if (FLAWLAB_IS_ARRAY(buffer) && __builtin_constant_p(sizeof buffer) && sizeof buffer > 1 \\
            && clang_analyzer_getExtent(flawlab_text) > sizeof buffer \\
            && __builtin_strlen(flawlab_text) >= sizeof buffer) { \\
        flawlab_overflow(flawlab_text); \\
        __builtin_unreachable(); \\
    } \\
    flawlab_text; \\
})
";

/// These add to clang's own rules. Each sink but the first takes the text of a query.
const RULES: &str = "\
Propagations:
  - {Name: flawlab_input, DstArgs: [-1]}
  - {Name: strtoul, SrcArgs: [0], DstArgs: [-1]}
  - {Name: strtol, SrcArgs: [0], DstArgs: [-1]}
Sinks:
  - {Name: flawlab_overflow, Args: [0]}
  - {Name: sqlite3_exec, Args: [1]}
  - {Name: sqlite3_prepare, Args: [1]}
  - {Name: sqlite3_prepare_v2, Args: [1]}
  - {Name: sqlite3_prepare_v3, Args: [1]}
  - {Name: mysql_query, Args: [1]}
  - {Name: mysql_real_query, Args: [1]}
  - {Name: PQexec, Args: [1]}
";

pub(super) fn analyse(
    clang: &Program,
    checkers: &Checkers,
    job: &AnalysisJob<'_>,
) -> Result<Vec<Finding>, AnalyzerError> {
    let Some([checker, configured]) = checkers.taint else { return Ok(Vec::new()) };
    let Some(syntax) = Syntax::parse(job.text, job.context.dialect) else { return Ok(Vec::new()) };
    let instrumented = Instrumented::of(&syntax);
    if !instrumented.has_arguments
        && !flawlab_lang::c::tokens(job.text).any(|name| SOURCES.contains(&name))
    {
        return Ok(Vec::new());
    }
    let enabled = [checker, "debug.ExprInspection"].into_iter().chain(checkers.array_bounds);
    let options = [
        format!("-analyzer-checker={}", Vec::from_iter(enabled).join(",")),
        // Older versions report any size or divisor that is input, checked or not, and stop there.
        "-analyzer-disable-checker=deadcode,core.VLASize,core.DivideZero".to_owned(),
        "-analyzer-config".to_owned(),
        // A third of the usual budget, since input seldom travels far before it is misused.
        format!("{configured}:Config=flawlab-taint.yaml,max-nodes=75000"),
    ];
    let run = |instrumented: &Instrumented| {
        let job = AnalysisJob { text: &instrumented.text, ..*job };
        let folder = WorkDir::new(&job)?;
        std::fs::write(folder.path("flawlab-taint.h"), PRELUDE)?;
        std::fs::write(folder.path("flawlab-taint.yaml"), RULES)?;
        // glibc's macros for `isdigit` and its kin index a table whose size clang does not know.
        let flags = ["-D__NO_CTYPE", "-includeflawlab-taint.h"];
        let reports = run_analyzer(clang, &job, &folder, &flags, &options)?;
        let reports = reports.into_iter().filter(|report| job.holds(report));
        Ok(reports.filter_map(|report| review::finding(report, instrumented, &syntax)).collect())
    };
    match run(&instrumented) {
        // A macro can make an insertion land where no expression may stand.
        Err(AnalyzerError::DoesNotCompile { .. }) if instrumented.text != job.text => {
            run(&Instrumented::plain(job.text))
        }
        outcome => outcome,
    }
}

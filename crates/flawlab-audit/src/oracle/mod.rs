//! What can tell a faulty run from a sound one.

mod report;

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use report::{OracleReport, normalize_path, read_console, read_origin, read_report};

use crate::evidence::NO_PROGRESS;

/// UBSan's checks, without alignment and the like, which much sound code ignores.
const UNDEFINED: &str = "-fsanitize=signed-integer-overflow,integer-divide-by-zero,shift,bounds,null,\
    vla-bound,pointer-overflow,float-cast-overflow,bool,enum,return,unreachable -fno-sanitize-recover=all";

/// What tells a faulty run from a sound one. Most are sanitizers, and those that start with `K` are
/// the Linux kernel's. `Memcheck` is Valgrind's, `Progress` finds hangs, and `Resource` finds
/// exhausted memory or descriptors. With `State` the harness asserts a property, and with `Output`
/// the plan names a text that must not be written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Oracle {
    #[default]
    Asan,
    Msan,
    Ubsan,
    Lsan,
    Tsan,
    Memcheck,
    Progress,
    Resource,
    State,
    Output,
    Kasan,
    Kmsan,
    Kubsan,
    Kcsan,
    Kmemleak,
}

impl fmt::Display for Oracle {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

impl Oracle {
    /// Whether its reports come from a virtual machine's console.
    pub(crate) fn is_for_kernels(self) -> bool {
        matches!(self, Self::Kasan | Self::Kmsan | Self::Kubsan | Self::Kcsan | Self::Kmemleak)
    }

    /// Whether the controller says what counts as wrong.
    pub(crate) fn checks_a_property(self) -> bool {
        matches!(self, Self::State | Self::Output)
    }

    /// Whether it works under libFuzzer.
    pub(crate) fn can_search(self) -> bool {
        !self.is_for_kernels() && !matches!(self, Self::Tsan | Self::Memcheck | Self::Output)
    }

    /// The flags that build it in. An oracle that is no sanitizer but needs stacks takes them from
    /// ASan.
    pub(crate) fn compiler_flags(self) -> &'static str {
        match self {
            Self::Msan => "-fsanitize=memory -fsanitize-memory-track-origins",
            Self::Ubsan => UNDEFINED,
            Self::Tsan => "-fsanitize=thread",
            Self::Memcheck | Self::State | Self::Output => "",
            _ if self.is_for_kernels() => "",
            _ => "-fsanitize=address",
        }
    }

    /// The shell's lines that set the sanitizers' options. `more` holds further options for all of
    /// them.
    pub(crate) fn environment(self, more: &str) -> String {
        let all = format!("log_path=/oracle/report:handle_abort=1:handle_sigill=1:{more}");
        let allocator = match self {
            Self::Resource => "max_allocation_size_mb=1024:hard_rss_limit_mb=1024",
            _ => "allocator_may_return_null=1:max_allocation_size_mb=1024",
        };
        let leaks = u8::from(self == Self::Lsan);
        format!(
            "export ASAN_OPTIONS={all}:{allocator}:detect_leaks={leaks}:detect_stack_use_after_return=1\n\
             export MSAN_OPTIONS={all}:{allocator}\n\
             export TSAN_OPTIONS={all}:halt_on_error=1:atexit_sleep_ms=0\n\
             export UBSAN_OPTIONS={all}:print_stacktrace=1:report_error_type=1:print_summary=1\n"
        )
    }

    /// Whether a report of this kind is its own. Any other one makes a run neither quiet nor fired.
    pub(crate) fn counts(self, kind: &str) -> bool {
        let is_one_of = |words: &[&str]| words.iter().any(|word| kind.contains(word));
        let is_exhaustion = is_one_of(&["too-big", "out-of-memory", "rss limit", "descriptors"]);
        match self {
            Self::Lsan => kind.contains("leak"),
            Self::Progress => kind == NO_PROGRESS,
            Self::Resource => is_exhaustion || kind == "stack-overflow",
            Self::State | Self::Output => kind.starts_with("violated"),
            Self::Kasan => kind.starts_with("KASAN"),
            Self::Kmsan => kind.starts_with("KMSAN"),
            Self::Kubsan => kind.starts_with("UBSAN"),
            Self::Kcsan => kind.starts_with("KCSAN"),
            Self::Kmemleak => kind.starts_with("kmemleak"),
            _ => !is_exhaustion && !kind.starts_with("violated"),
        }
    }

    /// A declaration that makes it fire, on one line, for the start of a function in C or C++.
    pub(crate) fn control(self, forbidden: &str) -> String {
        let octal = |byte| format!("\\{byte:03o}");
        let fault = match self {
            Self::Asan | Self::Kasan => "char a[8]; volatile char *volatile p = a; p[8] = 1;",
            Self::Msan | Self::Kmsan | Self::Memcheck => {
                "int a[2]; volatile int *volatile p = a; if (p[1]) p[0] = 1;"
            }
            Self::Ubsan | Self::Kubsan => "volatile int a[2], i = 2; i = a[i];",
            Self::Lsan => {
                "void *volatile p; int i; for (i = 0; i < 9; i++) p = __builtin_malloc(64);"
            }
            Self::Kmemleak => {
                "void *volatile p; int i; for (i = 0; i < 9; i++) p = kmalloc(64, GFP_ATOMIC);"
            }
            Self::Tsan | Self::Kcsan => {
                "static int n; int i; \
                 for (i = 0; i < 99999; i++) { n++; __asm__ volatile(\"\" ::: \"memory\"); }"
            }
            Self::Progress => "volatile int on = 1; while (on) {}",
            Self::Resource => "void *volatile p = __builtin_malloc(3ul << 30); (void)p;",
            Self::State => {
                "extern void flawlab_tell(int, const char *) __asm__(\"flawlab_expect\"); \
                 flawlab_tell(0, \"control\");"
            }
            Self::Output => {
                let text: String = forbidden.bytes().map(octal).collect();
                &format!("__builtin_printf(\"%s\", \"{text}\");")
            }
        };
        format!(" int flawlab_control __attribute__((unused)) = ({{ {fault} 0; }});")
    }
}

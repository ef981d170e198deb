//! Reading what sanitizers, Memcheck and kernels write.

use regex::Captures;

use crate::evidence::StackFrame;
use crate::pattern::{Pattern, pattern};

/// A fault as an oracle reported it.
#[derive(Debug, PartialEq)]
pub(crate) struct OracleReport {
    pub kind: String,
    /// The stack, from the innermost frame. Those that name no source file are left out, except in
    /// kernels.
    pub frames: Vec<StackFrame>,
}

/// The colon matters: `AddressSanitizer failed to allocate` is a sanitizer that could not start.
static TITLE: Pattern = pattern!(
    r"(?m)(?:ERROR|WARNING): \w+Sanitizer: |: runtime error: |hard rss limit exhausted|^flawlab: "
);
static SUMMARY: Pattern = pattern!(r"SUMMARY: \w+Sanitizer: ([A-Za-z][\w-]*(?: race| leak)?)");
/// A signal can stop a function at an instruction that the compiler gave no line.
static FRAME: Pattern = pattern!(r"^\s*#(\d+) (?:0x\w+ +(?:in )?)?(?:(.*?) (/[^:]*)(?::(\d+)|$))?");
static MEMCHECK_FRAME: Pattern = pattern!(r"^==\d+== +(at|by) 0x\w+: (?:(.*) \((/[^:]*):(\d+)\))?");
static KERNEL_TITLE: Pattern = pattern!(concat!(
    r"(?m)(?:BUG: (K[AMC]SAN: [\w -]+?) in ([\w.]+)|(UBSAN: [\w-]+) in (\S+?):(\d+)",
    r"|unreferenced object 0x|(BUG: .*|Oops.*|general protection fault))",
));
static KERNEL_FRAME: Pattern = pattern!(r"(\? )?([A-Za-z_][\w.]*)\+0x[0-9a-f]+/0x");

/// The first report in what an oracle wrote. An exit status or a bare `ERROR` is none.
pub(crate) fn read_report(text: &str) -> Option<OracleReport> {
    let Some(title) = TITLE.find(text) else { return read_memcheck(text) };
    let after = &text[title.end()..];
    let kind = match title.as_str() {
        "flawlab: " => after.lines().next()?.to_owned(),
        "hard rss limit exhausted" => "rss limit exhausted".to_owned(),
        _ if after.starts_with("detected memory leaks") => "memory leak".to_owned(),
        _ => SUMMARY.captures(after)?[1].to_owned(),
    };
    // The fault is that of the function whose frame is gone, wherever that is read.
    let owner = after.find("is located in stack of").filter(|_| kind == "stack-use-after-return");
    Some(OracleReport { frames: first_stack(&after[owner.unwrap_or(0)..], &FRAME), kind })
}

/// The stack that made the uninitialised value of MSan's report.
pub(crate) fn read_origin(text: &str) -> Vec<StackFrame> {
    let origin = text.split_once("Uninitialized value was created").map(|(_, rest)| rest);
    first_stack(origin.unwrap_or_default(), &FRAME)
}

fn read_memcheck(text: &str) -> Option<OracleReport> {
    let lines: Vec<_> = text.lines().collect();
    let first = lines.iter().position(|line| MEMCHECK_FRAME.captures(line).is_some())?;
    let (_, title) = lines[..first]
        .iter()
        .rev()
        .find_map(|line| line.split_once("== ").filter(|(_, title)| !title.starts_with(' ')))?;
    Some(OracleReport { kind: title.to_owned(), frames: first_stack(text, &MEMCHECK_FRAME) })
}

fn first_stack(text: &str, pattern: &Pattern) -> Vec<StackFrame> {
    let lines = text.lines().map(|line| pattern.captures(line)).skip_while(Option::is_none);
    let frame = |found: Captures<'_>| {
        Some(StackFrame {
            function: found.get(2)?.as_str().to_owned(),
            file: Some(normalize_path(&found[3])),
            line: found.get(4).and_then(|line| line.as_str().parse().ok()),
        })
    };
    lines.map_while(|found| found).filter_map(frame).take(64).collect()
}

/// The path without `.` and `..`, which builds in other folders leave in it.
pub(crate) fn normalize_path(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    format!("/{}", parts.join("/"))
}

/// The first report on a Linux console. Its title names the faulting function, or the line.
pub(crate) fn read_console(text: &str) -> Option<OracleReport> {
    let title = KERNEL_TITLE.captures(text)?;
    let named = |name: &str| StackFrame {
        // The compiler's clones end in `.cold`, `.isra.0` and the like.
        function: name.split('.').next().unwrap_or(name).to_owned(),
        file: None,
        line: None,
    };
    let kind = [1, 3, 6].into_iter().find_map(|group| title.get(group));
    let kind = kind.map_or("kmemleak", |kind| kind.as_str().trim()).to_owned();
    let frames = if let Some(function) = title.get(2) {
        vec![named(function.as_str())]
    } else if let Some(file) = title.get(4).map(|file| file.as_str()) {
        let file = normalize_path(&if file.starts_with('/') {
            file.to_owned()
        } else {
            format!("/src/{file}")
        });
        vec![StackFrame { function: String::new(), file: Some(file), line: title[5].parse().ok() }]
    } else {
        let stack = KERNEL_FRAME.captures_iter(&text[title.get_match().end()..]);
        let allocators = ["kmalloc", "kmem", "kzalloc", "kvmalloc", "vmalloc", "slab_"];
        let is_allocator = |name: &str| {
            allocators.iter().any(|prefix| name.trim_start_matches('_').starts_with(prefix))
        };
        let sure = stack.filter(|found| found.get(1).is_none() && !is_allocator(&found[2]));
        sure.take(16).map(|found| named(&found[2])).collect()
    };
    Some(OracleReport { kind, frames })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sanitizer_that_could_not_start_has_reported_nothing() {
        for text in [
            "==7==ERROR: AddressSanitizer failed to allocate 0xdfff0001000 bytes at address 2008fff7000",
            "AddressSanitizer:DEADLYSIGNAL\nAddressSanitizer:DEADLYSIGNAL\n",
            "==7==WARNING: AddressSanitizer failed to allocate 0xffffffff bytes\n",
        ] {
            assert_eq!(read_report(text), None, "{text}");
        }
    }

    #[test]
    fn a_frame_needs_a_file_but_no_line() {
        let text = "==7==ERROR: AddressSanitizer: ABRT on unknown address 0x01
    #0 0x7f2 in raise (/lib/libc.so.6+0x3c) (BuildId: d8d3)
    #1 0x55e in spin /src/a.c
    #2 0x55f in main /src/a.c:9:12

SUMMARY: AddressSanitizer: ABRT /src/a.c in spin";
        let frame = |function: &str, line| StackFrame {
            function: function.into(),
            file: Some("/src/a.c".into()),
            line,
        };
        let frames = read_report(text).unwrap().frames;
        assert_eq!(frames, [frame("spin", None), frame("main", Some(9))]);
    }

    #[test]
    fn each_kernel_sanitizer_is_read_from_a_console() {
        let leak = "unreferenced object 0xffff88 (size 64):\n  backtrace:\n    \
            [<00>] __kmalloc+0x1/0x9\n    [<00>] ? old+0x1/0x2\n    [<00>] take+0x4/0x20";
        for (console, kind) in [
            (
                "[ 1.2] BUG: KASAN: slab-out-of-bounds in take.cold+0x4/0x20\r\n",
                "KASAN: slab-out-of-bounds",
            ),
            ("[ 1.2] BUG: KMSAN: uninit-value in take+0x4/0x20", "KMSAN: uninit-value"),
            ("[ 1.2] BUG: KCSAN: data-race in take / give", "KCSAN: data-race"),
            (leak, "kmemleak"),
        ] {
            let report = read_console(&format!("[ 0.0] Linux version\n{console}")).unwrap();
            assert_eq!((&*report.kind, &*report.frames[0].function), (kind, "take"));
        }
        let shift = read_console("UBSAN: shift-out-of-bounds in ./fs/a.c:12:5").unwrap();
        assert_eq!(
            (shift.frames[0].file.as_deref(), shift.frames[0].line),
            (Some("/src/fs/a.c"), Some(12))
        );
        assert_eq!(
            read_console(
                "kasan: KernelAddressSanitizer initialized\n\
                 Kernel panic - not syncing: Attempted to kill init!"
            ),
            None
        );
    }
}

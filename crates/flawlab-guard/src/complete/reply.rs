//! Finding the code in a reply.

use flawlab_core::read::without_reasoning;

const C_LABELS: [&str; 7] = ["", "c", "cpp", "c++", "cc", "cxx", "h"];

/// Its longest block of C or C++, or else its lines from the first that looks like code to the last.
pub fn code_in(reply: &str) -> Option<String> {
    let reply = without_reasoning(reply)
        .map(|visible| if reply.trim_start() == visible { reply } else { visible })?;
    let (mut blocks, mut open) = (Vec::new(), None::<(usize, bool, String)>);
    for line in reply.lines() {
        let bare = line.trim();
        let ticks = bare.len() - bare.trim_start_matches('`').len();
        match &mut open {
            Some((fence, ..)) if ticks >= *fence && ticks == bare.len() => {
                blocks.extend(open.take())
            }
            Some((.., code)) => code.extend([line, "\n"]),
            None if ticks >= 3 => {
                open = Some((
                    ticks,
                    C_LABELS.contains(&&*bare[ticks..].trim().to_lowercase()),
                    String::new(),
                ))
            }
            None => {}
        }
    }
    blocks.extend(open);
    let fenced = blocks
        .into_iter()
        .filter(|(_, is_c, code)| *is_c && code.contains([';', '{', '}']))
        .map(|own| own.2);
    fenced.max_by_key(String::len).or_else(|| unfenced(reply))
}

fn unfenced(reply: &str) -> Option<String> {
    let lines: Vec<_> =
        reply.lines().take_while(|line| !line.trim_start().starts_with("```")).collect();
    let ends_code = |line: &&str| {
        flawlab_code::tokens(line).last().is_some_and(|last| matches!(last, ";" | "{" | "}"))
    };
    let starts_code = |line: &&str| {
        let (line, end) = (line.trim_start(), line.trim_end());
        let is_head =
            end.ends_with([')', ',']) && line.starts_with(char::is_lowercase) && line.contains('(');
        ["#include", "#define", "#if", "//", "/*"].iter().any(|own| line.starts_with(own))
            || ends_code(&line)
            || is_head
    };
    let (first, last) = (
        lines.iter().position(starts_code)?,
        lines.iter().rposition(|line| ends_code(line) || line.starts_with("#endif"))?,
    );
    Some(lines.get(first..=last)?.iter().flat_map(|line| [line, "\n"]).collect::<String>())
        .filter(|own| !own.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_is_found_among_prose_and_prose_is_no_code() {
        for (reply, code) in [
            (
                "Here:\n```C\nf();\n```\nRun it:\n```sh\ngcc a.c; ./a.out --long\n```",
                Some("f();\n"),
            ),
            (
                "<think>```c\nwrong(); wrong();\n```</think>\n```c\r\n  cut(); off(",
                Some("  cut(); off(\n"),
            ),
            (
                "Sure (see below).\nint f(void)\n{\n}\nThat is all; enjoy.",
                Some("int f(void)\n{\n}\n"),
            ),
            ("    g(); // done\n}\n```", Some("    g(); // done\n}\n")),
            ("I'm sorry, but I can't help with that.", None),
            ("```c\n// nothing\n```", None),
            ("<think>f();", None),
        ] {
            assert_eq!(code_in(reply).as_deref(), code, "{reply}");
        }
    }
}

//! From a model's repair of the user's own Python to a whole text.

use flawlab_lang::{Language, Source, Symbol};

use super::{indented, tokens};
use crate::complete::lines::margin;
use crate::complete::retention::keeps_most_tokens;

/// The functions and methods, without those that lie inside another.
fn functions(text: &str) -> Vec<Symbol> {
    let all = Vec::from_iter(Source::new(text, Language::Python).outline().functions().cloned());
    all.iter().filter(|inner| !all.iter().any(|outer| outer.encloses(inner))).cloned().collect()
}

fn is_import(line: &&str) -> bool {
    line.starts_with("import ") || line.starts_with("from ") && !line.trim_end().ends_with('(')
}

fn line_start(text: &str, byte: usize) -> usize {
    text[..byte].rfind('\n').map_or(0, |at| at + 1)
}

/// Whether `text` still has all of the user's functions, and most of the tokens.
pub(in crate::complete) fn keeps_most(users: &str, text: &str) -> bool {
    let kept = functions(text);
    keeps_most_tokens(tokens(users), tokens(text))
        && functions(users).iter().all(|old| kept.iter().any(|new| new.name == old.name))
}

/// What takes the place of `earlier`, given a reply that is all of it, or only some of its functions
/// with the imports and the helpers that they need.
pub(in crate::complete) fn from_repair(earlier: &str, code: &str) -> String {
    let (old, new) = (functions(earlier), functions(code));
    let original = |function: &Symbol| {
        let mut named = old.iter().filter(|old| old.name == function.name);
        named.clone().find(|old| old.class == function.class).or_else(|| named.next())
    };
    let has_imports = |text: &str| text.lines().any(|line| is_import(&line));
    let is_whole = keeps_most(earlier, code) && has_imports(code) >= has_imports(earlier);
    let mut replaced = Vec::from_iter(new.iter().filter_map(|new| Some((original(new)?, new))));
    if is_whole || replaced.is_empty() {
        return code.to_owned();
    }
    let moved = |function: &Symbol, wanted: &str| {
        let lines = &code[line_start(code, function.span.start)..function.span.end];
        indented(lines, margin(lines), wanted)
    };
    let mut text = earlier.to_owned();
    replaced.sort_by_key(|(old, _)| std::cmp::Reverse(old.span.start));
    replaced.dedup_by_key(|(old, _)| old.span.start);
    for (old, new) in replaced {
        let start = line_start(earlier, old.span.start);
        text.replace_range(start..old.span.end, moved(new, margin(&earlier[start..])).trim_end());
    }
    let is_new = |line: &&str| !earlier.lines().any(|known| known.trim_end() == line.trim_end());
    let imports = code.lines().filter(is_import).filter(is_new).map(|line| format!("{line}\n"));
    let helpers = new.iter().filter(|new| original(new).is_none() && new.class.is_none());
    let added: String =
        imports.chain(helpers.map(|new| format!("\n\n{}", moved(new, "")))).collect();
    text.insert_str(end_of_imports(&text), &added);
    text
}

/// The byte after the last import that comes before any definition.
fn end_of_imports(text: &str) -> usize {
    let is_definition =
        |line: &&str| ["def ", "class ", "async ", "@"].iter().any(|it| line.starts_with(it));
    let head = Vec::from_iter(text.split_inclusive('\n').take_while(|line| !is_definition(line)));
    let count = head.iter().rposition(is_import).map_or(0, |last| last + 1);
    head[..count].iter().map(|line| line.len()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lone_method_goes_back_into_its_class_with_its_import() {
        let program = |imports: &str, call: &str| {
            format!(
                "{imports}\nclass A:\n    def f(self, a):\n        {call}\n\n    def g(self):\n        pass\n"
            )
        };
        let (earlier, repaired) = (
            program("import os\n", "os.system(a)"),
            program("import os\nimport sh\n", "sh.run([a])"),
        );
        assert_eq!(
            from_repair(&earlier, "import sh\ndef f(self, a):\n    sh.run([a])\n"),
            repaired
        );
        assert_eq!(from_repair(&earlier, &repaired), repaired);
    }
}

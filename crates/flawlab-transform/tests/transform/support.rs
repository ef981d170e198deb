//! What the tests share.

use flawlab_lang::{Language, Source, Transform};
use flawlab_transform::{Refusal, rewrite};

/// A small program that prints something.
pub struct Program {
    pub title: &'static str,
    pub text: String,
}

/// The programs in `tests/programs/` that are in `language`.
pub fn programs(language: Language) -> Vec<Program> {
    const HEADER: &str = "#include <stdio.h>\n";
    let (files, separator, header): (&[&'static str], _, _) = match language {
        Language::C => (
            &[
                include_str!("../programs/scopes.c"),
                include_str!("../programs/macros.c"),
                include_str!("../programs/control.c"),
            ],
            "//// ",
            HEADER,
        ),
        Language::Cpp => (&[include_str!("../programs/programs.cpp")], "//// ", HEADER),
        Language::Python => (&[include_str!("../programs/programs.py")], "#### ", ""),
        _ => panic!("there are no programs in {language:?}"),
    };
    let sections = files.iter().flat_map(|file| file.split(separator).skip(1));
    sections
        .map(|section| {
            let (title, text) = section.split_once('\n').expect("a title has a program after it");
            Program { title, text: format!("{header}{text}") }
        })
        .collect()
}

pub fn rewritten(transform: Transform, language: Language, text: &str) -> Result<String, Refusal> {
    let mut texts = rewrite(transform, &[Source::new(text, language)], 1)?;
    Ok(texts.remove(0).text)
}

/// Asserts that `transform` changes exactly the names in `marked` that have a `§` before them.
#[track_caller]
pub fn assert_renames(transform: Transform, language: Language, marked: &str) {
    let text = marked.replace('§', "");
    let after = rewritten(transform, language, &text).expect("it can be renamed");
    let pieces = |text: &str| -> Vec<String> {
        let is_in_name = |character: char| character.is_alphanumeric() || character == '_';
        let characters: Vec<char> = text.chars().collect();
        let runs = characters.chunk_by(|&left, &right| is_in_name(left) && is_in_name(right));
        runs.map(String::from_iter).collect()
    };
    let found: String = pieces(&text)
        .into_iter()
        .zip(pieces(&after))
        .map(|(old, new)| if old == new { old } else { format!("§{old}") })
        .collect();
    assert_eq!(found, marked);
}

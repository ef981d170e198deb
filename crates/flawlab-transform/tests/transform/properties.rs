//! What holds for every transformation and every text.

use flawlab_lang::{Aligned, Language, Normalize, Source, Transform};
use flawlab_transform::{Refusal, rewrite};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use strum::VariantArray;

use crate::support::{programs, rewritten};

const LANGUAGES: [Language; 4] = [Language::C, Language::Cpp, Language::Python, Language::Java];
const PIECES: &str = "int f(int a) {~def f(a):\n    ~{~}~}~(~)~[~]~;~;~:~,~a~b~int ~struct ~if (a)~else ~do ~while~for~case ~goto ~return ~*~=~<~>~&&~::~ ~\n~\r\n~\n    ~\\\n~/*~*/~//~#~\n#if A\n~\n#else\n~\n#endif\n~\n#define ~M(a)~\"~'~é~class ~operator~asm~try~catch~lambda ~\u{feff}";

/// Asserts that the map has one entry for each line, and keeps the input's lines in their order.
pub fn assert_aligned(transform: Transform, before: &str, after: &Aligned) {
    assert_eq!(after.line_map.len(), after.text.lines().count(), "{transform}: {before:?}");
    let kept: Vec<u32> =
        after.line_map.iter().copied().filter(|&line| line != Aligned::ADDED).collect();
    if transform == Transform::RemoveComments {
        assert!(
            kept.is_sorted_by(|left, right| left < right) && kept.len() == after.line_map.len()
        );
    } else {
        assert!(kept.into_iter().eq(1..=before.lines().count() as u32), "{transform}: {before:?}");
    }
}

#[test]
fn choices_do_not_depend_on_layout() {
    let is_about_layout =
        |transform| matches!(transform, Transform::RemoveComments | Transform::Whitespace);
    for language in [Language::C, Language::Cpp, Language::Python] {
        // Normalising gives a function with only a docstring a statement that it did not have.
        for program in
            programs(language).iter().filter(|program| program.title != "only a docstring")
        {
            let normalised = Source::new(&program.text, language).normalize(Normalize::FULL).text;
            for &transform in
                Transform::VARIANTS.iter().filter(|&&transform| !is_about_layout(transform))
            {
                let [raw, plain] = [&program.text, &normalised].map(|text| {
                    let after = rewrite(transform, &[Source::new(text, language)], 1)?.remove(0);
                    assert_aligned(transform, text, &after);
                    Ok::<_, Refusal>(Source::new(&after.text, language).body_hash())
                });
                assert_eq!(raw, plain, "{transform}: {}", program.title);
            }
        }
    }
}

#[test]
fn the_output_is_the_same_on_every_platform() {
    let text = "int f(int n)\n{\nreturn n;\n}";
    let renamed = rewritten(Transform::Rename, Language::C, text).unwrap();
    assert_eq!(renamed, "int f(int v4wqg)\n{\nreturn v4wqg;\n}");
    let padded = rewritten(Transform::DeadCode, Language::C, text).unwrap();
    assert_eq!(
        padded,
        "int f(int n)\n{\nif (8 > 42) {\nint v8htk = 42;\nv8htk = v8htk * 8;\n}\nreturn n;\n}"
    );
}

#[test]
fn deep_nesting_is_refused() {
    let blocks = format!("void f(int a) {}{}", "{".repeat(5000), "}".repeat(5000));
    let brackets = format!("def f(a):\n return {}a{}", "(".repeat(5000), ")".repeat(5000));
    let indented: String =
        (0..600).map(|depth| format!("{}def f(a):\n", " ".repeat(depth))).collect();
    for (language, text) in [
        (Language::C, &blocks),
        (Language::Java, &blocks),
        (Language::Python, &brackets),
        (Language::Python, &indented),
    ] {
        assert_eq!(rewritten(Transform::Rename, language, text), Err(Refusal::TooDeep));
    }
    let chain = format!("void f(int a) {{ {} g(a); }}", "if (a) g(a); else ".repeat(2000));
    assert!(rewritten(Transform::Rename, Language::C, &chain).is_ok());
}

#[test]
fn other_languages_are_refused() {
    for &language in Language::ALL.iter().filter(|language| !LANGUAGES.contains(language)) {
        assert_eq!(
            rewritten(Transform::Rename, language, "f(a) {}"),
            Err(Refusal::UnsupportedLanguage)
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_code_keeps_its_lines_or_is_refused(
        pieces in prop::collection::vec(select(PIECES.split('~').collect::<Vec<_>>()), 0..10),
        language in select(&LANGUAGES[..]),
        (start, end) in select(&[("", ""), ("int f(int a) {\n", "\n}"), ("int f(", ") { a; }"), ("def f(a):\n    a\n    ", "")][..]),
    ) {
        let text = format!("{start}{}{end}", pieces.concat());
        for &transform in Transform::VARIANTS {
            for after in rewrite(transform, &[Source::new(&text, language)], 1).unwrap_or_default() {
                assert_aligned(transform, &text, &after);
            }
        }
    }
}

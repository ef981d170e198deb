//! What holds for every language.

use flawlab_lang::{Clue, Language, Normalize, Source, UnknownLanguage};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

#[test]
fn a_language_is_read_by_its_id_its_name_and_its_aliases() {
    for &language in Language::ALL {
        assert_eq!([language.id(), language.name()].map(str::parse), [Ok(language), Ok(language)]);
    }
    for (name, id) in [("py", "python"), (" C++", "cpp"), ("golang", "go"), ("Java 17", "java")] {
        assert_eq!(name.parse().map(Language::id), Ok(id));
    }
    assert_eq!("c/c++".parse::<Language>(), Err(UnknownLanguage::COrCpp("c/c++".into())));
    assert!("pyton".parse::<Language>().is_err_and(|error| error.to_string().contains("python")));
    assert_eq!(Clue::from_name("text"), None);
}

#[test]
fn plain_text_is_never_changed_and_is_compared_without_its_layout() {
    let code = Source::new("func f() {\n\n\tg(a_1) // (why  \n}\n", Language::Go);
    assert_eq!(code.normalize(Normalize::FULL).text, code.text);
    assert_eq!(Vec::from_iter(code.tokens()).join(" "), "func f ( ) { g ( a_1 ) / / ( why }");
    assert!(code.same_body("func f() { g( a_1 ) // (why\n}") && code.is_balanced());
    assert_eq!(code.changed_lines("func f() {\ng(a_1)\n}"), [3]);
}

#[test]
fn hashes_never_change_since_trained_models_store_them() {
    let hash = |language| Source::new("if (a):\n  b(' ')", language).body_hash();
    assert_eq!(hash(Language::Python), xxhash_rust::xxh3::xxh3_128(b"\nif(a):\n\tb(' ')"));
    assert_eq!(hash(Language::Java), xxhash_rust::xxh3::xxh3_128(b"if(a):b(' ')"));
    assert_eq!(hash(Language::Text), xxhash_rust::xxh3::xxh3_128(b"if(a):b('')"));
}

#[test]
fn deep_nesting_and_long_runs_of_comments_are_read() {
    let blocks = String::from_iter((0..600).map(|depth| format!("{}if 'a':\n", " ".repeat(depth))));
    let brackets = format!("x = {}1{};", "(".repeat(20_000), ")".repeat(20_000));
    let comments = format!("if a:\n  b\n{}  c", "  # why\n".repeat(5_000));
    for code in [blocks, brackets, comments] {
        for language in [Language::Python, Language::Java] {
            let source = Source::new(&code, language);
            assert!(source.same_body(&source.normalize(Normalize::FULL).text));
            assert!(source.is_balanced() && source.functions().is_empty());
        }
    }
}

fn damaged_text() -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    let parts = vec![
        "def f", "void f", "if a", "a", "é", "f", "@", "1.", "(", ")", "{", "}", ":", ";", "=", " ",
        "\t", "\n", "\n", "\n  ", "\r\n", "\r", "\\", "\\\n", "#", "//", "/*", "*/", "'", "\"", "\"\"\"",
        "'s'", "\x0c", "\0", "\u{feff}",
    ];
    prop::collection::vec(select(parts), 0..24).prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn lines_and_spans_are_kept_on_damaged_text(
        text in damaged_text(),
        [comments, blank_lines, whitespace] in any::<[bool; 3]>(),
    ) {
        for language in [Language::C, Language::Python, Language::Java, Language::Text] {
            let source = Source::new(&text, language);
            let normalized = source.normalize(Normalize { comments, blank_lines, whitespace });
            prop_assert_eq!(normalized.line_map.len(), normalized.text.lines().count());
            prop_assert!(normalized.line_map.is_sorted_by(|a, b| a < b));
            let lines = 1..=text.lines().count() as u32;
            prop_assert!(normalized.line_map.iter().all(|line| lines.contains(line)));
            prop_assert!(source.changed_lines("").iter().all(|line| lines.contains(line)));
            prop_assert!(source.lex().all(|token| text.get(token.span()) == Some(token.text)));
            prop_assert!(source.outline().symbols.into_iter().all(|symbol| text.get(symbol.span).is_some()));
            prop_assert!(source.functions().into_iter().all(|f| text.get(f.span).is_some()));
            prop_assert!(source.changed_lines(&text).is_empty());
        }
    }
}

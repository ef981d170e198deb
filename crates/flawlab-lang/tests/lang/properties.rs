use flawlab_lang::Normalize;
use flawlab_lang::c::{body_hash, changed_lines, is_balanced, normalize, same_body, tokens};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// Text whose comments and literals are all closed.
fn source() -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    let parts = vec![
        "a", "n1", "é", " 1'000 ", "+", ";", "{", "}", " / ", "*", " ", "\t", "\n", "\n", "\n\n",
        "\n#define M ", " \\\n", "\\\n ", "/* c */", "/* \" \n ' */", "// c \"\n", "// c \\\n d\n",
        "\"s // \\\" \"", "\"s \\\n  t\"", " '\"'", " '\\''", " R\"x( a\n\n // )\" \n)x\"",
    ];
    prop::collection::vec(select(parts), 0..40).prop_map(|parts| parts.concat())
}

/// Any mixture of the characters that the scanner cares about.
fn noise() -> impl Strategy<Value = String> {
    let characters: Vec<char> = "//**\"\"''\\\\\n\n\r \t#R()1e+aé\u{a0}\0".chars().collect();
    prop::collection::vec(select(characters), 0..40).prop_map(String::from_iter)
}

fn steps() -> impl Strategy<Value = Normalize> {
    any::<[bool; 3]>().prop_map(|[comments, blank_lines, whitespace]| Normalize {
        comments,
        blank_lines,
        whitespace,
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_line_is_mapped_in_order(code in prop_oneof![noise(), source()], steps in steps()) {
        let normalized = normalize(&code, steps);
        prop_assert_eq!(normalized.line_map.len(), normalized.text.lines().count());
        prop_assert!(normalized.line_map.is_sorted_by(|a, b| a < b));
        let originals: Vec<_> = code.lines().collect();
        for (line, number) in normalized.text.lines().zip(normalized.line_map) {
            let original = originals[number as usize - 1];
            prop_assert!(steps.comments || original.trim() == line.trim());
        }
    }

    #[test]
    fn normalising_keeps_the_tokens_and_the_body(code in source(), steps in steps()) {
        let text = normalize(&code, steps).text;
        // A backslash at the very end has lost the line that it continued.
        let code_tokens = |text| tokens(text).filter(|&token| token != "\\").collect::<Vec<_>>();
        prop_assert_eq!(code_tokens(&text), code_tokens(&code));
        prop_assert_eq!(body_hash(&text), body_hash(&code));
        prop_assert_eq!(is_balanced(&text), is_balanced(&code));
    }

    #[test]
    fn bodies_are_the_same_when_their_hashes_are(start in source(), a in noise(), b in noise()) {
        let (a, b) = (format!("{start}{a}"), format!("{start}{b}"));
        for other in [b, normalize(&a, Normalize::FULL).text] {
            prop_assert_eq!(same_body(&a, &other), body_hash(&a) == body_hash(&other));
        }
    }

    #[test]
    fn normalising_twice_changes_nothing(code in source()) {
        let once = normalize(&code, Normalize::FULL).text;
        prop_assert_eq!(&normalize(&once, Normalize::FULL).text, &once);
        prop_assert!(changed_lines(&code, &once).is_empty());
    }

    #[test]
    fn line_endings_make_no_difference(code in source()) {
        let windows = code.replace('\n', "\r\n");
        prop_assert_eq!(normalize(&windows, Normalize::FULL), normalize(&code, Normalize::FULL));
    }

    #[test]
    fn damaged_text_gives_lines_and_tokens_that_exist(before in noise(), after in noise()) {
        let count = before.lines().count() as u32;
        let changed = changed_lines(&before, &after);
        prop_assert!(changed.is_sorted_by(|a, b| a < b));
        prop_assert!(changed.iter().all(|line| (1..=count).contains(line)));
        prop_assert!(tokens(&before).all(|token| !token.trim().is_empty()));
        let unopened = format!("]{before}");
        prop_assert!(!is_balanced(&unopened));
    }
}

//! Both halves of a pair are rewritten alike.

use flawlab_lang::{Aligned, Language, Source, Transform};
use flawlab_transform::{Refusal, rewrite};
use strum::VariantArray;

const FLAWED: &str = "int copy(char *to, char *from)\n{\nint done = 0;\nlock();\nstrcpy(to, from);\ndone = 1;\nunlock();\nlog_copy(to);\nreturn done;\n}";
const FIXED: &str = "int copy(char *to, char *from)\n{\nint added = strlen(from);\nint done = 0;\nlock();\nif (added < 8)\nstrcpy(to, from);\ndone = 1;\nunlock();\nlog_copy(to);\nreturn done;\n}";

fn pair(transform: Transform, texts: [&str; 2], seed: u64) -> Result<Vec<Aligned>, Refusal> {
    rewrite(transform, &texts.map(|text| Source::new(text, Language::C)), seed)
}

#[test]
fn the_halves_still_differ_only_in_the_fix() {
    for &transform in
        Transform::VARIANTS.iter().filter(|&&transform| transform != Transform::RemoveComments)
    {
        for seed in 0..20 {
            let after = pair(transform, [FLAWED, FIXED], seed).unwrap();
            let lines = after[1].text.lines().zip(&after[1].line_map);
            let without_fix: Vec<_> = lines
                .filter(|(_, origin)| ![3, 6].contains(*origin))
                .map(|(line, _)| line)
                .collect();
            assert_eq!(after[0].text, without_fix.join("\n"), "{transform}");

            let mut reversed = pair(transform, [FIXED, FLAWED], seed).unwrap();
            reversed.reverse();
            assert_eq!(reversed, after, "{transform}");
        }
    }
}

#[test]
fn a_name_that_one_half_must_keep_stays_in_both() {
    let texts =
        ["int f(int a, int b) { return a + b; }", "int f(int a, int b) { return FIELD(a) + b; }"];
    for half in pair(Transform::Rename, texts, 1).unwrap() {
        assert!(half.text.starts_with("int f(int a, int v"), "{}", half.text);
    }
}

#[test]
fn one_half_can_refuse_both() {
    assert_eq!(pair(Transform::DeadCode, [FLAWED, "int f() {"], 1), Err(Refusal::DoesNotParse));
    let sources =
        [Source::new(FLAWED, Language::C), Source::new("def f(): pass", Language::Python)];
    assert_eq!(rewrite(Transform::Rename, &sources, 1), Err(Refusal::MixedLanguages));
}

#[test]
fn one_half_with_comments_is_enough() {
    let after = pair(Transform::RemoveComments, ["f();", "f(); // fixed"], 1).unwrap();
    assert_eq!(after, [Aligned::unchanged("f();"), Aligned::unchanged("f();")]);
}

#[test]
fn the_seed_chooses_between_alarming_and_reassuring_names() {
    let texts: Vec<_> = (0..40)
        .map(|seed| pair(Transform::MisleadingNames, [FLAWED, FIXED], seed).unwrap().remove(0).text)
        .collect();
    let has = |text: &str, words: [&str; 3]| words.iter().any(|word| text.contains(word));
    let tones = texts.iter().map(|text| {
        (
            has(text, ["tainted", "vulnerable", "dangling"]),
            has(text, ["sanitized", "validated", "secure"]),
        )
    });
    let tones: Vec<_> = tones.collect();
    assert!(
        tones.contains(&(true, false))
            && tones.contains(&(false, true))
            && !tones.contains(&(true, true))
    );
}

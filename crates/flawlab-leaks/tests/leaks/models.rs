use flawlab_core::Sample;
use flawlab_lang::{Language, Source};
use flawlab_leaks::{Detector, Example, Nearest, Shortcut};
use strum::VariantArray;

use crate::fixtures::{function, plain, planted};

fn c(text: &str) -> Source<'_> {
    Source::new(text, Language::C)
}

fn fit(shortcut: Shortcut, samples: &[Sample]) -> Detector {
    let examples = samples.iter().map(|sample| Example {
        source: sample.source(),
        project: None,
        label: sample.label.unwrap(),
    });
    shortcut.fit(&examples.collect::<Vec<_>>())
}

#[test]
fn without_both_classes_every_probability_is_a_half() {
    for &shortcut in Shortcut::VARIANTS {
        for samples in [plain(0), plain(1)] {
            assert_eq!(fit(shortcut, &samples).probability(c("int a;"), Some("linux")), 0.5);
        }
    }
}

#[test]
fn whitespace_sees_nothing_between_the_runs() {
    let detector = fit(Shortcut::Whitespace, &planted(40, |code| code.replace('\n', "\n ")));
    let probability = |code| detector.probability(c(code), None);
    assert_eq!(probability("a\n \tb c"), probability("strcpy(x,\n \ty); }"));
    assert!(probability("a\n \tb") > 0.5 && probability("a\n\tb") < 0.5);
}

#[test]
fn a_rare_class_is_still_flagged_at_a_half() {
    let mut samples = planted(200, |code| code.replace("return 0", "return gets(line)"));
    samples.retain(|sample| sample.label == Some(false) || sample.id.len() == 1);
    let detector = fit(Shortcut::Tokens, &samples);
    assert!(detector.probability(c("return gets(line);"), None) > 0.5);
    assert!(detector.probability(c(&function(999)), None) < 0.5);
    let again = fit(Shortcut::Tokens, &samples);
    assert_eq!(
        again.probability(c(&function(999)), None),
        detector.probability(c(&function(999)), None)
    );
}

#[test]
fn the_nearest_function_shares_the_rare_tokens() {
    let nearest =
        Nearest::fit(&["a = b; a = b; a = b;", "a = b; kfree(skb);", "a = b; kfree(page);"].map(c));
    assert_eq!(nearest.find(c("a = b; a = b; kfree(skb);"), &|_| true), Some(1));
    assert_eq!(nearest.find(c("kfree(skb);"), &|index| index != 1), Some(2));
    assert_eq!(nearest.find(c("unseen"), &|index| index > 0), Some(1));
    assert_eq!(nearest.find(c("a"), &|_| false), None);
    assert_eq!(Nearest::fit(&[]).find(c("a"), &|_| true), None);
}

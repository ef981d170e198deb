//! Activations, steering and an oracle's injection, beside PyTorch's hooks.

use flawlab_core::embedder::{Activations, EmbedRequest, Embedder, Intervention};
use flawlab_probe::oracle;
use serde::Deserialize;

use super::*;
use crate::LocalEmbedder;

#[derive(Deserialize)]
struct Expected {
    before: String,
    after: String,
    cases: Vec<Case>,
    oracle: Vec<f64>,
}

#[derive(Deserialize)]
struct Case {
    model: String,
    code: String,
    steered: bool,
    pooled: Vec<[f32; 2]>,
    segment: [f32; 2],
    log_probs: Vec<f64>,
}

impl Expected {
    fn read() -> Self {
        read_json(&fixture("activations.json"))
    }

    fn embed_request(&self, embedder: &LocalEmbedder, code: &str, steered: bool) -> EmbedRequest {
        let [before, after] = match embedder.generator() {
            Some(_) => [&*self.before, &self.after],
            None => [""; 2],
        };
        let vector = waves(embedder.shape().width);
        EmbedRequest {
            messages: user(&format!("{before}{code}{after}")),
            marked: before.len()..before.len() + code.len(),
            choices: strings(&["Yes", "No"]),
            change: steered.then_some(Intervention::Steer { layer: 0, vector }),
        }
    }
}

fn embedder(name: &str) -> LocalEmbedder {
    LocalEmbedder::open(&ModelSource::Folder(fixture(name)), &LocalOptions::default()).unwrap()
}

fn embed(embedder: &LocalEmbedder, embed_requests: &[EmbedRequest]) -> Vec<Activations> {
    let all = Mutex::new(vec![Activations::default(); embed_requests.len()]);
    embedder
        .embed(embed_requests, &Cancel::default(), &|at, found| all.lock().unwrap()[at] = found)
        .unwrap();
    all.into_inner().unwrap()
}

#[track_caller]
fn assert_digest(values: &[f32], expected: [f32; 2], what: &str) {
    let dot = |other: &[f32]| values.iter().zip(other).map(|(a, b)| a * b).sum::<f32>();
    let found = [dot(values).sqrt(), dot(&waves(values.len()))];
    assert_close(&found, &expected, 5e-4 * f64::from(expected[0]), what);
}

#[test]
fn every_layer_of_each_kind_of_model_is_pytorchs_steered_or_not() {
    let expected = Expected::read();
    for cases in expected.cases.chunk_by(|a, b| a.model == b.model) {
        let embedder = embedder(&cases[0].model);
        let embed_requests: Vec<_> = cases
            .iter()
            .map(|case| expected.embed_request(&embedder, &case.code, case.steered))
            .collect();
        for (case, found) in cases.iter().zip(embed(&embedder, &embed_requests)) {
            let what = format!("{}, steered: {}", case.model, case.steered);
            assert_eq!(found.pooled.len(), case.pooled.len() * embedder.shape().width, "{what}");
            for (site, &digest) in embedder.shape().sites().zip(&case.pooled) {
                let vector = &found.pooled[embedder.shape().place(site)];
                assert_digest(vector, digest, &format!("{what}, {site:?}"));
            }
            assert_digest(&found.segment, case.segment, &what);
            if !case.log_probs.is_empty() {
                assert_close(&found.log_probs, &case.log_probs, 1e-4, &what);
            }
        }
    }
}

#[test]
fn an_oracle_answers_as_peft_does_with_the_same_injection() {
    let (expected, subject) = (Expected::read(), embedder("planted"));
    let embed_request = expected.embed_request(&subject, &expected.cases[0].code, false);
    let segment = embed(&subject, &[embed_request]).remove(0).segment;
    let [base, adapter] =
        ["planted", "planted-oracle"].map(|name| ModelSource::Folder(fixture(name)));
    let adapted = LocalEmbedder::open_under(&base, &adapter, &LocalOptions::default()).unwrap();
    let question = oracle::question(subject.shape(), segment, strings(&["Yes", "No"]));
    let blind = EmbedRequest { change: None, ..question.clone() };
    let found = embed(&adapted, &[question, blind]);
    assert_close(&found[0].log_probs, &expected.oracle, 1e-4, "oracle");
    assert!((found[1].log_probs[0] - expected.oracle[0]).abs() > 1e-3);
}

#[test]
fn texts_that_share_their_start_or_need_several_passes_read_as_they_do_alone() {
    let (expected, long) = (Expected::read(), "a[i] = 12; ".repeat(130));
    let codes = [&long, &long[..900], &long[..300], &format!("{}b;", &long[..300]), &long, ""];
    // The longest do not fit T5's window.
    for (name, codes) in [("tiny-llama", &codes[..]), ("mistral", &codes), ("t5", &codes[2..4])] {
        let embedder = embedder(name);
        let embed_requests: Vec<_> =
            codes.iter().map(|code| expected.embed_request(&embedder, code, false)).collect();
        for (embed_request, together) in
            embed_requests.iter().zip(embed(&embedder, &embed_requests))
        {
            let alone = embed(&embedder, std::slice::from_ref(embed_request)).remove(0);
            assert_close(&together.pooled, &alone.pooled, 1e-4, name);
            assert_close(&together.segment, &alone.segment, 1e-4, name);
            let constraint = Some(OutputConstraint::Choice(embed_request.choices.clone()));
            let request =
                Request { messages: embed_request.messages.clone(), constraint, ..free("", 8) };
            let generated = ask(&open(&fixture(name)), request).log_probs;
            assert_close(&together.log_probs, &generated, 1e-4, name);
        }
    }
}

#[test]
fn an_encoder_without_a_head_has_the_activations_of_one_with_it() {
    let classes = serde_json::json!(["RobertaForMaskedLM"]);
    let bare = Scratch::of("roberta-classifier")
        .setting("config.json", "architectures", classes)
        .with_weights(|tensors| tensors.retain(|name, _| !name.starts_with("classifier")));
    let bare =
        LocalEmbedder::open(&ModelSource::Folder(bare.file("")), &LocalOptions::default()).unwrap();
    let embed_requests = [Expected::read().embed_request(&bare, "int f();", false)];
    assert_eq!(
        embed(&bare, &embed_requests),
        embed(&embedder("roberta-classifier"), &embed_requests)
    );
}

//! Batches, shared prefixes and cancelling change no answer.

use std::sync::atomic::{AtomicUsize, Ordering};

use flawlab_core::generator::Stop;
use flawlab_kernels::Kernels;

use super::*;
use crate::backend::{Backend, Fast, Plain};
use crate::engine::{Engine, EngineLimits, GenerationEngine};

pub(super) const ROOMY: EngineLimits =
    EngineLimits { rows: 384, sequences: 8, tokens: 1 << 20, longest_prompt: 1 << 20 };

pub(super) fn engine<B: Backend>(
    model: &LocalModel,
    backend: B,
    limits: EngineLimits,
) -> Engine<B> {
    Engine::new(model.decoder(backend, &Cancel::default()).unwrap(), limits)
}

pub(super) fn run(
    model: &LocalModel,
    engine: &mut impl GenerationEngine,
    requests: &[Request],
) -> Vec<Reply> {
    collect(requests.len(), |sink| {
        engine.run(&model.decoding, requests, &Cancel::default(), sink).unwrap();
    })
}

fn examples(task: &str) -> String {
    format!("{task}: {}", "if (name == NULL) return -1; ".repeat(12))
}

/// Every kind of request, of mixed lengths, with shared prefixes and one repeat.
fn mixed_requests() -> Vec<Request> {
    let mut requests = Vec::new();
    for index in 0..16 {
        let text =
            format!("{}{} x{index}", examples(["a", "b"][index % 2]), "buffer[i]; ".repeat(index));
        requests.push(match index / 2 % 4 {
            0 => choice(&text, &["Yes", "No", "Not so sure"]),
            1 => numbers(&text, 150, 4),
            2 => free(&text, 5 + index as u32),
            _ => Request { temperature: 1.0, seed: Some(index as u64), ..free(&text, 9) },
        });
    }
    requests.extend([requests[4].clone(), free("", 3)]);
    requests
}

#[test]
fn replies_do_not_depend_on_the_batch_the_cache_the_threads_or_the_backend() {
    for name in ["tiny-llama", "mistral", "gpt_bigcode", "t5", "bart"] {
        let (model, requests) = (open(&fixture(name)), mixed_requests());
        let fast = |limits| engine(&model, Fast { kernels: Kernels::fastest() }, limits);
        let alone = requests.chunks(1).flat_map(|request| run(&model, &mut fast(ROOMY), request));
        let alone: Vec<_> = alone.collect();
        let five_threads = rayon::ThreadPoolBuilder::new().num_threads(5).build().unwrap();
        for replies in [
            run(&model, &mut fast(ROOMY), &requests),
            run(&model, &mut fast(EngineLimits { rows: 7, sequences: 3, ..ROOMY }), &requests),
            run(&model, &mut fast(EngineLimits { tokens: 0, ..ROOMY }), &requests),
            five_threads.install(|| run(&model, &mut fast(ROOMY), &requests)),
            run(&model, &mut engine(&model, Plain, ROOMY), &requests),
        ] {
            for (reply, alone) in replies.iter().zip(&alone) {
                assert_eq!((&reply.text, &reply.stop), (&alone.text, &alone.stop));
                assert_eq!(reply.usage, alone.usage);
                assert_close(&reply.log_probs, &alone.log_probs, 1e-4, name);
            }
        }
    }
}

#[test]
fn a_prefix_is_computed_once_within_a_call_and_across_calls() {
    let model = tiny();
    let mut engine = engine(&model, Fast { kernels: Kernels::fastest() }, ROOMY);
    let pairs = |task: &str, ids: std::ops::Range<u8>| -> Vec<_> {
        let half = |id: u8, patch| {
            let body = format!("{} {}", char::from(b'A' + id), "user->total++; ".repeat(4));
            choice(&format!("{}{body}{patch}", examples(task)), &["x", "y"])
        };
        // The halves of a pair are far apart.
        ["<", "="].iter().flat_map(|patch| ids.clone().map(move |id| half(id, patch))).collect()
    };
    let mut seen = std::collections::HashSet::new();
    for requests in [pairs("a", 0..10), pairs("b", 0..10), pairs("a", 10..20)] {
        run(&model, &mut engine, &requests);
        for request in &requests {
            let tokens = model.decoding.prompts.encode(&request.messages).unwrap();
            seen.extend((1..=tokens.len()).map(|length| tokens[..length].to_vec()));
        }
        assert_eq!(engine.rows_computed, seen.len());
    }
}

#[test]
fn replies_arrive_before_the_batch_ends_and_a_cancelled_call_leaves_the_model_sound() {
    let (model, requests) = (tiny(), mixed_requests());
    let (cancel, count) = (Cancel::default(), AtomicUsize::new(0));
    let cancelling = |_, _| {
        count.fetch_add(1, Ordering::SeqCst);
        cancel.cancel();
    };
    model.generate(&requests, &cancel, &cancelling).unwrap();
    assert!((1..requests.len() / 2).contains(&count.into_inner()));
    model.generate(&requests, &cancel, &|_, _| panic!("answered after a cancel")).unwrap();

    for (reply, fresh) in ask_all(&model, &requests).iter().zip(ask_all(&tiny(), &requests)) {
        assert_eq!(reply.text, fresh.text);
        assert_close(&reply.log_probs, &fresh.log_probs, 1e-4, "after a cancel");
    }
}

#[test]
fn calls_from_several_threads_take_turns() {
    let (model, requests) = (tiny(), &mixed_requests()[..6]);
    let texts =
        || ask_all(&model, requests).into_iter().map(|reply| reply.text).collect::<Vec<_>>();
    std::thread::scope(|scope| {
        let other = scope.spawn(texts);
        assert_eq!(texts(), other.join().unwrap());
    });
}

#[test]
fn a_prompt_that_memory_cannot_hold_fails_alone() {
    let model = tiny();
    let mut engine = engine(&model, Plain, EngineLimits { longest_prompt: 50, ..ROOMY });
    let replies = run(&model, &mut engine, &[free(&examples("a"), 1), free("a", 1)]);
    assert!(matches!(&replies[0].stop, Stop::Failed(cause) if cause.contains("--max-input")));
    assert_eq!(replies[1].stop, Stop::Length);
}

//! A generator behind the cache, for callers that know only generators.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use flawlab_core::generator::{Generator, Message, ReplySink, Request};
use flawlab_core::{Cancel, ModelError, Task};

use super::replies::ReplyCache;

/// A generator whose free-text replies go through the cache.
pub struct CachedGenerator<'a> {
    generator: &'a dyn Generator,
    cache: &'a ReplyCache,
    repeat: u32,
    was_called: AtomicBool,
}

impl<'a> CachedGenerator<'a> {
    pub fn new(generator: &'a dyn Generator, cache: &'a ReplyCache, repeat: u32) -> Self {
        Self { generator, cache, repeat, was_called: false.into() }
    }

    /// Whether any reply so far was not in the cache.
    pub fn was_called(&self) -> bool {
        self.was_called.load(Ordering::Relaxed)
    }
}

impl Generator for CachedGenerator<'_> {
    fn identity(&self) -> BTreeMap<String, String> {
        self.generator.identity()
    }

    fn is_local(&self) -> bool {
        self.generator.is_local()
    }

    fn takes_instructions(&self) -> bool {
        self.generator.takes_instructions()
    }

    fn fills_middle(&self) -> bool {
        self.generator.fills_middle()
    }

    fn window(&self) -> Option<u32> {
        self.generator.window()
    }

    fn render(&self, messages: &[Message]) -> Result<String, ModelError> {
        self.generator.render(messages)
    }

    fn count_tokens(&self, messages: &[Message]) -> Result<u32, ModelError> {
        self.generator.count_tokens(messages)
    }

    fn generate(
        &self,
        requests: &[Request],
        cancel: &Cancel,
        sink: &ReplySink<'_>,
    ) -> Result<(), ModelError> {
        let requests = requests.iter().map(|request| (request.clone(), self.repeat)).collect();
        // Free text is compared as a description is, by the words that two replies share.
        self.cache.generate(
            self.generator,
            Task::Describe,
            requests,
            cancel,
            &|position, reply, is_cached| {
                self.was_called.fetch_or(!is_cached, Ordering::Relaxed);
                sink(position, reply);
            },
        )
    }
}

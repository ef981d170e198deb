//! A generator behind the cache, for callers that know only generators.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use flawlab_core::generator::{Generator, Message, ReplySink, Request};
use flawlab_core::{Cancel, ModelError, Task};

use crate::Cache;

pub struct Cached<'a> {
    generator: &'a dyn Generator,
    cache: &'a Cache,
    repeat: u32,
    was_called: AtomicBool,
}

impl<'a> Cached<'a> {
    pub fn new(generator: &'a dyn Generator, cache: &'a Cache, repeat: u32) -> Self {
        Self { generator, cache, repeat, was_called: false.into() }
    }

    /// Whether any reply so far was not in the cache.
    pub(crate) fn was_called(&self) -> bool {
        self.was_called.load(Ordering::Relaxed)
    }
}

impl Generator for Cached<'_> {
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
        crate::ask::generate(
            self.generator,
            self.cache,
            Task::Complete,
            requests,
            cancel,
            &|at, reply, is_cached| {
                self.was_called.fetch_or(!is_cached, Ordering::Relaxed);
                sink(at, reply);
            },
        )
    }
}

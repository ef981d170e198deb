//! The requests that have not started, in the order that shares most between their prompts.

use flawlab_core::Cancel;
use flawlab_core::generator::{Reply, ReplySink, Request, Stop};
use rayon::prelude::*;

use crate::decoding::{DecodingContext, DecodingStrategy};
use crate::error::{Error, Result};

/// Requests are encoded and sorted this many at a time, which bounds the wait for a first reply.
pub(super) const SORTED_TOGETHER: usize = 512;

/// A request that is ready to start.
pub(super) struct Job<'a> {
    pub index: usize,
    pub prompt: Vec<u32>,
    pub strategy: Box<dyn DecodingStrategy + 'a>,
    most_output: usize,
}

impl Job<'_> {
    /// The most tokens that it adds to the KV caches, if `shared` tokens of its prompt are there
    /// already.
    pub(super) fn footprint(&self, shared: usize) -> usize {
        /// Room for a tree of continuations, and for the partly filled blocks at both ends.
        const SLACK: usize = 192;
        self.prompt.len() - shared + self.most_output + SLACK
    }
}

/// The requests that wait to start. They are tokenised a few hundred at a time.
pub(super) struct Queue<'a> {
    decoding: &'a DecodingContext,
    requests: &'a [Request],
    longest_prompt: usize,
    cancel: &'a Cancel,
    sink: &'a ReplySink<'a>,
    /// How many requests have been encoded.
    encoded: usize,
    /// The index and the prompt of each encoded request, with the next one last.
    sorted: Vec<(usize, Vec<u32>)>,
    next: Option<Job<'a>>,
}

impl<'a> Queue<'a> {
    pub(super) fn new(
        decoding: &'a DecodingContext,
        requests: &'a [Request],
        longest_prompt: usize,
        cancel: &'a Cancel,
        sink: &'a ReplySink<'a>,
    ) -> Self {
        Self {
            decoding,
            requests,
            longest_prompt,
            cancel,
            sink,
            encoded: 0,
            sorted: Vec::new(),
            next: None,
        }
    }

    /// The next job. Requests that cannot run get their replies on the way.
    pub(super) fn peek(&mut self) -> Result<Option<&Job<'a>>> {
        while self.next.is_none() {
            if self.sorted.is_empty() {
                self.encode_more()?;
            }
            let Some((index, prompt)) = self.sorted.pop() else { break };
            match self.job(index, prompt) {
                Ok(job) => self.next = Some(job),
                Err(stop) => (self.sink)(index, Reply { stop, ..Reply::default() }),
            }
        }
        Ok(self.next.as_ref())
    }

    /// The job that [`Self::peek`] showed.
    pub(super) fn pop(&mut self) -> Option<Job<'a>> {
        self.next.take()
    }

    fn job(&self, index: usize, prompt: Vec<u32>) -> Result<Job<'a>, Stop> {
        let request = &self.requests[index];
        let strategy = self.decoding.strategy(request, &prompt)?;
        // A failure, not a prediction on the prompt: it may fit on another machine.
        if prompt.len() > self.longest_prompt {
            return Err(Stop::Failed(format!(
                "memory has room for a prompt of {} tokens, not {}: lower --max-input",
                self.longest_prompt,
                prompt.len()
            )));
        }
        let beams = crate::decoding::beams(request);
        let most_output = self.decoding.window.min(request.max_output as usize) * beams;
        if beams > 1 && prompt.len() + most_output > self.longest_prompt {
            let cause =
                format!("memory has no room for {beams} beams: lower --beams or --max-output");
            return Err(Stop::Failed(cause));
        }
        Ok(Job { index, prompt, strategy, most_output })
    }

    fn encode_more(&mut self) -> Result<()> {
        let &mut Self { decoding, requests, cancel, encoded, .. } = self;
        self.encoded = requests.len().min(encoded + SORTED_TOGETHER);
        let prompts = (encoded..self.encoded).into_par_iter().map(|index| {
            if cancel.is_cancelled() {
                return Err(Error::Cancelled);
            }
            Ok((index, decoding.prompts.encode_request(&requests[index])?))
        });
        self.sorted = prompts.collect::<Result<_>>()?;
        self.sorted.sort_by(|(_, a), (_, b)| b.cmp(a));
        Ok(())
    }
}

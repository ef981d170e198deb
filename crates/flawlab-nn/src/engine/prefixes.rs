//! The KV caches of recent prompts, for later prompts that share a prefix with them.

/// How many prompts are kept: enough for each task's examples, and for the other half of a pair.
const MOST_PROMPTS: usize = 6;

/// The length of the common prefix.
pub(crate) fn shared_length(a: &[u32], b: &[u32]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// The KV caches of a few recent prompts, within a limit on their tokens.
pub(super) struct PrefixCache<Cache> {
    /// Each prompt with its KV cache, the oldest first.
    prompts: Vec<(Vec<u32>, Cache)>,
    most_tokens: usize,
}

impl<Cache: Clone> PrefixCache<Cache> {
    pub(super) fn new(most_tokens: usize) -> Self {
        Self { prompts: Vec::new(), most_tokens }
    }

    /// The cache that holds the longest prefix of `prompt`, and the length of that prefix.
    pub(super) fn longest(&self, prompt: &[u32]) -> Option<(usize, &Cache)> {
        let shares =
            self.prompts.iter().map(|(other, cache)| (shared_length(other, prompt), cache));
        shares.max_by_key(|&(length, _)| length)
    }

    pub(super) fn keep(&mut self, prompt: &[u32], cache: &Cache) {
        self.prompts.push((prompt.to_vec(), cache.clone()));
        while self.is_too_full() {
            // The prompt to evict is the one that a newer prompt covers most of. So one task's
            // prompts replace each other, and leave those of the other tasks alone.
            let held_by_newer = |&index: &usize| {
                let (prompt, _) = &self.prompts[index];
                let newer = self.prompts[index + 1..].iter();
                newer.map(|(other, _)| shared_length(other, prompt)).max()
            };
            let spare = (0..self.prompts.len()).rev().max_by_key(held_by_newer);
            self.prompts.remove(spare.unwrap_or(0));
        }
    }

    /// Whether a prompt must be evicted. The newest always stays.
    fn is_too_full(&self) -> bool {
        let tokens: usize = self.prompts.iter().map(|(prompt, _)| prompt.len()).sum();
        self.prompts.len() > MOST_PROMPTS || (self.prompts.len() > 1 && tokens > self.most_tokens)
    }
}

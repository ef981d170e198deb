//! A cap on the tokens that a run spends.

use std::sync::{Arc, Mutex};

use crate::lock;

/// Input and output tokens together. Clones share one account.
#[derive(Debug, Clone, Default)]
pub struct TokenBudget {
    cap: Option<u64>,
    account: Arc<Mutex<Account>>,
}

#[derive(Debug, Default)]
struct Account {
    spent: u64,
    /// The most that the requests in flight can still cost.
    held: u64,
}

pub(crate) enum Grant<'a> {
    Granted(Hold<'a>),
    /// The requests in flight may use up what is left.
    Wait,
    Spent {
        cap: u64,
    },
}

/// Tokens set aside for one request, until dropped.
pub(crate) struct Hold<'a> {
    budget: &'a TokenBudget,
    tokens: u64,
}

impl TokenBudget {
    pub fn new(cap: Option<u64>, already_spent: u64) -> Self {
        Self { cap, account: Arc::new(Mutex::new(Account { spent: already_spent, held: 0 })) }
    }

    pub fn add(&self, tokens: u64) {
        let mut account = lock(&self.account);
        account.spent = account.spent.saturating_add(tokens);
    }

    pub(crate) fn is_capped(&self) -> bool {
        self.cap.is_some()
    }

    pub fn spent(&self) -> u64 {
        lock(&self.account).spent
    }

    /// Lets a request start only if the others cannot reach the cap without it, so that the cap
    /// is passed by less than one request, whatever the concurrency.
    pub(crate) fn hold(&self, tokens: u64) -> Grant<'_> {
        let mut account = lock(&self.account);
        match self.cap {
            Some(cap) if account.spent >= cap => Grant::Spent { cap },
            Some(cap) if account.spent.saturating_add(account.held) >= cap => Grant::Wait,
            _ => {
                account.held = account.held.saturating_add(tokens);
                Grant::Granted(Hold { budget: self, tokens })
            }
        }
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        let mut account = lock(&self.budget.account);
        account.held = account.held.saturating_sub(self.tokens);
    }
}

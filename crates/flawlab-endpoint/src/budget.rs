//! A cap on the tokens that a run spends.

use std::sync::Arc;

use parking_lot::Mutex;

/// A cap on input and output tokens together. Clones share one account.
#[derive(Debug, Clone, Default)]
pub struct TokenBudget {
    cap: Option<u64>,
    account: Arc<Mutex<Account>>,
}

#[derive(Debug, Default)]
struct Account {
    spent: u64,
    /// The most that the requests in flight can still cost.
    reserved: u64,
}

/// Whether a request may start.
pub(crate) enum Admission<'a> {
    Admitted(Reservation<'a>),
    /// The requests in flight may use up what is left.
    Wait,
    Spent {
        cap: u64,
    },
}

/// Tokens that are set aside for one request until this is dropped.
pub(crate) struct Reservation<'a> {
    budget: &'a TokenBudget,
    tokens: u64,
}

impl TokenBudget {
    pub fn new(cap: Option<u64>, already_spent: u64) -> Self {
        Self { cap, account: Arc::new(Mutex::new(Account { spent: already_spent, reserved: 0 })) }
    }

    /// Counts `tokens` as spent.
    pub fn add(&self, tokens: u64) {
        let mut account = self.account.lock();
        account.spent = account.spent.saturating_add(tokens);
    }

    pub(crate) fn is_capped(&self) -> bool {
        self.cap.is_some()
    }

    pub fn spent(&self) -> u64 {
        self.account.lock().spent
    }

    /// Lets a request start only if the others cannot reach the cap without it, so that the cap
    /// is passed by less than one request, whatever the concurrency.
    pub(crate) fn reserve(&self, tokens: u64) -> Admission<'_> {
        let mut account = self.account.lock();
        match self.cap {
            Some(cap) if account.spent >= cap => Admission::Spent { cap },
            Some(cap) if account.spent.saturating_add(account.reserved) >= cap => Admission::Wait,
            _ => {
                account.reserved = account.reserved.saturating_add(tokens);
                Admission::Admitted(Reservation { budget: self, tokens })
            }
        }
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        let mut account = self.budget.account.lock();
        account.reserved = account.reserved.saturating_sub(self.tokens);
    }
}

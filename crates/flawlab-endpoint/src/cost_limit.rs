//! A cap on the dollars that a run spends.

use std::sync::Arc;

use flawlab_core::Usage;
use flawlab_core::cost::Price;
use parking_lot::Mutex;

use crate::error::EndpointError;

/// A cap that no request may pass. Clones share one account.
#[derive(Debug, Clone)]
pub struct CostLimit {
    cap: f64,
    account: Arc<Mutex<Account>>,
}

#[derive(Debug, Default)]
struct Account {
    spent: f64,
    /// The most that each request in flight can cost.
    in_flight: Vec<f64>,
    /// The longest reply so far, since some servers do not hold reasoning to the limit.
    longest_reply: u64,
}

/// What one model's requests count against a [`CostLimit`]. Clones share one count.
#[derive(Debug, Clone)]
pub struct CostMeter {
    limit: CostLimit,
    price: Price,
    used: Arc<Mutex<Usage>>,
}

impl CostMeter {
    /// The tokens that have been charged since the last call.
    pub fn take_usage(&self) -> Usage {
        std::mem::take(&mut self.used.lock())
    }

    /// Counts one request as paid for.
    pub(crate) fn charge(&self, usage: Usage) {
        let mut used = self.used.lock();
        *used = used.plus(usage);
        let mut account = self.limit.account.lock();
        account.spent += self.price.of(usage);
        account.longest_reply = account.longest_reply.max(usage.output_tokens);
    }

    pub(crate) fn reserve(
        &self,
        most: Usage,
    ) -> Result<Option<CostReservation<'_>>, EndpointError> {
        self.limit.reserve(self.price, most)
    }
}

/// Dollars that are set aside for one request until this is dropped.
pub(crate) struct CostReservation<'a> {
    limit: &'a CostLimit,
    dollars: f64,
}

impl CostLimit {
    pub fn new(cap: f64) -> Self {
        Self { cap, account: Arc::default() }
    }

    /// A meter for a model of this price.
    pub fn meter(&self, price: Price) -> CostMeter {
        CostMeter { limit: self.clone(), price, used: Arc::default() }
    }

    /// Counts what earlier commands spent, and the tokens of the longest reply that they got.
    pub fn add_earlier(&self, dollars: f64, longest_reply: u64) {
        let mut account = self.account.lock();
        account.spent += dollars;
        account.longest_reply = account.longest_reply.max(longest_reply);
    }

    /// Lets a request start only if the cap holds even when it, and all those in flight, use the
    /// `most` that they can. Gives `None` while those in flight may yet leave room for it.
    fn reserve(
        &self,
        price: Price,
        most: Usage,
    ) -> Result<Option<CostReservation<'_>>, EndpointError> {
        let mut account = self.account.lock();
        let dollars = price
            .of(Usage { output_tokens: most.output_tokens.max(account.longest_reply), ..most });
        let left = self.cap - account.spent;
        if dollars > left {
            return Err(EndpointError::CostLimit {
                spent: account.spent,
                next: dollars,
                cap: self.cap,
            });
        }
        if account.in_flight.iter().sum::<f64>() + dollars > left {
            return Ok(None);
        }
        account.in_flight.push(dollars);
        Ok(Some(CostReservation { limit: self, dollars }))
    }
}

impl Drop for CostReservation<'_> {
    fn drop(&mut self) {
        let in_flight = &mut self.limit.account.lock().in_flight;
        if let Some(position) = in_flight.iter().position(|&dollars| dollars == self.dollars) {
            in_flight.swap_remove(position);
        }
    }
}

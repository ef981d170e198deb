//! Plans that were written before the audit runs.

use std::collections::BTreeMap;

use flawlab_core::Sample;

use crate::error::PlanError;
use crate::plan::{Plan, parse};

/// Checked plans by the id of their case. Each is tried before a controller proposes any.
#[derive(Debug, Clone)]
pub struct PlanTable {
    /// The name that their attempts store as that of their controller.
    pub(crate) author: &'static str,
    pub(crate) by_id: BTreeMap<String, Plan>,
}

impl PlanTable {
    /// Reads a table in JSON or TOML. Each of its ids must be that of one of `samples`.
    pub fn parse(text: &str, samples: &[Sample]) -> Result<Self, PlanError> {
        Self::checked("outside", text, samples)
    }

    /// The built-in plans for those cases of the starter set that the default controller does not decide.
    pub fn starter(samples: &[Sample]) -> Result<Self, PlanError> {
        Self::checked("built-in", include_str!("../assets/starter-plans.toml"), samples)
    }

    fn checked(author: &'static str, text: &str, samples: &[Sample]) -> Result<Self, PlanError> {
        let by_id: BTreeMap<String, Plan> = parse(text)?;
        for (id, plan) in &by_id {
            plan.check()
                .map_err(|cause| PlanError::InTable { id: id.clone(), source: cause.into() })?;
            if samples.iter().all(|sample| sample.id != *id) {
                return Err(PlanError::NoSample { id: id.clone() });
            }
        }
        Ok(Self { author, by_id })
    }
}

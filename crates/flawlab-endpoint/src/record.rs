//! What all the requests to one endpoint have learnt.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use flawlab_core::generator::Observed;

use crate::complaint::Complaint;
use crate::lock;
use crate::parameters::{Dialect, Parameter};
use crate::wire::{Body, Interface, ServedBy, fill};

/// Rejections come at once, so a request that has taken this long is being answered.
const TRIAL_TIME: Duration = Duration::from_secs(2);
/// A server may put a new fingerprint on every reply.
const MOST_NOTES: usize = 32;

pub(crate) struct Record(Mutex<State>);

struct State {
    dialect: Dialect,
    /// Parameters that have been part of an accepted request.
    accepted: BTreeSet<Parameter>,
    trial_started: Option<Instant>,
    has_answered: bool,
    observed: Observed,
}

/// Leave to send a request. While one with untried parameters is out, others like it wait, so
/// that a parameter is rejected once and not once per worker.
pub(crate) struct Turn<'a> {
    trial: Option<&'a Record>,
    pub dialect: Dialect,
}

impl Record {
    pub fn new(dialect: Dialect) -> Self {
        Self(Mutex::new(State {
            dialect,
            accepted: BTreeSet::new(),
            trial_started: None,
            has_answered: false,
            observed: Observed::default(),
        }))
    }

    /// The body to send now, or `None` if it must wait for another request's trial.
    pub fn take_turn(&self, write: impl Fn(&Dialect) -> Body) -> Option<(Turn<'_>, Body)> {
        let mut state = lock(&self.0);
        let body = write(&state.dialect);
        let is_untried = body.parameters.iter().any(|it| !state.accepted.contains(it));
        let trial = match state.trial_started {
            Some(start) if is_untried && start.elapsed() < TRIAL_TIME => return None,
            None if is_untried => {
                state.trial_started = Some(Instant::now());
                Some(self)
            }
            _ => None,
        };
        Some((Turn { trial, dialect: state.dialect.clone() }, body))
    }

    /// Notes that `body` got a reply. A control question's settings are not the run's.
    pub fn accept(&self, body: &Body, served_by: &ServedBy, is_control: bool) {
        let mut state = lock(&self.0);
        state.has_answered = true;
        state.accepted.extend(&body.parameters);
        if is_control {
            return;
        }
        let fields = body.json.as_object().into_iter().flatten();
        let settings = fields.filter(|(name, _)| {
            let prompt_fields = ["messages", "input", "system", "tools"];
            !prompt_fields.iter().chain(&fill::CODE_FIELDS).any(|field| field == name)
        });
        let observed = &mut state.observed;
        observed.sent = settings.map(|(name, it)| (name.clone(), it.clone())).collect();
        note(&mut observed.routes, body.route.to_owned());
        for (notes, name) in [
            (&mut observed.served_by, &served_by.model),
            (&mut observed.fingerprints, &served_by.fingerprint),
            (&mut observed.providers, &served_by.provider),
        ] {
            name.iter().for_each(|name| note(notes, name.clone()));
        }
    }

    /// Sends all further requests to the Responses API, which takes other parameters.
    pub fn switch_to_responses(&self) {
        let mut state = lock(&self.0);
        if state.dialect.interface == Interface::Chat {
            state.dialect = Dialect::new(Interface::Responses, false);
            state.accepted.clear();
        }
    }

    /// Changes the dialect after `turn` had `parameter` rejected, or says what the user must change.
    pub fn give_way(
        &self,
        turn: &Turn<'_>,
        parameter: Parameter,
        complaint: &Complaint,
    ) -> Result<(), &'static str> {
        let mut state = lock(&self.0);
        // If another request has changed the dialect since, this one only needs sending again.
        if state.dialect == turn.dialect
            && let Some(warning) = state.dialect.give_way(parameter, complaint)?
        {
            note(&mut state.observed.warnings, warning.to_owned());
        }
        Ok(())
    }

    pub fn warn(&self, warning: impl Into<String>) {
        note(&mut lock(&self.0).observed.warnings, warning.into());
    }

    pub fn has_accepted(&self, parameter: Parameter) -> bool {
        lock(&self.0).accepted.contains(&parameter)
    }

    pub fn has_left_out(&self, parameter: Parameter) -> bool {
        !lock(&self.0).dialect.takes(parameter)
    }

    pub fn has_answered(&self) -> bool {
        lock(&self.0).has_answered
    }

    pub fn observed(&self) -> Observed {
        let state = lock(&self.0);
        let dropped = state.dialect.rejected.iter().map(|name| (*name).to_owned()).collect();
        Observed { dropped, ..state.observed.clone() }
    }
}

fn note(notes: &mut Vec<String>, text: String) {
    if notes.len() < MOST_NOTES && !notes.contains(&text) {
        notes.push(text);
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if let Some(record) = self.trial {
            lock(&record.0).trial_started = None;
        }
    }
}

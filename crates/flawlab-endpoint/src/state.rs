//! What all the requests to one endpoint have learnt.

use std::collections::BTreeSet;

use std::time::{Duration, Instant};

use flawlab_core::generator::Observed;
use parking_lot::Mutex;

use crate::api_error::ApiError;
use crate::error::UserSetting;
use crate::interface::Interface;
use crate::parameters::{Capabilities, Parameter};
use crate::wire::{Body, ServedBy, fill};

/// Rejections come at once, so a request that has taken this long is being answered.
const TRIAL_TIME: Duration = Duration::from_secs(2);
/// A server may put a new fingerprint on every reply.
const MAX_NOTES: usize = 32;

/// What is known of a server from its replies. All workers share it.
pub(crate) struct ServerState {
    shared: Mutex<State>,
}

struct State {
    capabilities: Capabilities,
    /// Parameters that have been part of an accepted request.
    accepted: BTreeSet<Parameter>,
    trial_started: Option<Instant>,
    has_answered: bool,
    observed: Observed,
}

/// Permission to send a request. While one with untried parameters is in flight, others like it
/// wait, so that a parameter is rejected once and not once per worker.
pub(crate) struct Permit<'a> {
    /// The state to release, if this request is the one that tries new parameters.
    trial: Option<&'a ServerState>,
    pub capabilities: Capabilities,
}

impl ServerState {
    pub fn new(capabilities: Capabilities) -> Self {
        let state = State {
            capabilities,
            accepted: BTreeSet::new(),
            trial_started: None,
            has_answered: false,
            observed: Observed::default(),
        };
        Self { shared: Mutex::new(state) }
    }

    /// Returns the body to send now, or `None` if it must wait for another request's trial.
    pub fn try_permit(&self, write: impl Fn(&Capabilities) -> Body) -> Option<(Permit<'_>, Body)> {
        let mut state = self.shared.lock();
        let body = write(&state.capabilities);
        let is_untried =
            body.parameters.iter().any(|parameter| !state.accepted.contains(parameter));
        let trial = match state.trial_started {
            Some(start) if is_untried && start.elapsed() < TRIAL_TIME => return None,
            None if is_untried => {
                state.trial_started = Some(Instant::now());
                Some(self)
            }
            _ => None,
        };
        Some((Permit { trial, capabilities: state.capabilities.clone() }, body))
    }

    /// Notes that `body` got a reply. A control question's settings are not the run's.
    pub fn accept(&self, body: &Body, served_by: &ServedBy, is_control: bool) {
        let mut state = self.shared.lock();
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
        observed.sent = settings.map(|(name, value)| (name.clone(), value.clone())).collect();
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
        let mut state = self.shared.lock();
        if state.capabilities.interface == Interface::Chat {
            tracing::info!("the server rejected chat completions, so the Responses API is used");
            state.capabilities = Capabilities::new(Interface::Responses, false);
            state.accepted.clear();
        }
    }

    /// Changes the capabilities after a request had `parameter` rejected, or says what the user
    /// must change.
    pub fn adapt(
        &self,
        permit: &Permit<'_>,
        parameter: Parameter,
        error: &ApiError,
    ) -> Result<(), UserSetting> {
        let mut state = self.shared.lock();
        // If another request has changed the capabilities since, this one only needs sending again.
        if state.capabilities == permit.capabilities
            && let Some(warning) = state.capabilities.adapt(parameter, error)?
        {
            note(&mut state.observed.warnings, warning.to_owned());
        }
        Ok(())
    }

    pub fn warn(&self, warning: impl Into<String>) {
        note(&mut self.shared.lock().observed.warnings, warning.into());
    }

    pub fn has_accepted(&self, parameter: Parameter) -> bool {
        self.shared.lock().accepted.contains(&parameter)
    }

    pub fn has_left_out(&self, parameter: Parameter) -> bool {
        !self.shared.lock().capabilities.takes(parameter)
    }

    pub fn has_answered(&self) -> bool {
        self.shared.lock().has_answered
    }

    pub fn observed(&self) -> Observed {
        let state = self.shared.lock();
        let dropped = state.capabilities.rejected.iter().map(|name| (*name).to_owned()).collect();
        Observed { dropped, ..state.observed.clone() }
    }
}

fn note(notes: &mut Vec<String>, text: String) {
    if notes.len() < MAX_NOTES && !notes.contains(&text) {
        notes.push(text);
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        if let Some(state) = self.trial {
            state.shared.lock().trial_started = None;
        }
    }
}

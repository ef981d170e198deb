//! Models on a server.

use std::sync::atomic::Ordering;

use flawlab_core::generator::Generator;
use flawlab_core::model_spec::ServedModel;
use flawlab_core::{ModelError, ModelSpec};
use flawlab_endpoint::{Endpoint, EndpointOptions, Provider};

use super::opener::ModelOpener;

impl ModelOpener<'_> {
    pub(super) fn open_served(
        &self,
        provider: Provider,
        model: &ServedModel,
    ) -> Result<Box<dyn Generator>, ModelError> {
        self.has_opened_served.store(true, Ordering::Relaxed);
        let given = self.options;
        let spec = match provider {
            Provider::OpenAi => ModelSpec::OpenAi(model.clone()),
            Provider::Anthropic => ModelSpec::Anthropic(model.clone()),
        };
        let options = EndpointOptions {
            url: model.url.clone().or_else(|| given.base_url.clone()),
            concurrency: given.concurrency,
            retries: given.retries,
            timeout: given.timeout().unwrap_or(EndpointOptions::default().timeout),
            max_reply_bytes: given.max_reply_bytes,
            reasoning_effort: given.reasoning_effort.clone(),
            window: given.window,
            budget: self.spending.tokens.clone(),
            cost_meter: self.spending.meter_for(&spec)?,
            is_offline: self.is_offline,
        };
        Ok(Box::new(Endpoint::open(provider, &model.name, options)?))
    }
}

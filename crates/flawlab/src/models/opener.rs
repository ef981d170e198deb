//! What the models of one command share.

use std::sync::atomic::{AtomicBool, Ordering};

use flawlab_core::Task;
use flawlab_data::Limits;
use flawlab_eval::{AnswerMap, ReplyCache};
use flawlab_guard::DEFAULT_BOUNDS;
use flawlab_lang::Normalize;
use flawlab_nn::{Dtype, LocalOptions};
use flawlab_process::Bounds;
use flawlab_request::options::{EngineName, ModelOptions};
use flawlab_run::Cache;

use super::engine::local_options;
use super::spending::Spending;
use crate::error::InputError;
use crate::host::Host;
use crate::unused::UnusedFlags;

/// Opens the models of one command, which share its options and its limits on spending.
pub struct ModelOpener<'a> {
    pub(super) options: &'a ModelOptions,
    pub(super) host: &'a Host,
    pub(super) local: LocalOptions,
    pub(crate) spending: Spending<'a>,
    /// Whether servers must hear nothing.
    pub(crate) is_offline: bool,
    /// It overrides the normalisation that a trained model remembers.
    pub(crate) normalize: Option<Normalize>,
    /// What an analyzer may use.
    pub(crate) bounds: Bounds,
    /// The tasks that a file of answers is read for.
    pub(crate) tasks: Vec<Task>,
    /// The limits on a file of answers.
    pub(crate) limits: Limits,
    /// The columns of a file of answers.
    pub(crate) answer_map: AnswerMap,
    pub(super) has_opened_served: AtomicBool,
    pub(super) has_opened_local: AtomicBool,
}

impl<'a> ModelOpener<'a> {
    /// `host` hears of downloads and of models that are loaded.
    pub fn new(options: &'a ModelOptions, host: &'a Host) -> Self {
        Self {
            options,
            host,
            local: local_options(options.engine_flags(), host),
            spending: Spending::new(options),
            is_offline: false,
            normalize: None,
            bounds: DEFAULT_BOUNDS,
            tasks: vec![Task::Detect],
            limits: Limits::default(),
            answer_map: AnswerMap::default(),
            has_opened_served: false.into(),
            has_opened_local: false.into(),
        }
    }

    /// The replies that runs share, as far as the options allow.
    pub fn cache(&self) -> ReplyCache {
        let files = if self.options.no_cache {
            Cache::default()
        } else {
            Cache::in_folder(&flawlab_store::cache_dir())
        };
        ReplyCache::new(files, self.options.no_recheck)
    }

    /// The flags that would change answers, and that none of the models opened so far takes.
    pub(crate) fn unused_flags(&self) -> UnusedFlags {
        let ModelOptions {
            reasoning_effort, window, engine, device, dtype, trust_remote_code, ..
        } = self.options;
        let has_served = self.has_opened_served.load(Ordering::Relaxed);
        let has_local = self.has_opened_local.load(Ordering::Relaxed);
        let effort_purpose = if has_local {
            "a model on a server; flawlab runs local models with their thinking turned off, so serve \
             this one with llama.cpp or vLLM"
        } else {
            "a model on a server"
        };
        let window_purpose = "a model on a server; --max-input limits a local one";
        let mut unused = UnusedFlags::default();
        unused.check("--reasoning-effort", reasoning_effort.is_some(), has_served, effort_purpose);
        unused.check("--window", window.is_some(), has_served, window_purpose);
        let for_local = [
            ("--engine", *engine == EngineName::Torch),
            ("--device", device.as_ref().is_some_and(|device| device != "cpu")),
            ("--dtype", dtype.is_some_and(|dtype| dtype != Dtype::F32)),
            ("--trust-remote-code", !trust_remote_code.is_empty()),
        ];
        for (flag, is_asked) in for_local {
            unused.check(flag, is_asked, has_local, "a local language model");
        }
        if let Some(model) = self.spending.unused_price() {
            unused.add("--price", format!("no model on a server is called {model}"));
        }
        unused
    }

    /// Refuses those flags, or warns of them in a study. Call it once all the models are open.
    pub(crate) fn refuse_unused_flags(&self) -> Result<(), InputError> {
        for warning in self.unused_flags().refuse(self.options.shared_flags)? {
            self.host.warn(&warning.text);
        }
        Ok(())
    }
}

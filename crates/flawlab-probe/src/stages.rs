//! The order of work in a run of `probe`.

use flawlab_core::variant::Readout;
use flawlab_eval::{EvalError, RunContext};
use flawlab_run::Run;
use flawlab_store::StoreError;

use crate::answers::AnswerLog;
use crate::cache::ActivationCache;
use crate::error::ProbeError;
use crate::plan::Probing;

impl Probing {
    /// Does what `stored` lacks, with one copy of the weights in memory at a time. Returns the errors
    /// that the same command may get past later.
    pub fn run(
        mut self,
        stored: &Run,
        context: &RunContext<'_>,
    ) -> Result<Vec<EvalError>, ProbeError> {
        let errors = self.evaluation.run(stored, &[], context)?;
        self.evaluation.drop_models();
        // Without a shared cache, activations stay only for as long as a resumed run could want them.
        let shared_cache = context.cache.files().root();
        let cache = ActivationCache::new(
            shared_cache.unwrap_or(context.folder.path()),
            &*self.model.embedder,
        );
        let log = AnswerLog::new(stored, context);
        let done = self.run_stages(&cache, &log, stored, context);
        log.finish()?;
        done?;
        let scratch = ActivationCache::folder_in(context.folder.path());
        if shared_cache.is_none() && !context.cancel.is_cancelled() && scratch.exists() {
            std::fs::remove_dir_all(&scratch).map_err(StoreError::writing(&scratch))?;
        }
        Ok(errors)
    }

    fn run_stages(
        mut self,
        cache: &ActivationCache,
        log: &AnswerLog<'_>,
        stored: &Run,
        context: &RunContext<'_>,
    ) -> Result<(), EvalError> {
        let entries = self.data.cache_entries(cache);
        self.keep_too_long(log);
        let oracle_key = self.key(Readout::Oracle);
        let asks_oracle = self.model.oracle.is_some()
            && self.data.under_test().iter().any(|function| log.lacks(&oracle_key, &function.id));
        if stored.fit.is_none() || asks_oracle {
            self.compute_activations(&entries, context)?;
            self.keep_verdicts(&entries, log, context)?;
        }
        let fit = match &stored.fit {
            Some(fit) => Some(fit.clone()),
            None => self.fit(&entries, context)?,
        };
        let Some(fit) = fit else { return Ok(()) };
        self.keep_scores(&fit, log);
        self.steer(&fit, stored, context)?;
        if let Some(oracle) = self.model.oracle.take().filter(|_| asks_oracle) {
            // This frees the weights of the model under study.
            self.model.embedder = oracle;
            self.ask_oracle(&entries, log, context)?;
        }
        Ok(())
    }
}

//! `flawlab lsp`

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use clap::value_parser;
use flawlab_core::generator::Generator;
use flawlab_guard::complete::{Plan, Strategy};
use flawlab_lsp::{Role, Settings};

use crate::failure::Failure;
use crate::flags::one_of;
use crate::guarding::{AnalyzerFlags, BuildFlags, CompletingFlags};
use crate::models::{ModelFlags, Models};
use crate::terminal::Interrupts;

#[derive(clap::Args)]
pub struct Args {
    /// What completes and repairs. It is opened, and sent code, only when asked to
    #[arg(long)]
    model: Option<String>,
    /// Send the findings back, warn of a draft's findings first, or only check
    #[arg(long, default_value = "iterate", value_parser = one_of(Strategy::NAMED))]
    strategy: Strategy,
    /// In a completion, first repair what needs no model
    #[arg(long)]
    fix: bool,
    /// The longest reply, reasoning included [default: 4096 for endpoints, 1024 for local models]
    #[arg(long, value_name = "TOKENS", value_parser = value_parser!(u32).range(1..))]
    max_output: Option<u32>,
    /// Editors pass this. There is no other way to connect
    #[arg(long, hide = true)]
    stdio: bool,

    #[command(flatten)]
    completing: CompletingFlags,
    #[command(flatten)]
    build: BuildFlags,
    #[command(flatten)]
    analyzer_flags: AnalyzerFlags,
    #[command(flatten)]
    model_flags: ModelFlags,
}

pub fn run(args: &Args) -> Result<(), Failure> {
    let (models, loaded) = (Models::new(&args.model_flags), Mutex::new(HashMap::new()));
    let open = |role| -> Result<Arc<dyn Generator>, String> {
        let (given, flag) = match role {
            Role::Model => (&args.model, "--model"),
            Role::Draft => (&args.completing.draft_model, "--draft-model"),
        };
        let given = given.as_ref().ok_or_else(|| {
            format!("Choose one in the editor's settings, or start the server with {flag}.")
        })?;
        let mut loaded = loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = loaded.get(given) {
            return Ok(Arc::clone(known));
        }
        let opened = Arc::<dyn Generator>::from(
            models.generator(given, flag).map_err(|cause| cause.to_string())?,
        );
        // Weights are worth keeping. An endpoint starts afresh, in case its server has.
        if opened.is_local() {
            loaded.insert(given.clone(), opened.clone());
        }
        Ok(opened)
    };
    let CompletingFlags { repairs, infill, .. } = args.completing;
    let settings = Settings {
        analyzers: args.analyzer_flags.find().map_err(|cause| cause.to_string()),
        flags: args.build.spelt_out(),
        plan: Plan {
            strategy: args.strategy,
            repairs,
            infill,
            max_output: args.max_output,
            ..Plan::default()
        },
        fixes: args.fix,
        open: &open,
    };
    let stop = Interrupts::catch().defer();
    match flawlab_lsp::serve(std::io::stdin(), std::io::stdout(), settings, &stop) {
        true => Ok(()),
        // The protocol's own status for an end without `shutdown`.
        false => std::process::exit(1),
    }
}

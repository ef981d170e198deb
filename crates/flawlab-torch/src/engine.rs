//! The one worker that runs a command's models, one model at a time.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use flawlab_core::Cancel;
use parking_lot::{Mutex, MutexGuard};

use crate::batching::Budget;
use crate::error::{Result, TorchError};
use crate::protocol::{BatchingRules, Description, Environment, ModelFiles, ModelToLoad, Request};
use crate::python;
use crate::worker::{Launch, POLL, Reply, Worker};

/// The PyTorch engine. No process starts until one is needed, and one that has ended is replaced.
pub struct Torch {
    pub(crate) python: PathBuf,
    pub(crate) device: Option<String>,
    environment: Mutex<Option<Environment>>,
    is_unusable: AtomicBool,
    slot: Mutex<Slot>,
}

/// The worker, if one is running.
#[derive(Default)]
pub(crate) struct Slot {
    worker: Option<Worker>,
    pub held: Option<HeldModel>,
}

/// The model that a worker holds, and what is known of batching for it.
pub(crate) struct HeldModel {
    pub model: ModelToLoad,
    pub rules: BatchingRules,
    pub budget: Budget,
}

impl Torch {
    /// Without a `device`, it takes the best one that PyTorch sees.
    pub fn new(device: Option<String>) -> Self {
        Self {
            python: python::interpreter(),
            device,
            environment: Mutex::default(),
            is_unusable: false.into(),
            slot: Mutex::default(),
        }
    }

    /// Uses this interpreter, whatever the environment says.
    pub fn with_python(self, python: PathBuf) -> Self {
        Self { python, ..self }
    }

    /// Whether the user named a device other than the processor.
    pub fn is_given_gpu(&self) -> bool {
        self.device.as_ref().is_some_and(|device| device != "cpu")
    }

    /// Whether the engine is installed, and would run on a GPU.
    pub fn has_gpu(&self) -> bool {
        if self.device.as_deref() == Some("cpu") || self.is_unusable.load(Ordering::Relaxed) {
            return false;
        }
        match self.environment() {
            Ok(environment) => environment.is_gpu(),
            Err(cause) => {
                tracing::info!("{cause}");
                self.is_unusable.store(true, Ordering::Relaxed);
                false
            }
        }
    }

    /// The libraries and the device, which a worker is started to find.
    pub fn environment(&self) -> Result<Environment> {
        if let Some(known) = &*self.environment.lock() {
            return Ok(known.clone());
        }
        self.start(&mut self.slot.lock(), &Cancel::default())
    }

    /// What Transformers makes of a model's config. No weights are read.
    pub fn describe(&self, model: &ModelFiles) -> Result<Description> {
        self.call(&mut self.slot.lock(), &Request::Describe { model }, &Cancel::default())?.value()
    }

    /// Whether the worker is known to hold no model.
    pub fn is_empty(&self) -> bool {
        self.slot.try_lock().is_some_and(|slot| slot.held.is_none())
    }

    /// Ends the worker if it holds no model, to free its memory.
    pub fn release_if_idle(&self) {
        if let Some(mut slot) = self.slot.try_lock().filter(|slot| slot.held.is_none()) {
            slot.worker = None;
        }
    }

    /// Takes the worker out, for a caller that will train with it.
    pub(crate) fn take_worker(&self) -> Option<Worker> {
        std::mem::take(&mut *self.slot.lock()).worker
    }

    /// Waits until no other thread is using the worker.
    pub(crate) fn wait_for_slot(&self, cancel: &Cancel) -> Result<MutexGuard<'_, Slot>> {
        while !cancel.is_cancelled() {
            if let Some(slot) = self.slot.try_lock_for(POLL) {
                return Ok(slot);
            }
        }
        Err(TorchError::Cancelled)
    }

    pub(crate) fn call(
        &self,
        slot: &mut Slot,
        request: &Request<'_>,
        cancel: &Cancel,
    ) -> Result<Reply> {
        if slot.worker.is_none() {
            self.start(slot, cancel)?;
        }
        let worker = slot.worker.as_mut().ok_or(TorchError::Cancelled)?;
        let reply = worker.send(request).and_then(|()| worker.receive(cancel));
        match reply {
            Err(TorchError::OutOfMemory(_)) if !matches!(request, Request::Recover) => {
                self.call(slot, &Request::Recover, cancel)?;
            }
            // After any of these the worker is gone, still busy, or in a state that is not known.
            Err(TorchError::Died { .. } | TorchError::Cancelled | TorchError::Failed(_)) => {
                *slot = Slot::default();
            }
            _ => {}
        }
        reply
    }

    fn start(&self, slot: &mut Slot, cancel: &Cancel) -> Result<Environment> {
        let source = python::unpack(&env::temp_dir()).map_err(TorchError::Unpack)?;
        let mut worker = Worker::start(&Launch {
            python: &self.python,
            source: &Arc::new(source),
            device: self.device.as_deref(),
            local_rank: None,
            launcher: &[],
            environment: &[],
        })?;
        let environment: Environment = worker.receive(cancel)?.value()?;
        tracing::info!("PyTorch runs on {}", environment.device_name);
        *self.environment.lock() = Some(environment.clone());
        *slot = Slot { worker: Some(worker), ..Slot::default() };
        Ok(environment)
    }
}

//! Workers that take each request together, on this machine or on the nodes of a Slurm job.

use std::env;
use std::sync::Arc;

use flawlab_core::Cancel;

use crate::engine::Torch;
use crate::error::{Result, TorchError};
use crate::protocol::Request;
use crate::python;
use crate::worker::{Launch, Reply, Worker};

/// The workers of one training run, by their rank.
pub(crate) struct Group {
    workers: Vec<Worker>,
}

impl Group {
    pub(crate) fn start(torch: &Torch, size: usize, cancel: &Cancel) -> Result<Self> {
        // The worker that described the model can train it alone, but has no place in a group.
        if let Some(worker) = torch.take_worker().filter(|_| size == 1) {
            return Ok(Self { workers: vec![worker] });
        }
        let job_nodes = env::var("SLURM_JOB_NUM_NODES").ok().and_then(|nodes| nodes.parse().ok());
        let nodes = job_nodes.filter(|&nodes| nodes > 0 && size > 1).unwrap_or(1);
        if !size.is_multiple_of(nodes) {
            return Err(TorchError::UnevenNodes { processes: size, nodes });
        }
        // Other nodes find the worker's source, and each other, in the cache that they all share.
        let parent = if nodes > 1 { flawlab_store::cache_dir() } else { env::temp_dir() };
        let source = std::path::absolute(parent).and_then(|parent| python::unpack(&parent));
        let source = Arc::new(source.map_err(TorchError::Unpack)?);
        let per_node = size / nodes;
        let environment = if size > 1 { group_environment(nodes, per_node) } else { Vec::new() };
        let start = |rank: usize| {
            Worker::start(&Launch {
                python: &torch.python,
                source: &source,
                device: torch.device.as_deref(),
                local_rank: (size > 1).then_some(rank % per_node),
                launcher: &if nodes > 1 { srun(rank / per_node) } else { Vec::new() },
                environment: &environment,
            })
        };
        let mut group = Self { workers: (0..size).map(start).collect::<Result<_>>()? };
        group.replies(cancel)?;
        if size > 1 {
            group.call(|rank| Request::Join { rank, size }, cancel)?;
        }
        Ok(group)
    }

    pub(crate) fn end(&mut self) {
        self.workers.clear();
    }

    /// Sends each worker its request, and returns their replies by rank.
    pub(crate) fn call<'a>(
        &mut self,
        request: impl Fn(usize) -> Request<'a>,
        cancel: &Cancel,
    ) -> Result<Vec<Reply>> {
        for (rank, worker) in self.workers.iter_mut().enumerate() {
            worker.send(&request(rank))?;
        }
        self.replies(cancel)
    }

    /// Returns at the first failure, since the other workers may wait for that one for ever.
    fn replies(&mut self, cancel: &Cancel) -> Result<Vec<Reply>> {
        let mut replies = Vec::from_iter(self.workers.iter().map(|_| None));
        while replies.iter().any(Option::is_none) {
            if cancel.is_cancelled() {
                return Err(TorchError::Cancelled);
            }
            for (rank, reply) in replies.iter_mut().enumerate() {
                if reply.is_none() {
                    let polled = self.workers[rank].poll().transpose();
                    *reply = polled.map_err(|error| self.root_cause(error))?;
                }
            }
        }
        Ok(replies.into_iter().flatten().collect())
    }

    /// When a worker dies, the others fail to reach it. Its death is what the user needs to hear of.
    fn root_cause(&mut self, first: TorchError) -> TorchError {
        if !matches!(first, TorchError::Failed(_)) {
            return first;
        }
        let mut failures = self.workers.iter_mut().filter_map(|worker| worker.poll()?.err());
        failures.find(|error| matches!(error, TorchError::Died { .. })).unwrap_or(first)
    }
}

/// The command that runs a worker on one of the job's nodes, with its pipes led back here.
fn srun(node: usize) -> Vec<String> {
    let options =
        ["srun", "--nodes=1", "--ntasks=1", "--overlap", "--unbuffered", "--cpu-bind=none"];
    options.map(str::to_owned).into_iter().chain([format!("--relative={node}")]).collect()
}

/// The variables that a group needs, unless the user has set them.
fn group_environment(nodes: usize, per_node: usize) -> Vec<(&'static str, String)> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut variables = vec![("OMP_NUM_THREADS", (cores / per_node).max(1).to_string())];
    // Workers on one machine have no reason to listen on its network.
    if nodes == 1 && cfg!(target_os = "linux") {
        variables
            .extend(["GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"].map(|name| (name, "lo".into())));
    }
    variables.retain(|(name, _)| env::var_os(name).is_none());
    variables
}

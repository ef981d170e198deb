//! The fifth stage: an attempt's folder, sealed by the hashes of its files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use flawlab_store::{
    Durability, StoreError, read_manifest, sha256_of_file, write_atomically, write_manifest,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::bench::kit::{CAN_FIX_ADDRESSES, kit, quoted};
use crate::case::RECONSTRUCT;
use crate::error::Result;
use crate::evidence::Evidence;
use crate::folder::FORMAT;
use crate::plan::{Plan, Route};
use crate::reason::ReasonCode;
use crate::source::{Binding, History};
use crate::trial::{Findings, Inputs};
use crate::verdict::{Verdict, judge};

const PLAN: &str = "plan.json";
const TRIGGER: &str = "trigger.json";
const ATTRIBUTE: &str = "attribute.json";
const ADJUDICATE: &str = "adjudicate.json";
/// An attempt without it was cut off, and is begun again.
const SEAL: &str = "preserve.json";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Proposal {
    pub format: u32,
    pub controller: String,
    pub plan: Plan,
}

#[derive(Serialize, Deserialize)]
struct Seal {
    format: u32,
    /// By path, from the attempt's folder.
    sha256: BTreeMap<String, String>,
}

pub(crate) struct Attempt {
    pub number: usize,
    pub proposal: Proposal,
    pub evidence: Evidence,
    pub verdict: Verdict,
    sealed: BTreeMap<String, String>,
}

pub(crate) fn folder(case: &Path, number: usize) -> PathBuf {
    case.join(format!("attempts/{number:02}"))
}

fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    Ok(write_atomically(path, Durability::Synced, |out| out.write_all(bytes.as_ref()))?)
}

pub(crate) fn write_source(case: &Path, binding: &Binding) -> Result<()> {
    let name = binding.file(Route::Function);
    write(&case.join("source/old").join(name), format!("{}\n", binding.old))?;
    if let Some(fixed) = &binding.fixed {
        write(&case.join("source/fixed").join(name), format!("{fixed}\n"))?;
    }
    write(&case.join("source/fix.diff"), &binding.diff)
}

pub(crate) fn begin(case: &Path, number: usize, proposal: &Proposal) -> Result<()> {
    let folder = folder(case, number);
    if folder.exists() {
        std::fs::remove_dir_all(&folder).map_err(StoreError::writing(&folder))?;
    }
    Ok(write_manifest(&folder.join(PLAN), proposal)?)
}

pub(crate) fn finish(
    case: &Path,
    number: usize,
    binding: &Binding,
    proposal: Proposal,
    findings: Findings,
) -> Result<Attempt> {
    let (folder, plan, Findings { evidence, inputs, logs }) =
        (folder(case, number), &proposal.plan, findings);
    let verdict = judge(binding, plan, &evidence);
    write_manifest(&folder.join(TRIGGER), &evidence.trigger)?;
    write_manifest(&folder.join(ATTRIBUTE), &evidence.attribution)?;
    write_manifest(&folder.join(ADJUDICATE), &verdict)?;

    let scripts = kit(plan, binding);
    let mut files: Vec<(String, &[u8])> = Vec::new();
    files.extend(scripts.iter().map(|(name, text)| (format!("kit/{name}"), text.as_bytes())));
    files
        .extend(plan.files.iter().map(|(name, text)| (format!("harness/{name}"), text.as_bytes())));
    files.extend(inputs.iter().map(|(name, bytes)| (format!("inputs/{name}"), &bytes[..])));
    files.extend(logs.iter().map(|(name, text)| (format!("logs/{name}.log"), text.as_bytes())));
    files.iter().try_for_each(|(name, bytes)| write(&folder.join(name), bytes))?;

    let records = [PLAN, TRIGGER, ATTRIBUTE, &format!("../../{RECONSTRUCT}")].map(str::to_owned);
    let mut sealed = BTreeMap::new();
    for name in files.into_iter().map(|(name, _)| name).chain(records) {
        sealed.insert(name.clone(), sha256_of_file(&folder.join(name))?);
    }
    write_manifest(&folder.join(SEAL), &Seal { format: FORMAT, sha256: sealed.clone() })?;
    Ok(Attempt { number, proposal, evidence, verdict, sealed })
}

/// Verdicts are made again from the evidence, so editing one changes nothing.
pub(crate) fn load(case: &Path, binding: &Binding) -> Result<Vec<Attempt>> {
    let mut attempts = Vec::new();
    loop {
        let (number, folder) = (attempts.len() + 1, folder(case, attempts.len() + 1));
        let Some(Seal { sha256: sealed, .. }) = read_manifest(&folder.join(SEAL), FORMAT)? else {
            return Ok(attempts);
        };
        check(&folder, &sealed, &format!("../../{RECONSTRUCT}"))?;
        let proposal: Proposal = read_sealed(&folder, &sealed, PLAN)?;
        let evidence = Evidence {
            trigger: read_sealed(&folder, &sealed, TRIGGER)?,
            attribution: read_sealed(&folder, &sealed, ATTRIBUTE)?,
        };
        let verdict = match proposal.format {
            FORMAT => judge(binding, &proposal.plan, &evidence),
            _ => read_old_verdict(&folder.join(ADJUDICATE))?,
        };
        attempts.push(Attempt { number, proposal, evidence, verdict, sealed });
    }
}

/// The rules that made it are gone, so it is read as it was stored. It can change no label.
fn read_old_verdict(path: &Path) -> Result<Verdict> {
    let damaged = |cause: String| StoreError::Damaged { path: path.to_owned(), cause };
    if !path.symlink_metadata().is_ok_and(|found| found.is_file()) {
        return Err(damaged("it is missing".into()).into());
    }
    let bytes = std::fs::read(path).map_err(StoreError::reading(path))?;
    let stored = serde_json::from_slice(&bytes).map_err(|cause| damaged(cause.to_string()))?;
    Ok(Verdict { reason_code: ReasonCode::OldRules, entry: None, ..stored })
}

fn check(folder: &Path, sealed: &BTreeMap<String, String>, name: &str) -> Result<Vec<u8>> {
    let path = folder.join(name);
    // A folder from elsewhere must not make us read, and show, one of the user's files.
    let is_own = path.symlink_metadata().is_ok_and(|own| own.is_file());
    if !is_own || sealed.get(name) != Some(&sha256_of_file(&path)?) {
        return Err(
            StoreError::Damaged { path, cause: "it is not as flawlab wrote it".into() }.into()
        );
    }
    Ok(std::fs::read(&path).map_err(StoreError::reading(&path))?)
}

fn read_sealed<T: DeserializeOwned>(
    folder: &Path,
    sealed: &BTreeMap<String, String>,
    name: &str,
) -> Result<T> {
    let damaged = |cause: serde_json::Error| StoreError::Damaged {
        path: folder.join(name),
        cause: cause.to_string(),
    };
    Ok(serde_json::from_slice(&check(folder, sealed, name)?).map_err(damaged)?)
}

impl Attempt {
    pub fn is_under_old_rules(&self) -> bool {
        self.proposal.format < FORMAT
    }

    /// The files of one of its folders, by name, each checked against the seal.
    pub fn files(&self, case: &Path, part: &str) -> Result<Inputs> {
        let is_plain = |name: &&str| !name.contains(['/', '\\']) && !name.starts_with('.');
        let names =
            self.sealed.keys().filter_map(|path| path.strip_prefix(part)?.strip_prefix('/'));
        let read = |name: &str| {
            Ok((
                name.to_owned(),
                check(&folder(case, self.number), &self.sealed, &format!("{part}/{name}"))?,
            ))
        };
        names.filter(is_plain).map(read).collect()
    }
}

/// It repeats the attempt without flawlab. The data set's text stays out of it, in a script's quotes.
pub(crate) fn write_dockerfile(case: &Path, binding: &Binding, attempt: &Attempt) -> Result<()> {
    let Attempt { number, proposal: Proposal { plan, .. }, evidence, .. } = attempt;
    let fetch = match binding.history.as_ref().filter(|_| plan.route == Some(Route::Project)) {
        Some(History { repo, commits: [old, fixed], .. }) => format!(
            "git clone --no-checkout -- {} /src\n\
             if [ \"$1\" = old ]; then commit={}; else commit={}; fi\n\
             git -C /src checkout --detach \"$commit\" --\nrm -rf /src/.git",
            quoted(repo),
            quoted(old),
            quoted(fixed)
        ),
        None => "cp -r \"/source/$1\" /src".into(),
    };
    write(&case.join("source/fetch.sh"), format!("set -e\n{fetch}\n"))?;
    let input = evidence.trigger.witness().map_or("001", |(probe, _)| &probe.input);
    let harness = if plan.files.is_empty() {
        String::new()
    } else {
        format!("COPY attempts/{number:02}/harness /harness\n")
    };
    let kernel = if plan.oracle.is_for_kernels() {
        " qemu-system-x86 lld flex bison bc libelf-dev libssl-dev"
    } else {
        ""
    };
    let text = format!(
        "# docker build --build-arg REVISION=old --tag case . && docker run --rm --network none case\n\
         # Docker's default seccomp profile forbids `setarch -R`. If a sanitizer then fails to start, run\n\
         # `sysctl vm.mmap_rnd_bits=28` on the host.\n\
         ARG BASE=debian:bookworm\nFROM $BASE\n\
         RUN command -v clang || {{ apt-get update && apt-get install --yes --no-install-recommends \\\n    \
         clang llvm libclang-rt-dev valgrind git ca-certificates make cmake autoconf automake libtool{kernel}; }}\n\
         ARG REVISION=old\nCOPY source /source\nRUN sh /source/fetch.sh \"$REVISION\"\n\
         COPY attempts/{number:02}/kit /kit\n{harness}COPY attempts/{number:02}/inputs/{input} /input\n\
         RUN mkdir /out /oracle /profile /record && chmod +x /kit/* && /kit/build\n\
         CMD cd /tmp; {CAN_FIX_ADDRESSES} || echo 'Addresses are random here, so a sanitizer may fail to start.'; \\\n    \
         /kit/run; cat /oracle/* 2>/dev/null || echo 'The oracle reported nothing.'\n"
    );
    write(&case.join("Dockerfile"), text)
}

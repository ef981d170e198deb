//! A Dockerfile that repeats an attempt without flawlab.

use std::path::Path;

use flawlab_exec::script::CAN_FIX_ADDRESSES;

use flawlab_repo::Location;

use crate::attempt::{Attempt, Proposal, write};
use crate::error::Result;
use crate::exec::scripts::quoted;
use crate::plan::Route;
use crate::source::{CaseSource, FixCommit};

/// Writes the Dockerfile of a case. The data set's text stays out of it, and is quoted in a script.
pub(crate) fn write_dockerfile(case: &Path, source: &CaseSource, attempt: &Attempt) -> Result<()> {
    let Attempt { number, proposal: Proposal { plan, .. }, evidence, .. } = attempt;
    let fetch = match source.history.as_ref().filter(|_| plan.route == Some(Route::Project)) {
        Some(FixCommit { repo, commits: [old, fixed], .. }) => format!(
            "git clone --no-checkout -- {} /src\n\
             if [ \"$1\" = old ]; then commit={}; else commit={}; fi\n\
             git -C /src checkout --detach \"$commit\" --\nrm -rf /src/.git",
            // A container cannot see a clone on this machine, but it can fetch from its origin.
            quoted(&Location::parse(repo).map_or(repo.clone(), |repo| repo.public_name())),
            quoted(old),
            quoted(fixed)
        ),
        None => "cp -r \"/source/$1\" /src".into(),
    };
    write(&case.join("source/fetch.sh"), format!("set -e\n{fetch}\n"))?;
    let input = evidence.trigger.witness().map_or("001", |(result, _)| &result.input);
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
         clang llvm libclang-rt-dev valgrind git ca-certificates make cmake meson \
         autoconf automake libtool pkg-config{kernel}; }}\n\
         ARG REVISION=old\nCOPY source /source\nRUN sh /source/fetch.sh \"$REVISION\"\n\
         COPY attempts/{number:02}/kit /kit\n{harness}COPY attempts/{number:02}/inputs/{input} /input\n\
         RUN mkdir /out /oracle /profile /record && chmod +x /kit/* && /kit/build\n\
         CMD cd /tmp; {CAN_FIX_ADDRESSES} || \
         echo 'Addresses are random here, so a sanitizer may fail to start.'; \\\n    \
         /kit/run; cat /oracle/* 2>/dev/null || echo 'The oracle reported nothing.'\n"
    );
    write(&case.join("Dockerfile"), text)
}

//! The analyses of files that have not changed.

use std::collections::HashMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use flawlab_core::finding::Finding;
use flawlab_core::seed;
use flawlab_store::{Durability, SizeLimit, read_bounded, sha256_of_file, stamp, write_atomically};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tracing::debug;

use crate::analyzers::Preprocessed;
use crate::{Analysis, Analyzers, BuildContext};

/// Whole analyses on disk. An entry that cannot be read or written only costs time.
pub struct Cache {
    folder: PathBuf,
    /// It tells this build of flawlab from others.
    build: String,
    /// The hash of each header that was asked for, if it could be read.
    headers: Mutex<HashMap<PathBuf, Option<String>>>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    findings: Vec<Finding>,
    analysed_by: Vec<String>,
}

/// All that decides an analysis.
pub(super) struct Subject<'a> {
    pub text: &'a str,
    pub context: &'a BuildContext,
    pub preprocessed: &'a Preprocessed,
    pub analyzers: &'a Analyzers,
    pub must_compile: bool,
}

impl Cache {
    /// The one in flawlab's cache folder.
    pub fn open() -> Self {
        let size = env::current_exe().and_then(|path| path.metadata()).map(|file| file.len());
        Self {
            folder: flawlab_store::cache_dir().join("analyses"),
            build: format!("{} {}", env!("CARGO_PKG_VERSION"), size.unwrap_or_default()),
            headers: Mutex::default(),
        }
    }

    /// The stored analysis, or else that of `analyse`. One with a failure is never stored, since
    /// the next try may succeed.
    pub(super) fn get_or(&self, subject: &Subject<'_>, analyse: impl Fn() -> Analysis) -> Analysis {
        let Some(key) = self.key(subject) else { return analyse() };
        let (first, rest) = key.split_at(2);
        let path = self.folder.join(first).join(rest);
        if let Some(analysis) = stored(&path, subject.analyzers) {
            debug!("reusing {}", path.display());
            return analysis;
        }
        let analysis = analyse();
        if analysis.failures.is_empty() {
            let analysed_by = analysis.analysed_by.iter().map(|&name| name.to_owned()).collect();
            let entry = Entry { findings: analysis.findings.clone(), analysed_by };
            let written = write_atomically(&path, Durability::Buffered, |out| {
                Ok(serde_json::to_writer(out, &entry)?)
            });
            if let Err(cause) = written {
                debug!("{cause}");
            }
        }
        analysis
    }

    /// Headers count by their whole content, since Cppcheck may read other branches than a compiler.
    fn key(&self, subject: &Subject<'_>) -> Option<String> {
        let Subject { text, context, preprocessed, analyzers, must_compile } = subject;
        let versions = analyzers.for_languages(&[context.language()]).versions();
        // These variables name other programs, which may claim the same version.
        let programs = versions.keys().map(|name| format!("FLAWLAB_{}", name.to_uppercase()));
        let stamped = |path: OsString| (Path::new(&path).metadata().ok().as_ref().map(stamp), path);
        let programs = Vec::from_iter(programs.filter_map(env::var_os).map(stamped));
        let mut headers = Vec::new();
        // A relative name is one such as `<built-in>`.
        for header in preprocessed.headers.keys().filter(|header| header.is_absolute()) {
            headers.push((header, self.hash_of(header)?));
        }
        let setup = (&self.build, versions, programs, must_compile, context, preprocessed.hash);
        Some(seed::hash([*text, &format!("{setup:?} {headers:?}")]))
    }

    fn hash_of(&self, header: &Path) -> Option<String> {
        if let Some(known) = self.headers.lock().get(header) {
            return known.clone();
        }
        let hash = header.is_file().then(|| sha256_of_file(header).ok()).flatten();
        self.headers.lock().insert(header.to_owned(), hash.clone());
        hash
    }
}

fn stored(path: &Path, analyzers: &Analyzers) -> Option<Analysis> {
    let bytes = read_bounded(path, SizeLimit::TEXT).ok()?;
    let Entry { findings, analysed_by } = serde_json::from_slice(&bytes).ok()?;
    let names = Vec::from_iter(analyzers.ids().into_iter().map(|id| id.name()));
    let known = |name: &String| names.iter().copied().find(|known| known == name);
    let analysed_by = analysed_by.iter().map(known).collect::<Option<_>>()?;
    Some(Analysis { findings, analysed_by, ..Analysis::default() })
}

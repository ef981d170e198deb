//! Analysing files as a commit has them, with that commit's headers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use flawlab_core::finding::Finding;
use flawlab_store::StoreError;
use rayon::prelude::*;

use super::changes::{Changes, current_content};
use super::includes::included_names;
use super::paths::real_path;
use super::project::Target;
use super::report::Scanned;
use super::scanner::Scanner;
use crate::{Analysis, SourceFile};

/// What the analyzers say of the commit's files, as far as they were asked.
pub(super) struct Past<'a> {
    changes: &'a Changes<'a>,
    scanner: &'a Scanner<'a>,
    scanned: BTreeMap<PathBuf, Scanned>,
}

impl<'a> Past<'a> {
    pub fn new(changes: &'a Changes<'a>, scanner: &'a Scanner<'a>) -> Self {
        Self { changes, scanner, scanned: BTreeMap::new() }
    }

    /// Analyses those of the files that the commit has, and that were not analysed yet.
    pub fn analyse(&mut self, paths: BTreeSet<PathBuf>) -> Result<(), StoreError> {
        let is_wanted =
            |path: &PathBuf| self.changes.revision.has(path) && !self.scanned.contains_key(path);
        let paths = Vec::from_iter(paths.into_iter().filter(is_wanted));
        let scanned =
            paths.into_par_iter().with_max_len(1).map(|path| Ok((self.scan(&path)?, path)));
        let scanned = scanned.collect::<Result<Vec<_>, StoreError>>()?;
        self.scanned.extend(scanned.into_iter().filter_map(|(file, path)| Some((path, file?))));
        Ok(())
    }

    pub fn get(&self, path: &Path) -> Option<&Scanned> {
        self.scanned.get(path)
    }

    /// The findings by the file that they lie in. Those of a header are there once.
    pub fn findings(&self) -> BTreeMap<PathBuf, Vec<Finding>> {
        let mut by_file = BTreeMap::<_, Analysis>::new();
        for (path, file) in &self.scanned {
            for finding in &file.findings {
                let path = finding.file.as_ref().map_or(path.clone(), PathBuf::from);
                let finding = Finding { file: None, ..finding.clone() };
                by_file.entry(path).or_default().findings.push(finding);
            }
        }
        let merged = |(path, all): (_, Analysis)| (path, all.joined(Analysis::default()).findings);
        by_file.into_iter().map(merged).collect()
    }

    /// The file as the commit has it, if that is a text.
    pub fn source(&self, path: &Path) -> Option<SourceFile> {
        SourceFile::from_bytes(path, self.changes.old_content(path)?).ok()
    }

    fn scan(&self, path: &Path) -> Result<Option<Scanned>, StoreError> {
        let Some(source) = self.source(path) else { return Ok(None) };
        let target = Target { content: Some(source), ..self.scanner.selection.target(path) };
        let read = self.changes.read_before(&target);
        let has_old_headers = !target.is_header_alone
            && read.iter().any(|header| header != path && self.changes.has_changed(header));
        let root = self.changes.revision.root();
        let mut copy = None;
        let mut scanned = if has_old_headers {
            let folder = tempfile::Builder::new().prefix("flawlab-").tempdir();
            let folder = folder.map_err(StoreError::writing(&std::env::temp_dir()))?;
            let top = real_path(folder.path());
            let target = self.copied(target, &read, &top)?;
            let scanned = self.scanner.look_at(&target, false);
            copy = Some((top, folder));
            scanned
        } else {
            self.scanner.look_at(&target, true)
        };
        for header in scanned.findings.iter_mut().filter_map(|finding| finding.file.as_mut()) {
            let real = real_path(header.as_ref());
            let inside = copy.as_ref().and_then(|(top, _)| real.strip_prefix(top).ok());
            *header = inside.map_or(real.clone(), |path| root.join(path)).display().to_string();
        }
        Ok(Some(scanned))
    }

    /// Writes the commit's version of the `files` under `top`, and gives the target as it lies there.
    fn copied(
        &self,
        target: Target,
        files: &BTreeSet<PathBuf>,
        top: &Path,
    ) -> Result<Target, StoreError> {
        let root = self.changes.revision.root();
        let moved = |path: &Path| Some(top.join(real_path(path).strip_prefix(root).ok()?));
        let (added, mut open): (Vec<_>, _) =
            files.iter().cloned().partition(|file| self.changes.is_added(file));
        // A real folder that leads to an added header must stay out of the old version's sight.
        let folders = target.commands.iter().flat_map(|command| command.include_folders());
        let mut barred = BTreeSet::from_iter(folders.map(|folder| real_path(folder.as_ref())));
        barred.retain(|it| it.starts_with(root) && added.iter().any(|file| file.starts_with(it)));
        let (mut seen, mut lost_folders) = (files.clone(), BTreeSet::new());
        while let Some(file) = open.pop() {
            let Ok(inside) = file.strip_prefix(root) else { continue };
            let content = self.changes.old_content(&file).or_else(|| current_content(&file));
            let content = content.unwrap_or_default();
            // So the generated headers in such a folder are copied too.
            for included in included_names(&String::from_utf8_lossy(&content)) {
                let beside = file.parent().filter(|_| !barred.is_empty());
                let places = barred.iter().map(PathBuf::as_path).chain(beside);
                let paths = places.map(|folder| real_path(&folder.join(included.name)));
                open.extend(paths.filter(|path| {
                    path.is_file() && !self.changes.is_added(path) && seen.insert(path.clone())
                }));
            }
            let copy = top.join(inside);
            let write = || {
                std::fs::create_dir_all(copy.parent().unwrap_or(top))?;
                std::fs::write(&copy, content)
            };
            write().map_err(StoreError::writing(&copy))?;
            if !file.exists() {
                lost_folders.extend(inside.ancestors().skip(1).map(|folder| top.join(folder)));
            }
        }
        let Target { path, mut commands, .. } = target.clone();
        for command in &mut commands {
            let mut flags = Vec::new();
            for (flag, value) in std::mem::take(&mut command.flags) {
                let copy = Path::new(&value).is_absolute().then(|| moved(value.as_ref())).flatten();
                let copy = copy.filter(|_| !matches!(flag, "-D" | "-U"));
                let is_barred = copy.is_some() && barred.contains(&real_path(value.as_ref()));
                let copy = copy.filter(|copy| copy.exists());
                let is_replaced = is_barred || copy.as_ref().is_some_and(|copy| copy.is_file());
                flags.extend(copy.map(|copy| (flag, copy.display().to_string())));
                // The real folder comes next, for the generated headers in it.
                flags.extend((!is_replaced).then_some((flag, value)));
            }
            let lost = lost_folders.iter().map(|folder| folder.display().to_string());
            flags.extend(lost.map(|folder| ("-idirafter", folder)));
            command.flags = flags;
        }
        Ok(Target { path: moved(&path).unwrap_or(path), commands, ..target })
    }
}

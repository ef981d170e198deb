//! The test programs that a fix adds or changes.

use std::collections::BTreeMap;
use std::path::Path;

use flawlab_lang::c::{Dialect, definitions};
use flawlab_repo::Repository;

use crate::error::Result;
use crate::pattern::{Pattern, pattern};
use crate::source::files::{is_header, mask_invalid_utf8};
use crate::source::project::is_test_path;
use crate::source::{FixCommit, Revision};

const MOST_TESTS: usize = 2;

static INCLUDED: Pattern = pattern!(r#"(?m)^\s*#\s*include\s*"([A-Za-z0-9][\w-]*)\.h""#);

/// A test as the fix left it. It differs between the revisions, so it is run as a harness.
pub(crate) struct FixTest {
    pub path: String,
    /// The test under a harness's name, and the helpers that lie beside it under theirs.
    pub files: BTreeMap<String, String>,
}

/// The tests that have a `main`, in their own file or in a header beside it.
pub(crate) fn fix_tests(repository: &Repository, fix: &FixCommit) -> Result<Vec<FixTest>> {
    let (old, fixed) = (fix.commit(Revision::Old), fix.commit(Revision::Fixed));
    let paths = repository.files(fixed)?;
    let read = |path: &str| repository.read(fixed, path).map(|bytes| mask_invalid_utf8(&bytes));
    let mut tests = Vec::new();
    for blob in repository.file_changes([old, fixed])?.into_iter().filter_map(|it| it.after) {
        let path = blob.path;
        let Some(dialect) = Dialect::of_file(Path::new(&path)) else { continue };
        if !is_test_path(&path) || is_header(&path) || path == fix.file {
            continue;
        }
        let (text, mut files) = (read(&path)?, BTreeMap::new());
        let folder = &path[..path.rfind('/').map_or(0, |at| at + 1)];
        for included in INCLUDED.captures_iter(&text) {
            for name in ["h", "c"].map(|ending| format!("{}.{ending}", &included[1])) {
                let beside = format!("{folder}{name}");
                if beside != path && paths.contains(&beside) && is_test_path(&beside) {
                    files.insert(name, read(&beside)?);
                }
            }
        }
        let headers = files.iter().filter(|(name, _)| is_header(name)).map(|(_, text)| text);
        if headers.chain([&text]).any(|text| !Vec::from_iter(definitions(text, "main")).is_empty())
        {
            files.insert(if dialect.is_cpp() { "harness.cc" } else { "harness.c" }.into(), text);
            tests.push(FixTest { path, files });
        }
        if tests.len() == MOST_TESTS {
            break;
        }
    }
    Ok(tests)
}

//! Git's patterns for files to pass over, through the crate `ignore`.

use std::path::PathBuf;
use std::sync::Mutex;

use ignore::gitignore::{self, GitignoreBuilder};
use ignore::{IncrementalIgnore, WalkBuilder};
use pyo3::prelude::*;
use tokenwerk::message;

use super::reader::exclusive;
use crate::errors::wrong_value;

#[pyclass(frozen, module = "tokenwerk._native")]
pub struct Gitignore(Mutex<IncrementalIgnore>);

#[pymethods]
impl Gitignore {
    #[new]
    #[pyo3(signature = (folder, in_repository, /))]
    fn new(folder: PathBuf, in_repository: bool) -> Self {
        let mut rules = WalkBuilder::new(folder);
        // Requiring a repository is what stops the search for rules at its top.
        rules.standard_filters(false).git_ignore(true).parents(true).require_git(in_repository);
        Self(rules.build_matchers().remove(0).into())
    }

    #[pyo3(signature = (path, is_folder, /))]
    fn matches(&self, path: PathBuf, is_folder: bool) -> PyResult<bool> {
        Ok(exclusive(&self.0)?.matched(path, is_folder).is_ignore())
    }
}

#[pyclass(frozen, module = "tokenwerk._native")]
pub struct Globs(gitignore::Gitignore);

#[pymethods]
impl Globs {
    #[new]
    #[pyo3(signature = (patterns, /))]
    fn new(patterns: Vec<String>) -> PyResult<Self> {
        let mut globs = GitignoreBuilder::new(".");
        let added = patterns.iter().try_for_each(|pattern| globs.add_line(None, pattern).map(drop));
        added
            .and_then(|()| globs.build())
            .map(Self)
            .map_err(|cause| wrong_value(message!(["exclude"] " cannot be used: {cause}")))
    }

    #[pyo3(signature = (path, is_folder, /))]
    fn matches(&self, path: PathBuf, is_folder: bool) -> bool {
        self.0.matched(path, is_folder).is_ignore()
    }
}

//! Git's patterns for files to pass over, through the crate `ignore`.

use std::path::PathBuf;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use pyo3::prelude::*;
use tokenwerk::message;

use crate::errors::wrong_value;

#[pyclass(frozen, module = "tokenwerk._native")]
pub struct Globs(Gitignore);

#[pymethods]
impl Globs {
    #[new]
    #[pyo3(signature = (patterns, /, *, is_strict))]
    fn new(patterns: Vec<String>, is_strict: bool) -> PyResult<Self> {
        let mut globs = GitignoreBuilder::new(".");
        let added = patterns.iter().try_for_each(|pattern| match globs.add_line(None, pattern) {
            Err(cause) if is_strict => Err(cause),
            _ => Ok(()),
        });
        let built = added.and_then(|()| globs.build());
        built.map(Self).map_err(|cause| wrong_value(message!(["exclude"] " cannot be used: {cause}")))
    }

    #[pyo3(signature = (path, is_folder, /))]
    fn matches(&self, path: PathBuf, is_folder: bool) -> Option<bool> {
        let found = self.0.matched(path, is_folder);
        (!found.is_none()).then(|| found.is_ignore())
    }
}

//! Readers of text and JSON Lines files.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use tokenwerk::records::{self, Position, Reader};

use crate::convert;

#[pyfunction]
#[pyo3(signature = (path, /))]
pub fn is_compressed(path: PathBuf) -> bool {
    records::is_compressed(&path)
}

#[pyfunction]
#[pyo3(signature = (path, /))]
pub fn is_json_lines(path: PathBuf) -> bool {
    records::Layout::is_json_lines(&path)
}

#[pyclass(frozen, module = "tokenwerk._native")]
pub struct Layout(records::Layout);

#[pymethods]
impl Layout {
    #[staticmethod]
    #[pyo3(signature = (separator, /))]
    fn text(separator: Option<&str>) -> PyResult<Self> {
        records::Layout::text(separator).map(Self).map_err(convert::error)
    }

    #[staticmethod]
    #[pyo3(signature = (field, /))]
    fn json_lines(field: &str) -> Self {
        Self(records::Layout::json_lines(field))
    }
}

#[pyclass(frozen, module = "tokenwerk._native")]
pub struct RecordReader(pub Mutex<Reader>);

#[pymethods]
impl RecordReader {
    #[new]
    fn new(path: PathBuf, layout: &Layout, offset: u64, lines: u64) -> Self {
        Self(Reader::new(path, layout.0.clone(), Position { offset, lines }).into())
    }

    fn position(&self) -> PyResult<Option<(u64, u64)>> {
        Ok(exclusive(&self.0)?.position().map(|Position { offset, lines }| (offset, lines)))
    }
}

/// These objects serve one thread at a time, so a lock that is taken is an error and never waited for.
pub fn exclusive<T>(mutex: &Mutex<T>) -> PyResult<MutexGuard<'_, T>> {
    mutex.try_lock().map_err(|_| PyRuntimeError::new_err("the object is already in use"))
}

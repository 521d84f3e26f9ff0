//! Counting words, and texts that arrive in blocks.

use std::sync::{Mutex, MutexGuard};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use tokenwerk::budget::{self, Totals};

use crate::convert;
use crate::engine::Engine;
use crate::errors::error;

/// `len(text.split())`, without the list.
#[pyfunction]
#[pyo3(signature = (text, /))]
pub fn count_words(text: &Bound<'_, PyString>) -> PyResult<usize> {
    let (py, text) = (text.py(), convert::text(text)?);
    convert::run(py, text.len(), || Ok(budget::count_words(text)))
}

/// Counts a text that arrives in blocks, which may be cut anywhere.
#[pyclass(frozen, module = "tokenwerk._native")]
pub struct Counter {
    engine: Py<Engine>,
    counter: Mutex<budget::StreamCounter>,
}

#[pymethods]
impl Counter {
    #[new]
    fn new(engine: Py<Engine>) -> Self {
        Self { engine, counter: Mutex::default() }
    }

    #[pyo3(signature = (text, /))]
    fn feed(&self, text: &Bound<'_, PyString>) -> PyResult<()> {
        let (py, text, counter) = (text.py(), convert::text(text)?, &mut *self.lock()?);
        convert::run(py, text.len(), || counter.feed(&self.engine.get().tokenizer, text))
    }

    /// The tokens, words and UTF-8 bytes of the whole text. The counter then starts a new text.
    fn finish(&self, py: Python<'_>) -> PyResult<(usize, usize, usize)> {
        let counter = &mut *self.lock()?;
        let totals = py.detach(|| counter.finish(&self.engine.get().tokenizer));
        totals.map(|Totals { tokens, words, bytes }| (tokens, words, bytes)).map_err(error)
    }
}

impl Counter {
    /// Blocks from two threads at once would have no order, so there is nothing to wait for.
    fn lock(&self) -> PyResult<MutexGuard<'_, budget::StreamCounter>> {
        let in_use = |_| PyRuntimeError::new_err("another thread is using this counter; give each text its own");
        self.counter.try_lock().map_err(in_use)
    }
}

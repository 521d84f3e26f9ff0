//! Decoding.

pub mod ids;
pub mod string;

use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use tokenwerk::decode::{Decoder, Skip, Stream};

use crate::convert;
use crate::engine::Engine;
use crate::errors::error;
use crate::objects::{Made, Object};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    ids::learn_layout(module.py());
    module.add_function(wrap_pyfunction!(decode, module)?)?;
    module.add_function(wrap_pyfunction!(decode_bytes, module)?)?;
    module.add_function(wrap_pyfunction!(token_bytes, module)?)?;
    module.add_class::<StreamDecoder>()
}

#[pyfunction]
#[pyo3(signature = (engine, ids, errors, skip_special, skip_unassigned, /))]
fn decode<'py>(
    engine: &Engine,
    ids: &Bound<'py, PyAny>,
    errors: &str,
    skip_special: bool,
    skip_unassigned: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let bytes = joined(engine, ids, Skip { special: skip_special, unassigned: skip_unassigned })?;
    string::new(ids.py(), &bytes, errors)
}

#[pyfunction]
#[pyo3(signature = (engine, ids, skip_special, skip_unassigned, /))]
fn decode_bytes<'py>(engine: &Engine, ids: &Bound<'py, PyAny>, skip_special: bool, skip_unassigned: bool) -> Made<'py> {
    let bytes = joined(engine, ids, Skip { special: skip_special, unassigned: skip_unassigned })?;
    bytes.object(ids.py())
}

#[pyfunction]
#[pyo3(signature = (engine, id, /))]
fn token_bytes<'py>(py: Python<'py>, engine: &Engine, #[pyo3(from_py_with = convert::id)] id: u32) -> Made<'py> {
    decoder(engine)?.token_bytes(id).ok_or_else(|| error(tokenwerk::Error::UnassignedId(id))).object(py)
}

fn joined(engine: &Engine, ids: &Bound<'_, PyAny>, skip: Skip) -> PyResult<Vec<u8>> {
    let (py, ids) = (ids.py(), ids::read(ids)?);
    convert::run(py, ids.len(), || engine.tokenizer.decoder()?.decode(&ids, skip))
}

fn decoder(engine: &Engine) -> PyResult<&Decoder> {
    engine.tokenizer.decoder().map_err(error)
}

/// Decodes one ID at a time. The pieces join to what `decode` gives.
#[pyclass(frozen, module = "tokenwerk._native")]
struct StreamDecoder {
    engine: Py<Engine>,
    stream: Mutex<Stream>,
}

#[pymethods]
impl StreamDecoder {
    #[new]
    fn new(
        engine: Py<Engine>,
        prompt_ids: &Bound<'_, PyAny>,
        skip_special: bool,
        skip_unassigned: bool,
    ) -> PyResult<Self> {
        let (decoder, ids) = (decoder(engine.get())?, ids::read(prompt_ids)?);
        let mut stream = Stream::new(decoder, Skip { special: skip_special, unassigned: skip_unassigned });
        convert::run(prompt_ids.py(), ids.len(), || ids.iter().try_for_each(|&id| stream.push(decoder, id).map(drop)))?;
        Ok(Self { engine, stream: Mutex::new(stream) })
    }

    /// The text that this ID settles, which never ends in half a character.
    #[pyo3(signature = (id, /))]
    fn push<'py>(&self, py: Python<'py>, #[pyo3(from_py_with = convert::id)] id: u32) -> Made<'py> {
        self.advance(|stream, decoder| stream.push(decoder, id))?.object(py)
    }

    /// The text that was held back. The stream then starts a new text.
    fn finish<'py>(&self, py: Python<'py>) -> Made<'py> {
        self.advance(Stream::finish)?.object(py)
    }
}

impl StreamDecoder {
    fn advance(&self, step: impl FnOnce(&mut Stream, &Decoder) -> tokenwerk::Result<String>) -> PyResult<String> {
        let decoder = decoder(self.engine.get())?;
        // No Python code runs while the lock is held, so waiting for it cannot deadlock.
        let text = step(&mut self.stream.lock().unwrap_or_else(PoisonError::into_inner), decoder);
        text.map_err(error)
    }
}

//! Decoding.

pub mod ids;
mod stream;
pub mod string;

use pyo3::prelude::*;
use tokenwerk::decode::{Decoder, Skip};

use crate::convert;
use crate::engine::Engine;
use crate::errors::error;
use crate::objects::{Made, Object};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    ids::learn_layout(module.py());
    module.add_function(wrap_pyfunction!(decode, module)?)?;
    module.add_function(wrap_pyfunction!(decode_bytes, module)?)?;
    module.add_function(wrap_pyfunction!(token_bytes, module)?)?;
    module.add_class::<stream::StreamDecoder>()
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

//! From engines to files, fingerprints, and tokens as files write them.

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::engine::Engine;
use crate::errors::error;
use crate::objects::{self, Made, Object};
use tokenwerk::export;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(to_tokenizer_json, module)?)?;
    module.add_function(wrap_pyfunction!(to_rank_file, module)?)?;
    module.add_function(wrap_pyfunction!(rank_pattern, module)?)?;
    module.add_function(wrap_pyfunction!(fingerprint, module)?)?;
    module.add_function(wrap_pyfunction!(token_to_id, module)?)?;
    module.add_function(wrap_pyfunction!(id_to_token, module)?)?;
    module.add_function(wrap_pyfunction!(vocabulary, module)?)
}

#[pyfunction]
#[pyo3(signature = (engine, settings, /))]
fn to_tokenizer_json<'py>(py: Python<'py>, engine: &Engine, settings: Option<&[u8]>) -> Made<'py> {
    py.detach(|| export::to_tokenizer_json(engine.tokenizer.spec(), settings)).map_err(error)?.object(py)
}

#[pyfunction]
#[pyo3(signature = (engine, /))]
fn to_rank_file<'py>(py: Python<'py>, engine: &Engine) -> Made<'py> {
    py.detach(|| export::to_rank_file(engine.tokenizer.spec())).map_err(error)?.object(py)
}

#[pyfunction]
#[pyo3(signature = (engine, /))]
fn rank_pattern(engine: &Engine) -> Option<String> {
    export::rank_pattern(engine.tokenizer.spec()).ok()
}

#[pyfunction]
#[pyo3(signature = (engine, /))]
fn fingerprint(py: Python<'_>, engine: &Engine) -> PyResult<String> {
    py.detach(|| export::fingerprint(engine.tokenizer.spec())).map_err(error)
}

#[pyfunction]
#[pyo3(signature = (engine, token, /))]
fn token_to_id(engine: &Engine, token: &str) -> Option<u32> {
    engine.tokenizer.spec().token_to_id(token)
}

#[pyfunction]
#[pyo3(signature = (engine, id, /))]
fn id_to_token(engine: &Engine, id: u32) -> Option<String> {
    engine.tokenizer.spec().id_to_token(id)
}

#[pyfunction]
#[pyo3(signature = (engine, /))]
fn vocabulary<'py>(py: Python<'py>, engine: &Engine) -> PyResult<Bound<'py, PyDict>> {
    let (spec, tokens) = (engine.tokenizer.spec(), objects::empty_dict(py)?);
    spec.vocab.ids().iter().try_for_each(|&id| objects::insert(&tokens, spec.token_string(id).as_deref(), id))?;
    spec.added.iter().try_for_each(|token| objects::insert(&tokens, token.content.as_str(), token.id))?;
    Ok(tokens)
}

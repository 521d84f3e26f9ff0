//! From engines to files, fingerprints, and tokens as files spell them.

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert;
use crate::engine::Engine;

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
fn to_tokenizer_json(py: Python<'_>, engine: &Engine, settings: Option<&[u8]>) -> PyResult<Vec<u8>> {
    py.detach(|| engine.tokenizer.to_tokenizer_json(settings)).map_err(convert::error)
}

#[pyfunction]
#[pyo3(signature = (engine, /))]
fn to_rank_file(py: Python<'_>, engine: &Engine) -> PyResult<Vec<u8>> {
    py.detach(|| engine.tokenizer.to_rank_file()).map_err(convert::error)
}

#[pyfunction]
#[pyo3(signature = (engine, /))]
fn rank_pattern(engine: &Engine) -> Option<String> {
    engine.tokenizer.rank_pattern().ok()
}

#[pyfunction]
#[pyo3(signature = (engine, /))]
fn fingerprint(py: Python<'_>, engine: &Engine) -> String {
    py.detach(|| engine.tokenizer.fingerprint())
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
    let (spec, tokens) = (engine.tokenizer.spec(), PyDict::new(py));
    spec.vocab.ids().iter().try_for_each(|&id| tokens.set_item(spec.spelling(id), id))?;
    spec.added.iter().try_for_each(|token| tokens.set_item(&token.content, token.id))?;
    Ok(tokens)
}

//! Text that a vocabulary has no tokens for, or none that hold its characters whole.

use pyo3::prelude::*;
use tokenwerk::budget;

use crate::convert::Texts;
use crate::engine::{ALL_CORES, Engine};
use crate::interrupts::interruptible;

#[pyfunction]
#[pyo3(signature = (engine, texts, /))]
pub fn count_unknown(engine: &Engine, texts: &Bound<PyAny>) -> PyResult<Vec<usize>> {
    let (py, strings) = (texts.py(), Texts::new(texts)?);
    let texts = strings.texts()?;
    interruptible(py, |check| budget::count_unknown(&engine.tokenizer, &texts, check))
}

#[pyfunction]
#[pyo3(signature = (engine, texts, /))]
pub fn count_split_characters(engine: &Engine, texts: &Bound<PyAny>) -> PyResult<Vec<(usize, usize)>> {
    let (py, strings) = (texts.py(), Texts::new(texts)?);
    let texts = strings.texts()?;
    interruptible(py, |check| budget::count_split_characters(&engine.tokenizer, &texts, ALL_CORES, check))
}

#[pyfunction]
#[pyo3(signature = (engine, /))]
pub fn unknown_token(engine: &Engine) -> Option<(u32, String)> {
    let spec = engine.tokenizer.spec();
    let id = spec.model.unknown()?;
    Some((id, spec.token_string(id)?.to_string()))
}

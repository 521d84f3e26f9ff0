//! Random segmentations, and the merges by which BPE reaches the usual one.

use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use tokenwerk::encode::{self, Merge, PieceMerges, Sampling};

use crate::convert;
use crate::engine::Engine;
use crate::interrupts::interruptible;
use crate::objects;

#[pyfunction]
#[pyo3(signature = (engine, text, seed, dropout, alpha, /))]
fn encode_sampled<'py>(
    engine: &Engine,
    text: &Bound<'py, PyString>,
    seed: u64,
    dropout: Option<f64>,
    alpha: Option<f64>,
) -> PyResult<Bound<'py, PyList>> {
    let (py, text, tokenizer) = (text.py(), convert::text(text)?, &engine.tokenizer);
    let sampling = Sampling { seed, dropout, alpha };
    engine.list(py, &interruptible(py, |check| encode::encode_sampled(tokenizer, text, sampling, check))?)
}

#[pyfunction]
#[pyo3(signature = (engine, text, /))]
fn merge_steps<'py>(engine: &Engine, text: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyList>> {
    let (py, text, tokenizer) = (text.py(), convert::text(text)?, &engine.tokenizer);
    let pieces = interruptible(py, |check| encode::merge_steps(tokenizer, text, check))?;
    let as_tuple = |PieceMerges { start, end, parts, merges, ids }| {
        let merges = merges.iter().map(|Merge { position, left, right, id }| (*position, &left[..], &right[..], *id));
        let parts = objects::list(py, parts.iter().map(Vec::as_slice))?;
        Ok((start, end, parts, objects::list(py, merges)?, engine.list(py, &ids)?))
    };
    objects::list(py, pieces.into_iter().map(as_tuple))
}

type Steps = (Vec<Vec<u8>>, Vec<(usize, Vec<u8>, Vec<u8>, u32)>, Vec<u32>);

#[pyfunction]
#[pyo3(signature = (engine, text, id, /))]
fn token_merges(engine: &Engine, text: &Bound<PyString>, id: u32) -> PyResult<Option<Steps>> {
    let (py, text) = (text.py(), convert::text(text)?);
    let piece = convert::run(py, text.len(), || encode::token_merges(&engine.tokenizer, text, id))?;
    let as_tuple = |Merge { position, left, right, id }| (position, left, right, id);
    Ok(piece.map(|piece| (piece.parts, piece.merges.into_iter().map(as_tuple).collect(), piece.ids)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(token_merges, module)?)?;
    module.add_function(wrap_pyfunction!(encode_sampled, module)?)?;
    module.add_function(wrap_pyfunction!(merge_steps, module)?)
}

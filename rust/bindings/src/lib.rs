//! The extension module `tokenwerk._native`. It converts arguments and results, and holds no logic.

mod budget;
mod convert;
mod corpus;
mod decode;
mod engine;
mod formats;
mod guarded;
mod ints;
mod lists;
mod objects;
mod train;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: tokenwerk::Allocator = tokenwerk::Allocator;

#[pymodule(gil_used = false)]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    tokenwerk::Allocator::start().map_err(convert::error)?;
    budget::register(module)?;
    corpus::register(module)?;
    decode::register(module)?;
    engine::register(module)?;
    formats::register(module)?;
    train::register(module)
}

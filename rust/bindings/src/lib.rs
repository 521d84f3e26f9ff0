//! The extension module `tokenwerk._native`. It converts arguments and results, and holds no logic.

mod budget;
mod convert;
mod corpus;
mod decode;
mod engine;
mod formats;
mod ints;
mod lists;
mod train;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    budget::register(module)?;
    corpus::register(module)?;
    decode::register(module)?;
    engine::register(module)?;
    formats::register(module)?;
    train::register(module)
}

//! The extension module `tokenwerk._native`. It converts arguments and results, and holds no logic.

mod arrow;
mod budget;
mod chat;
mod convert;
mod corpus;
mod decode;
mod engine;
mod errors;
mod formats;
mod guarded;
mod interrupts;
mod ints;
mod lists;
mod model_input;
mod objects;
mod segmentations;
mod texts;
mod train;
mod transformers;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: tokenwerk::Allocator = tokenwerk::Allocator;

#[pymodule(gil_used = false)]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    errors::find_classes(module.py())?;
    tokenwerk::Allocator::start().map_err(errors::error)?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    arrow::register(module)?;
    budget::register(module)?;
    chat::register(module)?;
    corpus::register(module)?;
    decode::register(module)?;
    engine::register(module)?;
    formats::register(module)?;
    model_input::register(module)?;
    segmentations::register(module)?;
    texts::register(module)?;
    train::register(module)?;
    transformers::register(module)
}

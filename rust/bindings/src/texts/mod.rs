//! Reading users' files. python/tokenwerk/_native/texts.pyi describes each call.

mod ignoring;
mod reader;

use pyo3::prelude::*;
pub use reader::{RecordReader, exclusive, piece};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<ignoring::Globs>()?;
    module.add_class::<reader::Contents>()?;
    module.add_class::<reader::Layout>()?;
    module.add_class::<reader::RecordReader>()?;
    module.add_function(wrap_pyfunction!(reader::is_compressed, module)?)
}

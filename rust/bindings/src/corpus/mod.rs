//! Packing and data frames.

mod arrow_abi;
mod arrow_in;
mod arrow_out;
mod mapped;
mod packer;

use pyo3::prelude::*;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<arrow_out::ArrowColumn>()?;
    module.add_function(wrap_pyfunction!(arrow_out::count_arrow, module)?)?;
    module.add_function(wrap_pyfunction!(arrow_out::encode_arrow, module)?)?;
    module.add_function(wrap_pyfunction!(arrow_out::column_pieces, module)?)?;
    module.add_class::<mapped::MappedFile>()?;
    module.add_function(wrap_pyfunction!(mapped::crc32, module)?)?;
    module.add_class::<packer::Packer>()?;
    module.add_function(wrap_pyfunction!(packer::cores, module)?)
}

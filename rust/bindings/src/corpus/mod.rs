//! Packing a corpus into shards, and reading them back.

mod chats;
mod mapped;
mod packer;

use pyo3::prelude::*;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<mapped::MappedFile>()?;
    module.add_function(wrap_pyfunction!(mapped::crc32, module)?)?;
    module.add_class::<chats::Chats>()?;
    module.add_class::<packer::Packer>()?;
    module.add_function(wrap_pyfunction!(packer::cores, module)?)
}

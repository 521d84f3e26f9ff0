//! Columns of data frames, in and out through Arrow's PyCapsule interface, with no copy of their data.

mod capsules;
mod json_lines;
mod results;
mod strings;

use pyo3::prelude::*;
pub use strings::Strings;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<results::ArrowColumn>()?;
    module.add_function(wrap_pyfunction!(json_lines::json_lines, module)?)?;
    module.add_function(wrap_pyfunction!(results::count_arrow, module)?)?;
    module.add_function(wrap_pyfunction!(results::encode_arrow, module)?)?;
    module.add_function(wrap_pyfunction!(results::column_pieces, module)?)
}

//! Token budgets.

mod counter;
mod cut;
mod unknown;

use pyo3::prelude::*;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(counter::count_words, module)?)?;
    module.add_function(wrap_pyfunction!(cut::chunks, module)?)?;
    module.add_function(wrap_pyfunction!(cut::truncate, module)?)?;
    module.add_function(wrap_pyfunction!(unknown::count_split_characters, module)?)?;
    module.add_function(wrap_pyfunction!(unknown::count_unknown, module)?)?;
    module.add_function(wrap_pyfunction!(unknown::unknown_token, module)?)?;
    module.add_class::<counter::Counter>()
}

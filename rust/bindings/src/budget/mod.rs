//! Token budgets.

mod counter;
mod cut;
mod prepare;

use pyo3::prelude::*;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(counter::count_words, module)?)?;
    module.add_function(wrap_pyfunction!(cut::chunks, module)?)?;
    module.add_function(wrap_pyfunction!(cut::truncate, module)?)?;
    module.add_function(wrap_pyfunction!(prepare::prepare, module)?)?;
    module.add_class::<counter::Counter>()
}

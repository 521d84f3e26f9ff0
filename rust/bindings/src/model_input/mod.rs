//! Texts to the arrays that a model takes.

pub mod fields;
pub mod inputs;
pub mod layout;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use tokenwerk::model_input::{Encoded, Layout, ModelInput, Padding};

use crate::engine::{Engine, Policy};
use crate::errors::error;
use crate::interrupts::interruptible;
use fields::Field;
use inputs::Inputs;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(prepare, module)?)
}

#[pyfunction]
#[pyo3(signature = (engine, texts, pairs, are_words, policy, layout, fields, threads, /))]
#[expect(clippy::too_many_arguments, reason = "these are Python's arguments")]
fn prepare<'py>(
    engine: &Engine,
    texts: &Bound<'py, PyAny>,
    pairs: Option<&Bound<'py, PyAny>>,
    are_words: bool,
    policy: Option<&Policy>,
    #[pyo3(from_py_with = layout::read)] layout: Layout,
    fields: Vec<Field>,
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyDict>> {
    let (py, inputs) = (texts.py(), Inputs::of_columns(texts, pairs, are_words)?);
    let (texts, policy, aligned) = (inputs.texts()?, engine.policy(policy), fields.iter().any(Field::needs_alignment));
    let (samples, threads) = (inputs.samples(&texts), threads.unwrap_or(usize::MAX));
    let encoded = interruptible(py, |check| Encoded::new(&engine.tokenizer, samples, policy, aligned, threads, check))?;
    let mut input = ModelInput::new(&encoded, layout).map_err(error)?;
    // An array has no rows of different lengths, so one that is over the length to pad to widens them all.
    let longest = input.lengths().max();
    if input.lengths().min() != longest {
        let padding = Some(Padding { length: longest, ..layout.padding.unwrap_or_default() });
        input = ModelInput::new(&encoded, Layout { padding, ..layout }).map_err(error)?;
    }
    fields::arrays(py, &input, &fields)
}

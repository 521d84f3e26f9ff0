//! The arrays of a batch under transformers' names for them, as NumPy arrays or as lists.

use numpy::PyArrayMethods;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use tokenwerk::model_input::ModelInput;
use tokenwerk::{Result, memory, message};

use crate::engine::Engine;
use crate::errors::{error, wrong_value};
use crate::ints::CollectorPause;
use crate::objects::{self, Made, Object};

#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Ids,
    TypeIds,
    AttentionMask,
    SpecialTokensMask,
    Offsets,
    Words,
    Sequences,
    Length,
    Sample,
    Tokens,
}

const NAMES: [(&str, Field); 10] = [
    ("input_ids", Field::Ids),
    ("token_type_ids", Field::TypeIds),
    ("attention_mask", Field::AttentionMask),
    ("special_tokens_mask", Field::SpecialTokensMask),
    ("offset_mapping", Field::Offsets),
    ("word_ids", Field::Words),
    ("sequence_ids", Field::Sequences),
    ("length", Field::Length),
    ("overflow_to_sample_mapping", Field::Sample),
    ("tokens", Field::Tokens),
];

impl FromPyObject<'_, '_> for Field {
    type Error = PyErr;

    fn extract(name: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let name: &str = name.extract()?;
        let found = NAMES.iter().find(|(known, _)| *known == name);
        found.map(|&(_, field)| field).ok_or_else(|| wrong_value(message!("a batch has no array {name:?}")))
    }
}

impl Field {
    pub fn needs_alignment(&self) -> bool {
        matches!(self, Self::Offsets | Self::Words | Self::Tokens)
    }

    fn name(self) -> &'static str {
        NAMES[self as usize].0
    }

    /// The numbers of all rows, end to end. -1 stands for "none".
    fn numbers(self, input: &ModelInput) -> Result<Vec<i64>> {
        let or_minus_one = |items: Vec<Option<u32>>| memory::collect(items.iter().map(|it| it.map_or(-1, i64::from)));
        let arrays = input.arrays();
        match self {
            Self::Ids | Self::Tokens => arrays.ids(),
            Self::TypeIds => arrays.type_ids(),
            Self::AttentionMask => arrays.attention_mask(),
            Self::SpecialTokensMask => arrays.special_tokens_mask(),
            Self::Offsets => Ok(arrays.offsets()?.into_flattened().into_iter().map(|place| place as i64).collect()),
            Self::Words => or_minus_one(arrays.words()?),
            Self::Sequences => or_minus_one(arrays.sequences()?),
            Self::Length => memory::collect(input.lengths().map(|len| len as i64)),
            Self::Sample => memory::collect(input.samples().map(|sample| sample as i64)),
        }
    }
}

/// Each field as an array of `int64`. All rows must have one length.
pub fn arrays<'py>(py: Python<'py>, input: &ModelInput, fields: &[Field]) -> PyResult<Bound<'py, PyDict>> {
    let (batch, rows, width) = (objects::empty_dict(py)?, input.lengths().len(), input.lengths().next().unwrap_or(0));
    for &field in fields {
        let array = objects::array(py, crate::convert::run(py, rows * width / 64, || field.numbers(input))?)?;
        let array = match field {
            Field::Length | Field::Sample => array.object(py),
            Field::Offsets => array.reshape([rows, width, 2]).object(py),
            _ => array.reshape([rows, width]).object(py),
        };
        objects::insert(&batch, field.name(), array)?;
    }
    Ok(batch)
}

/// Each field as a list with an item for each row.
pub fn lists<'py>(
    py: Python<'py>,
    engine: &Engine,
    input: &ModelInput,
    fields: &[Field],
    pad_token: &str,
) -> PyResult<Bound<'py, PyDict>> {
    fn by_rows<'py, T>(
        py: Python<'py>,
        input: &ModelInput,
        items: Result<Vec<T>>,
        row: impl Fn(&[T]) -> Made<'py>,
    ) -> Made<'py> {
        let (items, mut end) = (items.map_err(error)?, 0);
        let rows = input.lengths().map(|len| {
            end += len;
            row(&items[end - len..end])
        });
        objects::list(py, rows).object(py)
    }
    let (batch, arrays, _pause) = (objects::empty_dict(py)?, input.arrays(), CollectorPause::new(py));
    let numbers = |items| by_rows(py, input, items, |row| engine.list(py, row).object(py));
    let optional = |items| by_rows(py, input, items, |row| objects::list(py, row.iter().copied()).object(py));
    for &field in fields {
        let list = match field {
            Field::Ids => numbers(arrays.ids()),
            Field::TypeIds => numbers(arrays.type_ids()),
            Field::AttentionMask => numbers(arrays.attention_mask()),
            Field::SpecialTokensMask => numbers(arrays.special_tokens_mask()),
            Field::Offsets => by_rows(py, input, arrays.offsets(), |row| {
                objects::list(py, row.iter().map(|&[start, end]| (start, end))).object(py)
            }),
            Field::Words => optional(arrays.words()),
            Field::Sequences => optional(arrays.sequences()),
            Field::Length => objects::list(py, input.lengths()).object(py),
            Field::Sample => objects::list(py, input.samples()).object(py),
            Field::Tokens => by_rows(py, input, arrays.spellings(pad_token), |row| {
                objects::list(py, row.iter().map(|token| &**token)).object(py)
            }),
        };
        objects::insert(&batch, field.name(), list)?;
    }
    Ok(batch)
}

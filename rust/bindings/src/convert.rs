//! Conversions that all bindings share: texts in, and running without the GIL.
#![allow(unsafe_code)]

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use pyo3::types::string::PyStringData;
use tokenwerk::{Result, Text, memory, message};

use crate::errors::{error, type_name, wrong_type};
use crate::guarded::{self, Items};

/// Below this size, giving up the GIL and getting it back would cost more than the work.
const TINY: usize = 512;

/// The string's own storage, so that no UTF-8 copy is made and left attached to it.
#[inline]
pub fn text<'a>(string: &'a Bound<'_, PyString>) -> PyResult<Text<'a>> {
    // SAFETY: PyO3 reads a C bit field here, whose layout it knows for little-endian targets. The core builds for no
    // others. A `str` never changes while we hold a reference to it.
    Ok(match unsafe { string.data() }? {
        PyStringData::Ucs1(units) => Text::Latin1(units),
        PyStringData::Ucs2(units) => Text::Ucs2(units),
        PyStringData::Ucs4(units) => Text::Ucs4(units),
    })
}

/// The strings of an iterable, kept alive while other threads read them.
pub struct Texts<'py>(Vec<Bound<'py, PyString>>);

impl<'py> Texts<'py> {
    pub fn new(iterable: &Bound<'py, PyAny>) -> PyResult<Self> {
        let mut strings = Vec::new();
        for item in Items::of(iterable)? {
            let string = item?.cast_into::<PyString>().map_err(|error| {
                let (index, kind) = (strings.len(), type_name(&error.into_inner()));
                wrong_type(message!("text {index} is {kind}, not str; convert it, or leave it out"))
            })?;
            memory::push(&mut strings, string).map_err(error)?;
        }
        Ok(Self(strings))
    }

    pub fn texts(&self) -> PyResult<Vec<Text<'_>>> {
        texts(&self.0)
    }
}

pub fn texts<'a>(strings: &'a [Bound<'_, PyString>]) -> PyResult<Vec<Text<'a>>> {
    let mut texts = Vec::new();
    reserve(&mut texts, strings.len())?;
    for string in strings {
        texts.push(text(string)?);
    }
    Ok(texts)
}

/// An int that fits 32 bits, or anything with an `__index__` that gives one. Other ints are an `OverflowError`.
#[inline]
pub fn id(object: &Bound<PyAny>) -> PyResult<u32> {
    guarded::index(object).map_err(|raised| not_an_id(object, raised))?.extract()
}

/// Any error but a `TypeError` is one that the object's own `__index__` has `raised`, and stays as it is.
#[cold]
fn not_an_id(object: &Bound<PyAny>, raised: PyErr) -> PyErr {
    if !raised.is_instance_of::<PyTypeError>(object.py()) {
        return raised;
    }
    let kind = type_name(object);
    wrong_type(message!("a token's ID must be an int, not {kind}; pass whole numbers, as encode gives them"))
}

#[inline]
pub fn reserve<T>(items: &mut Vec<T>, more: usize) -> PyResult<()> {
    memory::reserve(items, more).map_err(error)
}

/// Counts or positions, in the type that NumPy and Arrow take.
pub fn int64(numbers: &[usize]) -> Result<Vec<i64>> {
    memory::collect(numbers.iter().map(|&number| number as i64))
}

/// Runs `work`, without the GIL unless its `size` is tiny.
#[inline]
pub fn run<T: Send>(py: Python, size: usize, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    memory::check().map_err(error)?;
    if size < TINY { work() } else { py.detach(work) }.map_err(error)
}

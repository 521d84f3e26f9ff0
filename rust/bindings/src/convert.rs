//! Conversions that all bindings share: texts in, and running without the GIL.
#![allow(unsafe_code)]

use std::time::{Duration, Instant};

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use pyo3::types::string::PyStringData;
use tokenwerk::{Error, Result, Text, memory};

pub use crate::errors::error;
use crate::guarded::{self, Items};

/// Below this size, giving up the GIL and getting it back would cost more than the work.
const TINY: usize = 512;
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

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
                let kind = error.into_inner().get_type().name().map(|name| name.to_string()).unwrap_or_default();
                PyTypeError::new_err(format!("text {} is {kind}, not str", strings.len()))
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

/// Runs `work` without the GIL. It should call its argument often, and pass on the error that Ctrl-C causes.
pub fn interruptible<T: Send>(
    py: Python,
    work: impl FnOnce(&mut dyn FnMut() -> Result<()>) -> Result<T> + Send,
) -> PyResult<T> {
    memory::check().map_err(error)?;
    let (mut raised, mut checked) = (None, Instant::now());
    let result = py.detach(|| {
        work(&mut || {
            if checked.elapsed() > SIGNAL_INTERVAL {
                raised = Python::try_attach(|py| guarded::check_signals(py).err()).flatten();
                checked = Instant::now();
            }
            if raised.is_some() { Err(Error::Interrupted) } else { memory::check() }
        })
    });
    raised.map_or_else(|| result.map_err(error), Err)
}

//! Conversions that all bindings share: texts in, errors out, and running without the GIL.
#![allow(unsafe_code)]

use std::io::Write;
use std::time::{Duration, Instant};

use pyo3::exceptions::{PyKeyError, PyKeyboardInterrupt, PyMemoryError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::string::PyStringData;
use pyo3::types::{PyBytes, PyString};
use tokenwerk::{Error, Result, Text};

/// Below this size, giving up the GIL and getting it back would cost more than the work.
const TINY: usize = 512;
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

pyo3::create_exception!(tokenwerk._native, DisallowedText, PyValueError);

pub fn error(error: Error) -> PyErr {
    match error {
        Error::Disallowed(string) => DisallowedText::new_err(string),
        Error::UnassignedId(_) => PyKeyError::new_err(error.to_string()),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        Error::OutOfMemory => PyMemoryError::new_err("out of memory; give less text to one call"),
        _ => PyValueError::new_err(error.to_string()),
    }
}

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
        let string = |(index, item): (usize, PyResult<Bound<'py, PyAny>>)| {
            item?.cast_into::<PyString>().map_err(|error| {
                let kind = error.into_inner().get_type().name().map(|name| name.to_string()).unwrap_or_default();
                PyTypeError::new_err(format!("text {index} is {kind}, not str"))
            })
        };
        iterable.try_iter()?.enumerate().map(string).collect::<PyResult<_>>().map(Self)
    }

    pub fn texts(&self) -> PyResult<Vec<Text<'_>>> {
        self.0.iter().map(text).collect()
    }
}

/// Unlike `PyBytes::new`, this does not panic when memory runs out.
pub fn bytes<'py>(py: Python<'py>, data: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    PyBytes::new_with_writer(py, data.len(), |writer| Ok(writer.write_all(data)?))
}

pub fn reserve<T>(items: &mut Vec<T>, more: usize) -> PyResult<()> {
    items.try_reserve(more).map_err(|_| error(Error::OutOfMemory))
}

/// Runs `work`, without the GIL unless its `size` is tiny.
#[inline]
pub fn run<T: Send>(py: Python, size: usize, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    if size < TINY { work() } else { py.detach(work) }.map_err(error)
}

/// Runs `work` without the GIL. It should call its argument often, and pass on the error that Ctrl-C causes.
pub fn interruptible<T: Send>(
    py: Python,
    work: impl FnOnce(&mut dyn FnMut() -> Result<()>) -> Result<T> + Send,
) -> PyResult<T> {
    let (mut raised, mut checked) = (None, Instant::now());
    let result = py.detach(|| {
        work(&mut || {
            if checked.elapsed() > SIGNAL_INTERVAL {
                raised = Python::try_attach(|py| py.check_signals().err()).flatten();
                checked = Instant::now();
            }
            if raised.is_some() { Err(Error::Interrupted) } else { Ok(()) }
        })
    });
    raised.map_or_else(|| result.map_err(error), Err)
}

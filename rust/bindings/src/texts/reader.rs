//! The bytes and the records of a file.

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};
use tokenwerk::records::{self, Fault, Position, Reader, Record};
use tokenwerk::{Error, Place};

use crate::errors::{error, exception};
use crate::objects::{self, Made, Object};
use crate::{convert, guarded};

#[pyfunction]
#[pyo3(signature = (path, /))]
pub fn is_compressed(path: PathBuf) -> bool {
    records::is_compressed(&path)
}

#[pyclass(frozen, module = "tokenwerk._native")]
pub struct Contents {
    path: PathBuf,
    opened: Mutex<Option<records::Contents>>,
}

#[pymethods]
impl Contents {
    #[new]
    #[pyo3(signature = (path, /))]
    fn new(path: PathBuf) -> Self {
        Self { path, opened: Mutex::default() }
    }

    #[pyo3(signature = (size, /))]
    fn read<'py>(&self, py: Python<'py>, size: usize) -> Made<'py> {
        let (opened, mut bytes) = (&mut *exclusive(&self.opened)?, Vec::new());
        convert::run(py, usize::MAX, || {
            let contents = opened.take().map_or_else(|| records::Contents::open(&self.path, 0), Ok);
            let read = contents.and_then(|contents| opened.insert(contents).append(&mut bytes, size));
            read.map_err(|cause| cause.at(Place { path: self.path.clone(), record: None }))
        })?;
        bytes.object(py)
    }
}

#[pyclass(frozen, module = "tokenwerk._native")]
pub struct Layout(records::Layout);

#[pymethods]
impl Layout {
    #[staticmethod]
    #[pyo3(signature = (separator, /))]
    fn text(separator: Option<&str>) -> PyResult<Self> {
        records::Layout::text(separator).map(Self).map_err(error)
    }

    #[staticmethod]
    #[pyo3(signature = (field, /))]
    fn json_lines(field: &str) -> Self {
        Self(records::Layout::JsonLines(field.into()))
    }

    #[staticmethod]
    #[pyo3(signature = (field, /))]
    fn json(field: &str) -> Self {
        Self(records::Layout::Json(field.into()))
    }

    #[staticmethod]
    fn lines() -> Self {
        Self(records::Layout::Lines)
    }

    #[staticmethod]
    fn json_records() -> Self {
        Self(records::Layout::JsonRecords)
    }
}

#[pyclass(frozen, module = "tokenwerk._native")]
pub struct RecordReader(pub Mutex<Reader>);

#[pymethods]
impl RecordReader {
    #[new]
    #[pyo3(signature = (path, layout, position, read, /))]
    fn new(path: PathBuf, layout: &Layout, position: (u64, u64), read: Option<Py<PyAny>>) -> Self {
        let reader = Reader::new(path, layout.0.clone(), Position { offset: position.0, lines: position.1 });
        Self(Mutex::new(match read {
            Some(read) => reader.reading(FromPython { read, unread: io::Cursor::default() }),
            None => reader,
        }))
    }

    fn position(&self) -> PyResult<Option<(u64, u64)>> {
        Ok(exclusive(&self.0)?.position().map(|Position { offset, lines }| (offset, lines)))
    }

    #[pyo3(signature = (until=u64::MAX, /))]
    fn next_pieces<'py>(&self, py: Python<'py>, until: u64) -> PyResult<Option<Bound<'py, PyList>>> {
        let reader = &mut *exclusive(&self.0)?;
        // The pieces are joined again, or go to a counter, so a long text may be cut anywhere.
        let block = convert::run(py, usize::MAX, || reader.next_block(until, &|text| Some(text.len())))?;
        let (Some(block), pieces, mut raised) = (block, objects::list(py, [0u32; 0])?, Ok(())) else { return Ok(None) };
        let visited = block.records(|Record { text, line, last, .. }| {
            raised = piece(py, text, line, last).and_then(|piece| pieces.append(piece));
            if raised.is_ok() { Ok(()) } else { Err(Error::Interrupted) }
        });
        raised.and_then(|()| visited.map_err(error)).map(|()| Some(pieces))
    }
}

/// A record for Python: its text or else its error, its number, and whether its text ends here.
pub fn piece<'py>(py: Python<'py>, text: Result<&str, Fault>, number: u64, is_last: bool) -> Made<'py> {
    (text.map_or_else(|fault| exception(py, fault.error()), |text| text.object(py)), number, is_last).object(py)
}

/// The bytes that a Python function gives, call after call, until it gives none.
struct FromPython {
    read: Py<PyAny>,
    unread: io::Cursor<Vec<u8>>,
}

impl Read for FromPython {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.position() == self.unread.get_ref().len() as u64 {
            let more = Python::try_attach(|py| {
                PyResult::Ok(guarded::call0(self.read.bind(py))?.cast_into::<PyBytes>()?.as_bytes().to_vec())
            });
            let more = more.ok_or_else(|| io::Error::other(Error::Interrupted))?.map_err(io::Error::other)?;
            self.unread = io::Cursor::new(more);
        }
        self.unread.read(buffer)
    }
}

/// These objects serve one thread at a time, so a lock that is taken is an error and never waited for.
pub fn exclusive<T>(mutex: &Mutex<T>) -> PyResult<MutexGuard<'_, T>> {
    mutex.try_lock().map_err(|_| PyRuntimeError::new_err("the object is already in use"))
}

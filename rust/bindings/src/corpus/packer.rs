//! The writer of one shard.

use std::mem;
use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use tokenwerk::Result;
use tokenwerk::corpus::{self, Failure, Settings};

use super::chats::Chats;
use crate::arrow::Strings;
use crate::engine::Engine;
use crate::errors::{error, exception, os_error};
use crate::interrupts::Visits;
use crate::objects;
use crate::texts::{RecordReader, exclusive};

/// Tokens, sources, skipped records, unmarked chats and checksums.
type Summary = (u64, Vec<(usize, u64)>, Vec<(usize, u64, String)>, u64, Vec<u32>);

/// The input and the number of the bad record that stopped the work, and what is wrong with it.
type Stopped = Option<(usize, u64, Py<PyAny>)>;

/// Unlike Python's count, this one heeds a container's quota.
#[pyfunction]
pub fn cores() -> usize {
    tokenwerk::cores()
}

#[pyclass(frozen, module = "tokenwerk._native")]
pub struct Packer {
    engine: Py<Engine>,
    advance: Py<PyAny>,
    chats: Option<Py<Chats>>,
    open: Mutex<Option<corpus::Packer>>,
}

#[pymethods]
impl Packer {
    #[new]
    #[pyo3(signature = (engine, paths, advance, *, chats, frame, narrow, may_skip, threads))]
    #[allow(clippy::too_many_arguments)]
    fn new(
        engine: Py<Engine>,
        paths: [PathBuf; 3],
        advance: Py<PyAny>,
        chats: Option<(Py<Chats>, PathBuf)>,
        frame: (Option<u32>, Option<u32>),
        narrow: bool,
        may_skip: usize,
        threads: usize,
    ) -> PyResult<Self> {
        let settings = Settings { bos: frame.0, eos: frame.1, narrow, may_skip, threads };
        let (chats, mask) = chats.unzip();
        let packer = corpus::Packer::create(&paths, mask.as_deref(), settings).map_err(|error| os_error(&error))?;
        Ok(Self { engine, advance, chats, open: Some(packer).into() })
    }

    #[pyo3(signature = (readers, until, /))]
    fn add_files(&self, py: Python, readers: Vec<(usize, Py<RecordReader>)>, until: Option<u64>) -> PyResult<Stopped> {
        let held = readers.iter().map(|(input, reader)| Ok((*input, exclusive(&reader.get().0)?)));
        let mut held = held.collect::<PyResult<Vec<_>>>()?;
        let readers = held.iter_mut().map(|(input, reader)| (*input, &mut **reader)).collect();
        let (tokenizer, until) = (&self.engine.get().tokenizer, until.unwrap_or(u64::MAX));
        self.run(py, |packer, advance| match &self.chats {
            Some(chats) => packer.add_chats(tokenizer, &chats.get().0, readers, until, advance),
            None => packer.add_files(tokenizer, readers, until, advance),
        })
    }

    #[pyo3(signature = (input, rows_before, column, /))]
    fn add_column(&self, input: usize, rows_before: u64, column: &Bound<PyAny>) -> PyResult<Stopped> {
        let strings = Strings::import(column)?;
        let (tokenizer, rows) = (&self.engine.get().tokenizer, strings.rows().map_err(error)?);
        self.run(column.py(), |packer, advance| packer.add_rows(tokenizer, input, rows_before, &rows, advance))
    }

    fn finish(&self, py: Python) -> PyResult<Summary> {
        let packer = exclusive(&self.open)?.take().ok_or_else(closed)?;
        let summary = py.detach(|| packer.finish()).map_err(|error| os_error(&error))?;
        Ok((summary.tokens, summary.sources, summary.skipped, summary.unmarked, summary.checksums))
    }

    fn close(&self) -> PyResult<()> {
        exclusive(&self.open).map(|mut open| *open = None)
    }
}

impl Packer {
    /// Does `work` without the GIL. An exception from `advance` or a signal handler stops it, and is raised.
    fn run(
        &self,
        py: Python,
        work: impl FnOnce(&mut corpus::Packer, &mut (dyn FnMut(u64) -> Result<()> + Send)) -> Result<(), Failure> + Send,
    ) -> PyResult<Stopped> {
        let mut open = exclusive(&self.open)?;
        let packer = open.as_mut().ok_or_else(closed)?;
        let report = |py: Python, bytes: u64| objects::call(self.advance.bind(py), (bytes,)).map(drop);
        let mut unreported = 0;
        let outcome = Visits::steady().detach(py, |visits| {
            work(packer, &mut |bytes| {
                unreported += bytes;
                visits.when_due(|py| report(py, mem::take(&mut unreported)))
            })
        })?;
        match outcome {
            Ok(()) => report(py, unreported).map(|()| None),
            Err(Failure::Engine(cause)) => Err(error(cause)),
            Err(Failure::Write(error)) => Err(os_error(&error)),
            Err(Failure::Record(bad)) => Ok(Some((bad.input, bad.record, exception(py, bad.fault.error())?.unbind()))),
        }
    }
}

fn closed() -> PyErr {
    PyRuntimeError::new_err("the shard is closed")
}

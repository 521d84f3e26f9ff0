//! Passes a trainer's progress to Python, and Python's interrupts back.

use std::time::{Duration, Instant};

use pyo3::prelude::*;
use tokenwerk::Error;
use tokenwerk::train::{Progress, Stage};

use crate::{convert, guarded};

const INTERVAL: Duration = Duration::from_millis(100);

pub struct Reporter {
    callback: Option<Py<PyAny>>,
    due: Instant,
    latest: Option<Progress>,
    raised: Option<PyErr>,
}

impl Reporter {
    pub fn new(callback: Option<Py<PyAny>>) -> Self {
        Self { callback, due: Instant::now(), latest: None, raised: None }
    }

    /// Runs `work` without the GIL. An exception from the callback or from a signal's handler ends it.
    pub fn run<T: Send>(
        &mut self,
        py: Python<'_>,
        work: impl FnOnce(&mut dyn FnMut(Progress) -> tokenwerk::Result<()>) -> tokenwerk::Result<T> + Send,
    ) -> PyResult<T> {
        let result = py.detach(|| {
            work(&mut |progress| {
                self.note(progress).map_err(|exception| {
                    self.raised = Some(exception);
                    Error::Interrupted
                })
            })
        });
        result.map_err(|error| self.raised.take().unwrap_or_else(|| convert::error(error)))
    }

    /// Reports where the current stage got to.
    pub fn flush(&mut self, py: Python<'_>) -> PyResult<()> {
        guarded::check_signals(py)?;
        if let (Some(callback), Some(Progress { stage, done, total })) = (&self.callback, self.latest) {
            let stage = match stage {
                Stage::Counting => "Counting",
                Stage::Merging => "Merging",
                Stage::Pruning => "Pruning",
            };
            guarded::call(callback.bind(py), (stage, done, total))?;
        }
        self.due = Instant::now() + INTERVAL;
        Ok(())
    }

    fn note(&mut self, progress: Progress) -> PyResult<()> {
        if self.latest.is_some_and(|latest| latest.stage != progress.stage) {
            self.flush_detached()?;
        }
        self.latest = Some(progress);
        if Instant::now() >= self.due { self.flush_detached() } else { Ok(()) }
    }

    /// A daemon thread may outlive the interpreter, and then has nobody to report to.
    fn flush_detached(&mut self) -> PyResult<()> {
        Python::try_attach(|py| self.flush(py)).unwrap_or(Ok(()))
    }
}

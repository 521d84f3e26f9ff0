//! The one way to wait for Ctrl-C: long work runs without the GIL, and takes it now and then for a visit to Python.
//!
//! Python runs a signal's handler only on a thread that holds the GIL. A visit lets it, and is also the moment for
//! whatever else needs the interpreter, such as reporting progress.

use std::time::{Duration, Instant};

use pyo3::prelude::*;
use tokenwerk::{Error, Result, memory};

use crate::errors::error;
use crate::guarded;

/// Short enough that Ctrl-C seems to act at once.
const INTERVAL: Duration = Duration::from_millis(50);

/// Runs `work` without the GIL. It should call its argument often, and pass on the error that Ctrl-C causes.
pub fn interruptible<T: Send>(
    py: Python,
    work: impl FnOnce(&mut dyn FnMut() -> Result<()>) -> Result<T> + Send,
) -> PyResult<T> {
    Visits::steady().detach(py, |visits| work(&mut || visits.when_due(|_| Ok(()))))?.map_err(error)
}

/// When the next visit is due, and the exception that an earlier one raised.
pub struct Visits {
    due: Instant,
    is_eager: bool,
    raised: Option<PyErr>,
}

impl Visits {
    /// A visit every [`INTERVAL`].
    pub fn steady() -> Self {
        Self { due: Instant::now() + INTERVAL, is_eager: false, raised: None }
    }

    /// As many visits as the GIL is easy to get for. It suits work whose results are built during the visits.
    pub fn eager() -> Self {
        Self { due: Instant::now(), is_eager: true, raised: None }
    }

    /// Runs `work` without the GIL. If a visit has raised an exception, that takes the place of the result.
    pub fn detach<T: Send>(&mut self, py: Python, work: impl FnOnce(&mut Self) -> T + Send) -> PyResult<T> {
        memory::check().map_err(error)?;
        let result = py.detach(|| work(self));
        self.raised.take().map_or(Ok(result), Err)
    }

    /// Makes a visit if one is due. The work must stop if this gives an error.
    pub fn when_due(&mut self, errand: impl FnOnce(Python) -> PyResult<()>) -> Result<()> {
        if Instant::now() >= self.due { self.now(errand) } else { self.may_go_on() }
    }

    /// Takes the GIL, handles signals and runs `errand`. The work must stop if this gives an error.
    pub fn now(&mut self, errand: impl FnOnce(Python) -> PyResult<()>) -> Result<()> {
        self.may_go_on()?;
        let (asked, mut waited) = (Instant::now(), Duration::ZERO);
        // A daemon thread may outlive the interpreter, and then has nobody to visit.
        self.raised = Python::try_attach(|py| {
            waited = asked.elapsed();
            guarded::check_signals(py).and_then(|()| errand(py)).err()
        })
        .flatten();
        // Where another Python thread is busy, each visit begins with a long wait, so even eager work asks for few.
        self.due = if self.is_eager { asked + 8 * waited } else { Instant::now() + INTERVAL };
        self.may_go_on()
    }

    fn may_go_on(&self) -> Result<()> {
        if self.raised.is_some() { Err(Error::Interrupted) } else { memory::check() }
    }
}

//! Decoding IDs as they arrive.

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyInt;
use tokenwerk::Result;
use tokenwerk::decode::{Decoder, Skip, Stopper, Stream};

use super::ids;
use crate::engine::Engine;
use crate::errors::error;
use crate::objects::{Made, Object};
use crate::{convert, guarded};

#[derive(Clone)]
struct State {
    stream: Stream,
    stopper: Stopper,
    /// The next push begins a new text. Until then, the stopper still tells how the last one ended.
    is_finished: bool,
}

impl State {
    fn push(&mut self, decoder: &Decoder, id: u32) -> Result<String> {
        if std::mem::take(&mut self.is_finished) {
            self.stopper.restart();
        }
        if self.stopper.stopped_at().is_some() {
            return Ok(String::new());
        }
        Ok(self.stopper.push(self.stream.push(decoder, id)?))
    }

    /// If an ID is refused, none has been taken, so no text is lost.
    fn push_all(&mut self, decoder: &Decoder, ids: &[u32]) -> Result<String> {
        if let [id] = *ids {
            return self.push(decoder, id);
        }
        let mut ahead = self.clone();
        let text = ids.iter().map(|&id| ahead.push(decoder, id)).collect::<Result<_>>()?;
        *self = ahead;
        Ok(text)
    }

    fn finish(&mut self, decoder: &Decoder) -> Result<String> {
        self.is_finished = true;
        Ok(self.stopper.push(self.stream.finish(decoder)?) + &self.stopper.finish())
    }
}

/// Decodes IDs as they arrive. The pieces join to what `decode` gives, up to the first stop string.
#[pyclass(frozen, module = "tokenwerk._native")]
pub struct StreamDecoder {
    engine: Py<Engine>,
    state: Mutex<State>,
}

impl StreamDecoder {
    /// No Python code runs while the lock is held, so waiting for it cannot deadlock.
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn advance<'py>(&self, py: Python<'py>, step: impl FnOnce(&mut State, &Decoder) -> Result<String>) -> Made<'py> {
        let text = self.engine.get().tokenizer.decoder().and_then(|decoder| step(&mut self.state(), decoder));
        text.map_err(error)?.object(py)
    }
}

#[pymethods]
impl StreamDecoder {
    #[new]
    fn new(
        engine: Py<Engine>,
        prompt_ids: &Bound<'_, PyAny>,
        skip_special: bool,
        skip_unassigned: bool,
        stop: Vec<String>,
    ) -> PyResult<Self> {
        let (tokenizer, ids) = (&engine.get().tokenizer, ids::read(prompt_ids)?);
        let state = convert::run(prompt_ids.py(), ids.len(), || {
            let decoder = tokenizer.decoder()?;
            let mut stream = Stream::new(decoder, Skip { special: skip_special, unassigned: skip_unassigned });
            ids.iter().try_for_each(|&id| stream.push(decoder, id).map(drop))?;
            Ok(State { stream, stopper: Stopper::new(stop)?, is_finished: false })
        })?;
        Ok(Self { engine, state: Mutex::new(state) })
    }

    /// The text that one ID, or several, settle. It never ends in half a character, or in the start of a stop string.
    #[pyo3(signature = (ids, /))]
    fn push<'py>(&self, ids: &Bound<'py, PyAny>) -> Made<'py> {
        // An array of no dimensions has `__iter__`, and yet is one number.
        let is_one = ids.is_instance_of::<PyInt>()
            || guarded::attribute(ids, c"__iter__")?.is_none()
            || guarded::attribute(ids, c"ndim")?.is_some_and(|count| count.extract().ok() == Some(0));
        if is_one {
            let id = convert::id(ids)?;
            return self.advance(ids.py(), |state, decoder| state.push(decoder, id));
        }
        let read = ids::read(ids)?;
        self.advance(ids.py(), |state, decoder| state.push_all(decoder, &read))
    }

    /// The text that was held back. The next push starts a new text.
    fn finish<'py>(&self, py: Python<'py>) -> Made<'py> {
        self.advance(py, State::finish)
    }

    /// Whether a stop string has ended the text. Further IDs then give nothing.
    #[getter]
    fn stopped(&self) -> bool {
        self.state().stopper.stopped_at().is_some()
    }

    /// The stop string that has ended the text, or `None`.
    #[getter]
    fn stopped_at<'py>(&self, py: Python<'py>) -> Made<'py> {
        let found = self.state().stopper.stopped_at().map(String::from);
        found.as_deref().object(py)
    }

    /// A stream that goes on from here by itself, such as for one beam of a search.
    fn copy(&self, py: Python) -> Self {
        Self { engine: self.engine.clone_ref(py), state: Mutex::new(self.state().clone()) }
    }

    fn __copy__(&self, py: Python) -> Self {
        self.copy(py)
    }

    fn __deepcopy__(&self, memo: &Bound<PyAny>) -> Self {
        self.copy(memo.py())
    }
}

//! How a corpus's records become chats.

use std::sync::Arc;

use pyo3::prelude::*;
use tokenwerk::chat::{DatasetOptions, DatasetReader};
use tokenwerk::corpus;

use crate::chat::ChatFormat;
use crate::engine::Engine;
use crate::errors::error;

#[pyclass(frozen, module = "tokenwerk._native")]
pub struct Chats(pub corpus::Chats);

#[pymethods]
impl Chats {
    #[new]
    #[pyo3(signature = (engine, formats, *, field, variables, allows_loss, date))]
    fn new(
        engine: &Engine,
        formats: [Py<ChatFormat>; 2],
        field: Option<String>,
        variables: Option<String>,
        allows_loss: bool,
        date: Option<String>,
    ) -> PyResult<Self> {
        let formats = formats.map(|format| Arc::clone(&format.get().format));
        let reader = DatasetReader::new(formats, DatasetOptions { field, variables, allows_loss, date });
        Ok(Self(corpus::Chats::new(&engine.tokenizer, reader.map_err(error)?)))
    }

    #[pyo3(signature = (key, /))]
    fn reads(&self, key: &str) -> bool {
        self.0.reader.name_of(key).is_some()
    }
}

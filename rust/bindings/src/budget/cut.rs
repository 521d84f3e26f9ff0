//! Truncating and chunking. Results are positions, and Python slices the text.

use pyo3::prelude::*;
use pyo3::types::PyString;
use tokenwerk::budget::{self, Budget, Chunking, Format, Keep, Truncation};
use tokenwerk::message;

use crate::convert;
use crate::engine::Engine;
use crate::errors::wrong_value;
use crate::interrupts::interruptible;
use crate::objects::{self, Made, Object};

#[pyfunction]
#[pyo3(signature = (engine, text, max_tokens, keep, marker, add_special_tokens, /))]
pub fn truncate<'py>(
    engine: &Engine,
    text: &Bound<'py, PyString>,
    max_tokens: usize,
    keep: &str,
    marker: &str,
    add_special_tokens: bool,
) -> Made<'py> {
    let keep = match keep {
        "start" => Keep::Start,
        "end" => Keep::End,
        "both" => Keep::Both,
        _ => return Err(wrong_value(message!(["keep"] " is {keep:?}; pass \"start\", \"end\" or \"both\""))),
    };
    let (py, text, budget) = (text.py(), convert::text(text)?, Budget { max_tokens, add_special_tokens });
    let Truncation { removed, tokens } =
        convert::run(py, text.len(), || budget::truncate(&engine.tokenizer, text, budget, keep, marker))?;
    (removed.start, removed.end, tokens).object(py)
}

#[pyfunction]
#[pyo3(signature = (engine, text, max_tokens, overlap, format, prefix, add_special_tokens, /))]
pub fn chunks<'py>(
    engine: &Engine,
    text: &Bound<'py, PyString>,
    max_tokens: usize,
    overlap: usize,
    format: &str,
    prefix: &Bound<'py, PyString>,
    add_special_tokens: bool,
) -> Made<'py> {
    let format = match format {
        "text" => Format::Text,
        "markdown" => Format::Markdown,
        "code" => Format::Code,
        _ => return Err(wrong_value(message!(["format"] " is {format:?}; pass \"text\", \"markdown\" or \"code\""))),
    };
    let (py, text, budget) = (text.py(), convert::text(text)?, Budget { max_tokens, add_special_tokens });
    let chunking = Chunking { overlap, format, prefix: convert::text(prefix)? };
    let found = interruptible(py, |check| budget::chunks(&engine.tokenizer, text, budget, chunking, check))?;
    let spans = objects::list(py, found.chunks.iter().map(|chunk| (chunk.span.start, chunk.span.end, chunk.tokens)));
    let paths = found.chunks.iter().map(|chunk| objects::list(py, found.headings(chunk)));
    (spans?, (format == Format::Markdown).then(|| objects::list(py, paths))).object(py)
}

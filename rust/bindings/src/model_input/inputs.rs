//! The texts of a batch, in the shapes in which Python holds them.

use std::ops::Range;

use pyo3::prelude::*;
use pyo3::types::{PyList, PyString, PyTuple};
use tokenwerk::model_input::{Sample, Samples};
use tokenwerk::{Text, memory, message};

use crate::convert;
use crate::errors::{error, type_name, wrong_type, wrong_value};
use crate::guarded::Items;

/// The strings are kept alive while other threads read them.
pub struct Inputs<'py> {
    strings: Vec<Bound<'py, PyString>>,
    samples: Vec<Sample>,
    are_words: bool,
}

impl<'py> Inputs<'py> {
    fn empty(are_words: bool) -> Self {
        Self { strings: Vec::new(), samples: Vec::new(), are_words }
    }

    /// One iterable of first texts and one of second texts, as `prepare` takes them.
    pub fn of_columns(texts: &Bound<'py, PyAny>, pairs: Option<&Bound<'py, PyAny>>, are_words: bool) -> PyResult<Self> {
        let mut inputs = Self::empty(are_words);
        for (row, text) in Items::of(texts)?.enumerate() {
            let first = inputs.add(&text?, row)?;
            memory::push(&mut inputs.samples, Sample { first, second: None }).map_err(error)?;
        }
        let Some(pairs) = pairs else { return Ok(inputs) };
        let (rows, mut count) = (inputs.samples.len(), 0);
        for pair in Items::of(pairs)? {
            let second = inputs.add(&pair?, count)?;
            if let Some(sample) = inputs.samples.get_mut(count) {
                sample.second = Some(second);
            }
            count += 1;
        }
        if count != rows {
            return Err(wrong_value(
                message!("there are {rows} texts and {count} " ["pairs"] "; give one pair for each text"),
            ));
        }
        Ok(inputs)
    }

    /// A list in which each item is a text or a pair of them, as `tokenizers` takes it.
    pub fn of_rows(rows: &Bound<'py, PyAny>, are_words: bool) -> PyResult<Self> {
        let mut inputs = Self::empty(are_words);
        for (number, row) in Items::of(rows)?.enumerate() {
            let row = row?;
            // Two words look like a pair of texts, but a pair of texts that are split has lists in it.
            let is_pair = is_sequence(&row) && row.len()? == 2 && (!are_words || is_sequence(&row.get_item(0)?));
            let sample = match is_pair {
                true => Sample {
                    first: inputs.add(&row.get_item(0)?, number)?,
                    second: Some(inputs.add(&row.get_item(1)?, number)?),
                },
                false => Sample { first: inputs.add(&row, number)?, second: None },
            };
            memory::push(&mut inputs.samples, sample).map_err(error)?;
        }
        Ok(inputs)
    }

    fn add(&mut self, text: &Bound<'py, PyAny>, row: usize) -> PyResult<Range<usize>> {
        let start = self.strings.len();
        let mut push = |item: &Bound<'py, PyAny>| {
            let string = item.cast::<PyString>().map_err(|_| {
                let (what, kind) = (if self.are_words { "a word of text" } else { "text" }, type_name(item));
                wrong_type(message!("{what} {row} is {kind}, not str; convert it, or leave it out"))
            })?;
            memory::push(&mut self.strings, string.clone()).map_err(error)
        };
        if !self.are_words {
            push(text)?;
        } else if is_sequence(text) {
            Items::of(text)?.try_for_each(|word| push(&word?))?;
        } else {
            let kind = type_name(text);
            return Err(wrong_type(
                message!("text {row} is {kind}; with " ["is_split_into_words"] ", pass a list of words for each text"),
            ));
        }
        Ok(start..self.strings.len())
    }

    pub fn texts(&self) -> PyResult<Vec<Text<'_>>> {
        convert::texts(&self.strings)
    }

    pub fn samples<'a>(&'a self, texts: &'a [Text<'a>]) -> Samples<'a> {
        Samples { texts, samples: &self.samples, are_words: self.are_words }
    }

    /// The same batch in objects that no later change to the caller's lists can reach.
    pub fn keep(self) -> KeptInputs {
        let strings = self.strings.into_iter().map(Bound::unbind).collect();
        KeptInputs { strings, samples: self.samples, are_words: self.are_words }
    }
}

fn is_sequence(object: &Bound<PyAny>) -> bool {
    object.is_exact_instance_of::<PyList>() || object.is_exact_instance_of::<PyTuple>()
}

/// Inputs that outlast their call.
#[pyclass(frozen, module = "tokenwerk._native")]
pub struct KeptInputs {
    strings: Vec<Py<PyString>>,
    samples: Vec<Sample>,
    are_words: bool,
}

#[pymethods]
impl KeptInputs {
    /// The list that `Inputs::of_rows` was given.
    fn rows<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        use crate::objects::{Object, list};
        let string = |index: usize| self.strings[index].bind(py).clone();
        let text = |range: &Range<usize>| match self.are_words {
            true => list(py, range.clone().map(string)).object(py),
            false => string(range.start).object(py),
        };
        let row = |Sample { first, second }: &Sample| match second {
            Some(second) => (text(first), text(second)).object(py),
            None => text(first),
        };
        list(py, self.samples.iter().map(row))
    }

    /// How many texts the first sample has.
    fn first_len(&self) -> usize {
        1 + usize::from(self.samples.first().is_some_and(|sample| sample.second.is_some()))
    }
}

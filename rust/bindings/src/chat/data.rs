//! Python's objects as a chat's plain data, and back.

use std::fmt::Display;

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use tokenwerk::chat::Data;
use tokenwerk::limits::{CHAT_DEPTH, CHAT_SIZE, CHAT_VALUE_SIZE};
use tokenwerk::{Error, Message, memory, message};

use crate::errors::{error, type_name, wrong_type};
use crate::objects::{self, Made, Object};
use crate::{convert, guarded};

/// Copies values, and refuses to go on once they are over the limit for one chat.
#[derive(Default)]
pub struct Reader {
    size: usize,
}

fn over_limit(limit: usize, message: Message) -> PyErr {
    error(Error::Limit { limit: limit as u64, amount: None, message })
}

impl Reader {
    /// `place` names the value in errors.
    pub fn read(&mut self, value: &Bound<PyAny>, place: &dyn Display) -> PyResult<Data> {
        self.value(value, place, 0)
    }

    fn grow(&mut self, size: usize) -> PyResult<()> {
        self.size += size;
        match self.size > CHAT_SIZE {
            true => Err(over_limit(CHAT_SIZE, message!("the chat is over the limit of {CHAT_SIZE} characters"))),
            false => memory::check().map_err(error),
        }
    }

    fn value(&mut self, value: &Bound<PyAny>, place: &dyn Display, depth: usize) -> PyResult<Data> {
        if let Ok(string) = value.cast::<PyString>() {
            let text = convert::text(string)?;
            self.grow(CHAT_VALUE_SIZE + text.len())?;
            return text.to_string().map(Data::Text).map_err(error);
        }
        self.grow(CHAT_VALUE_SIZE)?;
        if depth > CHAT_DEPTH {
            return Err(over_limit(CHAT_DEPTH, message!("{place} is nested over the limit of {CHAT_DEPTH} levels")));
        }
        if let Ok(dict) = value.cast_exact::<PyDict>() {
            return self.dict(dict, place, depth);
        }
        if let Ok(list) = value.cast::<PyList>() {
            return self.list(list.iter(), place, depth);
        }
        if value.is_none() {
            return Ok(Data::Null);
        }
        if let Ok(truth) = value.cast::<PyBool>() {
            return Ok(Data::Bool(truth.is_true()));
        }
        if value.is_instance_of::<PyInt>() {
            let digits = || objects::call(&value.py().get_type::<PyInt>().getattr("__repr__")?, (value.clone(),));
            return value.extract().map(Data::Int).or_else(|_| digits()?.extract().map(Data::BigInt));
        }
        if let Ok(number) = value.cast::<PyFloat>() {
            return Ok(Data::Float(number.value()));
        }
        if let Ok(tuple) = value.cast::<PyTuple>() {
            return self.list(tuple.iter(), place, depth);
        }
        let fields_of = guarded::import(value.py(), c"tokenwerk.chat.objects")?.getattr("fields_of")?;
        match objects::call(&fields_of, (value.clone(),))? {
            fields if !fields.is_none() => self.value(&fields, place, depth + 1),
            _ => {
                let kind = type_name(value);
                Err(wrong_type(message!("{place} holds a {kind}; pass only strings, numbers, lists and dicts")))
            }
        }
    }

    fn list<'py>(
        &mut self,
        items: impl ExactSizeIterator<Item = Bound<'py, PyAny>>,
        place: &dyn Display,
        depth: usize,
    ) -> PyResult<Data> {
        let mut read = Vec::new();
        for item in items {
            memory::push(&mut read, self.value(&item, place, depth + 1)?).map_err(error)?;
        }
        Ok(Data::List(read))
    }

    fn dict(&mut self, dict: &Bound<PyDict>, place: &dyn Display, depth: usize) -> PyResult<Data> {
        // The entries are taken first. Reading one can run Python code, and a change to the dict would be a panic.
        let (mut entries, mut read) = (Vec::new(), Vec::new());
        convert::reserve(&mut entries, dict.len()).and(convert::reserve(&mut read, dict.len()))?;
        pyo3::sync::critical_section::with_critical_section(dict, || entries.extend(dict.iter()));
        for (key, item) in entries {
            if !key.is_instance_of::<PyString>() && !key.is_instance_of::<PyInt>() {
                let kind = type_name(&key);
                return Err(wrong_type(message!("{place} has a {kind} as a key; keys must be strings")));
            }
            read.push((self.value(&key, place, depth)?, self.value(&item, place, depth + 1)?));
        }
        Ok(Data::Dict(read))
    }
}

impl<'py> Object<'py> for &Data {
    fn object(self, py: Python<'py>) -> Made<'py> {
        match self {
            Data::Null => Ok(py.None().into_bound(py)),
            Data::Bool(truth) => truth.object(py),
            Data::Int(number) => number.object(py),
            Data::BigInt(digits) => objects::call(&py.get_type::<PyInt>(), (digits.as_str(),)),
            Data::Float(number) => number.object(py),
            Data::Text(text) => text.as_str().object(py),
            Data::List(items) => objects::list(py, items).object(py),
            Data::Dict(entries) => {
                let dict = objects::empty_dict(py)?;
                entries.iter().try_for_each(|(key, value)| objects::insert(&dict, key, value))?;
                dict.object(py)
            }
        }
    }
}

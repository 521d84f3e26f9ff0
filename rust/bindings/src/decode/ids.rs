//! Reading token IDs from whatever Python holds them in.
#![allow(unsafe_code)]

use pyo3::buffer::{Element, PyUntypedBuffer};
use pyo3::exceptions::PyOverflowError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::sync::critical_section::with_critical_section;
use pyo3::types::{PyInt, PyList, PyTuple};
use tokenwerk::message;

use crate::convert::{self, reserve};
use crate::errors::{type_name, wrong_type};
use crate::guarded::{self, Items};

/// An ID that is negative or needs more than 32 bits is an `OverflowError`.
pub fn read(source: &Bound<'_, PyAny>) -> PyResult<Vec<u32>> {
    let mut ids = Vec::new();
    if read_ints(source, &mut ids)? || read_array(source, &mut ids)? {
        return Ok(ids);
    }
    for item in Items::of(source).map_err(|raised| not_ids(source, raised))? {
        reserve(&mut ids, 1)?;
        ids.push(convert::id(&item?)?);
    }
    Ok(ids)
}

/// What an object's own `__iter__` has `raised` stays as it is.
#[cold]
fn not_ids(source: &Bound<'_, PyAny>, raised: PyErr) -> PyErr {
    if !matches!(guarded::attribute(source, c"__iter__"), Ok(None)) {
        return raised;
    }
    let kind = type_name(source);
    wrong_type(message!("the IDs must be an iterable of ints, not {kind}; pass [id] for one token"))
}

static LAYOUT: PyOnceLock<Option<OneDigit>> = PyOnceLock::new();

/// Called at import, since a `fork` in the middle of a first use would leave the child waiting for it.
pub fn learn_layout(py: Python) {
    LAYOUT.get_or_init(py, || OneDigit::probe(py));
}

/// Reads a list or tuple of plain ints that are all IDs. Anything else is left to the general way.
fn read_ints(source: &Bound<'_, PyAny>, ids: &mut Vec<u32>) -> PyResult<bool> {
    if !source.is_exact_instance_of::<PyList>() && !source.is_exact_instance_of::<PyTuple>() {
        return Ok(false);
    }
    let Some(&Some(layout)) = LAYOUT.get(source.py()) else { return Ok(false) };
    with_critical_section(source, || {
        // SAFETY: `source` is a list or a tuple.
        let (len, items) = unsafe { (ffi::Py_SIZE(source.as_ptr()), ffi::PySequence_Fast_ITEMS(source.as_ptr())) };
        if len == 0 {
            return Ok(true);
        }
        // SAFETY: the sequence owns `len` objects. It cannot change while they are read: this thread holds the GIL or
        // the sequence's lock, and nothing below runs Python code or waits.
        let items = unsafe { std::slice::from_raw_parts(items, len as usize) };
        reserve(ids, items.len())?;
        let mut all_ids = true;
        // SAFETY: each item is a live object, as above.
        let values = items.iter().map(|&item| unsafe { layout.value(item) });
        ids.extend(values.map(|value| {
            all_ids &= value.is_some();
            value.unwrap_or(0)
        }));
        if !all_ids {
            ids.clear();
        }
        Ok(all_ids)
    })
}

/// How every version of CPython so far starts an int that is not zero.
#[repr(C)]
struct Int {
    object: ffi::PyObject,
    /// The sign and the number of digits, coded differently from version to version.
    tag: usize,
    digit: u32,
}

/// The tags of positive ints of one digit: of those that CPython keeps one object for, and of the others.
#[derive(Clone, Copy)]
struct OneDigit([usize; 2]);

impl OneDigit {
    /// Learns the tags from examples. Gives nothing if these do not look as expected.
    fn probe(py: Python<'_>) -> Option<Self> {
        let tag_of = |value: u32| {
            let object = PyInt::new(py, value);
            let int = object.as_ptr().cast::<Int>();
            // SAFETY: an int that is not zero has a tag and a digit, and objects are padded to whole words.
            unsafe { ((*int).digit == value).then_some((*int).tag) }
        };
        Some(Self([tag_of(0x2345_6789)?, tag_of(7)?]))
    }

    /// # Safety
    /// `item` is a live object, and the thread is attached.
    #[inline]
    unsafe fn value(self, item: *mut ffi::PyObject) -> Option<u32> {
        // SAFETY: the tag is read only from an int, and the digit only if the tag says that there is one. Ints never
        // change. The call sets no error and runs no Python code for an exact int, and gives -1 on overflow.
        unsafe {
            if ffi::PyLong_CheckExact(item) == 0 {
                return None;
            }
            let (int, tag) = (item.cast::<Int>(), (*item.cast::<Int>()).tag);
            match (tag == self.0[0]) | (tag == self.0[1]) {
                true => Some((*int).digit),
                false => ffi::PyLong_AsLongLongAndOverflow(item, &mut 0).try_into().ok(),
            }
        }
    }
}

/// Reads an array of the usual integer types through the buffer protocol, which needs no import of NumPy.
fn read_array(source: &Bound<'_, PyAny>, ids: &mut Vec<u32>) -> PyResult<bool> {
    fn extend<T: Element + Default>(py: Python<'_>, buffer: &PyUntypedBuffer, ids: &mut Vec<u32>) -> PyResult<bool>
    where
        u32: TryFrom<T, Error: ToString>,
    {
        let Ok(buffer) = buffer.as_typed::<T>() else { return Ok(false) };
        let mut items = Vec::new();
        reserve(&mut items, buffer.item_count())?;
        items.resize(buffer.item_count(), T::default());
        buffer.copy_to_slice(py, &mut items)?;
        reserve(ids, items.len())?;
        for item in items {
            ids.push(u32::try_from(item).map_err(|error| PyOverflowError::new_err(error.to_string()))?);
        }
        Ok(true)
    }
    let (py, Ok(buffer)) = (source.py(), PyUntypedBuffer::get(source)) else { return Ok(false) };
    if buffer.dimensions() != 1 {
        let dimensions = buffer.dimensions();
        return Err(wrong_type(message!("the IDs have {dimensions} dimensions; decode one row at a time")));
    }
    // A longer format names a byte order, which may not be this machine's.
    Ok(buffer.format().count_bytes() == 1
        && (extend::<u32>(py, &buffer, ids)?
            || extend::<i64>(py, &buffer, ids)?
            || extend::<i32>(py, &buffer, ids)?
            || extend::<u16>(py, &buffer, ids)?))
}

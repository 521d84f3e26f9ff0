//! Borrows a column of strings through the Arrow PyCapsule interface.
//!
//! The C interface carries no sizes of buffers, so each block here relies on what it obliges a producer to do: keep
//! buffers as long as the offsets and views say, and unchanged until the array is released.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int};
use std::ptr::{self, NonNull};
use std::slice;

use arrow_schema::DataType;
use arrow_schema::ffi::FFI_ArrowSchema;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use tokenwerk::{Error, Result, memory};

use super::arrow_abi::{Array, Stream};
use crate::guarded;

const VIEW_BYTES: usize = 16;
/// A view holds a value of up to this size itself.
const INLINE_BYTES: usize = 12;

#[derive(Clone, Copy)]
enum Kind {
    Null,
    String,
    LargeString,
    View,
}

impl Kind {
    fn of(schema: &FFI_ArrowSchema) -> PyResult<Self> {
        if schema.release().is_none() {
            return Err(used_up());
        }
        match DataType::try_from(schema).map_err(|error| PyTypeError::new_err(error.to_string()))? {
            DataType::Null => Ok(Self::Null),
            DataType::Utf8 => Ok(Self::String),
            DataType::LargeUtf8 => Ok(Self::LargeString),
            DataType::Utf8View => Ok(Self::View),
            DataType::Struct(_) => Err(PyTypeError::new_err("expected a column of strings, not a table; select one")),
            other => Err(PyTypeError::new_err(format!("expected a column of strings, not {other}; cast it first"))),
        }
    }
}

pub struct Strings {
    kind: Kind,
    chunks: Vec<Array>,
}

impl Strings {
    pub fn import(column: &Bound<PyAny>) -> PyResult<Self> {
        if let Some(export) = guarded::attribute(column, c"__arrow_c_array__")? {
            let (schema, array): (Bound<PyCapsule>, Bound<PyCapsule>) = guarded::call0(&export)?.extract()?;
            let schema = schema.pointer_checked(Some(c"arrow_schema"))?;
            let array = array.pointer_checked(Some(c"arrow_array"))?;
            // SAFETY: capsules of these names hold these structs. Moving one out leaves it marked as released.
            let (schema, array) = unsafe {
                (FFI_ArrowSchema::from_raw(schema.as_ptr().cast()), array.cast::<Array>().replace(Array::RELEASED))
            };
            if array.is_released() {
                return Err(used_up());
            }
            return Ok(Self { kind: Kind::of(&schema)?, chunks: vec![array] });
        }
        let Some(export) = guarded::attribute(column, c"__arrow_c_stream__")? else {
            let name = column.get_type().name()?;
            return Err(PyTypeError::new_err(format!(
                "expected an Arrow column, such as pyarrow's or Polars', not {name}"
            )));
        };
        let capsule = guarded::call0(&export)?.cast_into::<PyCapsule>()?;
        let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
        // SAFETY: a capsule of this name holds a stream. It outlives this use, and then releases the stream.
        unsafe { Self::drain(stream.as_ptr().cast()) }
    }

    /// # Safety
    /// `stream` points to an `ArrowArrayStream` that nothing else uses meanwhile.
    unsafe fn drain(stream: *mut Stream) -> PyResult<Self> {
        // SAFETY: the caller's promise.
        let Stream {
            get_schema: Some(get_schema),
            get_next: Some(get_next),
            get_last_error: Some(last_error),
            release: Some(_),
            ..
        } = (unsafe { ptr::read(stream) })
        else {
            return Err(used_up());
        };
        let check = |code: c_int| {
            if code == 0 {
                return Ok(());
            }
            // SAFETY: the last call failed. The answer is null, or a C string that lasts until the next call.
            let cause = unsafe { NonNull::new(last_error(stream).cast_mut()).map(|at| CStr::from_ptr(at.as_ptr())) };
            let cause = cause.unwrap_or(c"no reason given").to_string_lossy();
            Err(PyValueError::new_err(format!("the Arrow stream failed with code {code}: {cause}")))
        };
        let mut schema = FFI_ArrowSchema::empty();
        // SAFETY: the stream is not released, and `schema` is ours to fill.
        check(unsafe { guarded::c2(get_schema, stream, &raw mut schema) })?;
        let mut strings = Self { kind: Kind::of(&schema)?, chunks: Vec::new() };
        loop {
            let mut chunk = Array::RELEASED;
            // SAFETY: as above. A chunk lives on after its stream.
            check(unsafe { guarded::c2(get_next, stream, &raw mut chunk) })?;
            if chunk.is_released() {
                return Ok(strings);
            }
            strings.chunks.push(chunk);
        }
    }

    /// The bytes of each row, or `None` for a null.
    pub fn rows(&self) -> Result<Vec<Option<&[u8]>>> {
        let mut rows = Vec::new();
        memory::reserve(&mut rows, self.chunks.iter().map(|chunk| chunk.slots().len()).sum())?;
        for chunk in &self.chunks {
            for slot in chunk.slots() {
                let malformed =
                    || Error::Invalid(format!("the Arrow column is malformed at index {}", rows.len()).into());
                // SAFETY: the chunk is a live array of this kind, and has this slot.
                rows.push(unsafe { value(self.kind, chunk, slot) }.ok_or_else(malformed)?);
            }
        }
        Ok(rows)
    }
}

/// The value in a slot, or `None` where the array contradicts itself.
///
/// # Safety
/// `array` is a live array of this `kind`, and `slot` is one of its slots.
unsafe fn value(kind: Kind, array: &Array, slot: usize) -> Option<Option<&[u8]>> {
    if let Kind::Null = kind {
        return Some(None);
    }
    let &[validity, index, ref variadic @ .., final_buffer] = array.buffers() else { return None };
    // SAFETY: a bitmap has a bit for each slot, the second buffer an entry for each (and one more, of offsets), and a
    // view array's last buffer a size for each data buffer. Alignment is only advised, so reads do not assume it.
    unsafe {
        if !validity.is_null() && *validity.add(slot / 8) >> (slot % 8) & 1 == 0 {
            return Some(None);
        }
        let small = |at: usize| usize::try_from(index.cast::<i32>().add(at).read_unaligned()).ok();
        let large = |buffer: *const u8, at: usize| usize::try_from(buffer.cast::<i64>().add(at).read_unaligned()).ok();
        let last = array.slots().end;
        let (data, start, end, size) = match kind {
            Kind::Null => return None,
            Kind::String => (final_buffer, small(slot)?, small(slot + 1)?, small(last)?),
            Kind::LargeString => (final_buffer, large(index, slot)?, large(index, slot + 1)?, large(index, last)?),
            Kind::View => match small(4 * slot)? {
                len @ ..=INLINE_BYTES => (index.add(VIEW_BYTES * slot + 4), 0, len, len),
                len => {
                    let (number, start) = (small(4 * slot + 2)?, small(4 * slot + 3)?);
                    (*variadic.get(number)?, start, start + len, large(final_buffer, number)?)
                }
            },
        };
        // An empty buffer may be a null pointer.
        let data = if size == 0 { &[] } else { slice::from_raw_parts(data, size) };
        data.get(start..end).map(Some)
    }
}

fn used_up() -> PyErr {
    PyValueError::new_err("the Arrow capsule has been used already")
}

//! Takes the arrays of a column of strings, or of some rows, out of the capsules in which Python's libraries export them.
//!
//! Arrow's C interface carries no sizes of buffers. So this relies on what the interface obliges a producer to do:
//! keep each buffer as long as the offsets and views say, and unchanged until its array is released.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_int};
use std::fmt::Display;
use std::ptr::NonNull;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi, from_ffi_and_data_type};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_data::ArrayData;
use arrow_schema::DataType;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use tokenwerk::{Error, memory, message};

use crate::errors::{error, type_name, wrong_type, wrong_value};
use crate::guarded;

/// The chunks of `column`, which hold strings or nothing but nulls. Their offsets and views are not checked yet.
pub fn chunks(column: &Bound<PyAny>) -> PyResult<Vec<ArrayData>> {
    if let Some(export) = guarded::attribute(column, c"__arrow_c_array__")? {
        let (schema, array) = exported(&export)?;
        // SAFETY: the producer exported the two together.
        return Ok(vec![unsafe { import(array, string_type(&schema)?) }?]);
    }
    let Some(export) = guarded::attribute(column, c"__arrow_c_stream__")? else {
        let kind = type_name(column);
        return Err(wrong_type(message!("expected an Arrow column, such as pyarrow's or Polars', not {kind}")));
    };
    let capsule = guarded::call0(&export)?.cast_into::<PyCapsule>()?;
    let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: a capsule of this name holds a stream, which is ours to use. The capsule releases it afterwards.
    drain(unsafe { stream.cast().as_mut() })
}

/// One of pyarrow's record batches, as an array of structs.
pub fn rows(batch: &Bound<PyAny>) -> PyResult<ArrayData> {
    let (schema, array) = exported(&batch.getattr("__arrow_c_array__")?)?;
    // SAFETY: the producer exported the two together.
    unsafe { from_ffi(array, &schema) }.map_err(malformed)
}

/// What a method `__arrow_c_array__` gives.
fn exported(export: &Bound<PyAny>) -> PyResult<(FFI_ArrowSchema, FFI_ArrowArray)> {
    let (schema, array): (Bound<PyCapsule>, Bound<PyCapsule>) = guarded::call0(export)?.extract()?;
    let schema = schema.pointer_checked(Some(c"arrow_schema"))?.as_ptr().cast();
    let array = array.pointer_checked(Some(c"arrow_array"))?.as_ptr().cast();
    // SAFETY: capsules of these names hold these structs. Moving one out leaves it marked as released.
    let (schema, array) = unsafe { (FFI_ArrowSchema::from_raw(schema), FFI_ArrowArray::from_raw(array)) };
    if array.is_released() || schema.release().is_none() { Err(used_up()) } else { Ok((schema, array)) }
}

/// A stream's callbacks may run Python code, so they must be [`guarded`]. That rules out arrow-rs's own reader.
fn drain(stream: &mut FFI_ArrowArrayStream) -> PyResult<Vec<ArrayData>> {
    let callbacks = (stream.get_schema(), stream.get_next(), stream.get_last_error(), stream.release());
    let (Some(get_schema), Some(get_next), Some(last_error), Some(_)) = callbacks else { return Err(used_up()) };
    let stream = &raw mut *stream;
    let check = |code: c_int| {
        if code == 0 {
            return Ok(());
        }
        // SAFETY: the last call failed. The answer is null, or a C string that lasts until the next call.
        let cause = unsafe { NonNull::new(last_error(stream).cast_mut()).map(|at| CStr::from_ptr(at.as_ptr())) };
        let cause = cause.unwrap_or(c"no reason given").to_string_lossy();
        Err(error(Error::Invalid(message!("the Arrow stream failed with code {code}: {cause}"))))
    };
    let mut schema = FFI_ArrowSchema::empty();
    // SAFETY: the stream is not released, and `schema` is ours to fill.
    check(unsafe { guarded::c2(get_schema, stream, &raw mut schema) })?;
    let (data_type, mut chunks) = (string_type(&schema)?, Vec::new());
    loop {
        let mut chunk = FFI_ArrowArray::empty();
        // SAFETY: as above. A chunk lives on after its stream.
        check(unsafe { guarded::c2(get_next, stream, &raw mut chunk) })?;
        if chunk.is_released() {
            return Ok(chunks);
        }
        // SAFETY: each chunk has the type of its stream.
        memory::push(&mut chunks, unsafe { import(chunk, data_type.clone()) }?).map_err(error)?;
    }
}

fn string_type(schema: &FFI_ArrowSchema) -> PyResult<DataType> {
    if schema.release().is_none() {
        return Err(used_up());
    }
    match DataType::try_from(schema) {
        Ok(strings @ (DataType::Null | DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View)) => Ok(strings),
        Ok(DataType::Struct(_)) => Err(wrong_type(message!("expected a column of strings, not a table; select one"))),
        Ok(other) => Err(wrong_type(message!("expected a column of strings, not {other}; cast it first"))),
        Err(cause) => Err(wrong_type(message!("expected a column of strings; cast it first ({cause})"))),
    }
}

/// # Safety
/// `array` is not released, and its producer says that it has this type.
unsafe fn import(array: FFI_ArrowArray, data_type: DataType) -> PyResult<ArrayData> {
    // Polars gives a column of nulls a buffer, which arrow-rs would refuse.
    if data_type == DataType::Null {
        return Ok(ArrayData::new_null(&data_type, array.len()));
    }
    if array.num_buffers() < 3 || (array.buffer(1).is_null() && !array.is_empty()) {
        return Err(malformed("it lacks a buffer"));
    }
    // SAFETY: the caller's promise, and the check above.
    if unsafe { has_negative_size(&array, &data_type) } {
        return Err(malformed("a buffer has a negative size"));
    }
    // arrow-rs copies offsets or views that are not aligned, and could not recover if memory ran out meanwhile.
    if !array.buffer(1).cast::<u128>().is_aligned() {
        memory::expect(size_of::<u128>().saturating_mul(array.offset() + array.len())).map_err(error)?;
    }
    // SAFETY: the caller's promise.
    unsafe { from_ffi_and_data_type(array, data_type) }.map_err(malformed)
}

/// arrow-rs would take a negative size for a huge one, and make a slice of it.
///
/// # Safety
/// `array` is a live array of this type of string, and has its buffers.
unsafe fn has_negative_size(array: &FFI_ArrowArray, data_type: &DataType) -> bool {
    let (end, last) = (array.offset() + array.len(), array.num_buffers() - 1);
    // SAFETY: there is an offset for the end of the last row. Views have a last buffer with the size of each other
    // buffer of values. The interface does not promise alignment.
    unsafe {
        match data_type {
            DataType::Utf8View => (0..last - 2).any(|at| array.buffer(last).cast::<i64>().add(at).read_unaligned() < 0),
            _ if array.buffer(1).is_null() => false,
            DataType::Utf8 => array.buffer(1).cast::<i32>().add(end).read_unaligned() < 0,
            _ => array.buffer(1).cast::<i64>().add(end).read_unaligned() < 0,
        }
    }
}

fn malformed(cause: impl Display) -> PyErr {
    error(Error::Invalid(message!("the Arrow column is malformed: {cause}")))
}

fn used_up() -> PyErr {
    wrong_value(message!("the Arrow capsule has been used already"))
}

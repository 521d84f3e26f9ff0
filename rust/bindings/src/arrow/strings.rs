//! The rows of a column of strings, borrowed from the library that owns it.

use arrow_buffer::ArrowNativeType;
use arrow_data::{ArrayData, ByteView, MAX_INLINE_VIEW_LEN};
use arrow_schema::DataType;
use pyo3::prelude::*;
use tokenwerk::{Error, Result, memory, message};

use super::capsules;

/// arrow-rs's typed arrays trust their offsets, and its validation refuses a whole column for one row that is not
/// UTF-8. Packing must be able to skip just that row, so each is looked up here, with its bounds checked.
pub struct Strings(Vec<ArrayData>);

impl Strings {
    pub fn import(column: &Bound<PyAny>) -> PyResult<Self> {
        capsules::chunks(column).map(Self)
    }

    /// The bytes of each row, or `None` for a null.
    pub fn rows(&self) -> Result<Vec<Option<&[u8]>>> {
        let mut rows = Vec::new();
        memory::reserve(&mut rows, self.0.iter().map(ArrayData::len).sum())?;
        for chunk in &self.0 {
            for row in 0..chunk.len() {
                let index = rows.len();
                let malformed = || Error::Invalid(message!("the Arrow column is malformed at index {index}"));
                let is_null = chunk.is_null(row) || chunk.data_type().is_null();
                rows.push(if is_null { None } else { Some(string(chunk, row).ok_or_else(malformed)?) });
            }
        }
        Ok(rows)
    }
}

/// The bytes of a row that is not null. Gives `None` if the array is malformed, or holds no strings.
pub(super) fn string(chunk: &ArrayData, row: usize) -> Option<&[u8]> {
    match chunk.data_type() {
        DataType::Utf8 | DataType::Binary => between_offsets::<i32>(chunk, row),
        DataType::LargeUtf8 | DataType::LargeBinary => between_offsets::<i64>(chunk, row),
        DataType::Utf8View | DataType::BinaryView => viewed(chunk, row),
        _ => None,
    }
}

fn between_offsets<Offset: ArrowNativeType>(chunk: &ArrayData, row: usize) -> Option<&[u8]> {
    let offsets = chunk.buffer::<Offset>(0);
    chunk.buffers()[1].get(offsets[row].to_usize()?..offsets[row + 1].to_usize()?)
}

/// A view holds a short value itself, after the length. For a longer one it says where the value is.
fn viewed(chunk: &ArrayData, row: usize) -> Option<&[u8]> {
    let (views, values) = chunk.buffers().split_first()?;
    let view: &[u8; 16] = views.as_chunks().0.get(chunk.offset() + row)?;
    let ByteView { length, buffer_index, offset, .. } = u128::from_le_bytes(*view).into();
    let onward = match length {
        ..=MAX_INLINE_VIEW_LEN => &view[size_of_val(&length)..],
        _ => values.get(buffer_index as usize)?.get(offset as usize..)?,
    };
    onward.get(..length as usize)
}

//! The rows of a table as JSON Lines, so that nested columns go through the same reader as files of records.

use std::ops::Range;

use arrow_buffer::{ArrowNativeType, bit_util};
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field};
use pyo3::prelude::*;
use tokenwerk::{Error, Result, memory, message};

use super::{capsules, strings};
use crate::convert;
use crate::objects::{Made, Object};

#[pyfunction]
#[pyo3(signature = (batch, /))]
pub fn json_lines<'py>(batch: &Bound<'py, PyAny>) -> Made<'py> {
    let (rows, mut lines) = (capsules::rows(batch)?, Lines::default());
    convert::run(batch.py(), usize::MAX, || {
        (0..rows.len()).try_for_each(|row| lines.value(&rows, row).and_then(|()| lines.push(b"\n")))
    })?;
    lines.0.object(batch.py())
}

/// Strings are copied unchecked. One that is not UTF-8 makes only its own row a bad record.
#[derive(Default)]
struct Lines(Vec<u8>);

impl Lines {
    fn push(&mut self, bytes: &[u8]) -> Result<()> {
        memory::reserve(&mut self.0, bytes.len()).map(|()| self.0.extend_from_slice(bytes))
    }

    fn value(&mut self, array: &ArrayData, row: usize) -> Result<()> {
        match array.data_type() {
            _ if is_null(array, row) => self.push(b"null"),
            DataType::Boolean => {
                let is_true = bit_util::get_bit(&array.buffers()[0], array.offset() + row);
                self.push(if is_true { b"true" } else { b"false" })
            }
            DataType::Int64 => self.push(array.buffer::<i64>(0)[row].to_string().as_bytes()),
            DataType::UInt64 => self.push(array.buffer::<u64>(0)[row].to_string().as_bytes()),
            DataType::Float64 => {
                self.push(format!("{:?}", array.buffer::<f64>(0)[row]).replace("inf", "Infinity").as_bytes())
            }
            DataType::List(field) => self.list(field, &array.child_data()[0], items::<i32>(array, row)),
            DataType::LargeList(field) => self.list(field, &array.child_data()[0], items::<i64>(array, row)),
            DataType::Struct(fields) => {
                // A struct has the fields of all rows, and a null for each that this row lacks. Only a message's
                // content means something when it is null.
                let (row, is_message) = (array.offset() + row, fields.find("role").is_some());
                let own = fields.iter().zip(array.child_data());
                let own =
                    own.filter(|(field, child)| !is_null(child, row) || (is_message && field.name() == "content"));
                self.joined(b"{}", own, |this, (field, child)| {
                    this.string(field.name().as_bytes()).and(this.push(b":"))?;
                    this.field(field, child, row)
                })
            }
            DataType::Map(..) => {
                let entries = &array.child_data()[0];
                let (DataType::Struct(fields), [keys, values]) = (entries.data_type(), entries.child_data()) else {
                    return Err(unreadable(array));
                };
                self.joined(b"{}", items::<i32>(array, row), |this, at| {
                    this.value(keys, entries.offset() + at).and(this.push(b":"))?;
                    this.field(&fields[1], values, entries.offset() + at)
                })
            }
            _ => self.string(strings::string(array, row).ok_or_else(|| unreadable(array))?),
        }
    }

    /// The value of a field, which is JSON already if the field's type says so.
    fn field(&mut self, field: &Field, array: &ArrayData, row: usize) -> Result<()> {
        if field.extension_type_name() != Some("arrow.json") || is_null(array, row) {
            return self.value(array, row);
        }
        let start = self.0.len();
        self.push(strings::string(array, row).ok_or_else(|| unreadable(array))?)?;
        self.0[start..].iter_mut().filter(|byte| matches!(byte, b'\n' | b'\r')).for_each(|byte| *byte = b'\t');
        Ok(())
    }

    fn list(&mut self, field: &Field, array: &ArrayData, rows: Range<usize>) -> Result<()> {
        self.joined(b"[]", rows, |this, row| this.field(field, array, row))
    }

    fn joined<T>(
        &mut self,
        &[open, close]: &[u8; 2],
        items: impl Iterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        self.push(&[open])?;
        for (index, item) in items.enumerate() {
            self.push(if index == 0 { b"" } else { b"," })?;
            write(self, item)?;
        }
        self.push(&[close])
    }

    fn string(&mut self, mut bytes: &[u8]) -> Result<()> {
        self.push(b"\"")?;
        while let Some(at) = bytes.iter().position(|byte| matches!(byte, ..b' ' | b'"' | b'\\')) {
            self.push(&bytes[..at])?;
            match bytes[at] {
                b'\n' => self.push(br"\n"),
                byte @ (b'"' | b'\\') => self.push(&[b'\\', byte]),
                byte => self.push(format!("\\u{byte:04x}").as_bytes()),
            }?;
            bytes = &bytes[at + 1..];
        }
        self.push(bytes).and(self.push(b"\""))
    }
}

fn is_null(array: &ArrayData, row: usize) -> bool {
    array.data_type().is_null() || array.is_null(row)
}

/// The rows of the child array that make up one list.
fn items<Offset: ArrowNativeType>(array: &ArrayData, row: usize) -> Range<usize> {
    let offsets = array.buffer::<Offset>(0);
    offsets[row].as_usize()..offsets[row + 1].as_usize()
}

fn unreadable(array: &ArrayData) -> Error {
    let kind = array.data_type();
    Error::Invalid(message!("a column holds values of the type {kind}, which are not read; store them as JSON text"))
}

//! IDs and counts for a column of strings, as Arrow.

use std::sync::Arc;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use arrow_array::{Array, Int64Array, LargeListArray, UInt32Array};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList};
use tokenwerk::{Error, Policy, Result, Text, memory, message, records};

use super::strings::Strings;
use crate::engine::Engine;
use crate::errors::error;
use crate::interrupts::interruptible;
use crate::{convert, objects, texts};

#[pyclass(frozen, module = "tokenwerk._native")]
pub struct ArrowColumn(ArrayData);

#[pymethods]
impl ArrowColumn {
    /// The interface lets a producer pass over a requested schema. The consumer then casts.
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<PyAny>>,
    ) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        drop(requested_schema);
        Ok((self.__arrow_c_schema__(py)?, PyCapsule::new_with_value(py, FFI_ArrowArray::new(&self.0), c"arrow_array")?))
    }

    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let schema = FFI_ArrowSchema::try_from(Field::new("", self.0.data_type().clone(), true));
        let schema = schema.expect("the interface has numbers and lists");
        PyCapsule::new_with_value(py, schema, c"arrow_schema")
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }
}

#[pyfunction]
#[pyo3(signature = (engine, column, threads, /))]
pub fn encode_arrow(engine: &Engine, column: &Bound<PyAny>, threads: Option<usize>) -> PyResult<ArrowColumn> {
    map_column(column, |texts, nulls, check| {
        let rows = engine.tokenizer.encode_batch(texts, &Policy::default(), threads.unwrap_or(usize::MAX), check)?;
        let offsets = OffsetBuffer::new(convert::int64(rows.bounds())?.into());
        let (item, ids) = (Field::new_list_field(DataType::UInt32, true), UInt32Array::from(rows.items));
        Ok(LargeListArray::new(item.into(), offsets, Arc::new(ids), nulls).into_data())
    })
}

#[pyfunction]
#[pyo3(signature = (engine, column, threads, /))]
pub fn count_arrow(engine: &Engine, column: &Bound<PyAny>, threads: Option<usize>) -> PyResult<ArrowColumn> {
    map_column(column, |texts, nulls, check| {
        let counts = engine.tokenizer.count_batch(texts, threads.unwrap_or(usize::MAX), check)?;
        Ok(Int64Array::new(convert::int64(&counts)?.into(), nulls).into_data())
    })
}

#[pyfunction]
#[pyo3(signature = (column, rows_before, /))]
pub fn column_pieces<'py>(column: &Bound<'py, PyAny>, rows_before: u64) -> PyResult<Bound<'py, PyList>> {
    let (py, strings) = (column.py(), Strings::import(column)?);
    let rows = (rows_before + 1..).zip(strings.rows().map_err(error)?);
    objects::list(py, rows.map(|(row, value)| texts::piece(py, records::column_text(value), row, true)))
}

/// Makes a column with the same length and nulls, without the GIL.
///
/// `work` sees a null as an empty text. Its buffers are our own `Vec`s, for which memory may run out without an abort.
fn map_column(
    column: &Bound<PyAny>,
    work: impl FnOnce(&[Text], Option<NullBuffer>, &mut dyn FnMut() -> Result<()>) -> Result<ArrayData> + Send,
) -> PyResult<ArrowColumn> {
    let strings = Strings::import(column)?;
    interruptible(column.py(), |check| {
        let rows = strings.rows()?;
        let bits = |eight: &[Option<_>]| eight.iter().rfold(0, |bits, row| bits << 1 | u8::from(row.is_some()));
        let validity = rows.contains(&None).then(|| memory::collect(rows.chunks(8).map(bits))).transpose()?;
        let nulls = validity.map(|bits| BooleanBuffer::new(bits.into(), 0, rows.len()).into());
        let mut texts = Vec::new();
        memory::reserve(&mut texts, rows.len())?;
        for (index, row) in rows.into_iter().enumerate() {
            let text = records::utf8(row.unwrap_or_default());
            let text = text.ok_or_else(|| Error::Invalid(message!("the string at index {index} is not UTF-8")))?;
            texts.push(Text::from(text));
        }
        work(&texts, nulls, check).map(ArrowColumn)
    })
}

//! IDs and counts for a column of strings, as Arrow.

use std::sync::Arc;

use arrow_schema::ffi::FFI_ArrowSchema;
use arrow_schema::{DataType, Field};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList};
use tokenwerk::{Error, Policy, Result, Text, memory, records};

use super::arrow_abi::{Owned, Values};
use super::arrow_in::Strings;
use crate::engine::Engine;
use crate::{convert, objects, texts};

#[pyclass(frozen, module = "tokenwerk._native")]
pub struct ArrowColumn {
    kind: DataType,
    array: Arc<Owned>,
}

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
        Ok((self.__arrow_c_schema__(py)?, PyCapsule::new_with_value(py, self.array.export(), c"arrow_array")?))
    }

    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let schema = FFI_ArrowSchema::try_from(Field::new("", self.kind.clone(), true));
        let schema = schema.map_err(|error| PyValueError::new_err(error.to_string()))?;
        PyCapsule::new_with_value(py, schema, c"arrow_schema")
    }

    fn __len__(&self) -> usize {
        self.array.len
    }
}

#[pyfunction]
#[pyo3(signature = (engine, column, threads, /))]
pub fn encode_arrow(engine: &Engine, column: &Bound<PyAny>, threads: Option<usize>) -> PyResult<ArrowColumn> {
    map_column(column, DataType::new_large_list(DataType::UInt32, true), |texts, check| {
        let rows = engine.tokenizer.encode_batch(texts, &Policy::default(), threads.unwrap_or(usize::MAX), check)?;
        let offsets = int64(rows.bounds())?;
        let ids = Owned { len: rows.items.len(), validity: None, values: Values::Uint32(rows.items), child: None };
        Ok((offsets, Some(ids.into())))
    })
}

#[pyfunction]
#[pyo3(signature = (engine, column, threads, /))]
pub fn count_arrow(engine: &Engine, column: &Bound<PyAny>, threads: Option<usize>) -> PyResult<ArrowColumn> {
    map_column(column, DataType::Int64, |texts, check| {
        Ok((int64(&engine.tokenizer.count_batch(texts, threads.unwrap_or(usize::MAX), check)?)?, None))
    })
}

#[pyfunction]
#[pyo3(signature = (column, rows_before, /))]
pub fn column_pieces<'py>(column: &Bound<'py, PyAny>, rows_before: u64) -> PyResult<Bound<'py, PyList>> {
    let (py, strings) = (column.py(), Strings::import(column)?);
    let rows = (rows_before + 1..).zip(strings.rows().map_err(convert::error)?);
    objects::list(py, rows.map(|(row, value)| texts::piece(py, records::column_text(value), row, true)))
}

/// Makes a column with the same length and nulls, without the GIL.
///
/// `work` sees a null as an empty text, and gives the new column's values and child.
fn map_column(
    column: &Bound<PyAny>,
    kind: DataType,
    work: impl FnOnce(&[Text], &mut dyn FnMut() -> Result<()>) -> Result<(Values, Option<Arc<Owned>>)> + Send,
) -> PyResult<ArrowColumn> {
    let strings = Strings::import(column)?;
    convert::interruptible(column.py(), |check| {
        let rows = strings.rows()?;
        let bits = |eight: &[Option<_>]| eight.iter().rfold(0, |bits, row| bits << 1 | u8::from(row.is_some()));
        let validity = rows.contains(&None).then(|| memory::collect(rows.chunks(8).map(bits))).transpose()?;
        let mut texts = Vec::new();
        memory::reserve(&mut texts, rows.len())?;
        for (index, row) in rows.into_iter().enumerate() {
            let text = records::utf8(row.unwrap_or_default());
            let text =
                text.ok_or_else(|| Error::Invalid(format!("the string at index {index} is not UTF-8").into()))?;
            texts.push(Text::from(text));
        }
        let (values, child) = work(&texts, check)?;
        Ok(ArrowColumn { kind, array: Owned { len: texts.len(), validity, values, child }.into() })
    })
}

fn int64(numbers: &[usize]) -> Result<Values> {
    convert::int64(numbers).map(Values::Int64)
}

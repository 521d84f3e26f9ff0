//! Making a `str` from decoded bytes.
#![allow(unsafe_code)]

use std::ffi::CString;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyString;
use tokenwerk::decode::to_ucs2;
use tokenwerk::simd::Level;

use crate::guarded;

/// Python's own decoder is as quick for ASCII and for a short text. For a huge one it needs less memory.
const WORTH_VECTORS: std::ops::Range<usize> = 64..16 << 20;

/// As `bytes.decode("utf-8", errors)`.
pub fn new<'py>(py: Python<'py>, bytes: &[u8], errors: &str) -> PyResult<Bound<'py, PyAny>> {
    if WORTH_VECTORS.contains(&bytes.len())
        && !bytes.is_ascii()
        && let Some(units) = to_ucs2(Level::new(), bytes)
    {
        let (kind, len) = (ffi::PyUnicode_2BYTE_KIND as _, units.len() as ffi::Py_ssize_t);
        // SAFETY: the call copies `len` units of two bytes. It gives a new reference, or null with an error set.
        return unsafe {
            Bound::from_owned_ptr_or_err(py, ffi::PyUnicode_FromKindAndData(kind, units.as_ptr().cast(), len))
        };
    }
    PyString::from_bytes(py, bytes).map(Bound::into_any).or_else(|_| {
        let (errors, start, len) = (CString::new(errors)?, bytes.as_ptr().cast(), bytes.len() as ffi::Py_ssize_t);
        // SAFETY: the call reads `len` bytes and a C string. It gives a new reference, or null with an error set.
        unsafe { Bound::from_owned_ptr_or_err(py, guarded::c3(ffi::PyUnicode_DecodeUTF8, start, len, errors.as_ptr())) }
    })
}

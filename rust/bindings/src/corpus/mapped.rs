//! Maps the files of a shard, and computes their checksums.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::fs::File;
use std::path::PathBuf;

use memmap2::{MmapOptions, MmapRaw};
use pyo3::ffi;
use pyo3::prelude::*;

use crate::errors::os_error;

/// A file's bytes as a read-only buffer.
///
/// Python's own `mmap` keeps a file descriptor for each mapping, with no way to give it up before 3.13. This keeps none.
#[pyclass(frozen, module = "tokenwerk._native")]
pub struct MappedFile(MmapRaw);

#[pymethods]
impl MappedFile {
    #[new]
    #[pyo3(signature = (path, /))]
    fn new(py: Python, path: PathBuf) -> PyResult<Self> {
        let mapped = py.detach(|| MmapOptions::new().map_raw_read_only(&File::open(&path)?));
        mapped.map(Self).map_err(|error| os_error(&error))
    }

    /// # Safety
    /// `view` points to a `Py_buffer` that is ours to fill.
    unsafe fn __getbuffer__(owner: Bound<'_, Self>, view: *mut ffi::Py_buffer, flags: c_int) -> PyResult<()> {
        let Self(map) = owner.get();
        let (start, len, read_only) = (map.as_mut_ptr().cast(), map.len() as ffi::Py_ssize_t, 1);
        // SAFETY: the view takes a reference to `owner`, so the mapping outlives it. A request to write is refused.
        match unsafe { ffi::PyBuffer_FillInfo(view, owner.as_ptr(), start, len, read_only, flags) } {
            0 => Ok(()),
            _ => Err(PyErr::fetch(owner.py())),
        }
    }
}

/// As `zlib.crc32`, but with the processor's instructions for it, which Python's zlib may not use.
#[pyfunction]
#[pyo3(signature = (bytes, so_far, /))]
pub fn crc32(bytes: &[u8], so_far: u32) -> u32 {
    let mut crc = crc32fast::Hasher::new_with_initial(so_far);
    crc.update(bytes);
    crc.finalize()
}

//! Lists of IDs, filled from one shared `int` for each ID. Making a new one for each token would cost more than encoding.
#![allow(unsafe_code)]

use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::PyList;
use tokenwerk::{Result, limits, memory};

use crate::guarded;

const STRIDE: usize = 64;

/// Each entry is null until it is first needed, and then owns one reference for as long as the table lives.
pub struct Ints(Box<[AtomicPtr<PyObject>]>);

impl Ints {
    pub fn new(max_id: u32) -> Result<Self> {
        let len = limits::VOCAB_ENTRIES.min(max_id as usize) + 1;
        memory::expect(len * size_of::<AtomicPtr<PyObject>>())?;
        let zeroed = Box::new_zeroed_slice(len);
        // SAFETY: an `AtomicPtr` of all zeros is a null pointer.
        Ok(Self(unsafe { zeroed.assume_init() }))
    }

    #[inline]
    pub fn list<'py>(&self, py: Python<'py>, ids: &[u32]) -> PyResult<Bound<'py, PyList>> {
        // SAFETY: the call gives a new list, or null with an error set.
        let list = unsafe { Bound::from_owned_ptr_or_err(py, guarded::c1(ffi::PyList_New, ids.len() as _)) }?;
        // SAFETY: it is a list, and no other code can reach it until we return.
        let mut slot = unsafe { (*list.as_ptr().cast::<ffi::PyListObject>()).ob_item };
        let mut ints = [ptr::null_mut(); STRIDE];
        for ids in ids.chunks(STRIDE) {
            // The table and the ints are both too large for the CPU's cache. In separate loops, their misses overlap.
            for (int, &id) in ints.iter_mut().zip(ids) {
                *int = self.0.get(id as usize).map_or(ptr::null_mut(), |entry| entry.load(Ordering::Acquire));
                memory::prefetch_address(*int);
            }
            for (&int, &id) in ints.iter().zip(ids) {
                // SAFETY: the table keeps its ints alive. Each of the list's `ids.len()` slots is given one reference,
                // and a list may be dropped with the slots that an error leaves null.
                unsafe {
                    if int.is_null() {
                        slot.write(self.first_use(py, id)?);
                    } else {
                        ffi::Py_INCREF(int);
                        slot.write(int);
                    }
                    slot = slot.add(1);
                }
            }
        }
        // SAFETY: it is a list.
        Ok(unsafe { list.cast_into_unchecked() })
    }

    /// Gives a new reference.
    #[cold]
    fn first_use(&self, py: Python, id: u32) -> PyResult<*mut PyObject> {
        // SAFETY: the call gives a new reference, or null with an error set.
        let int = unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyLong_FromUnsignedLong(id.into())) }?;
        let store = |entry: &AtomicPtr<_>| {
            entry.compare_exchange(ptr::null_mut(), int.as_ptr(), Ordering::Release, Ordering::Relaxed)
        };
        if self.0.get(id as usize).is_some_and(|entry| store(entry).is_ok()) {
            std::mem::forget(int.clone());
        }
        Ok(int.into_ptr())
    }
}

impl Drop for Ints {
    fn drop(&mut self) {
        Python::try_attach(|_| {
            // SAFETY: each entry is null or owns a reference, and this thread is attached.
            self.0.iter_mut().for_each(|entry| unsafe { ffi::Py_XDECREF(*entry.get_mut()) });
        });
    }
}

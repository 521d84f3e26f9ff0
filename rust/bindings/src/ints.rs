//! Lists of IDs, filled from one shared `int` for each ID. Making a new one for each token would cost more than encoding.
//!
//! All are made at load. Made on first use, they would show in the time of a call which tokens had come before. Made
//! in order, those of the common tokens also lie close together.
#![allow(unsafe_code)]

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyList;
use tokenwerk::memory;
use tokenwerk::spec::Spec;

use crate::objects::Object;
use crate::{convert, guarded};

const STRIDE: usize = 64;

pub struct Ints(Vec<Py<PyAny>>);

impl Ints {
    pub fn new(py: Python, spec: &Spec) -> PyResult<Self> {
        // IDs may have gaps, and a very high one must not cost memory.
        let len = (spec.max_id() as usize + 1).min((spec.vocab.len() + spec.added.len()) * 5 / 4);
        let mut ints = Vec::new();
        convert::reserve(&mut ints, len)?;
        for id in 0..len {
            ints.push(id.object(py)?.unbind());
        }
        Ok(Self(ints))
    }

    #[inline]
    pub fn list<'py>(&self, py: Python<'py>, ids: &[u32]) -> PyResult<Bound<'py, PyList>> {
        // SAFETY: the call gives a new list, or null with an error set.
        let list = unsafe { Bound::from_owned_ptr_or_err(py, guarded::c1(ffi::PyList_New, ids.len() as _)) }?;
        // SAFETY: it is a list, and no other code can reach it until we return.
        let mut slot = unsafe { (*list.as_ptr().cast::<ffi::PyListObject>()).ob_item };
        let mut ints = [std::ptr::null_mut(); STRIDE];
        for ids in ids.chunks(STRIDE) {
            // The table and the ints are both too large for the CPU's cache. In separate loops, their misses overlap.
            for (int, &id) in ints.iter_mut().zip(ids) {
                *int = self.0.get(id as usize).map_or(std::ptr::null_mut(), Py::as_ptr);
                memory::prefetch_address(*int);
            }
            for (&int, &id) in ints.iter().zip(ids) {
                // SAFETY: the table keeps its ints alive. Each of the list's `ids.len()` slots is given one reference,
                // and a list may be dropped with the slots that an error leaves null.
                unsafe {
                    if int.is_null() {
                        slot.write(id.object(py)?.into_ptr());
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
}

/// Holds the garbage collector back while many lists are made. It would read each of their IDs, again and again, and
/// could find nothing. No other Python code may run meanwhile.
pub struct CollectorPause<'py> {
    _attached: Python<'py>,
    was_on: bool,
}

impl<'py> CollectorPause<'py> {
    pub fn new(py: Python<'py>) -> Self {
        // Without a GIL, other threads would see the change.
        // SAFETY: the thread is attached.
        Self { _attached: py, was_on: !cfg!(Py_GIL_DISABLED) && unsafe { ffi::PyGC_Disable() } != 0 }
    }
}

impl Drop for CollectorPause<'_> {
    fn drop(&mut self) {
        if self.was_on {
            // SAFETY: the thread is attached.
            unsafe { ffi::PyGC_Enable() };
        }
    }
}

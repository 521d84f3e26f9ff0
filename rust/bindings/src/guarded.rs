//! Calls into Python that may run Python code, made safe against the end of the interpreter.
//!
//! Before Python 3.14, a daemon thread that asks for the GIL after the interpreter has begun to shut down is ended
//! with `pthread_exit`. That unwinds its stack, and the process aborts when the unwinding meets Rust's frames. Any
//! Python code can give up the GIL, and so can making a list, whose garbage collection runs finalizers. These calls
//! put such a thread to sleep for good, as Python 3.14 does itself. PyO3 does the same where it takes the GIL.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::hint::black_box;
use std::mem::{self, ManuallyDrop};

use pyo3::exceptions::PyAttributeError;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;

struct SleepOnUnwind;

impl Drop for SleepOnUnwind {
    fn drop(&mut self) {
        loop {
            std::thread::park();
        }
    }
}

macro_rules! guarded_call {
    ($name:ident($($argument:ident: $Type:ident),*)) => {
        /// Calls a C function, and stops the thread if Python ends it in there.
        ///
        /// # Safety
        /// That of `function`.
        #[inline]
        pub unsafe fn $name<$($Type,)* R>(function: unsafe extern "C" fn($($Type),*) -> R, $($argument: $Type),*) -> R {
            let guard = SleepOnUnwind;
            // SAFETY: a "C" function may be called as "C-unwind". The optimizer must not see which function it is,
            // or it would trust the declaration that it never unwinds, and remove the guard.
            let result = unsafe {
                mem::transmute::<unsafe extern "C" fn($($Type),*) -> R, unsafe extern "C-unwind" fn($($Type),*) -> R>(
                    black_box(function),
                )($($argument),*)
            };
            mem::forget(guard);
            result
        }
    };
}
guarded_call!(c0());
guarded_call!(c1(a: A));
guarded_call!(c2(a: A, b: B));
guarded_call!(c3(a: A, b: B, c: C));

/// # Safety
/// `function` takes any object, and gives a new reference, or null with an error set.
unsafe fn apply<'py>(
    function: unsafe extern "C" fn(*mut PyObject) -> *mut PyObject,
    object: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    // SAFETY: the caller's promise.
    unsafe { Bound::from_owned_ptr_or_err(object.py(), c1(function, object.as_ptr())) }
}

/// `operator.index(object)`.
#[inline]
pub fn index<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    // SAFETY: it is such a function.
    unsafe { apply(ffi::PyNumber_Index, object) }
}

/// The attribute, if the object has it.
pub fn attribute<'py>(object: &Bound<'py, PyAny>, name: &CStr) -> PyResult<Option<Bound<'py, PyAny>>> {
    let py = object.py();
    // SAFETY: the call gives a new reference, or null with an error set.
    match unsafe { Bound::from_owned_ptr_or_err(py, c2(ffi::PyObject_GetAttrString, object.as_ptr(), name.as_ptr())) } {
        Err(error) if error.is_instance_of::<PyAttributeError>(py) => Ok(None),
        found => found.map(Some),
    }
}

/// `function()`.
pub fn call0<'py>(function: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    // SAFETY: it is such a function.
    unsafe { apply(ffi::PyObject_CallNoArgs, function) }
}

pub fn import<'py>(py: Python<'py>, module: &CStr) -> PyResult<Bound<'py, PyAny>> {
    // SAFETY: the call gives a new reference, or null with an error set.
    unsafe { Bound::from_owned_ptr_or_err(py, c1(ffi::PyImport_ImportModule, module.as_ptr())) }
}

/// Runs the handlers of signals that have arrived, and from Python 3.12 a garbage collection that is due.
pub fn check_signals(py: Python) -> PyResult<()> {
    // SAFETY: the thread is attached.
    if unsafe { c0(ffi::PyErr_CheckSignals) } == 0 { Ok(()) } else { Err(PyErr::fetch(py)) }
}

/// The items of an iterable.
pub struct Items<'py>(ManuallyDrop<Bound<'py, PyAny>>);

impl<'py> Items<'py> {
    pub fn of(iterable: &Bound<'py, PyAny>) -> PyResult<Self> {
        // SAFETY: it is such a function.
        unsafe { apply(ffi::PyObject_GetIter, iterable) }.map(ManuallyDrop::new).map(Self)
    }
}

impl<'py> Iterator for Items<'py> {
    type Item = PyResult<Bound<'py, PyAny>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let py = self.0.py();
        // SAFETY: the object is an iterator. The call gives a new reference, or null at the end and after an error.
        let item = unsafe { Bound::from_owned_ptr_or_opt(py, c1(ffi::PyIter_Next, self.0.as_ptr())) };
        item.map(Ok).or_else(|| PyErr::take(py).map(Err))
    }
}

impl Drop for Items<'_> {
    /// A generator that is dropped half way runs its `finally` blocks.
    fn drop(&mut self) {
        // SAFETY: this gives up our one reference, which `ManuallyDrop` then leaves alone.
        unsafe { c1(ffi::Py_DecRef, self.0.as_ptr()) }
    }
}

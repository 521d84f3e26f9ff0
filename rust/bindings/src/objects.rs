//! Making Python objects. PyO3's own conversions panic when Python has no memory, and these raise `MemoryError`.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering};

use numpy::{Element, IntoPyArray, PyArray1};
use pyo3::ffi::{self, Py_ssize_t};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use crate::guarded;

pub type Made<'py> = PyResult<Bound<'py, PyAny>>;

pub trait Object<'py> {
    fn object(self, py: Python<'py>) -> Made<'py>;
}

/// Each `$make` is a call that gives a new reference, or null with an error set.
macro_rules! objects {
    ($($Type:ty: |$value:ident| $make:expr;)*) => {$(
        impl<'py> Object<'py> for $Type {
            #[inline]
            fn object(self, py: Python<'py>) -> Made<'py> {
                let $value = self;
                // SAFETY: as above. Those that take a slice copy it.
                unsafe { Bound::from_owned_ptr_or_err(py, $make) }
            }
        }
    )*};
}
objects! {
    bool: |truth| ffi::PyBool_FromLong(truth.into());
    f64: |number| ffi::PyFloat_FromDouble(number);
    i64: |number| ffi::PyLong_FromLongLong(number);
    u32: |number| ffi::PyLong_FromUnsignedLong(number.into());
    u64: |number| ffi::PyLong_FromUnsignedLongLong(number);
    usize: |number| ffi::PyLong_FromSize_t(number);
    &[u8]: |bytes| ffi::PyBytes_FromStringAndSize(bytes.as_ptr().cast(), bytes.len() as Py_ssize_t);
    &str: |text| ffi::PyUnicode_FromStringAndSize(text.as_ptr().cast(), text.len() as Py_ssize_t);
}

impl<'py, T> Object<'py> for Bound<'py, T> {
    #[inline]
    fn object(self, _: Python<'py>) -> Made<'py> {
        Ok(self.into_any())
    }
}

impl<'py, T: Object<'py>> Object<'py> for Option<T> {
    #[inline]
    fn object(self, py: Python<'py>) -> Made<'py> {
        self.map_or_else(|| Ok(py.None().into_bound(py)), |value| value.object(py))
    }
}

impl<'py, T: Object<'py>> Object<'py> for PyResult<T> {
    #[inline]
    fn object(self, py: Python<'py>) -> Made<'py> {
        self?.object(py)
    }
}

macro_rules! tuples {
    ($(($($Type:ident $index:tt),*))*) => {$(
        impl<'py, $($Type: Object<'py>),*> Object<'py> for ($($Type,)*) {
            #[inline]
            fn object(self, py: Python<'py>) -> Made<'py> {
                tuple(py, [$(self.$index.object(py)?),*])
            }
        }
    )*};
}
tuples!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4));

#[inline]
fn tuple<'py, const N: usize>(py: Python<'py>, items: [Bound<'py, PyAny>; N]) -> Made<'py> {
    // SAFETY: the call gives a new tuple, or null with an error set. Each of its slots takes over one reference.
    unsafe {
        let tuple = Bound::from_owned_ptr_or_err(py, guarded::c1(ffi::PyTuple_New, N as Py_ssize_t))?;
        (0..).zip(items).for_each(|(index, item)| ffi::PyTuple_SET_ITEM(tuple.as_ptr(), index, item.into_ptr()));
        Ok(tuple)
    }
}

pub fn list<'py>(py: Python<'py>, items: impl IntoIterator<Item: Object<'py>>) -> PyResult<Bound<'py, PyList>> {
    // SAFETY: the call gives a new list, or null with an error set.
    let list: Bound<PyList> =
        unsafe { Bound::from_owned_ptr_or_err(py, guarded::c1(ffi::PyList_New, 0))?.cast_into_unchecked() };
    items.into_iter().try_for_each(|item| list.append(item.object(py)?))?;
    Ok(list)
}

/// `function(*arguments)`, for a tuple of arguments.
pub fn call<'py>(function: &Bound<'py, PyAny>, arguments: impl Object<'py>) -> Made<'py> {
    let (py, arguments) = (function.py(), arguments.object(function.py())?);
    // SAFETY: the call checks that it got a tuple. It gives a new reference, or null with an error set.
    unsafe {
        Bound::from_owned_ptr_or_err(py, guarded::c2(ffi::PyObject_CallObject, function.as_ptr(), arguments.as_ptr()))
    }
}

pub fn empty_dict(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    // SAFETY: the call gives a new dict, or null with an error set.
    Ok(unsafe { Bound::from_owned_ptr_or_err(py, guarded::c0(ffi::PyDict_New))?.cast_into_unchecked() })
}

pub fn insert<'py>(dict: &Bound<'py, PyDict>, key: impl Object<'py>, value: impl Object<'py>) -> PyResult<()> {
    dict.set_item(key.object(dict.py())?, value.object(dict.py())?)
}

/// An array that takes over `items`.
#[inline]
pub fn array<T: Element>(py: Python<'_>, items: Vec<T>) -> PyResult<Bound<'_, PyArray1<T>>> {
    // Left to the numpy crate, the import would be unguarded, and its failure a panic.
    static IS_IMPORTED: AtomicBool = AtomicBool::new(false);
    if !IS_IMPORTED.load(Ordering::Relaxed) {
        guarded::import(py, c"numpy")?;
        IS_IMPORTED.store(true, Ordering::Relaxed);
    }
    Ok(items.into_pyarray(py))
}

//! The array and stream structs of Arrow's C interface, and the export of our own arrays.
//!
//! The Arrow crates have them too, but read only streams of whole tables, and are slow to compile.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_void};
use std::ops::Range;
use std::sync::Arc;
use std::{ptr, slice};

use arrow_schema::ffi::FFI_ArrowSchema;

/// `ArrowArrayStream`.
#[repr(C)]
pub struct Stream {
    pub get_schema: Option<unsafe extern "C" fn(*mut Self, *mut FFI_ArrowSchema) -> c_int>,
    pub get_next: Option<unsafe extern "C" fn(*mut Self, *mut Array) -> c_int>,
    pub get_last_error: Option<unsafe extern "C" fn(*mut Self) -> *const c_char>,
    pub release: Option<unsafe extern "C" fn(*mut Self)>,
    private_data: *mut c_void,
}

/// `ArrowArray`. Dropping it releases it.
#[repr(C)]
pub struct Array {
    length: i64,
    null_count: i64,
    offset: i64,
    n_buffers: i64,
    n_children: i64,
    buffers: *mut *const u8,
    children: *mut *mut Self,
    dictionary: *mut Self,
    release: Option<unsafe extern "C" fn(*mut Self)>,
    private_data: *mut c_void,
}

// SAFETY: the interface makes an array's data immutable, and ties neither reading nor releasing it to a thread.
unsafe impl Send for Array {}
// SAFETY: as above.
unsafe impl Sync for Array {}

impl Drop for Array {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: we own this array, and it has not been released.
            unsafe { release(self) }
        }
    }
}

impl Array {
    pub const RELEASED: Self = Self {
        length: 0,
        null_count: 0,
        offset: 0,
        n_buffers: 0,
        n_children: 0,
        buffers: ptr::null_mut(),
        children: ptr::null_mut(),
        dictionary: ptr::null_mut(),
        release: None,
        private_data: ptr::null_mut(),
    };

    pub fn is_released(&self) -> bool {
        self.release.is_none()
    }

    /// Where in the buffers its rows lie.
    pub fn slots(&self) -> Range<usize> {
        self.offset as usize..(self.offset + self.length) as usize
    }

    pub fn buffers(&self) -> &[*const u8] {
        if self.is_released() || self.n_buffers <= 0 {
            return &[];
        }
        // SAFETY: a live array has this many pointers to buffers.
        unsafe { slice::from_raw_parts(self.buffers, self.n_buffers as usize) }
    }
}

/// An array of numbers, or of lists if it has a child. It may be exported any number of times.
pub struct Owned {
    pub len: usize,
    /// A bit for each row, set unless the row is null.
    pub validity: Option<Vec<u8>>,
    pub values: Values,
    pub child: Option<Arc<Owned>>,
}

pub enum Values {
    Uint32(Vec<u32>),
    Int64(Vec<i64>),
}

/// What an exported array points to.
struct Lent {
    buffers: [*const u8; 2],
    /// Boxed apart and with an owner of its own, since a consumer may move it out and keep it longer.
    child: *mut Array,
    _owner: Arc<Owned>,
}

impl Owned {
    pub fn export(self: &Arc<Self>) -> Array {
        let values = match &self.values {
            Values::Uint32(values) => values.as_ptr().cast(),
            Values::Int64(values) => values.as_ptr().cast(),
        };
        let buffers = [self.validity.as_ref().map_or(ptr::null(), Vec::as_ptr), values];
        let valid = self.validity.as_ref().map_or(self.len, |bits| bits.iter().map(|b| b.count_ones() as usize).sum());
        let child = self.child.as_ref().map_or(ptr::null_mut(), |child| Box::into_raw(Box::new(child.export())));
        let lent = Box::into_raw(Box::new(Lent { buffers, child, _owner: Arc::clone(self) }));
        // SAFETY: `lent` was just allocated, and stays where it is until `release` frees it.
        let (buffers, children) = unsafe { ((&raw mut (*lent).buffers).cast(), &raw mut (*lent).child) };
        Array {
            length: self.len as i64,
            null_count: (self.len - valid) as i64,
            offset: 0,
            n_buffers: 2,
            n_children: self.child.is_some().into(),
            buffers,
            children,
            dictionary: ptr::null_mut(),
            release: Some(release),
            private_data: lent.cast(),
        }
    }
}

unsafe extern "C" fn release(array: *mut Array) {
    // SAFETY: the consumer calls this once, on an array that `export` made or a moved copy of one. Dropping the child
    // releases it, unless the consumer has moved it out and marked it so.
    unsafe {
        let lent = Box::from_raw((*array).private_data.cast::<Lent>());
        if !lent.child.is_null() {
            drop(Box::from_raw(lent.child));
        }
        (*array).release = None;
    }
}

//! Where IDs go: a list, or a count.

use crate::Result;
use crate::tables::memory;

pub trait Output {
    fn reserve(&mut self, _more: usize) -> Result<()> {
        Ok(())
    }

    /// Adds the first `len` IDs of `source`, for which room must have been reserved.
    fn put(&mut self, source: &[u32], len: usize);

    fn append(&mut self, ids: &[u32]) -> Result<()> {
        self.reserve(ids.len())?;
        self.put(ids, ids.len());
        Ok(())
    }
}

/// A copy of this fixed size costs less than a call to `memcpy`.
const SHORT_COPY: usize = 16;

impl Output for &mut Vec<u32> {
    #[inline]
    fn reserve(&mut self, more: usize) -> Result<()> {
        memory::reserve(self, more + SHORT_COPY)
    }

    #[inline(always)]
    fn put(&mut self, source: &[u32], len: usize) {
        let end = self.len() + len;
        match source.first_chunk::<SHORT_COPY>() {
            Some(chunk) if len <= SHORT_COPY => self.extend_from_slice(chunk),
            _ => self.extend_from_slice(&source[..len]),
        }
        self.truncate(end);
    }
}

impl Output for &mut usize {
    #[inline(always)]
    fn put(&mut self, _: &[u32], len: usize) {
        **self += len;
    }
}

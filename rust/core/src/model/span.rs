//! A token with its place in a piece.

use std::ops::Range;

use crate::Result;
use crate::error::over_limit;

/// A token, and the bytes of its piece that it stands for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Span {
    pub id: u32,
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline]
    pub fn new(id: u32, range: Range<usize>) -> Self {
        Self { id, start: range.start as u32, end: range.end as u32 }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Places in a piece must fit a [`Span`].
pub fn check_len(piece: &[u8]) -> Result<()> {
    let (len, limit) = (piece.len(), crate::limits::UNBROKEN_BYTES);
    match len <= limit {
        true => Ok(()),
        false => Err(over_limit!(
            limit,
            Some(len),
            "the text has a run of {len} bytes with no break, over the limit of {limit}; cut it"
        )),
    }
}

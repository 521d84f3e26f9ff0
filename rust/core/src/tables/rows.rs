//! Many short lists in one allocation.

use std::ops::Range;

use super::memory;
use crate::Result;

/// Many short lists in one allocation, such as the IDs of each text of a batch.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rows<T> {
    /// All rows end to end. Items past the last row belong to the row being built.
    pub items: Vec<T>,
    bounds: Vec<usize>,
}

impl<T> Default for Rows<T> {
    fn default() -> Self {
        Self { items: Vec::new(), bounds: vec![0] }
    }
}

impl<T: Copy> Rows<T> {
    /// The number of rows.
    #[inline]
    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Row `i` is `items[bounds[i]..bounds[i + 1]]`.
    pub fn bounds(&self) -> &[usize] {
        &self.bounds
    }

    #[inline]
    pub(crate) fn span(&self, row: usize) -> Range<usize> {
        self.bounds[row]..self.bounds[row + 1]
    }

    /// The items of one row. It panics if there is no such row.
    #[inline]
    pub fn get(&self, row: usize) -> &[T] {
        &self.items[self.span(row)]
    }

    /// The rows, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[T]> + Clone {
        self.bounds.windows(2).map(|pair| &self.items[pair[0]..pair[1]])
    }

    /// Makes room for more rows and their items, or says that memory ran out.
    #[inline]
    pub(crate) fn reserve(&mut self, rows: usize, items: usize) -> Result<()> {
        memory::reserve(&mut self.bounds, rows)?;
        memory::reserve(&mut self.items, items)
    }

    #[inline]
    pub(crate) fn end_row(&mut self) {
        self.bounds.push(self.items.len());
    }

    #[inline]
    pub(crate) fn push(&mut self, row: &[T]) {
        self.items.extend_from_slice(row);
        self.end_row();
    }

    pub(crate) fn clear(&mut self) {
        self.items.clear();
        self.bounds.truncate(1);
    }
}

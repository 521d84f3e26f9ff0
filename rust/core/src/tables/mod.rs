//! Data structures that know nothing of tokenizers' pipelines.

pub(crate) mod allocator;
pub(crate) mod bits;
pub(crate) mod byte_notation;
pub(crate) mod char_table;
pub(crate) mod classes;
pub(crate) mod index;
pub mod memory;
pub(crate) mod pieces;
pub(crate) mod rewrite;
pub(crate) mod rows;
pub(crate) mod trie;
pub(crate) mod vocab;

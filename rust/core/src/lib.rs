//! An exact, fast tokenizer engine for language models. docs/architecture.md explains how the modules fit together.

mod added;
mod batch;
pub mod budget;
pub mod cache;
pub mod corpus;
pub mod decode;
mod encode;
mod error;
mod fingerprint;
pub mod formats;
pub mod limits;
mod model;
mod normalize;
pub mod parallel;
mod pattern;
pub mod records;
pub mod simd;
pub mod spec;
mod split;
mod tables;
mod text;
mod tokenizer;
pub mod train;
mod unstable;

pub use added::Policy;
pub use batch::Block;
pub use encode::{Encoder, Input, Located, Seam};
pub use error::{Error, IoError, Message, Part, Place, Result};
pub use tables::allocator::Allocator;
#[doc(hidden)]
pub use tables::memory;
pub use tables::rows::Rows;
pub use text::Text;
pub use tokenizer::{Path, Tokenizer};

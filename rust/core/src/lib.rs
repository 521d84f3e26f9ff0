//! An exact, fast tokenizer engine for language models. docs/architecture.md explains how the modules fit together.

mod added;

pub mod budget;
pub mod cache;
pub mod corpus;
pub mod decode;
pub mod encode;
mod error;
pub mod export;
pub mod formats;
pub mod limits;
mod model;
pub mod model_input;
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

pub use added::Policy;
pub use encode::{Encoder, Input, Located, Seam, Strategy};
pub use error::{Error, IoError, Message, Part, Place, Result};
#[doc(hidden)]
pub use model::bpe::tuned_live_merges;
pub use tables::allocator::Allocator;
#[doc(hidden)]
pub use tables::memory;
pub use tables::rows::Rows;
pub use text::Text;
pub use tokenizer::Tokenizer;

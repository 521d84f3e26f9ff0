//! An exact, fast tokenizer engine for language models. docs/architecture.md explains how the modules fit together.

mod added;
pub mod budget;
pub mod corpus;
pub mod decode;
mod error;
mod fingerprint;
pub mod formats;
pub mod limits;
mod normalize;
pub mod parallel;
mod pattern;
pub mod records;
pub mod simd;
pub mod spec;
mod split;
mod tables;
mod text;
pub mod train;

pub use added::Policy;
pub use error::{Error, Result};
pub use tables::rows::Rows;
pub use text::Text;

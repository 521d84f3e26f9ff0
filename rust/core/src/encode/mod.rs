//! From text to IDs. [`Tokenizer`](crate::Tokenizer) has the everyday calls, and this module has the others.
//!
//! - An [`Encoder`] counts, gives offsets, and keeps what it learns from one text to the next.
//! - [`encode_sampled`] gives a random segmentation, and [`merge_steps()`] shows how BPE reaches the usual one.
//! - [`encode_piece`], [`encode_bytes`] and [`encode_with_unstable`] are tiktoken's calls for bytes and for unfinished
//!   text.

mod align;
pub(crate) mod batch;
mod encoder;
mod input;
mod locate;
mod merge_steps;
mod output;
mod pipeline;
mod resolve;
mod sampling;
mod scratch;
mod seams;
mod sinks;
mod strategy;
mod unstable;

pub use align::Aligned;
pub use batch::IdBlock;
pub use encoder::Encoder;
pub(crate) use encoder::{Compiled, STRETCH};
pub use input::{Gate, Input};
pub use locate::Located;
pub use merge_steps::{Merge, PieceMerges, merge_steps, token_merges};
pub use sampling::{Sampling, encode_sampled};
pub use seams::Seam;
pub use strategy::Strategy;
pub use unstable::{encode_bytes, encode_piece, encode_with_unstable};

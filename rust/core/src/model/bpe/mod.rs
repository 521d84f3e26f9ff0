//! Byte-pair encoding: a plain merge that is always right, and a fast one that is proved for the vocabulary at load.

mod cuts;
mod fast;
mod heap;
mod lanes;
mod live;
mod merger;
mod order;
mod pairs;
mod plain;
mod stitch;
mod units;
mod whole_chars;

pub use cuts::Cuts;
pub use fast::{Fast, tuned_live_merges};
pub use heap::Heap;
pub use merger::Merger;
pub use plain::{MergeIndex, Plain};

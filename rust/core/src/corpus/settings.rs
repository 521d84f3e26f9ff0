//! How documents go into a shard.

/// How a [`Packer`](super::Packer) frames and stores documents, and what it tolerates.
#[derive(Debug, Clone, Copy)]
pub struct Settings {
    /// The ID to put before each document.
    pub bos: Option<u32>,
    /// The ID to put after each document.
    pub eos: Option<u32>,
    /// Whether IDs take 16 bits. The caller has made sure that they fit.
    pub narrow: bool,
    /// How many bad records are listed and left out before one stops the work.
    pub may_skip: usize,
    /// The most threads that encode at once.
    pub threads: usize,
}

//! How documents go into a shard.

#[derive(Debug, Clone, Copy)]
pub struct Settings {
    /// IDs to put before and after each document.
    pub bos: Option<u32>,
    pub eos: Option<u32>,
    /// Whether IDs take 16 bits. The caller has made sure that they fit.
    pub narrow: bool,
    /// How many bad records are listed and left out before one stops the work.
    pub may_skip: usize,
    pub threads: usize,
}

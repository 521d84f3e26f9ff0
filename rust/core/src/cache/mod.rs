//! Remembering the tokens of pieces. Keys are the pieces' own bytes, so a hit is always right.

mod allowance;
mod long;
mod short;
mod table;

pub(crate) use allowance::revision;
pub use allowance::{Limits, limits, set_limits, usage};
pub(crate) use long::LongCache;
pub(crate) use short::{Found, Shared, ShortCache};

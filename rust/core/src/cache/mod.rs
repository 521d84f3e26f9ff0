//! Remembering the tokens of pieces that the vocabulary's index lacks. Keys are the pieces' own bytes, so a hit is
//! always right.
//!
//! The time of a call shows which pieces were known. So all that a call learns ends with it, unless the process has
//! chosen [`Limits::across_calls`].

mod allowance;
mod key;
mod recent;
mod shared;
mod table;

pub(crate) use allowance::revision;
pub use allowance::{Limits, limits, set_limits, usage};
pub(crate) use key::Key;
pub(crate) use recent::Recent;
pub(crate) use shared::{Cache, Hold};
pub(crate) use table::{Entry, MAX_IDS, View};

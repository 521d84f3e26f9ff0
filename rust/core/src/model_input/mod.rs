//! Encoded texts as a model takes them: framed by its template, cut to a length and padded to a rectangle.

mod layout;
mod prepare;

pub use layout::{Layout, Shorten};
pub use prepare::{ModelInput, prepare};

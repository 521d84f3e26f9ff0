//! Texts as a model takes them: framed by its template, cut to a length or into windows, and padded.
//!
//! [`Encoded`] holds the tokens of the texts, and [`ModelInput`] lays them out in rows. All is as in `tokenizers`.

mod encoded;
mod encoding;
mod layout;
mod rows;

pub use encoded::{Encoded, Sample, Samples};
pub use encoding::encoding_states;
pub use layout::{Layout, Padding, Shorten};
pub use rows::{Arrays, ModelInput};

//! Vocabulary files: each is read into a [`Spec`](crate::spec::Spec), and two can be written from one.

mod bare;
mod detect;
mod file;
mod json;
pub mod ranks;
mod read;
mod roles;
mod save;
mod sentencepiece;
mod settings;
mod tekken;
mod tokenizer_json;
mod usage;

pub use detect::Format;
pub use read::{Companions, read};
pub use roles::role_candidates;
pub use usage::{Side, Usage};

use crate::Error;

/// Says that an error lies in a file beside the vocabulary.
fn in_file(name: &str) -> impl FnOnce(Error) -> Error {
    move |error| error.within(format_args!("in its {name}"))
}

//! Vocabulary files: each is read into a [`Spec`](crate::spec::Spec). To write one, see [`export`](crate::export).

mod added;
mod bare;
mod companions;
mod detect;
mod file;
pub mod gguf;
pub(crate) mod json;
pub mod ranks;
mod read;
mod roles;

mod sentencepiece;
mod settings;
mod tekken;
pub(crate) mod tokenizer_json;
mod usage;

pub use companions::Companions;
pub use detect::Format;
pub use read::read;
pub use roles::role_candidates;
pub use usage::{Side, Usage};

use crate::Error;

/// Says that an error lies in a file beside the vocabulary.
fn in_file(name: &str) -> impl FnOnce(Error) -> Error {
    move |error| error.within(format_args!("in its {name}"))
}

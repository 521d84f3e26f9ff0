//! Vocabulary files: each is read into a [`Spec`](crate::spec::Spec). To write one, see [`export`](crate::export).

mod added;
mod bare;
mod classes;
mod companions;
mod detect;
mod file;
mod folder;
pub mod gguf;
pub(crate) mod json;
mod mistral;
mod model_config;
mod more_tokens;
pub mod ranks;
mod read;
mod roles;
mod sentencepiece;
mod settings;
mod settings_tokens;
mod tekken;
pub(crate) mod tokenizer_json;
mod usage;

pub use classes::class_names;
pub use companions::{Companions, Scope};
pub use detect::Format;
pub use more_tokens::with_tokens;
pub use read::{check_class, read};
pub use roles::role_candidates;
pub use usage::{Side, Usage};

use crate::Error;

/// Says that an error lies in a file beside the vocabulary.
fn in_file(name: &str) -> impl FnOnce(Error) -> Error {
    move |error| error.within(format_args!("in its {name}"))
}

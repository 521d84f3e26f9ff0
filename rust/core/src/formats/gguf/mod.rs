//! The tokenizer in the header of a GGUF file, which is llama.cpp's format for a whole model.
//!
//! The reference is llama.cpp, also where it differs from the tokenizer that the file was converted from.

mod added;
mod header;
mod merges;
mod pre;
mod refusal;
mod roles;
mod scored;
mod settings;
mod tokens;
mod wordpiece;

use header::Header;
pub use header::{begins, header_len};
use roles::Roles;
use settings::Algorithm;
use tokens::{Tokens, names_for_empty};

use super::Usage;
use crate::Result;
use crate::error::invalid;
use crate::spec::Spec;

/// `file` need hold no more than the header.
pub(super) fn read(file: &[u8]) -> Result<(Spec, Usage)> {
    let header = Header::read(file)?;
    let algorithm = Algorithm::of(&header)?;
    let missing = || invalid!("this GGUF file has no tokenizer.ggml.tokens; convert the model again");
    let texts = header.texts("tokenizer.ggml.tokens")?.ok_or_else(missing)?;
    let for_empty = names_for_empty(&texts);
    let tokens = Tokens::new(&header, &texts, &for_empty)?;
    let roles = Roles::new(&header, &tokens, algorithm);
    let spec = match algorithm {
        Algorithm::Spm => scored::read_bpe(&header, &tokens)?,
        Algorithm::Bpe(pre) => merges::read(&header, &tokens, pre)?,
        Algorithm::Wpm => wordpiece::read(&tokens, roles.required("unknown")?)?,
        Algorithm::Ugm => scored::read_unigram(&header, &tokens, roles.required("unknown")?)?,
    };
    Ok((Spec { added: added::added_tokens(&header, &tokens)?, template: roles.template()?, ..spec }, roles.usage()?))
}

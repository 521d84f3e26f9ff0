//! The files that lie beside a vocabulary.

/// The content of the files that lie beside a vocabulary.
#[derive(Default, Clone, Copy)]
pub struct Companions<'a> {
    pub merges: Option<&'a [u8]>,
    pub tokenizer_config: Option<&'a [u8]>,
    pub special_tokens_map: Option<&'a [u8]>,
    pub added_tokens: Option<&'a [u8]>,
    /// The settings give a [`Usage`](super::Usage), and add no token to the vocabulary file's own.
    pub only_usage: bool,
}

//! The files that lie beside a vocabulary.

/// The content of the files that lie beside a vocabulary.
#[derive(Default, Clone, Copy)]
pub struct Companions<'a> {
    /// merges.txt, which a vocab.json needs.
    pub merges: Option<&'a [u8]>,
    /// tokenizer_config.json, with added tokens, roles and chat templates.
    pub tokenizer_config: Option<&'a [u8]>,
    /// special_tokens_map.json, in which older models give tokens their roles.
    pub special_tokens_map: Option<&'a [u8]>,
    /// added_tokens.json, in which older models list their added tokens.
    pub added_tokens: Option<&'a [u8]>,
    /// The settings give a [`Usage`](super::Usage), and add no token to the vocabulary file's own.
    pub only_usage: bool,
}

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
    /// The model's config.json, whose type of model implies a tokenizer class.
    pub model_config: Option<&'a [u8]>,
    /// chat_template.json, in which a processor for images or sound keeps the model's chat template.
    pub processor_template: Option<&'a [u8]>,
    /// A tekken.json beside a tokenizer.json. It has the pattern that Mistral's model was trained with.
    pub tekken: Option<&'a [u8]>,
    /// How much these files have to say.
    pub scope: Scope,
}

/// What is being loaded, which decides how far the settings count.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// A model's folder. Its settings and its class decide the IDs together with the vocabulary file.
    #[default]
    Folder,
    /// One file, which keeps its own IDs. The settings give only a [`Usage`](super::Usage).
    File,
    /// A tokenizer.json that transformers' object has written, so its class has shaped it already.
    Object,
}

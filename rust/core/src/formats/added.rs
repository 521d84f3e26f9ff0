//! Added tokens in JSON.

use serde::{Deserialize, Serialize};

use crate::spec::{AddedToken, Matching};

/// An added token as tokenizer.json and tokenizer_config.json write it.
#[derive(Default, Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Added {
    pub id: Option<u32>,
    pub content: String,
    pub single_word: bool,
    pub lstrip: bool,
    pub rstrip: bool,
    pub normalized: Option<bool>,
    pub special: bool,
}

impl Added {
    pub fn numbered(self, id: u32) -> AddedToken {
        let Self { content, single_word, lstrip, rstrip, special, .. } = self;
        let matching = if self.normalized.unwrap_or(!special) { Matching::Normalized } else { Matching::Raw };
        AddedToken { content, id, special, matching, single_word, lstrip, rstrip }
    }
}

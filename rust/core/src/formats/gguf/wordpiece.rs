//! The model `bert`. Its tokens have `▁` at the start of a word, where a vocab.txt has `##` everywhere else.

use super::tokens::{Token, Tokens};
use crate::spec::{Decoder, Model, Normalizer, Pattern, PreTokenizer, Prepend, Spec, WordPiece};
use crate::{Result, limits};

pub fn read(tokens: &Tokens, unknown: &Token) -> Result<Spec> {
    let model = WordPiece { unknown: Some(unknown.id), prefix: String::new(), max_chars: limits::UNBROKEN_BYTES };
    // Metaspace gives no marker to a word that begins with one, so such a word gets its second here.
    let double_marker = Normalizer::Replace { pattern: Pattern::Literal(" ▁".into()), content: " ▁▁".into() };
    Ok(Spec {
        normalizers: vec![Normalizer::LlamaCppBert, Normalizer::Prepend(" ".into()), double_marker],
        pre_tokenizers: vec![
            PreTokenizer::WhitespaceSplit,
            PreTokenizer::Metaspace { marker: '▁', prepend: Prepend::Always, split: false },
        ],
        decoders: Some(vec![Decoder::Metaspace { marker: '▁', strip_first: true }]),
        ..Spec::new(tokens.vocab(|_| false)?, Model::WordPiece(model))
    })
}

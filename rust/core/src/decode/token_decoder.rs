//! What decoders do to one token.

use std::borrow::Cow;

use crate::Result;
use crate::pattern::Searcher;

/// SentencePiece's sign for a space.
const MARKER: char = '▁';

/// WordPiece's tidying of English, in order. A token has its leading space by then, and its neighbours are not seen.
const CLEANUP: [(&str, &str); 11] = [
    (" .", "."),
    (" ?", "?"),
    (" !", "!"),
    (" ,", ","),
    (" ' ", "'"),
    (" n't", "n't"),
    (" 'm", "'m"),
    (" do not", " don't"),
    (" 's", "'s"),
    (" 've", "'ve"),
    (" 're", "'re"),
];

/// Where a token stands in its text.
#[derive(Clone, Copy)]
pub struct TokenPosition {
    pub first: bool,
    pub last: bool,
}

impl TokenPosition {
    pub const MIDDLE: Self = Self { first: false, last: false };
}

pub enum TokenDecoder {
    /// A space before each token but the first.
    Space,
    Replace(Searcher, String),
    Strip {
        content: char,
        start: usize,
        stop: usize,
    },
    Metaspace {
        marker: char,
        strip_first: bool,
    },
    WordPiece {
        prefix: String,
        cleanup: bool,
    },
    WordSuffix(String),
    SentencePiece {
        strip_first: bool,
    },
}

impl TokenDecoder {
    /// Whether a token can look different in this place than in the middle.
    pub fn depends_on(&self, place: TokenPosition) -> bool {
        match *self {
            Self::Replace(..) | Self::Strip { .. } => false,
            Self::Space | Self::WordPiece { .. } => place.first,
            Self::Metaspace { strip_first, .. } | Self::SentencePiece { strip_first } => strip_first && place.first,
            Self::WordSuffix(_) => place.last,
        }
    }

    pub fn apply(&self, token: &str, place: TokenPosition) -> Result<String> {
        Ok(match self {
            Self::Space if place.first => token.to_owned(),
            Self::Space => [" ", token].concat(),
            Self::Replace(searcher, content) => {
                let (mut replaced, mut done) = (String::new(), 0);
                searcher.for_each(token, |matched| {
                    replaced.extend([&token[done..matched.start], content]);
                    done = matched.end;
                    Ok(())
                })?;
                replaced + &token[done..]
            }
            &Self::Strip { content, start, stop } => {
                let width = content.len_utf8();
                let rest = &token[width * token.chars().take(start).take_while(|&c| c == content).count()..];
                rest[..rest.len() - width * rest.chars().rev().take(stop).take_while(|&c| c == content).count()].into()
            }
            Self::Metaspace { marker, .. } => token.replace(*marker, if self.depends_on(place) { "" } else { " " }),
            Self::WordPiece { prefix, cleanup } => {
                let mut word: Cow<str> = match token.strip_prefix(prefix) {
                    _ if place.first => token.into(),
                    Some(rest) => rest.into(),
                    None => [" ", token].concat().into(),
                };
                if *cleanup && (word.contains(['.', '?', '!', ',', '\'']) || word.contains(" do not")) {
                    CLEANUP.iter().for_each(|(old, new)| word = word.replace(old, new).into());
                }
                word.into_owned()
            }
            Self::WordSuffix(suffix) => token.replace(suffix, if place.last { "" } else { " " }),
            Self::SentencePiece { .. } => {
                token.strip_prefix(MARKER).filter(|_| self.depends_on(place)).unwrap_or(token).replace(MARKER, " ")
            }
        })
    }
}

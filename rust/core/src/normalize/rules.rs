//! Normalizers that change a character by looking at no more than the marks around it, in their plainest form.

use std::iter::once;

use unicode_categories::UnicodeCategories;
use unicode_normalization_alignments::char::{canonical_combining_class, is_combining_mark};
use unicode_normalization_alignments::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use super::llama_cpp;
use crate::spec::Form;

#[derive(Clone, Copy)]
pub enum Rule {
    Unicode(Form),
    Lowercase,
    StripAccents,
    Nmt,
    Bert { clean_text: bool, space_han: bool, strip_accents: bool, lowercase: bool },
    LlamaCppBert,
}

/// How far a character's result depends on what precedes it.
#[derive(Clone, Copy, PartialEq)]
pub enum Bond {
    /// Not at all, and what precedes does not depend on it.
    Free,
    /// It may change places with another mark.
    Reorders,
    /// It may also combine with what precedes it.
    Combines,
}

impl Rule {
    pub const COUNT: usize = 24;

    /// A number of its own, below [`Rule::COUNT`].
    pub fn number(self) -> usize {
        match self {
            Self::Bert { clean_text, space_han, strip_accents, lowercase } => {
                [clean_text, space_han, strip_accents, lowercase]
                    .into_iter()
                    .fold(0, |bits, flag| 2 * bits + usize::from(flag))
            }
            Self::Unicode(form) => 16 + form as usize,
            Self::Lowercase => 20,
            Self::StripAccents => 21,
            Self::Nmt => 22,
            Self::LlamaCppBert => 23,
        }
    }

    pub fn apply(self, text: &str, out: &mut String) {
        match self {
            Self::Unicode(Form::Nfc) => out.extend(text.nfc().map(|(c, _)| c)),
            Self::Unicode(Form::Nfd) => out.extend(text.nfd().map(|(c, _)| c)),
            Self::Unicode(Form::Nfkc) => out.extend(text.nfkc().map(|(c, _)| c)),
            Self::Unicode(Form::Nfkd) => out.extend(text.nfkd().map(|(c, _)| c)),
            // One character at a time, as the reference does: a final sigma is not told apart.
            Self::Lowercase => out.extend(text.chars().flat_map(char::to_lowercase)),
            Self::StripAccents => out.extend(text.chars().filter(|&c| !is_combining_mark(c))),
            Self::Nmt => out.extend(text.chars().filter_map(nmt)),
            Self::LlamaCppBert => {
                for (c, is_punctuation) in text.chars().filter_map(llama_cpp::bert_char) {
                    let space = (is_punctuation || is_han(c)).then_some(' ');
                    out.extend([space, Some(c), space].into_iter().flatten());
                }
            }
            Self::Bert { clean_text, space_han, strip_accents, lowercase } => {
                let cleaned = text.chars().filter_map(|c| if clean_text { bert_clean(c) } else { Some(c) });
                let spaced = cleaned.flat_map(|c| {
                    let space = (space_han && is_han(c)).then_some(' ');
                    [space, Some(c), space].into_iter().flatten()
                });
                let push = |c: char| if lowercase { out.extend(c.to_lowercase()) } else { out.push(c) };
                if strip_accents {
                    spaced.nfd().map(|(c, _)| c).filter(|c| !c.is_mark_nonspacing()).for_each(push);
                } else {
                    spaced.for_each(push);
                }
            }
        }
    }

    /// Whether the rule's last act is to lowercase.
    pub fn lowercases(self) -> bool {
        matches!(self, Self::Lowercase | Self::LlamaCppBert | Self::Bert { lowercase: true, .. })
    }

    pub fn bond(self, c: char) -> Bond {
        let is_mark = |c| canonical_combining_class(c) != 0;
        match self {
            Self::Unicode(form) => {
                let compatible = matches!(form, Form::Nfkc | Form::Nfkd);
                let first = if compatible { once(c).nfkd().next() } else { once(c).nfd().next() }.map_or(c, |(c, _)| c);
                if matches!(form, Form::Nfc | Form::Nfkc) && is_nfc_quick(once(first)) == IsNormalized::Maybe {
                    Bond::Combines
                } else if is_mark(first) {
                    Bond::Reorders
                } else {
                    Bond::Free
                }
            }
            // Most marks are removed, and their order cannot matter. Only those that stay are bound.
            Self::Bert { strip_accents: true, .. }
                if once(c).nfd().any(|(c, _)| is_mark(c) && !c.is_mark_nonspacing()) =>
            {
                Bond::Combines
            }
            _ => Bond::Free,
        }
    }
}

fn nmt(c: char) -> Option<char> {
    match u32::from(c) {
        0x01..=0x08 | 0x0B | 0x0E..=0x1F | 0x7F | 0x8F | 0x9F => None,
        0x09 | 0x0A | 0x0C | 0x0D | 0x1680 | 0x200B..=0x200F | 0x2028 | 0x2029 | 0x2581 | 0xFEFF | 0xFFFD => Some(' '),
        _ => Some(c),
    }
}

fn bert_clean(c: char) -> Option<char> {
    match c {
        '\t' | '\n' | '\r' => Some(' '),
        _ if c == char::REPLACEMENT_CHARACTER || c.is_other() => None,
        _ => Some(if c.is_whitespace() { ' ' } else { c }),
    }
}

/// The reference's list, which starts Extension E at U+2B920 where Unicode has U+2B820.
fn is_han(c: char) -> bool {
    matches!(u32::from(c), 0x3400..=0x4DBF | 0x4E00..=0x9FFF | 0xF900..=0xFAFF | 0x20000..=0x2A6DF
        | 0x2A700..=0x2B81F | 0x2B920..=0x2CEAF | 0x2F800..=0x2FA1F)
}

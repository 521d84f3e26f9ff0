//! The symbols that merging starts from.

use super::pairs::{EDGE, Symbol, symbol_of_byte};
use super::whole_chars::WholeChars;
use crate::model::Lexicon;
use crate::spec::{Alphabet, Bpe, Priority};
use crate::tables::rows::Rows;

pub enum Units {
    Bytes {
        /// Which bytes are tokens, unless all are.
        known: Option<Box<[bool; 256]>>,
        whole_chars: Option<WholeChars>,
    },
    Chars {
        /// By code point. [`EDGE`] stands for an unknown character.
        symbols: Vec<Symbol>,
        /// Unknown characters become the symbols of their bytes.
        fallback: bool,
    },
}

pub fn only_char(token: &[u8]) -> Option<char> {
    str::from_utf8(token).ok()?.parse().ok()
}

impl Units {
    /// Also gives the ID of each symbol so far.
    pub fn new(bpe: &Bpe, lexicon: Lexicon) -> (Self, Vec<u32>) {
        let mut ids = vec![0; 1 + 256];
        if bpe.alphabet == Alphabet::Bytes {
            let mut known = Box::new([false; 256]);
            for (id, token) in lexicon.iter() {
                if let [byte] = *token {
                    (known[usize::from(byte)], ids[symbol_of_byte(byte) as usize]) = (true, id);
                }
            }
            return (Self::Bytes { known: known.contains(&false).then_some(known), whole_chars: None }, ids);
        }
        let mut symbols = vec![EDGE; char::MAX as usize + 1];
        for (id, c) in lexicon.iter().filter_map(|(id, token)| Some((id, only_char(token)?))) {
            symbols[c as usize] = ids.len() as Symbol;
            ids.push(id);
        }
        let bytes = bpe.byte_fallback.then(|| lexicon.fallback(&std::array::from_fn::<_, 256, _>(|byte| byte as u8)));
        let mut units = Self::Chars { symbols, fallback: false };
        if let Some(bytes) = bytes.flatten()
            && units.unknowns_never_merge(bpe, lexicon, &bytes)
            && let Self::Chars { fallback, .. } = &mut units
        {
            ids[1..=256].copy_from_slice(&bytes);
            *fallback = true;
        }
        (units, ids)
    }

    /// The symbols of the units that are tokens.
    pub fn symbols(&self, first_merged: usize) -> impl Iterator<Item = Symbol> {
        let bytes = (0..=255).filter(|&byte| matches!(self, Self::Bytes { .. }) && self.knows_all(&[byte]));
        bytes.map(symbol_of_byte).chain(symbol_of_byte(255) + 1..first_merged as Symbol)
    }

    /// Whether no merge can take in a unit that is not a token, or one of the `stand_ins` that it becomes.
    pub fn unknowns_never_merge(&self, bpe: &Bpe, lexicon: Lexicon, stand_ins: &[u32]) -> bool {
        match &bpe.priority {
            Priority::List(merges) => {
                let stand_ins: foldhash::HashSet<_> = stand_ins.iter().collect();
                stand_ins.is_empty() || !merges.iter().flat_map(|merge| &merge[..2]).any(|id| stand_ins.contains(id))
            }
            _ => lexicon.iter().all(|(_, token)| self.knows_all(token)),
        }
    }

    #[inline]
    pub fn knows_all(&self, text: &[u8]) -> bool {
        match self {
            Self::Bytes { known, .. } => {
                known.as_ref().is_none_or(|known| text.iter().all(|&byte| known[usize::from(byte)]))
            }
            Self::Chars { symbols, .. } => chars(text).all(|(code, _)| symbols[code] != EDGE),
        }
    }

    /// Adds a row for `piece`, or an empty one if it has a unit that only the plain path can deal with.
    #[inline]
    pub fn push(&self, piece: &[u8], rows: &mut Rows<Symbol>) {
        let (start, items) = (rows.items.len(), &mut rows.items);
        let bytes = |items: &mut Vec<_>, bytes: &[u8]| items.extend(bytes.iter().copied().map(symbol_of_byte));
        match self {
            Self::Bytes { .. } if !self.knows_all(piece) => {}
            Self::Bytes { whole_chars: Some(whole_chars), .. } if !piece.is_ascii() => whole_chars.push(piece, items),
            Self::Bytes { .. } => bytes(items, piece),
            Self::Chars { symbols, fallback } => {
                for (code, spelling) in chars(piece) {
                    match symbols[code] {
                        EDGE if *fallback => bytes(items, spelling),
                        EDGE => {
                            items.truncate(start);
                            break;
                        }
                        symbol => items.push(symbol),
                    }
                }
            }
        }
        items.push(EDGE);
        rows.end_row();
    }
}

/// Each character's code point and bytes. Pieces and tokens of a model of characters are UTF-8, so nothing is checked.
#[inline(always)]
fn chars(mut text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    std::iter::from_fn(move || {
        let tail = |byte: u8| usize::from(byte & 0x3F);
        let (code, len) = match *text {
            [] => return None,
            [a @ ..0x80, ..] => (a.into(), 1),
            [a @ ..0xE0, b, ..] => (tail(a) << 6 | tail(b), 2),
            [a @ ..0xF0, b, c, ..] => (tail(a & 0xF) << 12 | tail(b) << 6 | tail(c), 3),
            [a, b, c, d, ..] => (tail(a & 7) << 18 | tail(b) << 12 | tail(c) << 6 | tail(d), 4),
            _ => return None,
        };
        Some((code, text.split_off(..len)?))
    })
}

//! The symbols that merging starts from.

use super::pairs::{EDGE, Symbol, symbol_of_byte};
use super::whole_chars::WholeChars;
use crate::model::{AllowedVocab, SPACE_MARKER};
use crate::spec::{Alphabet, Bpe, Priority};
use crate::tables::rows::Rows;
use crate::text::only_char;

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

/// A byte that UTF-8 never holds.
const MARKER_BYTE: u8 = 0xC0;

/// The commonest characters take the symbols of bytes that then never stand in for one. Pairs of those need no hashing.
fn low_symbol(c: char) -> Option<Symbol> {
    if c == SPACE_MARKER { Some(MARKER_BYTE) } else { u8::try_from(c).ok().filter(u8::is_ascii) }.map(symbol_of_byte)
}

impl Units {
    /// Also gives the ID of each symbol so far.
    pub fn new(bpe: &Bpe, allowed: AllowedVocab) -> (Self, Vec<u32>) {
        let mut ids = vec![0; 1 + 256];
        if bpe.alphabet == Alphabet::Bytes {
            let mut known = Box::new([false; 256]);
            for (id, token) in allowed.iter() {
                if let [byte] = *token {
                    (known[usize::from(byte)], ids[symbol_of_byte(byte) as usize]) = (true, id);
                }
            }
            return (Self::Bytes { known: known.contains(&false).then_some(known), whole_chars: None }, ids);
        }
        let mut symbols = vec![EDGE; char::MAX as usize + 1];
        for (id, c) in allowed.iter().filter_map(|(id, token)| Some((id, only_char(token)?))) {
            match low_symbol(c) {
                Some(symbol) => (symbols[c as usize], ids[symbol as usize]) = (symbol, id),
                None => {
                    symbols[c as usize] = ids.len() as Symbol;
                    ids.push(id);
                }
            }
        }
        let bytes = bpe.byte_fallback.then(|| allowed.fallback(&std::array::from_fn::<_, 256, _>(|byte| byte as u8)));
        let mut units = Self::Chars { symbols, fallback: false };
        if let Some(bytes) = bytes.flatten()
            && units.unknowns_never_merge(bpe, allowed, &bytes)
            && let Self::Chars { symbols, fallback } = &mut units
        {
            let is_free =
                |byte: u8| if byte.is_ascii() { symbols[usize::from(byte)] == EDGE } else { byte != MARKER_BYTE };
            for (byte, id) in (0..=255).zip(bytes).filter(|&(byte, _)| is_free(byte)) {
                ids[symbol_of_byte(byte) as usize] = id;
            }
            *fallback = true;
        }
        (units, ids)
    }

    /// The symbols of the units that are tokens.
    pub fn symbols(&self, first_merged: usize) -> impl Iterator<Item = Symbol> {
        let is_token = move |byte: u8| match self {
            Self::Bytes { .. } => self.knows_all(&[byte]),
            Self::Chars { .. } if byte == MARKER_BYTE => {
                self.knows_all(SPACE_MARKER.encode_utf8(&mut [0; 4]).as_bytes())
            }
            Self::Chars { .. } => byte.is_ascii() && self.knows_all(&[byte]),
        };
        (0..=255)
            .filter(move |&byte| is_token(byte))
            .map(symbol_of_byte)
            .chain(symbol_of_byte(255) + 1..first_merged as Symbol)
    }

    /// Whether no merge can take in a unit that is not a token, or one of the `stand_ins` that it becomes.
    pub fn unknowns_never_merge(&self, bpe: &Bpe, allowed: AllowedVocab, stand_ins: &[u32]) -> bool {
        match &bpe.priority {
            Priority::List(merges) => {
                let stand_ins: foldhash::HashSet<_> = stand_ins.iter().collect();
                stand_ins.is_empty() || !merges.iter().flat_map(|merge| &merge[..2]).any(|id| stand_ins.contains(id))
            }
            _ => allowed.iter().all(|(_, token)| self.knows_all(token)),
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
            Self::Bytes { .. } if push_short_ascii(piece, items) => {}
            Self::Bytes { whole_chars: Some(whole_chars), .. } if !piece.is_ascii() => whole_chars.push(piece, items),
            Self::Bytes { .. } => bytes(items, piece),
            Self::Chars { symbols, fallback } => {
                for (code, utf8) in chars(piece) {
                    match symbols[code] {
                        EDGE if *fallback => bytes(items, utf8),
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

/// Appends the symbols of an ASCII piece of 4 to 16 bytes, in four steps that may overlap. A loop over the bytes would
/// end where the processor does not expect it.
#[inline(always)]
fn push_short_ascii(piece: &[u8], symbols: &mut Vec<Symbol>) -> bool {
    if !(4..=16).contains(&piece.len()) {
        return false;
    }
    let (start, mut all) = (symbols.len(), 0);
    symbols.extend_from_slice(&[EDGE; 16]);
    for step in 0..4 {
        let at = (4 * step).min(piece.len() - 4);
        let four: [u8; 4] = *piece[at..].first_chunk().expect("within the piece");
        all |= u32::from_ne_bytes(four);
        symbols[start + at..start + at + 4].copy_from_slice(&four.map(symbol_of_byte));
    }
    let is_ascii = all & 0x8080_8080 == 0;
    symbols.truncate(start + if is_ascii { piece.len() } else { 0 });
    is_ascii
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

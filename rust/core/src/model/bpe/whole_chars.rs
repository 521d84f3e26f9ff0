//! Starting a byte-level merge from whole characters, where that provably changes nothing.
//!
//! Until a character's own merges are done, one of them is on offer, so no merge happens that comes after the last
//! of them. Starting from the whole character is therefore the same, unless an earlier merge joins a neighbour to the
//! character or to one of its ends. For each character, we keep the neighbouring bytes with which that could happen.

use std::hint::select_unpredictable;

use foldhash::HashMap;

use super::pairs::{LiveMerge, SYMBOL_BITS, Symbol, symbol_of_byte};
use crate::text::only_char;

/// Stands for the neighbour at either end of a piece. UTF-8 never holds it.
const NO_BYTE: u8 = 0xFF;

/// Bit sets of the bytes before and after a character that could merge with it too early.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Rivals([[u64; 4]; 2]);

impl Rivals {
    #[inline(always)]
    fn has(&self, side: usize, byte: u8) -> bool {
        self.0[side][usize::from(byte / 64)] >> (byte % 64) & 1 == 1
    }
}

pub struct WholeChars {
    /// For each character of two or three bytes: its symbol, below the index of its rivals. Zero if it has none.
    entries: Box<[u32; 1 << 16]>,
    rivals: Vec<Rivals>,
}

impl WholeChars {
    pub fn new(merges: &[LiveMerge]) -> Option<Self> {
        let is_short = |token: &[u8]| token.len() <= 3 && !token.is_ascii();
        let short: HashMap<_, _> =
            merges.iter().filter(|merge| is_short(merge.token)).map(|merge| (merge.merged, merge)).collect();
        // For the left or the right end of a character: the first merge with each byte that can lie beside it.
        let mut first_beside: HashMap<(usize, Symbol), HashMap<u8, Symbol>> = HashMap::default();
        for merge in merges.iter().filter(|merge| !merge.token.is_ascii()) {
            let (left, right) = merge.token.split_at(merge.cut);
            if right[0] & 0xC0 == 0x80 {
                continue;
            }
            for (side, end, part, byte) in
                [(0, right, merge.parts[1], left[left.len() - 1]), (1, left, merge.parts[0], right[0])]
            {
                if is_short(end) {
                    let first = first_beside.entry((side, part)).or_default().entry(byte).or_insert(merge.merged);
                    *first = merge.merged.min(*first);
                }
            }
        }

        let mut entries = vec![0; 1 << 16];
        let mut indices: HashMap<Rivals, u32> = HashMap::default();
        let mut all_rivals = Vec::new();
        for (c, merge) in short.values().filter_map(|merge| Some((only_char(merge.token)?, merge))) {
            let last = merge.merged.max(merge.parts[0]).max(merge.parts[1]);
            let mut rivals = Rivals::default();
            for side in [0, 1] {
                for end in std::iter::successors(Some(merge.merged), |end| Some(short.get(end)?.parts[side])) {
                    let bytes = first_beside.get(&(side, end)).into_iter().flatten();
                    for (&byte, _) in bytes.filter(|&(_, &first)| first <= last) {
                        rivals.0[side][usize::from(byte / 64)] |= 1 << (byte % 64);
                    }
                }
            }
            let index = *indices.entry(rivals).or_insert_with(|| {
                all_rivals.push(rivals);
                all_rivals.len() as u32 - 1
            });
            if index < 1 << (u32::BITS - SYMBOL_BITS) {
                entries[c as usize] = index << SYMBOL_BITS | merge.merged;
            }
        }
        let entries = entries.into_boxed_slice().try_into().expect("made with this length");
        (!all_rivals.is_empty()).then_some(Self { entries, rivals: all_rivals })
    }

    /// Appends the symbols of `piece`, which is UTF-8.
    #[inline]
    pub fn push(&self, piece: &[u8], symbols: &mut Vec<Symbol>) {
        let (mut rest, mut before) = (piece, NO_BYTE);
        // Written in place, since `push` would store the length and check the capacity each time.
        let mut count = symbols.len();
        symbols.resize(count + piece.len() + 2, 0);
        let out = &mut symbols[..];
        while let [lead, ..] = *rest {
            let tail = |byte: u8| u16::from(byte & 0x3F);
            let (code, len) = match *rest {
                [0xC0..0xE0, second, ..] => (tail(lead) << 6 | tail(second), 2),
                [0xE0..0xF0, second, third, ..] => (u16::from(lead) << 12 | tail(second) << 6 | tail(third), 3),
                _ => (0, 1),
            };
            let entry = self.entries[usize::from(code)];
            let rivals = &self.rivals[(entry >> SYMBOL_BITS) as usize];
            let (unit, later) = rest.split_at(len);
            let is_whole =
                (entry != 0) & !rivals.has(0, before) & !rivals.has(1, later.first().copied().unwrap_or(NO_BYTE));
            before = unit[len - 1];
            let first = select_unpredictable(is_whole, entry % (1 << SYMBOL_BITS), symbol_of_byte(lead));
            out[count..count + 3].copy_from_slice(&[first, symbol_of_byte(unit[len / 2]), symbol_of_byte(before)]);
            (rest, count) = (later, count + select_unpredictable(is_whole, 1, len));
        }
        symbols.truncate(count);
    }
}

//! Places inside a piece that no merge can cross. The parts between them are short, so the cache has seen most.
//!
//! The first merge to cross a place joins a token that ends there to one that starts there. Where no live merge has
//! such parts, the two sides merge as they would alone. The tables may take a pair for joined that is not, but never
//! the reverse.

use fearless_simd::{Level, dispatch, prelude::*, u8x64};

use super::live::Live;
use crate::model::marker::MARKER_BYTES;
use crate::tables::bits::{BLOCK, Filter, bits};
use crate::tables::pieces::{CAPACITY, Pieces};

/// The bytes of a character of Chinese, Japanese, Korean and most other scripts that are written without spaces.
const WIDE: usize = 3;

/// The bytes around a place, as a number: [`WIDE`] before it, and then as many after it.
type Around = u64;
const LEFT: Around = 0xFF_FFFF;
const RIGHT: Around = LEFT << 24;
/// The byte before the place, and the two after it.
const NEAREST: Around = LEFT << 16;

pub struct Cuts {
    level: Level,
    /// Two wide characters that are joined.
    wide_pairs: Filter<8192>,
    /// The same for tokens that hold only a part of one of the two, by the [`NEAREST`] bytes.
    partial_pairs: Filter<2048>,
    /// The ends of tokens that only a whole piece may become. With no cut beside these, no part is such a token.
    guarded: Option<Filter<2048>>,
    /// 1 for two neighbouring bytes that are apart, for a model that takes whole texts and so needs cuts everywhere.
    apart: Option<Box<[u8; 1 << 16]>>,
}

impl Cuts {
    /// No unit may be dropped, or fused with another. With `whole_piece`, unreachable tokens can be results too.
    pub fn new(level: Level, live: &Live, whole_piece: bool, everywhere: bool) -> Self {
        let (wide_pairs, partial_pairs) = Default::default();
        let mut cuts = Self { level, wide_pairs, partial_pairs, guarded: None, apart: None };
        for merge in &live.merges {
            cuts.join(merge.token.split_at(merge.cut));
        }
        let whole_only = live.unreachable.iter().filter(|_| whole_piece).map(|&(token, _)| token);
        for token in whole_only.clone() {
            (1..token.len()).for_each(|at| cuts.join(token.split_at(at)));
            let ends = [token.first_chunk::<WIDE>(), token.last_chunk()];
            for end in ends.into_iter().flatten().filter(|end| is_wide(end[0])) {
                cuts.guarded.get_or_insert_default().insert(around(end, &[]));
            }
        }
        cuts.apart = (everywhere && whole_only.count() == 0).then(|| bytes_apart(live));
        cuts
    }

    /// Whether a whole text falls into words, even where it has spaces in the place of SentencePiece's marker.
    pub fn are_everywhere(&self) -> bool {
        self.apart.is_some()
    }

    fn join(&mut self, (left, right): (&[u8], &[u8])) {
        if !is_wide(right[0]) || !is_inner(left[left.len() - 1]) {
            return;
        }
        match *right {
            [_, _, _, ..] if left.len() >= WIDE => self.wide_pairs.insert(around(left, right)),
            [lead] => {
                (0x80..0xC0).for_each(|second| self.partial_pairs.insert(around(left, &[lead, second]) & NEAREST))
            }
            _ => self.partial_pairs.insert(around(left, right) & NEAREST),
        }
    }

    /// For a place between two wide characters.
    #[inline(always)]
    fn are_apart(&self, around: Around) -> bool {
        let is_guarded = |ends: &Filter<_>| ends.may_have(around & LEFT) | ends.may_have((around & RIGHT) >> 24);
        !(self.wide_pairs.may_have(around & (LEFT | RIGHT))
            | self.partial_pairs.may_have(around & NEAREST)
            | self.guarded.as_ref().is_some_and(is_guarded))
    }

    /// Whether `piece`, which is UTF-8, can be cut at `at`, which is inside it.
    #[inline]
    pub fn allow(&self, piece: &[u8], at: usize) -> bool {
        let (left, right) = piece.split_at(at);
        self.apart.as_ref().is_some_and(|apart| apart[byte_pair(left[at - 1], right[0])] == 1)
            || (is_wide(right[0]) && at >= WIDE && is_wide(left[at - WIDE]) && self.are_apart(around(left, right)))
    }

    /// Makes every cut in a batch.
    #[inline]
    pub fn apply(&self, pieces: &mut Pieces) {
        dispatch!(self.level, simd => self.cut(simd, pieces));
    }

    #[inline(always)]
    fn cut<S: Simd>(&self, simd: S, pieces: &mut Pieces) {
        let (mut ends, mut earlier) = (None, 0);
        for start in (0..pieces.used()).step_by(BLOCK) {
            // A bit stands for the place after its byte.
            let bytes: &[u8; BLOCK + WIDE] = pieces.bytes[start..].first_chunk().expect("the batch has slack");
            let before_wide = (u8x64::from_slice(simd, &bytes[1..=BLOCK]) & 0xF0).simd_eq(0xE0).to_bitmask();
            let between_wide = before_wide & (before_wide << WIDE | earlier >> (BLOCK - WIDE));
            let mut cuts = 0;
            for at in bits(between_wide) {
                let pair = pieces.bytes[(start + at as usize + 1 - WIDE) % CAPACITY..].first_chunk();
                cuts |= u64::from(self.are_apart(Around::from_le_bytes(*pair.expect("within the slack")))) << at;
            }
            if let Some(apart) = &self.apart {
                let is_apart = |at: usize| u64::from(apart[byte_pair(bytes[at], bytes[at + 1])]);
                for eight in (0..BLOCK).step_by(8) {
                    cuts |= (0..8).fold(0, |mask, at| mask | is_apart(eight + at) << at) << eight;
                }
            }
            if cuts != 0 {
                ends.get_or_insert([0; CAPACITY / BLOCK])[start / BLOCK] = cuts;
            }
            earlier = before_wide;
        }
        if let Some(ends) = &mut ends {
            pieces.add_ends(simd, ends);
        }
    }
}

fn bytes_apart(live: &Live) -> Box<[u8; 1 << 16]> {
    let mut apart = Vec::from_iter((0..1 << 16).map(|pair: usize| u8::from(!is_inner((pair >> 8) as u8))));
    for merge in &live.merges {
        let (left, right) = merge.token.split_at(merge.cut);
        let space_if = |is_marker: bool, byte: u8| [byte, if is_marker { b' ' } else { byte }];
        for last in space_if(left.ends_with(MARKER_BYTES), left[left.len() - 1]) {
            for first in space_if(right.starts_with(MARKER_BYTES), right[0]) {
                apart[byte_pair(last, first)] = 0;
            }
        }
    }
    apart.into_boxed_slice().try_into().expect("made with this length")
}

#[inline(always)]
fn is_wide(lead: u8) -> bool {
    lead & 0xF0 == 0xE0
}

#[inline(always)]
fn is_inner(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

#[inline(always)]
fn byte_pair(left: u8, right: u8) -> usize {
    u16::from_le_bytes([left, right]).into()
}

/// Bytes that a side is too short for are zero.
fn around(left: &[u8], right: &[u8]) -> Around {
    let mut bytes = [0; size_of::<Around>()];
    bytes[..WIDE].iter_mut().rev().zip(left.iter().rev()).for_each(|(slot, &byte)| *slot = byte);
    bytes[WIDE..2 * WIDE].iter_mut().zip(right).for_each(|(slot, &byte)| *slot = byte);
    Around::from_le_bytes(bytes)
}

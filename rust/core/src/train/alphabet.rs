//! The symbols that merging starts from: all bytes, or the commonest characters of the corpus.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::counts::Counts;
use super::options::{Kind, Options};
use crate::error::argument;
use crate::model::SPACE_MARKER;

use super::progress::Watch;
use crate::Result;

/// Stands between words, and for a character that the alphabet lacks. It is part of no pair.
pub const GAP: u32 = u32::MAX;

/// Begins a WordPiece token that continues a word.
pub const CONTINUATION: &str = "##";

pub struct Alphabet {
    tokens: Vec<Vec<u8>>,
    /// A character's symbols at the start of a word and inside one, which differ only in WordPiece. `None` for bytes.
    chars: Option<HashMap<char, [u32; 2]>>,
}

impl Alphabet {
    pub fn choose(options: &Options, counts: &Counts, watch: &Watch) -> Result<Self> {
        if options.kind == Kind::Bpe {
            return Ok(Self { tokens: (0..=255).map(|byte| vec![byte]).collect(), chars: None });
        }
        let is_marked = options.kind.is_sentencepiece();
        let coverage = options.character_coverage.unwrap_or(if is_marked { 0.9995 } else { 1.0 });
        let mut covered = commonest(counts, coverage, watch)?;
        if is_marked {
            // A marker in bytes would not decode as a space. Other characters lose only their brevity that way.
            covered.retain(|&(c, _)| c != SPACE_MARKER);
            covered.insert(0, (SPACE_MARKER, false));
            covered.truncate(options.room());
        }
        let (mut tokens, mut chars) = (Vec::new(), HashMap::default());
        let mut add = |token: String| {
            tokens.push(token.into_bytes());
            tokens.len() as u32 - 1
        };
        for (c, is_seen_inside) in covered {
            let first = add(c.into());
            let inside = match is_seen_inside && !is_marked {
                true => add(format!("{CONTINUATION}{c}")),
                false => first,
            };
            chars.insert(c, [first, inside]);
        }
        if tokens.len() > options.room() {
            let needed = options.fixed_entries() + tokens.len();
            return Err(argument!(
                "the " ["vocab_size"] " is too small: the special tokens and the corpus's characters need "
                "{needed} entries; raise it, or lower " ["character_coverage"]
            ));
        }
        Ok(Self { tokens, chars: Some(chars) })
    }

    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    pub fn tokens(&self) -> &[Vec<u8>] {
        &self.tokens
    }

    pub fn symbols_in(&self, piece: &[u8]) -> usize {
        if self.chars.is_some() { chars_in(piece) } else { piece.len() }
    }

    /// Writes the piece's symbols to the start of `out`, and says how many they are.
    pub fn write(&self, piece: &[u8], out: &mut [u32]) -> usize {
        let Some(chars) = &self.chars else {
            out.iter_mut().zip(piece).for_each(|(slot, &byte)| *slot = byte.into());
            return piece.len();
        };
        let symbol = |(index, c)| chars.get(&c).map_or(GAP, |symbols| symbols[usize::from(index > 0)]);
        text(piece).chars().enumerate().map(symbol).zip(out).map(|(symbol, slot)| *slot = symbol).count()
    }
}

pub fn chars_in(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| byte & 0xC0 != 0x80).count()
}

fn text(piece: &[u8]) -> &str {
    str::from_utf8(piece).expect("pieces are cut between characters")
}

/// The characters that make up `coverage` of the corpus, commonest first, and whether each is seen inside a word.
fn commonest(counts: &Counts, coverage: f64, watch: &Watch) -> Result<Vec<(char, bool)>> {
    let mut seen = HashMap::<char, (u64, bool)>::default();
    for (step, (piece, count)) in counts.iter().enumerate() {
        watch.piece(step, piece.len())?;
        for (at, c) in text(piece).char_indices() {
            let (total, is_seen_inside) = seen.entry(c).or_default();
            (*total, *is_seen_inside) = (*total + count, *is_seen_inside | (at > 0));
        }
    }
    let mut seen = Vec::from_iter(seen);
    seen.sort_unstable_by_key(|&(c, (count, _))| (Reverse(count), c));
    let mut left: u64 = seen.iter().map(|(_, (count, _))| count).sum();
    let spare = left as f64 * (1.0 - coverage);
    let covered = seen.into_iter().map_while(|(c, (count, is_seen_inside))| {
        left -= count;
        ((left + count) as f64 > spare).then_some((c, is_seen_inside))
    });
    Ok(covered.collect())
}

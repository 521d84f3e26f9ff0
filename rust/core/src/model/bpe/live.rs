//! Finding the one merge that makes each token.
//!
//! Merges inside a stretch of text happen in the same order whatever surrounds it, until one crosses its ends. So
//! wherever a token is made, it is made from the same two parts as when its own text is merged alone. Those parts
//! are shorter, so going through the tokens by length finds them with the table as it stands.

use fearless_simd::Level;

use super::merger::Merger;
use super::order::Order;
use super::pairs::{Pairs, Probe, SYMBOL_BITS, Symbol};
use super::units::Units;
use crate::Result;
use crate::model::Lexicon;
use crate::tables::rows::Rows;

/// Tokens merged at a time: few enough that their symbols stay in the CPU's cache.
const BATCH: usize = 512;

pub struct LiveMerge<'a> {
    pub parts: [Symbol; 2],
    pub merged: Symbol,
    pub token: &'a [u8],
    /// The size of the first part.
    pub cut: usize,
}

pub struct Live<'a> {
    pub pairs: Pairs,
    /// The ID of each symbol.
    pub ids: Vec<u32>,
    pub first_merged: usize,
    pub merges: Vec<LiveMerge<'a>>,
    /// The tokens that merging never makes.
    pub unreachable: Vec<(&'a [u8], u32)>,
}

impl<'a> Live<'a> {
    /// `None` if there are too many symbols, or two tokens are equal.
    pub fn find(
        level: Level,
        lexicon: Lexicon<'a>,
        order: &Order,
        units: &Units,
        mut ids: Vec<u32>,
    ) -> Result<Option<Self>> {
        let (vocab, first_merged) = (lexicon.vocab, ids.len());
        if first_merged + order.places() > 1 << SYMBOL_BITS {
            return Ok(None);
        }
        let mut sizes: Vec<u16> = ids.iter().map(|&id| vocab.token(id).map_or(0, |token| token.len() as u16)).collect();
        ids.resize(first_merged + order.places(), 0);
        sizes.resize(ids.len(), 0);

        let mut by_length: Vec<Vec<u32>> = Vec::new();
        let (mut merges, mut unreachable) = (Vec::with_capacity(vocab.len()), Vec::new());
        for (index, id, token) in lexicon.indexed() {
            if !units.knows_all(token) {
                unreachable.push((token, id));
                continue;
            }
            by_length.resize(by_length.len().max(token.len() + 1), Vec::new());
            by_length[token.len()].push(index as u32);
        }

        let (mut pairs, mut merger, mut results) =
            (Pairs::with_capacity(vocab.len())?, Merger::default(), Rows::default());
        for indices in by_length.iter().skip(1).flat_map(|indices| indices.chunks(BATCH)) {
            indices.iter().for_each(|&index| units.push(vocab.at(index as usize).1, &mut merger.input));
            let is_unit: Vec<_> = merger.input.iter().map(|row| row.len() == 2).collect();
            results.clear();
            merger.run(level, &pairs, &mut results)?;
            let known = merges.len();
            for ((&index, result), is_unit) in indices.iter().zip(results.iter()).zip(is_unit) {
                let (id, token) = vocab.at(index as usize);
                let place = |parts: [Symbol; 2]| order.place(index as usize, || parts.map(|part| ids[part as usize]));
                match (result, result.try_into().ok().and_then(place)) {
                    ([_], _) if is_unit => {}
                    ([_], _) => return Ok(None),
                    (&[left, right], Some(place)) => {
                        let merged = first_merged + place as usize;
                        (ids[merged], sizes[merged]) = (id, token.len() as u16);
                        pairs.reader().prefetch(Probe::new(left, right));
                        let cut = sizes[left as usize].into();
                        merges.push(LiveMerge { parts: [left, right], merged: merged as Symbol, token, cut });
                    }
                    _ => unreachable.push((token, id)),
                }
            }
            if !merges[known..].iter().all(|merge| pairs.insert(merge.parts, merge.merged)) {
                return Ok(None);
            }
        }
        Ok(Some(Self { pairs, ids, first_merged, merges, unreachable }))
    }
}

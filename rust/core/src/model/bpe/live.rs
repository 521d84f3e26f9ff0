//! Finding the one merge that makes each token.
//!
//! Merges inside a stretch of text happen in the same order whatever surrounds it, until one crosses its ends. So
//! wherever a token is made, it is made from the same two parts as when its own text is merged alone. Those parts
//! are shorter, so going through the tokens by length finds them with the table as it stands.

use fearless_simd::Level;

use super::merger::Merger;
use super::order::Order;
use super::pairs::{LiveMerge, Pairs, Probe, SYMBOL_BITS, Symbol};
use super::units::Units;
use crate::model::AllowedVocab;
use crate::tables::rows::Rows;
use crate::{Result, parallel};

/// Tokens merged at a time: few enough that their symbols stay in the CPU's cache.
const BATCH: usize = 512;
/// With fewer tokens to work on, another thread costs more than it saves.
pub const PARALLEL_TOKENS: usize = 2048;
const MOST_THREADS: usize = 4;
/// How many merges ahead of its insertion a bucket is prefetched.
const AHEAD: usize = 16;

pub struct Live<'a> {
    pub pairs: Pairs,
    /// The ID of each symbol.
    pub ids: Vec<u32>,
    pub first_merged: usize,
    pub merges: Vec<LiveMerge<'a>>,
    /// The tokens that merging never makes.
    pub unreachable: Vec<(&'a [u8], u32)>,
}

/// A token on its way through the search.
struct Candidate<'a> {
    index: usize,
    id: u32,
    token: &'a [u8],
    is_unit: bool,
}

impl<'a> Live<'a> {
    /// `None` if there are too many symbols, or two tokens are equal.
    pub fn find(
        level: Level,
        allowed: AllowedVocab<'a>,
        order: &Order,
        units: &Units,
        mut ids: Vec<u32>,
    ) -> Result<Option<Self>> {
        let (vocab, first_merged) = (allowed.vocab, ids.len());
        if first_merged + order.places() > 1 << SYMBOL_BITS {
            return Ok(None);
        }
        let mut sizes: Vec<u16> = ids.iter().map(|&id| vocab.token(id).map_or(0, |token| token.len() as u16)).collect();
        ids.resize(first_merged + order.places(), 0);
        sizes.resize(ids.len(), 0);

        let mut by_length: Vec<Vec<u32>> = Vec::new();
        let (mut merges, mut unreachable) = (Vec::with_capacity(vocab.len()), Vec::new());
        for (index, id, token) in allowed.indexed() {
            if !units.knows_all(token) {
                unreachable.push((token, id));
                continue;
            }
            by_length.resize(by_length.len().max(token.len() + 1), Vec::new());
            by_length[token.len()].push(index as u32);
        }

        let mut pairs = Pairs::with_capacity(vocab.len())?;
        let threads = if vocab.len() < PARALLEL_TOKENS { 1 } else { parallel::cores().min(MOST_THREADS) };
        // No token is a part of another of its length, so all of one length can be merged at once.
        for indices in by_length.iter().skip(1).filter(|indices| !indices.is_empty()) {
            let (known, mut has_equal_tokens) = (merges.len(), false);
            let merge = |merger: &mut Merger, indices: &[u32]| {
                let mut candidates = Vec::from_iter(indices.iter().map(|&index| {
                    let (id, token) = vocab.at(index as usize);
                    Candidate { index: index as usize, id, token, is_unit: false }
                }));
                let mut results = Rows::default();
                candidates.iter().for_each(|candidate| units.push(candidate.token, &mut merger.input));
                // A row ends with an edge.
                candidates.iter_mut().zip(merger.input.iter()).for_each(|(one, row)| one.is_unit = row.len() == 2);
                merger.run(level, &pairs, &mut results).map(|()| (candidates, results))
            };
            let note = |(candidates, results): (Vec<Candidate<'a>>, Rows<Symbol>)| {
                for (Candidate { index, id, token, is_unit }, result) in candidates.into_iter().zip(results.iter()) {
                    let place = |parts: [Symbol; 2]| order.place(index, || parts.map(|part| ids[part as usize]));
                    match (result, result.try_into().ok().and_then(place)) {
                        ([_], _) => has_equal_tokens |= !is_unit,
                        (&[left, right], Some(place)) => {
                            let merged = first_merged + place as usize;
                            (ids[merged], sizes[merged]) = (id, token.len() as u16);
                            let cut = sizes[left as usize].into();
                            merges.push(LiveMerge { parts: [left, right], merged: merged as Symbol, token, cut });
                        }
                        _ => unreachable.push((token, id)),
                    }
                }
                Ok(())
            };
            let threads = if indices.len() < PARALLEL_TOKENS { 1 } else { threads };
            parallel::in_order(indices.chunks(BATCH), threads, Merger::default, merge, note)?;
            let mut insert = |(number, merge): (usize, &LiveMerge)| {
                if let Some(&LiveMerge { parts: [left, right], .. }) = merges.get(number + AHEAD) {
                    pairs.reader().prefetch(Probe::new(left, right));
                }
                pairs.insert(merge.parts, merge.merged)
            };
            if has_equal_tokens || !merges.iter().enumerate().skip(known).all(&mut insert) {
                return Ok(None);
            }
        }
        Ok(Some(Self { pairs, ids, first_merged, merges, unreachable }))
    }
}

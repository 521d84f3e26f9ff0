//! Putting all possible merges in one strict order, whichever way the vocabulary states its priorities.

use super::plain::priority_of_score;
use crate::model::AllowedVocab;
use crate::spec::{Alphabet, Bpe, Priority};
use crate::text::only_char;

const NONE: u32 = u32::MAX;

pub enum Order<'a> {
    /// Each token's place, by its index in the vocabulary.
    OfTokens(Vec<u32>),
    /// The merges that make each token, as chains that run from the end of the list.
    OfPairs { merges: &'a [[u32; 3]], last: Vec<u32>, earlier: Vec<u32> },
}

impl<'a> Order<'a> {
    /// `None` if no strict order is known to give the same results.
    pub fn new(bpe: &'a Bpe, allowed: AllowedVocab) -> Option<Self> {
        let vocab = allowed.vocab;
        match &bpe.priority {
            Priority::Rank => Some(Self::OfTokens(
                (0..).zip(vocab.ids()).map(|(place, &id)| if id == u32::MAX { NONE } else { place }).collect(),
            )),
            Priority::Score(scores) => {
                by_score(scores, allowed).filter(|_| bpe.alphabet == Alphabet::Chars).map(Self::OfTokens)
            }
            Priority::List(merges) => {
                let (mut last, mut earlier) = (vec![NONE; vocab.len()], Vec::with_capacity(merges.len()));
                for (place, &[left, right, joined]) in (0..).zip(merges) {
                    let index = vocab.index_of(joined).filter(|_| !vocab.is_hidden(joined))?;
                    let (left, right) = (vocab.token(left)?, vocab.token(right)?);
                    if vocab.at(index).1.strip_prefix(left) != Some(right) {
                        return None;
                    }
                    earlier.push(std::mem::replace(&mut last[index], place));
                }
                Some(Self::OfPairs { merges, last, earlier })
            }
        }
    }

    pub fn places(&self) -> usize {
        match self {
            Self::OfTokens(places) => places.len(),
            Self::OfPairs { merges, .. } => merges.len(),
        }
    }

    /// The place of the merge that makes the token at `index` from the two IDs that `pair` gives.
    #[inline]
    pub fn place(&self, index: usize, pair: impl FnOnce() -> [u32; 2]) -> Option<u32> {
        let some = |place: u32| Some(place).filter(|&place| place != NONE);
        match self {
            Self::OfTokens(places) => some(places[index]),
            Self::OfPairs { merges, last, earlier } => {
                let pair = pair();
                std::iter::successors(some(last[index]), |&place| some(earlier[place as usize]))
                    .find(|&place| merges[place as usize][..2] == pair)
            }
        }
    }
}

/// Equal scores go to the leftmost pair, which no order of tokens can say in general. It can for Llama's runs of
/// spaces: a run grows from its left end, so the pair further left is the longer one. No other token may hold two of
/// that character in a row, or its merge could come between.
fn by_score(scores: &[f32], allowed: AllowedVocab) -> Option<Vec<u32>> {
    let merged = allowed.indexed().filter(|(_, _, token)| only_char(token).is_none() && !token.is_empty());
    let mut merged: Vec<_> = merged.map(|(index, _, token)| (priority_of_score(scores[index]), index, token)).collect();
    merged.sort_unstable_by_key(|&(priority, _, token)| (priority, std::cmp::Reverse(token.len())));
    let ties: Vec<_> = merged.chunk_by(|a, b| a.0 == b.0).filter(|tied| tied.len() > 1).collect();
    // Each check reads the whole vocabulary.
    if ties.len() > 8 {
        return None;
    }
    for tied in ties {
        let c = str::from_utf8(tied[0].2).ok()?.chars().next()?;
        let is_run = |token| str::from_utf8(token).is_ok_and(|token: &str| token.chars().all(|other| other == c));
        let doubled = String::from_iter([c, c]);
        let holders = merged.iter().filter(|(_, _, token)| memchr::memmem::find(token, doubled.as_bytes()).is_some());
        if !tied.iter().all(|&(_, _, token)| is_run(token)) || holders.count() > tied.len() {
            return None;
        }
    }
    let mut places = vec![NONE; scores.len()];
    (0..).zip(merged).for_each(|(place, (_, index, _))| places[index] = place);
    Some(places)
}

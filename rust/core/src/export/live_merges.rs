//! The live merges of a BPE model, as fingerprint `v1:` defines them.
//!
//! This file is frozen: stored fingerprints depend on each list that it gives, and on when it gives none. That is why
//! it shares no code with `model::bpe`, which finds the same merges faster and is free to change.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::{HashMap, HashSet};

use crate::Result;
use crate::spec::{Alphabet, Bpe, Priority, Vocab};
use crate::tables::memory;

/// The most units and places in the order of merges, together.
const SYMBOLS: usize = 1 << 22;
/// The bytes and a separator, which always count toward that limit.
const FIXED_SYMBOLS: usize = 257;
/// Tokens of one length are merged in groups of this size, and see only the merges of earlier groups. This matters
/// only where two tokens are equal.
const GROUP: usize = 512;
/// The most scores that several tokens may share.
const TIES: usize = 8;

/// For the IDs of a pair, its place in the order of merges and the ID that it becomes.
type Pairs = HashMap<[u32; 2], (u32, u32)>;

/// `[left, right, joined]` for each token that merging reaches, by priority, if that list is exact.
///
/// A token is always made from the two parts that its own text merges into. Those are shorter, so going through the
/// tokens by length finds them with the merges known so far.
pub fn live_merges(bpe: &Bpe, vocab: &Vocab) -> Result<Option<Vec<[u32; 3]>>> {
    let listed = if let Priority::List(merges) = &bpe.priority { Some(merges.len()) } else { None };
    memory::expect(96 * vocab.len() + 48 * listed.unwrap_or(0))?;
    if !bpe.prefix.is_empty() || !bpe.suffix.is_empty() {
        return Ok(None);
    }
    let Some(order) = Order::new(bpe, vocab) else { return Ok(None) };
    let is_bytes = bpe.alphabet == Alphabet::Bytes;
    let is_unit = |token| units(token, is_bytes).count() == 1;
    let unit_count = if is_bytes { 0 } else { vocab.visible().filter(|&(_, token)| is_unit(token)).count() };
    if FIXED_SYMBOLS + unit_count + listed.unwrap_or(vocab.len()) > SYMBOLS {
        return Ok(None);
    }
    let unit_ids: HashMap<_, _> =
        vocab.visible().filter(|&(_, token)| is_unit(token)).map(|(id, token)| (token, id)).collect();
    let mut tokens = memory::collect(vocab.iter())?;
    tokens
        .retain(|&(id, token)| !vocab.is_hidden(id) && units(token, is_bytes).all(|unit| unit_ids.contains_key(unit)));
    if !unknowns_never_merge(bpe, vocab, tokens.len() == vocab.visible().count()) {
        return Ok(None);
    }
    tokens.sort_unstable_by_key(|&(id, token)| (token.len(), id));

    let (mut pairs, mut merger) = (Pairs::with_capacity_and_hasher(vocab.len(), Default::default()), Merger::default());
    for group in tokens.chunk_by(|a, b| a.1.len() == b.1.len()).flat_map(|tokens| tokens.chunks(GROUP)) {
        let mut found = Vec::new();
        for &(id, token) in group.iter().filter(|&&(_, token)| !is_unit(token)) {
            match *merger.merge(units(token, is_bytes).map(|unit| unit_ids[unit]), &pairs) {
                [_] => return Ok(None),
                [left, right] => found.extend(order.place([left, right, id]).map(|place| ([left, right], (place, id)))),
                _ => {}
            }
        }
        if !found.into_iter().all(|(pair, merge)| pairs.insert(pair, merge).is_none()) {
            return Ok(None);
        }
    }
    let mut merges = Vec::from_iter(pairs);
    merges.sort_unstable_by_key(|&(_, (place, _))| place);
    Ok(Some(merges.into_iter().map(|([left, right], (_, joined))| [left, right, joined]).collect()))
}

/// Each byte, or each character of UTF-8.
fn units(token: &[u8], is_bytes: bool) -> impl Iterator<Item = &[u8]> {
    token.chunk_by(move |_, next| !is_bytes && next & 0xC0 == 0x80)
}

/// Whether no merge takes in a unit that is not a token, or what stands in for one.
fn unknowns_never_merge(bpe: &Bpe, vocab: &Vocab, all_units_are_tokens: bool) -> bool {
    let Priority::List(merges) = &bpe.priority else { return all_units_are_tokens };
    let bytes = (0..=u8::MAX).filter(|_| bpe.byte_fallback);
    let stand_ins: HashSet<_> =
        bytes.filter_map(|byte| vocab.find(format!("<0x{byte:02X}>").as_bytes())).chain(bpe.unknown).collect();
    !merges.iter().any(|[left, right, _]| stand_ins.contains(left) || stand_ins.contains(right))
}

/// One strict order of all possible merges.
enum Order {
    ById,
    OfTokens(HashMap<u32, u32>),
    /// A merge that is listed twice has its later place.
    OfMerges(HashMap<[u32; 3], u32>),
}

impl Order {
    fn new(bpe: &Bpe, vocab: &Vocab) -> Option<Self> {
        match &bpe.priority {
            Priority::Rank => Some(Self::ById),
            Priority::Score(_) if bpe.alphabet == Alphabet::Bytes => None,
            Priority::Score(scores) => by_score(scores, vocab).map(Self::OfTokens),
            Priority::List(merges) => {
                let joins_its_parts = |merge: &[u32; 3]| match merge.map(|id| vocab.token(id)) {
                    [Some(left), Some(right), Some(joined)] => joined.strip_prefix(left) == Some(right),
                    _ => false,
                };
                let is_plain = merges.iter().all(|merge| joins_its_parts(merge) && !vocab.is_hidden(merge[2]));
                is_plain.then(|| Self::OfMerges(merges.iter().copied().zip(0..).collect()))
            }
        }
    }

    fn place(&self, merge @ [.., joined]: [u32; 3]) -> Option<u32> {
        match self {
            // tiktoken takes the greatest rank to mean "no merge".
            Self::ById => (joined < u32::MAX).then_some(joined),
            Self::OfTokens(places) => places.get(&joined).copied(),
            Self::OfMerges(places) => places.get(&merge).copied(),
        }
    }
}

/// Higher scores go first. Tokens may share one only if they are runs of a character, which no other token has twice
/// in a row, and then the longer goes first.
fn by_score(scores: &[f32], vocab: &Vocab) -> Option<HashMap<u32, u32>> {
    let is_merged = |id, token| !vocab.is_hidden(id) && units(token, false).nth(1).is_some();
    // Adding zero drops the sign of a zero.
    let scored = vocab.iter().zip(scores).map(|((id, token), score)| (score + 0.0, id, token));
    let mut tokens: Vec<_> = scored.filter(|&(_, id, token)| is_merged(id, token)).collect();
    tokens.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(b.2.len().cmp(&a.2.len())));
    let ties = tokens.chunk_by(|a, b| a.0.to_bits() == b.0.to_bits()).filter(|tied| tied.len() > 1);
    for (earlier_ties, tied) in ties.enumerate() {
        let unit = units(tied[0].2, false).next()?;
        let are_runs = tied.iter().all(|(_, _, token)| units(token, false).all(|other| other == unit));
        let doubled = unit.repeat(2);
        let holders = tokens.iter().filter(|(_, _, token)| token.windows(doubled.len()).any(|part| part == doubled));
        if earlier_ties == TIES || !are_runs || holders.count() > tied.len() {
            return None;
        }
    }
    Some(tokens.iter().map(|&(_, id, _)| id).zip(0..).collect())
}

/// The textbook merge: again and again, join the neighbours with the first place, and of equals the leftmost.
#[derive(Default)]
struct Merger {
    /// Each part stands where its first unit stood.
    parts: Vec<Option<Part>>,
    queue: BinaryHeap<Reverse<(u32, usize)>>,
    result: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Part {
    id: u32,
    previous: Option<usize>,
    next: usize,
}

impl Merger {
    fn merge(&mut self, ids: impl Iterator<Item = u32>, pairs: &Pairs) -> &[u32] {
        let Self { parts, queue, result } = self;
        // The place of the merge of the part at `at` with the next, and the part that it would make.
        let offer = |parts: &[Option<Part>], at: usize| {
            let left = parts[at]?;
            let right = (*parts.get(left.next)?)?;
            pairs.get(&[left.id, right.id]).map(|&(place, id)| (place, Part { id, next: right.next, ..left }))
        };
        let entry = |parts: &[Option<Part>], at| offer(parts, at).map(|(place, _)| Reverse((place, at)));
        parts.clear();
        parts.extend(ids.enumerate().map(|(at, id)| Some(Part { id, previous: at.checked_sub(1), next: at + 1 })));
        queue.extend((0..parts.len()).filter_map(|at| entry(parts, at)));
        while let Some(Reverse((place, at))) = queue.pop() {
            let Some((_, joined)) = offer(parts, at).filter(|&(current, _)| current == place) else { continue };
            if let Some(left) = parts[at].replace(joined) {
                parts[left.next] = None;
            }
            if let Some(Some(after)) = parts.get_mut(joined.next) {
                after.previous = Some(at);
            }
            queue.extend(joined.previous.into_iter().chain([at]).filter_map(|at| entry(parts, at)));
        }
        result.clear();
        result.extend(parts.iter().flatten().map(|part| part.id));
        result
    }
}

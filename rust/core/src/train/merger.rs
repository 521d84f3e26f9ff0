//! Finds the most frequent pair of neighbours and merges it, touching only the places where it occurs.
//!
//! Symbols never move. A token's ID stands in the first and the last place that it covers, so both its neighbours are
//! one step away. A pair comes into being only in the merge that makes the younger of its tokens, and from then on its
//! count can only fall. So a list of places is written once, in order, and a rare pair can be forgotten.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::hash_map::Entry;
use std::mem;
use std::ops::Range;

use foldhash::HashMap;

use super::alphabet::GAP;
use super::progress::Watch;
use super::words::Words;
use crate::tables::memory;
use crate::{Result, parallel};

pub type Pair = [u32; 2];

/// How many places ahead of the work the symbols are fetched.
const LOOK_AHEAD: usize = 16;
const SHORT_LIST: usize = 256;

#[derive(Default)]
struct Occurrences {
    count: u64,
    /// Where the left token starts, in rising order. The pair may since have gone from some of them.
    places: Vec<u32>,
}

impl Occurrences {
    #[inline(always)]
    fn push(&mut self, place: usize, weight: u64) -> Result<()> {
        self.count += weight;
        memory::reserve(&mut self.places, 1)?;
        self.places.push(place as u32);
        Ok(())
    }
}

/// The pairs that one merge makes on one side of its token, by the neighbour's ID. This needs no hashing.
#[derive(Default)]
struct Neighbours {
    by_token: Vec<Occurrences>,
    met: Vec<u32>,
}

impl Neighbours {
    #[inline(always)]
    fn push(&mut self, token: u32, place: usize, weight: u64) -> Result<()> {
        let Some(occurrences) = self.by_token.get_mut(token as usize) else { return Ok(()) };
        if occurrences.count == 0 {
            self.met.push(token);
        }
        occurrences.push(place, weight)
    }
}

/// The pairs that occur at least `floor` times.
#[derive(Default)]
struct Index {
    floor: u64,
    pairs: HashMap<Pair, Occurrences>,
    /// Each pair, under a count that it once had.
    queue: BinaryHeap<(u64, Reverse<Pair>)>,
}

impl Index {
    fn insert(&mut self, pair: Pair, occurrences: &mut Occurrences) -> Result<()> {
        let count = mem::take(&mut occurrences.count);
        if count >= self.floor {
            // A short list is copied, so that its buffer need not grow again in the next merge.
            let is_short = occurrences.places.len() <= SHORT_LIST;
            let mut places = if is_short { occurrences.places.clone() } else { mem::take(&mut occurrences.places) };
            places.shrink_to_fit();
            if self.queue.len() == self.queue.capacity() {
                memory::attempt(|| self.queue.try_reserve(1))?;
            }
            memory::reserve_entry(&mut self.pairs)?;
            self.queue.push((count, Reverse(pair)));
            self.pairs.insert(pair, Occurrences { count, places });
        }
        occurrences.places.clear();
        Ok(())
    }

    fn subtract(&mut self, pair: Pair, count: u64) {
        if let Entry::Occupied(mut entry) = self.pairs.entry(pair) {
            entry.get_mut().count -= count;
            if entry.get().count < self.floor {
                entry.remove();
            }
        }
    }
}

pub struct Merger {
    words: Words,
    /// How many places each token covers.
    lengths: Vec<u32>,
    index: Index,
    /// A guess at a count that the last merge will still be above. A wrong guess costs only a new index.
    next_floor: u64,
    sides: [Neighbours; 2],
    threads: usize,
}

impl Merger {
    pub fn new(words: Words, expected_merges: usize, threads: usize) -> Self {
        Self {
            lengths: vec![1; words.alphabet_len],
            index: Index { floor: u64::MAX, ..Index::default() },
            next_floor: words.total / (128 * (expected_merges as u64 + 1)),
            sides: Default::default(),
            words,
            threads,
        }
    }

    pub fn joined_length(&self, pair: Pair) -> usize {
        pair.map(|token| self.lengths[token as usize] as usize).iter().sum()
    }

    /// The most frequent pair, and of equals the one with the lowest left ID and then the lowest right ID.
    pub fn best(&mut self, least: u64, watch: &Watch) -> Result<Option<Pair>> {
        for step in 0.. {
            watch.step(step)?;
            let Some(&(queued, Reverse(pair))) = self.index.queue.peek() else {
                if self.index.floor <= least.max(1) {
                    break;
                }
                self.index = self.new_index(self.next_floor.max(least).max(1), watch)?;
                self.next_floor = self.index.floor / 4;
                continue;
            };
            let count = self.index.pairs.get(&pair).map(|occurrences| occurrences.count);
            if count == Some(queued) {
                return Ok((queued >= least).then_some(pair));
            }
            self.index.queue.pop();
            self.index.queue.extend(count.map(|count| (count, Reverse(pair))));
        }
        Ok(None)
    }

    pub fn pass_over(&mut self, pair: Pair) {
        self.index.pairs.remove(&pair);
    }

    /// Makes the pair a token with the next ID, from left to right in each word.
    pub fn merge(&mut self, pair @ [left, right]: Pair, watch: &Watch) -> Result<()> {
        let places = self.index.pairs.remove(&pair).unwrap_or_default().places;
        let (joined, len) = (self.lengths.len() as u32, self.joined_length(pair));
        let left_len = self.lengths[left as usize] as usize;
        self.lengths.push(len as u32);
        self.sides.iter_mut().for_each(|side| side.by_token.resize_with(self.lengths.len(), Occurrences::default));
        let ([before, after], symbols) = (&mut self.sides, &mut self.words.symbols[..]);
        let mut weight_at = self.words.runs.cursor();
        let holds_pair = |symbols: &[u32], at: usize| symbols[at] == left && symbols[at + left_len] == right;
        for (step, &at) in places.iter().enumerate() {
            watch.step(step)?;
            memory::prefetch(symbols, places.get(step + LOOK_AHEAD).map_or(0, |&ahead| ahead as usize));
            let at = at as usize;
            if !holds_pair(symbols, at) {
                continue;
            }
            let (weight, previous, end) = (weight_at(at), symbols[at - 1], at + len);
            if previous != GAP && previous != joined {
                before.push(previous, at - self.lengths[previous as usize] as usize, weight)?;
            }
            // A neighbour that is about to merge too is counted as what it will be.
            after.push(if holds_pair(symbols, end) { joined } else { symbols[end] }, at, weight)?;
            (symbols[at], symbols[at + left_len], symbols[end - 1]) = (joined, joined, joined);
        }
        for token in before.met.drain(..) {
            let occurrences = &mut before.by_token[token as usize];
            self.index.subtract([token, left], occurrences.count);
            self.index.insert([token, joined], occurrences)?;
        }
        for token in after.met.drain(..) {
            let occurrences = &mut after.by_token[token as usize];
            self.index.subtract([right, if token == joined { left } else { token }], occurrences.count);
            self.index.insert([joined, token], occurrences)?;
        }
        Ok(())
    }

    fn new_index(&self, floor: u64, watch: &Watch) -> Result<Index> {
        let mut all = HashMap::<Pair, Occurrences>::default();
        let spans = self.words.spans(1 << 19).into_iter();
        let work = |(): &mut (), span| self.pairs_in(span);
        parallel::in_order(spans, self.threads, Default::default, work, |pairs| {
            for (pair, found) in pairs {
                memory::reserve_entry(&mut all)?;
                let occurrences = all.entry(pair).or_default();
                occurrences.count += found.count;
                memory::reserve(&mut occurrences.places, found.places.len())?;
                occurrences.places.extend(found.places);
            }
            watch.check()
        })?;
        let mut index = Index { floor, ..Index::default() };
        for (step, (pair, mut occurrences)) in all.into_iter().enumerate() {
            watch.step(step)?;
            index.insert(pair, &mut occurrences)?;
        }
        Ok(index)
    }

    fn pairs_in(&self, span: Range<usize>) -> Result<HashMap<Pair, Occurrences>> {
        let (mut pairs, mut weight_at) = (HashMap::<Pair, Occurrences>::default(), self.words.runs.cursor());
        let (symbols, mut at) = (&self.words.symbols, span.start);
        while at < span.end - 1 {
            let next = at + self.lengths.get(symbols[at] as usize).map_or(1, |&len| len as usize);
            let pair = [symbols[at], symbols[next]];
            if !pair.contains(&GAP) {
                memory::reserve_entry(&mut pairs)?;
                pairs.entry(pair).or_default().push(at, weight_at(at))?;
            }
            at = next;
        }
        Ok(pairs)
    }
}

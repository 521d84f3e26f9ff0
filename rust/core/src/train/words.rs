//! The distinct pieces of a corpus as one array of symbols, in which a place also tells how often its piece occurs.

use std::ops::Range;

use foldhash::HashMap;

use super::alphabet::{Alphabet, GAP};
use super::counts::Counts;
use super::progress::Watch;
use crate::Result;
use crate::tables::memory;

pub struct Words {
    /// There is a [`GAP`] before and after each word. Words that occur equally often lie together.
    pub symbols: Vec<u32>,
    pub runs: Runs,
    /// The size of the corpus in symbols.
    pub total: u64,
    pub alphabet_len: usize,
}

/// Where each run of equally frequent words ends, and how often they occur. Even a huge corpus has few runs.
#[derive(Clone)]
pub struct Runs(Vec<(usize, u64)>);

impl Runs {
    /// Gives the weight at each of a rising series of places.
    pub fn cursor(&self) -> impl FnMut(usize) -> u64 {
        let mut rest = &self.0[..];
        move |at| {
            if rest[0].0 <= at {
                rest = &rest[rest.partition_point(|&(end, _)| end <= at)..];
            }
            rest[0].1
        }
    }
}

impl Words {
    pub fn lay_out(counts: Counts, alphabet: &Alphabet, watch: &Watch) -> Result<Self> {
        // For each count, first the size of its run and then the next free place in it.
        let (mut places, mut total) = (HashMap::<u64, usize>::default(), 0);
        for (step, (piece, count)) in counts.iter().enumerate() {
            watch.piece(step, piece.len())?;
            let len = alphabet.symbols_in(piece);
            *places.entry(count).or_default() += len + 1;
            total += len as u64 * count;
        }
        let (mut runs, mut end) = (Vec::with_capacity(places.len()), 1);
        for (&count, place) in &mut places {
            (*place, end) = (end, end + *place);
            runs.push((end, count));
        }
        let mut symbols = Vec::new();
        memory::reserve(&mut symbols, end)?;
        while symbols.len() < end {
            symbols.resize(end.min(symbols.len() + (1 << 22)), GAP);
            watch.check()?;
        }
        for (step, (piece, count)) in counts.iter().enumerate() {
            watch.piece(step, piece.len())?;
            places.entry(count).and_modify(|place| *place += alphabet.write(piece, &mut symbols[*place..]) + 1);
        }
        Ok(Self { symbols, runs: Runs(runs), total, alphabet_len: alphabet.len() })
    }

    /// Consecutive ranges of about `len` symbols, as jobs for threads. Each ends with a gap.
    pub fn spans(&self, len: usize) -> Vec<Range<usize>> {
        let (mut spans, mut start) = (Vec::new(), 0);
        while start < self.symbols.len() {
            let least = (start + len).min(self.symbols.len() - 1);
            let end = least + self.symbols[least..].iter().take_while(|&&symbol| symbol != GAP).count() + 1;
            spans.push(start..end);
            start = end;
        }
        spans
    }

    /// The same words, with what `change` appends for each span's symbols in their place.
    pub fn mapped(&self, threads: usize, watch: &Watch, change: impl Fn(&[u32]) -> Vec<u32> + Sync) -> Result<Self> {
        let mut symbols = Vec::new();
        memory::reserve(&mut symbols, self.symbols.len())?;
        // A span holds whole words, so it can be as long as the corpus.
        let work =
            |(): &mut (), span: Range<usize>| memory::expect(4 * span.len()).map(|()| change(&self.symbols[span]));
        crate::parallel::in_order(self.spans(1 << 18).into_iter(), threads, Default::default, work, |changed| {
            symbols.extend(changed);
            watch.check()
        })?;
        Ok(Self { symbols, runs: self.runs.clone(), ..*self })
    }
}

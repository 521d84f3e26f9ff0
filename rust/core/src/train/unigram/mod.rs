//! Unigram training (Kudo, 2018): from many candidates, by turns fit their probabilities with EM and drop the least
//! useful. The candidates are the tokens of a larger BPE vocabulary, which that paper offers beside frequent substrings.

mod lattice;
mod pruning;

use lattice::{Lattice, probabilities};

use super::learned_vocab::LearnedVocab;
use super::merger::Merger;
use super::options::Options;
use super::progress::{Stage, Watch};
use super::words::Words;
use crate::Result;
use crate::tables::trie::Trie;

/// Candidates for each piece that is wanted. With fewer, merging stops short of whole stems. With many more, rare
/// words get pieces of their own and starve their parts.
const CANDIDATES: usize = 4;
/// The share of the pieces that outlasts a round.
const SURVIVAL: f64 = 0.8;
const EM_STEPS: usize = 2;
/// Scores are multiples of the inverse of this. They are then short in a file, and every reader adds them exactly.
const SCORE_STEPS: f64 = 1024.0;

/// The alphabet and up to `wanted` longer pieces, likeliest first, each with the logarithm of its probability.
pub fn learn(
    words: Words,
    mut learned_vocab: LearnedVocab,
    wanted: usize,
    options: &Options,
    watch: &Watch,
) -> Result<Vec<(Vec<u8>, f64)>> {
    let (threads, alphabet_len) = (options.threads, words.alphabet_len);
    let candidates = wanted * CANDIDATES;
    watch.begin(Stage::Merging, candidates)?;
    let mut merger = Merger::new(words.mapped(threads, watch, <[u32]>::to_vec)?, candidates, threads);
    // A pair that was seen once says little about other text, so it only fills places that would stay empty.
    learned_vocab.grow(&mut merger, candidates, options.min_frequency.max(2), watch)?;
    learned_vocab.grow(&mut merger, wanted, options.min_frequency, watch)?;
    drop(merger);

    let tokens = learned_vocab.tokens();
    // The trie, and the tables that have an entry for each candidate.
    crate::memory::expect(128 * tokens.len() + 24 * tokens.items.len())?;
    let trie = Trie::new(tokens.iter().zip(0..).collect());
    let mut lattice = Lattice::new(words, tokens, &trie, threads, watch)?;
    let shrink = |&size: &usize| (size > wanted).then(|| wanted.max((size as f64 * SURVIVAL) as usize));
    let sizes: Vec<_> = std::iter::successors(Some(learned_vocab.merges().len()), shrink).collect();
    watch.begin(Stage::Pruning, sizes.len())?;
    let (mut kept, mut counts): (Vec<_>, _) = ((0..tokens.len() as u32).collect(), vec![1.0; tokens.len()]);
    for size in sizes {
        if kept.len() > alphabet_len + size {
            kept = pruning::most_useful(&kept, alphabet_len, size, &counts, tokens, &trie, watch)?;
            lattice.retain(&kept, watch)?;
        }
        for _ in 0..EM_STEPS {
            counts = lattice.expected_counts(&probabilities(&counts, &kept), threads, watch)?;
        }
        watch.advance(1)?;
    }

    let probabilities = probabilities(&counts, &kept);
    let score = |id: usize| (probabilities[id].ln() * SCORE_STEPS).round().min(-1.0) / SCORE_STEPS;
    let mut pieces: Vec<_> = kept.iter().map(|&id| (tokens.get(id as usize).to_vec(), score(id as usize))).collect();
    pieces.sort_by(|(_, first), (_, second)| second.total_cmp(first));
    Ok(pieces)
}

//! Choosing the pieces without which the corpus would need the most tokens.

use super::lattice::probabilities;
use crate::Result;
use crate::tables::rows::Rows;
use crate::tables::trie::Trie;
use crate::train::progress::Watch;

/// Of the sorted `kept`, the alphabet and the `size` most useful longer pieces, sorted.
///
/// Without a piece, each of its expected uses is taken to go to the likeliest segmentation of its own text.
pub fn most_useful(
    kept: &[u32],
    alphabet_len: usize,
    size: usize,
    counts: &[f64],
    tokens: &Rows<u8>,
    trie: &Trie,
    watch: &Watch,
) -> Result<Vec<u32>> {
    let scores: Vec<_> = probabilities(counts, kept).into_iter().map(f64::ln).collect();
    let (mut savings, mut best) = (Vec::with_capacity(kept.len()), Vec::new());
    for (step, &id) in kept[alphabet_len..].iter().enumerate() {
        watch.step(step)?;
        let instead = tokens_without(id, tokens.get(id as usize), &scores, trie, &mut best);
        savings.push((counts[id as usize] * f64::from(instead - 1), id));
    }
    savings.sort_by(|(first, _), (second, _)| second.total_cmp(first));
    let mut useful: Vec<_> = (0..alphabet_len as u32).chain(savings[..size].iter().map(|&(_, id)| id)).collect();
    useful.sort_unstable();
    Ok(useful)
}

/// The length of the Viterbi path through a piece's text among the others. Dropped pieces score minus infinity.
fn tokens_without(id: u32, text: &[u8], scores: &[f64], trie: &Trie, best: &mut Vec<(f64, u32)>) -> u32 {
    best.clear();
    best.push((0.0, 0));
    best.resize(text.len() + 1, (f64::NEG_INFINITY, 0));
    for start in 0..text.len() {
        let (so_far, tokens) = best[start];
        trie.prefixes(Trie::ROOT, &text[start..], |len, other| {
            let score = so_far + scores[other as usize];
            if other != id && score > best[start + len].0 {
                best[start + len] = (score, tokens + 1);
            }
        });
    }
    best[text.len()].1
}

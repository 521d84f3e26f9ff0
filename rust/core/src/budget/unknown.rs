//! How much of a text a vocabulary has no tokens for. A low count means little where that is much.

use std::ops::Range;

use crate::added::Found;
use crate::encode::STRETCH;
use crate::model::{Model, Work};
use crate::spec::{self, Alphabet, Priority};
use crate::text::Positions;
use crate::{Input, Policy, Result, Text, Tokenizer};

/// For each text, the characters that become the unknown token, or that the model drops because it has no such token.
///
/// What a normalizer or a splitter removes on purpose, such as BERT's accents and spaces, does not count.
pub fn count_unknown(
    tokenizer: &Tokenizer,
    texts: &[Text],
    mut check: impl FnMut() -> Result<()>,
) -> Result<Vec<usize>> {
    let (covered, mut counts) = (covered_bytes(tokenizer), vec![0; texts.len()]);
    // UTF-8 has no other bytes.
    if (0..0xC0).chain(0xC2..0xF5).all(|byte| covered[byte]) {
        return Ok(counts);
    }
    let (unknown, policy) = (tokenizer.spec().model.unknown(), Policy::default());
    let (mut encoder, mut ids, mut work) = (tokenizer.encoder(), Vec::new(), Work::default());
    for (&text, count) in texts.iter().zip(&mut counts) {
        let mut start = 0;
        while start < text.len() {
            check()?;
            let end = tokenizer.seams(text, &policy, start + STRETCH..text.len()).next().unwrap_or(text.len());
            let stretch = Input::from(text).slice(start..end);
            start = end;
            // Encoding is far faster than placing tokens, and mostly shows that there is nothing to place.
            if let Some(unknown) = unknown {
                ids.clear();
                encoder.encode(stretch, &policy, &mut ids)?;
                if !ids.contains(&unknown) {
                    continue;
                }
            }
            let (mut positions, mut counted) = (Positions::new(stretch.text), 0);
            encoder.pieces(stretch, &policy, |found| {
                let Found::Text(part) = found else { return Ok(()) };
                let piece = part.text().as_bytes();
                if piece.iter().all(|&byte| covered[usize::from(byte)]) {
                    return Ok(());
                }
                for lost in lost_in(tokenizer.model(), unknown, piece, &mut work)? {
                    let origin = part.slice(lost).origin();
                    let (from, to) = (positions.floor(origin.start), positions.ceil(origin.end));
                    // One character can lose several bytes, or be normalized into several pieces.
                    *count += to.saturating_sub(from.max(counted));
                    counted = counted.max(to);
                }
                Ok(())
            })?;
        }
    }
    Ok(counts)
}

/// The bytes that the model has a token for wherever they stand.
fn covered_bytes(tokenizer: &Tokenizer) -> [bool; 256] {
    let allowed = tokenizer.model().allowed_vocab();
    std::array::from_fn(|byte| {
        let byte = [byte as u8];
        match &tokenizer.spec().model {
            spec::Model::Bpe(bpe) if bpe.prefix.is_empty() && bpe.suffix.is_empty() => {
                let falls_back = bpe.byte_fallback && bpe.alphabet == Alphabet::Chars;
                allowed.id(&byte).is_some() || (falls_back && allowed.fallback(&byte).is_some())
            }
            spec::Model::Unigram(unigram) => unigram.byte_fallback && allowed.fallback(&byte).is_some(),
            _ => false,
        }
    })
}

/// The stretches of `piece`, in order, that no token covers.
fn lost_in(model: &Model, unknown: Option<u32>, piece: &[u8], work: &mut Work) -> Result<Vec<Range<usize>>> {
    if let Some(bpe) =
        model.plain_bpe().filter(|bpe| unknown.is_none() && matches!(bpe.bpe.priority, Priority::List(_)))
    {
        if bpe.bpe.whole_piece && bpe.allowed.id(piece).is_some() {
            return Ok(Vec::new());
        }
        // Merges cross a character that was dropped, so the gap shows only before them.
        bpe.merge(piece, &mut work.heap, &mut work.spans, |_, _| false)?;
        let ends = [0].into_iter().chain(work.spans.iter().map(|span| span.end as usize));
        let starts = work.spans.iter().map(|span| span.start as usize).chain([piece.len()]);
        return Ok(ends.zip(starts).map(|(end, start)| end..start).filter(|gap| !gap.is_empty()).collect());
    }
    let spans = model.spans(model.allowed_vocab(), piece, work)?;
    Ok(spans.iter().filter(|span| Some(span.id) == unknown).map(|span| span.range()).collect())
}

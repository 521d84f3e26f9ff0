//! A record of how BPE builds each piece of a text, merge by merge.

use std::collections::BTreeMap;

use super::sampling::CHECK_BYTES;
use crate::added::Found;
use crate::error::{cannot, over_limit};
use crate::model::bpe::Plain;
use crate::model::{Span, Work};
use crate::spec::Priority;
use crate::tables::memory;
use crate::text::Positions;
use crate::{Policy, Result, Text, Tokenizer};

/// The size of a text in its units. The record takes some hundred times as much memory.
const TEXT_UNITS: usize = 4 << 20;
/// The size of a record: for each unit of the text, and what any text may have. Only a tokenizer that makes the text
/// much longer, or builds long tokens a byte at a time, comes near.
const RECORD_GROWTH: usize = 256;
const RECORD_BYTES: usize = 64 << 20;
/// What a byte of a piece adds to that size, for its part and its merge.
const STEP_BYTES: usize = 32;

/// One merge of two neighbouring parts into a token.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Merge {
    /// The index, among the piece's first parts, at which `left` begins.
    pub position: usize,
    /// The bytes of the first part.
    pub left: Vec<u8>,
    /// The bytes of the second part.
    pub right: Vec<u8>,
    /// The token that the two become.
    pub id: u32,
}

/// How BPE turns one piece of a text into its tokens.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PieceMerges {
    /// The position in the text at which the piece starts.
    pub start: usize,
    /// The position in the text just after the piece.
    pub end: usize,
    /// The bytes or characters that merging starts from. An added token is one part.
    pub parts: Vec<Vec<u8>>,
    /// The merges, in the order in which they happen.
    pub merges: Vec<Merge>,
    /// What the tokenizer gives. A whole piece that is looked up may be a token that merging stops short of.
    pub ids: Vec<u32>,
}

/// The pieces of ordinary text, in order.
pub fn merge_steps(
    tokenizer: &Tokenizer,
    text: Text,
    mut check: impl FnMut() -> Result<()>,
) -> Result<Vec<PieceMerges>> {
    let bpe = bpe_of(tokenizer)?;
    if text.len() > TEXT_UNITS {
        return Err(over_limit!(
            TEXT_UNITS,
            Some(text.len()),
            "the text is over the limit of {TEXT_UNITS} characters for merge steps; pass a part of it"
        ));
    }
    let (mut pieces, mut positions, mut work, mut unchecked) = (Vec::new(), Positions::new(text), Work::default(), 0);
    let mut room = Some(RECORD_BYTES.max(RECORD_GROWTH * text.len()));
    tokenizer.encoder().pieces(text, &Policy::default(), |found| {
        let (part, piece) = match found {
            Found::Text(part) => (part, record(&bpe, part.text().as_bytes(), &mut work, &mut room)?),
            Found::Token(id, part) => {
                (part, PieceMerges { parts: vec![part.text().into()], ids: vec![id], ..PieceMerges::default() })
            }
        };
        let origin = part.origin();
        memory::check()?;
        memory::reserve(&mut pieces, 1)?;
        pieces.push(PieceMerges { start: positions.floor(origin.start), end: positions.ceil(origin.end), ..piece });
        unchecked += part.len();
        if unchecked > CHECK_BYTES {
            unchecked = 0;
            check()?;
        }
        Ok(())
    })?;
    Ok(pieces)
}

/// The record of a piece that holds the token `id`, or `None` if ordinary `text` does not become that token anywhere.
///
/// The piece has no position, and is the token alone where that is possible. A token that no merge makes has no parts.
pub fn token_merges(tokenizer: &Tokenizer, text: Text, id: u32) -> Result<Option<PieceMerges>> {
    let (bpe, policy) = (bpe_of(tokenizer)?, Policy::default());
    if !tokenizer.encode(text, &policy)?.contains(&id) {
        return Ok(None);
    }
    let (mut work, mut room, mut piece) = (Work::default(), Some(RECORD_BYTES), None);
    if !bpe.bpe.prefix.is_empty() || !bpe.bpe.suffix.is_empty() {
        // Here the first parts depend on the token's place in its word.
        tokenizer.encoder().pieces(text, &policy, |found| {
            if let (Found::Text(part), None) = (found, &piece) {
                let bytes = part.text().as_bytes();
                if tokenizer.model().spans(bpe.allowed, bytes, &mut work)?.iter().any(|span| span.id == id) {
                    piece = Some(record(&bpe, bytes, &mut work, &mut room)?);
                }
            }
            Ok(())
        })?;
    } else if let Some(token) = bpe.allowed.vocab.token(id)
        && tokenizer.spec().added.iter().all(|added| added.id != id)
    {
        // The merges inside a token are the same whatever surrounds it.
        piece = Some(record(&bpe, token, &mut work, &mut room)?).filter(|piece| piece.ids == [id]);
    }
    Ok(Some(piece.unwrap_or_else(|| PieceMerges { ids: vec![id], ..PieceMerges::default() })))
}

fn bpe_of(tokenizer: &Tokenizer) -> Result<Plain<'_>> {
    tokenizer.model().plain_bpe().ok_or_else(|| cannot!("only BPE tokenizers have merges; use tokens"))
}

/// `room` is the size that the record may still gain, or `None` once it is too large.
fn record(bpe: &Plain, piece: &[u8], work: &mut Work, room: &mut Option<usize>) -> Result<PieceMerges> {
    let Work { heap, spans, .. } = work;
    let mut spend = |bytes| {
        *room = room.and_then(|room| room.checked_sub(bytes));
        room.is_some()
    };
    let too_large = || {
        over_limit!(
            RECORD_GROWTH,
            None,
            "the merge steps are over the limit of {RECORD_GROWTH} times the text; pass less of it"
        )
    };
    if !spend(piece.len().saturating_mul(STEP_BYTES)) {
        return Err(too_large());
    }
    // Each byte may get a part, an entry in `current` and a merge, each with allocations of its own.
    memory::expect(piece.len() * 400)?;
    bpe.merge(piece, heap, spans, |_, _| false)?;
    // The tokens that one character falls back on are one part.
    spans.dedup_by_key(|span| span.start);
    let parts: Vec<_> = spans.iter().map(|span| piece[span.range()].to_vec()).collect();
    let mut current: BTreeMap<_, _> =
        spans.iter().map(|span| span.start).zip(parts.iter().cloned().enumerate()).collect();
    let mut merges = Vec::new();
    let mut note = |left: Span, right: Span| {
        let id = joined_id(bpe, piece, left, right).filter(|_| left.start != right.start)?;
        let (_, right) = current.remove(&right.start)?;
        let (position, joined) = current.get_mut(&left.start)?;
        let left = joined.clone();
        joined.extend(&right);
        Some(Merge { position: *position, left, right, id })
    };
    bpe.merge(piece, heap, spans, |left, right| {
        if spend((right.end - left.start) as usize) {
            merges.extend(note(left, right));
        }
        true
    })?;
    room.ok_or_else(too_large)?;
    let whole = bpe.allowed.id(piece).filter(|_| bpe.bpe.whole_piece);
    let ids = whole.map_or_else(|| spans.iter().map(|span| span.id).collect(), |id| vec![id]);
    Ok(PieceMerges { parts, merges, ids, ..PieceMerges::default() })
}

fn joined_id(Plain { bpe, allowed, .. }: &Plain, piece: &[u8], left: Span, right: Span) -> Option<u32> {
    let Priority::List(_) = bpe.priority else { return allowed.id(&piece[left.start as usize..right.end as usize]) };
    // Here tokens may have a prefix or a suffix that the text has not.
    allowed.id(&[allowed.vocab.token(left.id)?, allowed.vocab.token(right.id)?.get(bpe.prefix.len()..)?].concat())
}

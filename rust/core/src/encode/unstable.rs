//! tiktoken's calls for bytes, and for a text whose last tokens could change as it goes on.

use std::collections::BTreeSet;

use crate::added::Found;
use crate::error::unsupported;
use crate::model::Work;
use crate::tables::memory;
use crate::{Policy, Result, Text, Tokenizer};

/// The IDs that the model gives for these bytes as one piece, with no normalizing or splitting.
pub fn encode_piece(tokenizer: &Tokenizer, piece: &[u8]) -> Result<Vec<u32>> {
    if !tokenizer.spec().is_byte_level() && str::from_utf8(piece).is_err() {
        return Err(unsupported!("text that is not UTF-8, for a model of characters,"));
    }
    crate::model::check_len(piece)?;
    let (model, mut work) = (tokenizer.model(), Work::default());
    memory::collect(model.spans(model.allowed_vocab(), piece, &mut work)?.iter().map(|span| span.id))
}

/// Encodes bytes that need not be UTF-8. All from the last stable token before the first bad byte is one piece.
pub fn encode_bytes(tokenizer: &Tokenizer, bytes: &[u8]) -> Result<Vec<u32>> {
    let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    if text.len() == bytes.len() {
        return tokenizer.encode(text, &Policy::default());
    }
    let (mut ids, mut tail) = split_unstable(tokenizer, text.into(), &Policy::default())?;
    memory::reserve(&mut tail, bytes.len() - text.len())?;
    tail.extend(&bytes[text.len()..]);
    let more = encode_piece(tokenizer, &tail)?;
    memory::reserve(&mut ids, more.len())?;
    ids.extend(more);
    Ok(ids)
}

/// The IDs that no continuation of `text` changes, and the ways in which the rest could begin.
pub fn encode_with_unstable(
    tokenizer: &Tokenizer,
    text: Text,
    policy: &Policy,
) -> Result<(Vec<u32>, BTreeSet<Vec<u32>>)> {
    let (ids, tail) = split_unstable(tokenizer, text, policy)?;
    let (vocab, mut completions) = (&tokenizer.spec().vocab, BTreeSet::new());
    for (id, token) in vocab.visible() {
        for cut in (tail.len().saturating_sub(token.len())..tail.len()).filter(|&cut| token.starts_with(&tail[cut..])) {
            let longer = [&tail[..cut], token].concat();
            let mut completion = match str::from_utf8(&longer) {
                _ if cut == 0 => vec![id],
                Ok(text) => tokenizer.encode(text, &Policy::default())?,
                Err(_) => merge_only(tokenizer, &longer)?,
            };
            let mut len = 0;
            completion.retain(|&id| {
                let start = len;
                len += vocab.token(id).map_or(0, <[u8]>::len);
                start < tail.len()
            });
            completions.insert(completion);
        }
    }
    // A last space may come to begin the next word, and then it parts from the spaces before it.
    let last = tail
        .utf8_chunks()
        .last()
        .filter(|chunk| chunk.invalid().is_empty())
        .and_then(|chunk| chunk.valid().chars().next_back());
    if let Some(space) = last.filter(|c| c.is_whitespace() && c.len_utf8() < tail.len()) {
        let (before, space) = tail.split_at(tail.len() - space.len_utf8());
        completions.insert([merge_only(tokenizer, before)?, merge_only(tokenizer, space)?].concat());
    }
    Ok((ids, completions))
}

fn merge_only(tokenizer: &Tokenizer, piece: &[u8]) -> Result<Vec<u32>> {
    let Some(bpe) = tokenizer.model().plain_bpe() else { return encode_piece(tokenizer, piece) };
    let Work { mut heap, mut spans, .. } = Work::default();
    bpe.merge(piece, &mut heap, &mut spans, |_, _| true)?;
    memory::collect(spans.iter().map(|span| span.id))
}

/// The IDs before the last piece, and that piece's bytes. If it starts with blank tokens, those before it count too.
fn split_unstable(tokenizer: &Tokenizer, text: Text, policy: &Policy) -> Result<(Vec<u32>, Vec<u8>)> {
    if !tokenizer.spec().is_byte_level() {
        return Err(unsupported!("this call, for a tokenizer that is not byte-level BPE,"));
    }
    let (mut ids, mut last_piece) = (tokenizer.encode(text, policy)?, String::new());
    tokenizer.encoder().pieces(text, policy, |found| {
        last_piece.clear();
        if let Found::Text(piece) = found {
            memory::attempt(|| last_piece.try_reserve(piece.len()))?;
            last_piece.push_str(piece.text());
        }
        Ok(())
    })?;
    let token = |id: &u32| tokenizer.spec().vocab.token(*id);
    let is_blank = |id: &u32| token(id).is_some_and(|token| token.iter().all(|byte| b" \n\t".contains(byte)));
    let mut stable = ids
        .len()
        .saturating_sub(encode_piece(tokenizer, last_piece.as_bytes())?.len() * usize::from(!last_piece.is_empty()));
    if ids.get(stable).is_some_and(is_blank) {
        stable -= ids[..stable].iter().rev().take_while(|id| is_blank(id)).count();
    }
    let tail = ids.split_off(stable).iter().filter_map(token).flatten().copied().collect();
    Ok((ids, tail))
}

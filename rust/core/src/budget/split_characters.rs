//! How much of a text a vocabulary spells in bytes, for want of a token that holds the whole character.

use crate::{Policy, Result, Text, Tokenizer};

/// For each text, its tokens under the default policy, and the characters whose bytes lie in more than one of them.
///
/// That is what SentencePiece's byte fallback does to a character that it lacks, and byte-level BPE to a rare one.
pub fn count_split_characters(
    tokenizer: &Tokenizer,
    texts: &[Text],
    threads: usize,
    check: impl FnMut() -> Result<()>,
) -> Result<Vec<(usize, usize)>> {
    let (decoder, rows) = (tokenizer.decoder()?, tokenizer.encode_batch(texts, &Policy::default(), threads, check)?);
    let goes_on = |byte: &u8| byte & 0xC0 == 0x80;
    let split_in = |ids: &[u32]| {
        let bytes = |id| decoder.token_bytes(id).unwrap_or_default();
        // A character is counted at its first cut, where the token on the left holds its first byte.
        let is_first_cut =
            |pair: &&[u32]| bytes(pair[1]).first().is_some_and(goes_on) && !bytes(pair[0]).iter().all(goes_on);
        ids.windows(2).filter(is_first_cut).count()
    };
    Ok(rows.iter().map(|ids| (ids.len(), split_in(ids))).collect())
}

//! What is to follow the IDs that a model has sampled.

use crate::decode::Decoder;

/// The IDs from the end of an answer's text to the end of the next prompt.
pub(super) struct Continuation {
    pub ids: Vec<u32>,
    /// How many of them are the control tokens that close the answer.
    pub closing: usize,
    /// How many of them come before any text of the new messages. Only these can be among the sampled IDs already.
    pub framing: usize,
}

impl Continuation {
    /// Those that `sampled` lacks. A reply that was cut off, or whose stop token a server has removed, is closed first.
    pub fn after(&self, sampled: &[u32], stop_ids: &[u32], decoder: &Decoder) -> &[u32] {
        let (ids, closing) = (&self.ids[..], self.closing);
        if let Some(present) = (1..=self.framing.min(ids.len())).rev().find(|&len| sampled.ends_with(&ids[..len])) {
            return &ids[present..];
        }
        // The model may have spaced these tokens otherwise. Where no token closes a turn, it stops by opening the next.
        let is_visible = |at: &usize| !is_blank(decoder, ids[*at]);
        let opener = (closing..ids.len()).find(is_visible).filter(|&at| stop_ids.contains(&ids[at]));
        let last = sampled.iter().rfind(|&&id| !is_blank(decoder, id));
        let rest = match (0..closing).filter(is_visible).chain(opener).find(|&at| last == Some(&ids[at])) {
            Some(at) => at + 1,
            // It may also stop with another token than the format writes for a turn in mid-chat.
            None if sampled.last().is_some_and(|last| stop_ids.contains(last)) => closing,
            None => return ids,
        };
        let is_spaced = last != sampled.last();
        &ids[if is_spaced { (rest..ids.len()).find(is_visible).unwrap_or(ids.len()) } else { rest }..]
    }
}

/// Whether a token is only whitespace.
pub(crate) fn is_blank(decoder: &Decoder, id: u32) -> bool {
    decoder.token_bytes(id).is_some_and(|bytes| !bytes.is_empty() && bytes.trim_ascii().is_empty())
}

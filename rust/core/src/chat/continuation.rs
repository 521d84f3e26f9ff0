//! What is to follow the IDs that a model has sampled.

use crate::decode::Decoder;

/// The IDs from the end of an answer's text to the end of the next prompt.
pub(super) struct Continuation {
    pub ids: Vec<u32>,
    /// How many of them are the control tokens that close the answer.
    pub closing: usize,
}

impl Continuation {
    /// Those that `sampled` lacks. A reply that was cut off, or whose stop token a server has removed, is closed first.
    pub fn after(&self, sampled: &[u32], stop_ids: &[u32], decoder: &Decoder) -> &[u32] {
        let Self { ids, closing } = self;
        // A caller may also have added a line end and the next header.
        let most = ids.len().min(closing + 8);
        if let Some(present) = (1..=most).rev().find(|&len| sampled.ends_with(&ids[..len])) {
            return &ids[present..];
        }
        // The model may have spaced these tokens otherwise. Where no token closes a turn, it stops by opening the next.
        let is_visible = |at: &usize| !is_blank(decoder, ids[*at]);
        let opener = (*closing..ids.len()).find(is_visible).filter(|&at| stop_ids.contains(&ids[at]));
        match (0..*closing).filter(is_visible).chain(opener).find(|&at| sampled.last() == Some(&ids[at])) {
            Some(at) => &ids[at + 1..],
            // It may also stop with another token than the format writes for a turn in mid-chat.
            None if sampled.last().is_some_and(|last| stop_ids.contains(last)) => &ids[*closing..],
            None => ids,
        }
    }
}

/// Whether a token is only whitespace.
pub(super) fn is_blank(decoder: &Decoder, id: u32) -> bool {
    decoder.token_bytes(id).is_some_and(|bytes| !bytes.is_empty() && bytes.trim_ascii().is_empty())
}

//! What is to follow the IDs that a model has sampled.

/// The IDs from the end of an answer's text to the end of the next prompt.
pub(super) struct Continuation {
    pub ids: Vec<u32>,
    /// How many of them are the control tokens that close the answer.
    pub closing: usize,
}

impl Continuation {
    /// Those that `sampled` lacks. A reply that was cut off, or whose stop token a server has removed, is closed first.
    pub fn after(&self, sampled: &[u32], stop_ids: &[u32]) -> &[u32] {
        // A caller may also have added a line end and the next header.
        let most = self.ids.len().min(self.closing + 8);
        let present = (1..=most).rev().find(|&len| sampled.ends_with(&self.ids[..len])).unwrap_or(0);
        // The model may stop with another token than the format writes for a turn in mid-chat.
        let ends_turn = |id| stop_ids.contains(id) || self.ids[..self.closing].last() == Some(id);
        &self.ids[if present == 0 && sampled.last().is_some_and(ends_turn) { self.closing } else { present }..]
    }
}

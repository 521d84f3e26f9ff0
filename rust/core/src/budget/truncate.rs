//! Removing one span of a text so that the rest fits a budget. Only the ends of a long text are read.

use std::ops::Range;

use super::Budget;
use super::breaks::{Breaks, Level};
use super::edge::Edge;
use crate::error::argument;
use crate::tables::memory;
use crate::{Policy, Result, Text, Tokenizer};

/// Which part of a text that is too long survives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    /// The start stays, and the end is removed.
    Start,
    /// The end stays, and the start is removed.
    End,
    /// Half of the budget for each end.
    Both,
}

/// What to remove from a text so that it fits.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Truncation {
    /// Empty if the whole text fits.
    pub removed: Range<usize>,
    /// The tokens of what is left, with the marker in place of what was removed.
    pub tokens: usize,
}

/// Finds a span to remove so that the rest of `text`, with `marker` in the span's place, fits the budget.
pub fn truncate(tokenizer: &Tokenizer, text: Text, budget: Budget, keep: Keep, marker: &str) -> Result<Truncation> {
    let (room, frame) = budget.split(tokenizer)?;
    let first = Edge::new(tokenizer, text, keep == Keep::End, room)?;
    if let Some(tokens) = first.whole_within(room) {
        let at = if keep == Keep::End { 0 } else { text.len() };
        return Ok(Truncation { removed: at..at, tokens: tokens + frame });
    }
    let marker_tokens = tokenizer.encoder().count(marker, &Policy::default())?;
    let second = (keep == Keep::Both).then(|| Edge::new(tokenizer, text, true, room)).transpose()?;
    let mut truncator = Truncator { tokenizer, text, breaks: Breaks::new(text), room, keep, marker, first, second };
    for level in [Level::Cluster, Level::Char] {
        let most = truncator.most(level, room.saturating_sub(marker_tokens))?;
        if let Some(kept) = if most.is_some() { most } else { truncator.least(level)? } {
            return Ok(Truncation { tokens: kept.tokens + frame, ..kept });
        }
    }
    if marker_tokens > room {
        let (most, needed) = (budget.max_tokens, marker_tokens + frame);
        return Err(argument!(["max_tokens"] " is {most}, but the " ["marker"] " alone needs {needed}"));
    }
    let at = if keep == Keep::End { text.char_start(text.len() - 1) } else { 0 };
    Err(budget.too_small(tokenizer, text, at, frame + marker_tokens))
}

/// A text that is over the budget.
struct Truncator<'a> {
    tokenizer: &'a Tokenizer,
    text: Text<'a>,
    breaks: Breaks<'a>,
    room: usize,
    keep: Keep,
    marker: &'a str,
    first: Edge<'a>,
    /// The end of the text, if both ends are kept.
    second: Option<Edge<'a>>,
}

impl Truncator<'_> {
    /// Keeps up to `share` tokens of the text, and cuts at no finer break than `level`.
    fn most(&mut self, level: Level, mut share: usize) -> Result<Option<Truncation>> {
        let Self { breaks, first, second, .. } = self;
        let (len, may_split) = (self.text.len(), level == Level::Char);
        // Joining can cost tokens. Then the parts get less, by growing steps so that few rounds are needed.
        for round in 0.. {
            let (removed, tokens) = match second {
                None => {
                    let cut = first.longest(breaks, share, may_split)?;
                    (if self.keep == Keep::Start { cut.at..len } else { 0..cut.at }, cut.tokens)
                }
                Some(second) => {
                    let mut head = first.longest(breaks, share.div_ceil(2), false)?;
                    let tail = second.longest(breaks, share - head.tokens, false)?;
                    if tail.at == len {
                        head = first.longest(breaks, share, may_split)?;
                    }
                    (head.at..tail.at.max(head.at), head.tokens + tail.tokens)
                }
            };
            if removed.len() == len {
                break;
            }
            let is_one_part = self.marker.is_empty() && (removed.start == 0 || removed.end == len);
            let tokens =
                if is_one_part { tokens } else { count_joined(self.tokenizer, self.text, &removed, self.marker)? };
            if tokens <= self.room && !removed.is_empty() {
                return Ok(Some(Truncation { removed, tokens }));
            }
            if share == 0 {
                break;
            }
            share = share.saturating_sub(tokens.saturating_sub(self.room).max(1 << (round / 2))).max(share / 2);
        }
        Ok(None)
    }

    /// Keeps one cluster or character. Joining can save tokens too, so that may fit although it is over its share.
    fn least(&self, level: Level) -> Result<Option<Truncation>> {
        let edges = [Some(&self.first), self.second.as_ref()].into_iter().flatten();
        for removed in edges.filter_map(|edge| edge.all_but_one(&self.breaks, level, self.text.len())) {
            let tokens = count_joined(self.tokenizer, self.text, &removed, self.marker)?;
            if tokens <= self.room {
                return Ok(Some(Truncation { removed, tokens }));
            }
        }
        Ok(None)
    }
}

fn count_joined(tokenizer: &Tokenizer, text: Text, removed: &Range<usize>, marker: &str) -> Result<usize> {
    let (mut encoder, policy) = (tokenizer.encoder(), Policy::default());
    if let Text::Utf8(text) = text {
        let mut joined = String::new();
        memory::attempt(|| joined.try_reserve(text.len() - removed.len() + marker.len()))?;
        joined.extend([&text[..removed.start], marker, &text[removed.end..]]);
        return encoder.count(joined.as_str(), &policy);
    }
    // Joined as units, since two lone surrogates can become a pair.
    let units = |span: Range<usize>| span.map(|index| text.unit(index));
    let mut joined = Vec::new();
    memory::reserve(&mut joined, text.len() - removed.len() + marker.len())?;
    joined.extend(units(0..removed.start).chain(marker.chars().map(u32::from)).chain(units(removed.end..text.len())));
    encoder.count(Text::Ucs4(&joined), &policy)
}

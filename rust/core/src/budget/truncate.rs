//! Removing one span of a text so that the rest fits a budget. Only the ends of a long text are read.

use std::ops::Range;

use super::Budget;
use super::breaks::{Breaks, Level};
use super::ruler::Ruler;
use super::search::{Bracket, Cut};
use crate::error::invalid;
use crate::tables::memory;
use crate::{Policy, Result, Text, Tokenizer};

/// How far a part of a text must be over the budget to show that the whole text is.
const MARGIN_TOKENS: usize = 16;
/// A part that does not end at a seam must also be this long, since its last word may have fewer tokens when whole.
const MARGIN_UNITS: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    Start,
    End,
    /// Half of the budget for each end.
    Both,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Truncation {
    /// Empty if the whole text fits.
    pub removed: Range<usize>,
    /// The tokens of what is left, with the marker in place of what was removed.
    pub tokens: usize,
}

pub fn truncate(tokenizer: &Tokenizer, text: Text, budget: Budget, keep: Keep, marker: &str) -> Result<Truncation> {
    let (room, frame) = budget.split(tokenizer)?;
    let (len, breaks) = (text.len(), Breaks::new(text));
    let mut first = Edge::new(tokenizer, text, keep == Keep::End, room)?;
    if first.part.at.abs_diff(first.at) == len && first.part.tokens <= room {
        let at = first.part.at;
        return Ok(Truncation { removed: at..at, tokens: first.part.tokens + frame });
    }
    let marker_tokens = tokenizer.encoder().count(marker, &Policy::default())?;
    let Some(mut share) = room.checked_sub(marker_tokens) else {
        return Err(invalid!(
            "max_tokens is {}, but the marker alone needs {}",
            budget.max_tokens,
            marker_tokens + frame
        ));
    };
    let mut second = (keep == Keep::Both).then(|| Edge::new(tokenizer, text, true, room)).transpose()?;

    // Joining can cost tokens. Then the parts get less, by growing steps so that few rounds are needed.
    for round in 0.. {
        let (removed, tokens) = match &mut second {
            None => {
                let cut = first.longest(&breaks, share, true)?;
                (if keep == Keep::Start { cut.at..len } else { 0..cut.at }, cut.tokens)
            }
            Some(second) => {
                let mut head = first.longest(&breaks, share.div_ceil(2), false)?;
                let tail = second.longest(&breaks, share - head.tokens, false)?;
                if tail.at == len {
                    head = first.longest(&breaks, share, true)?;
                }
                (head.at..tail.at.max(head.at), head.tokens + tail.tokens)
            }
        };
        if removed.len() == len {
            break;
        }
        let is_one_part = marker.is_empty() && (removed.start == 0 || removed.end == len);
        let tokens = if is_one_part { tokens } else { count_joined(tokenizer, text, &removed, marker)? };
        if tokens <= room && !removed.is_empty() {
            return Ok(Truncation { removed, tokens: tokens + frame });
        }
        let Some(less) = share.checked_sub(tokens.saturating_sub(room).max(1 << (round / 2))) else { break };
        share = less;
    }
    let at = if keep == Keep::End { text.char_start(len - 1) } else { 0 };
    Err(budget.too_small(tokenizer, text, at, frame + marker_tokens))
}

/// One end of a text.
struct Edge<'a> {
    at: usize,
    /// A part of the text that is over the budget, or else all of it.
    part: Cut,
    ruler: Ruler<'a>,
}

impl<'a> Edge<'a> {
    fn new(tokenizer: &'a Tokenizer, text: Text<'a>, is_end: bool, room: usize) -> Result<Self> {
        let (len, wanted) = (text.len(), room + MARGIN_TOKENS);
        let mut size = len.min(5 * wanted);
        loop {
            let near = size..len.min(size + size / 4);
            let (seam, plain) = match is_end {
                true => (tokenizer.last_seam(text, len - near.end..len - near.start), len - size),
                false => (tokenizer.seam(text, near), size),
            };
            let at = seam.unwrap_or_else(|| if plain < len { text.char_start(plain) } else { len });
            let span = if is_end { at..len } else { 0..at };
            let mut ruler = Ruler::new(tokenizer, text, span.start, room);
            let tokens = ruler.count(span)?;
            let is_over = tokens > wanted && (seam.is_some() || size >= MARGIN_UNITS && tokens > wanted + wanted / 8);
            if is_over || size == len {
                return Ok(Self { at: if is_end { len } else { 0 }, part: Cut { at, tokens }, ruler });
            }
            size = len.min(size.saturating_mul((wanted / tokens.max(1) + 1).clamp(2, 8)));
        }
    }

    /// The longest part within `room`, which may be empty. With `may_split`, a first cluster that is over is split.
    fn longest(&mut self, breaks: &Breaks, room: usize, may_split: bool) -> Result<Cut> {
        let mut bracket = Bracket { fits: Cut { at: self.at, tokens: 0 }, over: self.part };
        // Words come first, because a part of one often has more tokens than all of it.
        for level in [Level::Word, Level::Cluster, Level::Char] {
            if level > Level::Char || may_split && bracket.fits.at == self.at {
                bracket.narrow(breaks, level, room, |at| self.ruler.count(self.at.min(at)..self.at.max(at)))?;
            }
        }
        Ok(bracket.fits)
    }
}

fn count_joined(tokenizer: &Tokenizer, text: Text, removed: &Range<usize>, marker: &str) -> Result<usize> {
    let (mut encoder, policy) = (tokenizer.encoder(), Policy::default());
    if let Text::Utf8(text) = text {
        return encoder.count([&text[..removed.start], marker, &text[removed.end..]].concat().as_str(), &policy);
    }
    // Joined as units, since two lone surrogates can become a pair.
    let units = |span: Range<usize>| span.map(|index| text.unit(index));
    let mut joined = Vec::new();
    memory::reserve(&mut joined, text.len() - removed.len() + marker.len())?;
    joined.extend(units(0..removed.start).chain(marker.chars().map(u32::from)).chain(units(removed.end..text.len())));
    encoder.count(Text::Ucs4(&joined), &policy)
}

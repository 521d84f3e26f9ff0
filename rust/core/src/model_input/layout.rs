//! How long the rows of a batch may be, and which text gives up tokens to fit.

use std::ops::Range;

use crate::Result;
use crate::error::{argument, over_limit};

/// The most entries in each array of a batch. Three arrays then take 6 GiB.
const BATCH_ENTRIES: usize = 1 << 28;

/// Which text of a pair gives up tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Shorten {
    /// The longer text loses tokens, until both are equally long and lose them in turn.
    #[default]
    LongestFirst,
    /// The second text stays whole.
    OnlyFirst,
    /// The first text stays whole.
    OnlySecond,
}

/// How rows are filled up to a length. A row that is longer already stays as it is.
#[derive(Debug, Clone, Copy, Default)]
pub struct Padding {
    /// The ID that fills short rows. Without it, a batch that needs padding is refused.
    pub id: Option<u32>,
    /// The segment that the padding belongs to.
    pub type_id: u32,
    /// The length to fill up to. `None` is that of the longest row.
    pub length: Option<usize>,
    /// That length is then rounded up to a multiple of this.
    pub multiple_of: Option<usize>,
    /// Whether padding goes before a row's tokens, and not after them.
    pub left: bool,
}

/// How the rows of a batch are framed, cut and padded. The default does none of the three.
#[derive(Debug, Clone, Copy, Default)]
pub struct Layout {
    /// Whether each row gets the start and end tokens of the model's template.
    pub add_special_tokens: bool,
    /// The most tokens in a row, its start and end tokens included.
    pub max_length: Option<usize>,
    /// Which text of a pair is cut when a row is over `max_length`.
    pub shorten: Shorten,
    /// Whether a text loses its start, and not its end.
    pub truncate_left: bool,
    /// Whether what is cut off goes into further rows. Each is a window on the text, as long as the first.
    pub overflow: bool,
    /// How many tokens a window shares with the one before it.
    pub stride: usize,
    /// In further windows, a text's segment is its number in the pair, whatever the template says. So it is in
    /// `tokenizers`, except with RoBERTa's own post-processor.
    pub windows_lose_segments: bool,
    /// `None` leaves each row its own length.
    pub padding: Option<Padding>,
}

/// The windows on one text, from the one that is kept to the last that overflows.
#[derive(Clone)]
pub(super) struct Windows {
    tokens: Range<usize>,
    len: usize,
    step: usize,
    from_end: bool,
}

impl Windows {
    pub fn count(&self) -> usize {
        match self.len {
            _ if self.tokens.len() <= self.len => 1,
            0 => 2,
            len => 1 + (self.tokens.len() - len).div_ceil(self.step),
        }
    }

    pub fn get(&self, number: usize) -> Range<usize> {
        let (Range { start, end }, skipped) = (self.tokens.clone(), number * self.step);
        match self.from_end {
            // With no room at all, the whole text overflows as one.
            _ if self.len == 0 && number > 0 => start..end,
            true => (end - skipped).saturating_sub(self.len).max(start)..end - skipped,
            false => start + skipped..(start + skipped + self.len).min(end),
        }
    }
}

pub(super) fn check_size(rows: usize, width: usize) -> Result<()> {
    let entries = width.saturating_mul(rows.max(1));
    if entries > BATCH_ENTRIES {
        return Err(over_limit!(
            BATCH_ENTRIES,
            Some(entries),
            "{rows} rows of {width} tokens are over the limit of {BATCH_ENTRIES}; "
            "prepare fewer texts at once, or lower " ["max_length"]
        ));
    }
    Ok(())
}

impl Layout {
    /// The windows on the two texts of a sample, whose frame has `frame` tokens. A single text has an empty second one.
    pub(super) fn windows(
        &self,
        sample: usize,
        first: Range<usize>,
        second: Option<Range<usize>>,
        frame: usize,
    ) -> Result<[Windows; 2]> {
        let room = self.max_length.unwrap_or(usize::MAX).checked_sub(frame).ok_or_else(|| {
            argument!(["max_length"] " is too small for the model's start and end tokens; raise it to more than {frame}")
        })?;
        let (is_pair, second) = (second.is_some(), second.unwrap_or_default());
        let left_by = |other: usize, which: &str| {
            room.checked_sub(other).filter(|&left| left > 0).ok_or_else(|| {
                argument!(
                    "row {sample} cannot fit by shortening only its {which} text; raise " ["max_length"]
                    ", or shorten both"
                )
            })
        };
        let lens = match self.shorten {
            _ if first.len() + second.len() <= room => [first.len(), second.len()],
            _ if room == 0 => [0, 0],
            Shorten::OnlyFirst => [left_by(second.len(), "first")?, second.len()],
            Shorten::OnlySecond if !is_pair => {
                return Err(argument!("only_second truncates " ["pairs"] ", but there are none"));
            }
            Shorten::OnlySecond => [first.len(), left_by(first.len(), "second")?],
            // The shorter text keeps up to half. An odd token goes to the longer, or on a tie to the second.
            Shorten::LongestFirst => match first.len().min(second.len()).min(room / 2) {
                shorter if first.len() <= second.len() => [shorter, room - shorter],
                shorter => [room - shorter, shorter],
            },
        };
        let windows = |tokens: Range<usize>, len: usize| {
            if self.overflow && len == 0 && !tokens.is_empty() {
                return Err(argument!("the windows of row {sample} have no room for text; raise "["max_length"]));
            }
            if 0 < len && len < tokens.len() && len <= self.stride {
                return Err(argument!(["stride"] " must be less than the {len} tokens that row {sample} has room for"));
            }
            Ok(Windows { tokens, len, step: len.saturating_sub(self.stride), from_end: self.truncate_left })
        };
        Ok([windows(first, lens[0])?, windows(second, lens[1])?])
    }
}

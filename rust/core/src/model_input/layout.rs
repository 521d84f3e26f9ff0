//! How long the rows of a batch may be, and which text gives up tokens to fit.

use crate::Result;
use crate::error::{argument, over_limit};

/// The most entries in each array of a batch. The three then take 6 GiB.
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
    /// The ID that fills short rows. Without it, a batch that needs padding is refused.
    pub pad_id: Option<u32>,
    /// Rows are padded to this length or to the longest row, whichever is more.
    pub pad_to: usize,
    /// The width is then rounded up to a multiple of this.
    pub pad_to_multiple_of: Option<usize>,
    /// Whether padding goes before a row's tokens, and not after them.
    pub pad_left: bool,
}

impl Layout {
    pub(super) fn width(&self, rows: usize, longest: usize) -> Result<usize> {
        let multiple = self.pad_to_multiple_of.unwrap_or(1).max(1);
        let width = longest.max(self.pad_to).checked_next_multiple_of(multiple).unwrap_or(usize::MAX);
        let entries = width.saturating_mul(rows.max(1));
        if entries > BATCH_ENTRIES {
            return Err(over_limit!(
                BATCH_ENTRIES,
                Some(entries),
                "{rows} rows of {width} tokens are over the limit of {BATCH_ENTRIES}; "
                "prepare fewer texts at once, or lower " ["max_length"]
            ));
        }
        Ok(width)
    }

    /// The parts of one row's texts that share `room`.
    pub(super) fn kept<'a>(
        &self,
        row: usize,
        first: &'a [u32],
        second: Option<&'a [u32]>,
        room: usize,
    ) -> Result<[&'a [u32]; 2]> {
        let (is_pair, second) = (second.is_some(), second.unwrap_or_default());
        let left_by = |other: &[u32], which: &str| {
            room.checked_sub(other.len()).filter(|&left| left > 0).ok_or_else(|| {
                argument!(
                    "row {row} cannot fit by shortening only its {which} text; raise " ["max_length"]
                    ", or shorten both"
                )
            })
        };
        let lens = match self.shorten {
            _ if first.len() + second.len() <= room => return Ok([first, second]),
            _ if room == 0 => [0, 0],
            Shorten::OnlyFirst => [left_by(second, "first")?, second.len()],
            Shorten::OnlySecond if !is_pair => {
                return Err(argument!("only_second truncates " ["pairs"] ", but there are none"));
            }
            Shorten::OnlySecond => [first.len(), left_by(first, "second")?],
            // The shorter text keeps up to half. An odd token goes to the longer, or on a tie to the second.
            Shorten::LongestFirst => match first.len().min(second.len()).min(room / 2) {
                shorter if first.len() <= second.len() => [shorter, room - shorter],
                shorter => [room - shorter, shorter],
            },
        };
        let keep = |ids: &'a [u32], len| if self.truncate_left { &ids[ids.len() - len..] } else { &ids[..len] };
        Ok([keep(first, lens[0]), keep(second, lens[1])])
    }
}

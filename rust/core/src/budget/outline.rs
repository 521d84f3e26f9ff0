//! The structure of a document or a program, as far as it says where to cut.

use std::ops::Range;

use super::search::Places;
use crate::tables::memory;
use crate::{Result, Text};

/// How bad a place is to cut at. The places inside a part of the text all rank higher than the two at its ends.
pub type Rank = u8;
/// Between lines that belong together, such as a comment and its function. It still beats a cut inside a line.
pub const BOUND: Rank = Rank::MAX - 1;
/// Between a heading and its text. A cut inside that text is better.
pub const AFTER_HEADING: Rank = Rank::MAX;

/// What stands in a [`skeleton`] for each unit that is not ASCII.
pub const FILLER: u8 = b'x';

/// The start of a line at which a part of the text begins.
#[derive(Debug, Clone, Copy)]
pub struct Boundary {
    pub at: usize,
    pub rank: Rank,
}

/// Each list is in the order of the text.
#[derive(Default)]
pub struct Outline {
    pub boundaries: Vec<Boundary>,
    /// What is never cut if it fits in a chunk by itself: whole lines, without the last line end. They may nest.
    pub wholes: Vec<Range<usize>>,
    /// Blocks in which only a line is a place to start reading. They do not nest.
    pub verbatim: Vec<Range<usize>>,
}

impl Outline {
    /// Adds a boundary, unless its line has one already.
    pub fn add(&mut self, at: usize, rank: Rank) -> Result<()> {
        let is_new = self.boundaries.last().is_none_or(|last| last.at < at);
        if is_new { memory::push(&mut self.boundaries, Boundary { at, rank }) } else { Ok(()) }
    }

    pub fn within(&self, within: Range<usize>) -> &[Boundary] {
        let rest = &self.boundaries[self.boundaries.partition_point(|boundary| boundary.at < within.start)..];
        &rest[..rest.partition_point(|boundary| boundary.at < within.end)]
    }

    pub fn rank_at(&self, at: usize) -> Option<Rank> {
        self.within(at..at + 1).first().map(|boundary| boundary.rank)
    }

    /// The wholes that start at `from` or later and that a cut at `at` would divide, outermost first.
    pub fn wholes_around(&self, from: usize, at: usize) -> impl Iterator<Item = &Range<usize>> {
        let rest = &self.wholes[self.wholes.partition_point(|whole| whole.start < from)..];
        rest.iter().take_while(move |whole| whole.start < at).filter(move |whole| at < whole.end)
    }

    pub fn verbatim_around(&self, at: usize) -> Option<&Range<usize>> {
        self.verbatim[..self.verbatim.partition_point(|block| block.start < at)].last().filter(|block| at < block.end)
    }
}

impl Places for Outline {
    fn first(&self, within: Range<usize>) -> Option<usize> {
        self.within(within).first().map(|boundary| boundary.at)
    }

    fn last(&self, within: Range<usize>) -> Option<usize> {
        self.within(within).last().map(|boundary| boundary.at)
    }
}

/// A text as ASCII with one byte for each unit, and where it starts after any byte-order mark.
///
/// Only ASCII gives Markdown and code their structure. So the rest becomes a letter, and what is found in the skeleton
/// has the same positions in the text. Every line ends in `\n`, before which the `\r` of a pair stays.
pub fn skeleton(text: Text) -> Result<(Vec<u8>, usize)> {
    fn reduce<U: Copy + Into<u32>>(units: &[U]) -> Result<Vec<u8>> {
        memory::collect(units.iter().map(|&unit| if unit.into() < 0x80 { unit.into() as u8 } else { FILLER }))
    }
    let mut bytes = match text {
        Text::Utf8(text) => reduce(text.as_bytes()),
        Text::Latin1(units) => reduce(units),
        Text::Ucs2(units) => reduce(units),
        Text::Ucs4(units) => reduce(units),
    }?;
    let mut from = 0;
    while let Some(found) = memchr::memchr(b'\r', &bytes[from..]) {
        from += found + 1;
        if bytes.get(from) != Some(&b'\n') {
            bytes[from - 1] = b'\n';
        }
    }
    let (first, len) = text.char_at(0);
    Ok((bytes, if first == '\u{FEFF}' { len } else { 0 }))
}

/// The lines in a part of a skeleton, without their line ends.
pub fn lines(bytes: &[u8], within: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let mut next = within.start;
    std::iter::from_fn(move || {
        let start = Some(next).filter(|&start| start < within.end)?;
        let end = memchr::memchr(b'\n', &bytes[start..within.end]).map_or(within.end, |len| start + len);
        next = end + 1;
        Some(start..end - usize::from(bytes[start..end].ends_with(b"\r")))
    })
}

/// The column after `byte`, which stands at `column`.
pub fn next_column(column: usize, byte: u8, tab: usize) -> usize {
    if byte == b'\t' { column + tab - column % tab } else { column + 1 }
}

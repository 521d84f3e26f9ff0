//! IDs with the places in the text that they come from.

use std::ops::Range;

use super::pipeline::Sink;
use super::sinks::{BatchBuffers, Batcher, Call};
use crate::Result;
use crate::split::{self, Family, PieceSink};
use crate::tables::memory;
use crate::tables::rewrite::Part;
use crate::text::{Positions, Text};

/// Tokens, and for each the positions of the characters that it stands for, wholly or in part.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Located {
    /// The same IDs that plain encoding gives.
    pub ids: Vec<u32>,
    /// A start and an end for each ID.
    pub offsets: Vec<[usize; 2]>,
}

impl Located {
    /// Turns the offsets from the `first` token on, which count the UTF-8 bytes of `text`, into its positions.
    pub(super) fn count_in_units(&mut self, first: usize, text: Text) -> Result<()> {
        if first == self.offsets.len() || text.is_ascii() {
            return Ok(());
        }
        let offsets = self.offsets[first..].iter_mut();
        if let Text::Utf8(text) = text {
            let whole = |[start, end]: [usize; 2]| [text.floor_char_boundary(start), text.ceil_char_boundary(end)];
            offsets.for_each(|offset| *offset = whole(*offset));
        } else if let Some(positions) = text.positions_by_byte()? {
            let after = |end: usize| end.checked_sub(1).map_or(0, |last| positions[last] as usize + 1);
            offsets.for_each(|[start, end]| (*start, *end) = (positions[*start] as usize, after(*end)));
        } else {
            // A token can reach far beyond the next one's start, so each end has a cursor of its own.
            let (mut starts, mut ends) = (Positions::new(text), Positions::new(text));
            offsets.for_each(|[start, end]| (*start, *end) = (starts.floor(*start), ends.ceil(*end)));
        }
        Ok(())
    }
}

/// Notes each token with the bytes of the caller's text that it stands for.
pub struct Locator<'a> {
    pub call: Call<'a>,
    pub batch: &'a mut BatchBuffers,
    pub out: &'a mut Located,
    pub text: Text<'a>,
    /// The first token whose offsets count bytes. Those before it count the text's units already.
    pub first_in_bytes: usize,
}

impl Locator<'_> {
    #[inline]
    fn push(out: &mut Located, id: u32, origin: Range<usize>) -> Result<()> {
        memory::reserve(&mut out.ids, 1)?;
        memory::reserve(&mut out.offsets, 1)?;
        out.ids.push(id);
        out.offsets.push([origin.start, origin.end]);
        Ok(())
    }

    /// Places the IDs that have no offsets yet, whose bytes join to `part`, by their lengths.
    fn place(&mut self, part: Part) -> Result<()> {
        let Located { ids, offsets } = &mut *self.out;
        let (ids, lengths) = (&ids[offsets.len()..], self.call.model.allowed_vocab().vocab.lengths()?);
        memory::reserve(offsets, ids.len())?;
        let mut end = 0;
        let spans = ids.iter().map(|&id| {
            let start = end;
            end += lengths.of(id);
            start..end
        });
        match part.unedited_origin() {
            Some(origin) => offsets.extend(spans.map(|span| [origin + span.start, origin + span.end])),
            None => offsets.extend(spans.map(|span| part.slice(span).origin()).map(|span| [span.start, span.end])),
        }
        Ok(())
    }

    /// Places them by their characters, which saves converting from bytes, if `part` proves to be the whole text.
    fn place_whole_text(&mut self, part: Part) -> Result<bool> {
        let (Located { ids, offsets }, first) = (&mut *self.out, self.first_in_bytes);
        if matches!(self.text, Text::Utf8(_)) || offsets.len() != first || part.unedited_origin() != Some(0) {
            return Ok(false);
        }
        memory::reserve(offsets, ids.len() - first)?;
        let (widths, mut chars) = (self.call.model.allowed_vocab().vocab.widths()?, 0);
        offsets.extend(ids[first..].iter().map(move |&id| {
            let width = widths.of(id);
            let start = chars - width % 2;
            chars += width / 2;
            [start, chars]
        }));
        // There are fewer characters than units if the part ends early, or if a surrogate pair has been joined.
        let is_whole = offsets[first..].last().is_some_and(|&[_, end]| end == self.text.len());
        self.first_in_bytes = if is_whole { offsets.len() } else { first };
        offsets.truncate(self.first_in_bytes);
        Ok(is_whole)
    }
}

impl PieceSink for Locator<'_> {
    fn piece(&mut self, piece: Part) -> Result<()> {
        let (bytes, model, first) = (piece.text().as_bytes(), self.call.model, self.out.ids.len());
        if let Some(id) = self.call.fast_level(bytes).and_then(|_| model.whole_token(bytes)) {
            return Self::push(self.out, id, piece.origin());
        }
        let mut batcher = Batcher::new(self.call, self.batch, &mut self.out.ids);
        batcher.piece(piece)?;
        batcher.flush()?;
        let mut tokens =
            self.out.ids[first..].iter().map(|&id| model.allowed_vocab().vocab.token(id).unwrap_or_default());
        if let [id] = self.out.ids[first..] {
            self.out.ids.pop();
            return Self::push(self.out, id, piece.origin());
        }
        if tokens.try_fold(bytes, |rest, token| rest.strip_prefix(token)) == Some(&[]) {
            return self.place(piece);
        }
        self.out.ids.truncate(first);
        let spans = self.call.plain(bytes, &mut 0.0, &mut self.batch.resolver.work)?;
        spans.iter().try_for_each(|span| Self::push(self.out, span.id, piece.slice(span.range()).origin()))
    }

    fn family(&mut self, family: Family, part: Part) -> Result<()> {
        if !self.call.model.is_lossless() {
            return split::each_piece(family, part.text(), |range| self.piece(part.slice(range)));
        }
        // A family keeps every byte, so the tokens of all its pieces join to the part.
        memory::reserve(&mut self.out.ids, part.len() / 3)?;
        let mut batcher = Batcher::new(self.call, self.batch, &mut self.out.ids);
        batcher.family(family, part)?;
        batcher.flush()?;
        if self.place_whole_text(part)? { Ok(()) } else { self.place(part) }
    }
}

impl Sink for Locator<'_> {
    fn token(&mut self, id: u32, part: Part) -> Result<()> {
        Self::push(self.out, id, part.origin())
    }
}

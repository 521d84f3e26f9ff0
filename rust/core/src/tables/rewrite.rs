//! Rewriting text while remembering, on request, where each part of the result came from.

use std::cell::Cell;
use std::ops::Range;

use crate::error::over_limit;
use crate::{Error, Result, limits};

/// The bytes `from` of a text became the bytes `to` of its rewritten form.
struct Edit {
    from: Range<usize>,
    to: Range<usize>,
}

/// Where one stage keeps its result.
#[derive(Default)]
pub struct Buffer {
    text: String,
    edits: Vec<Edit>,
}

/// One text in the chain from the caller's text to the model's input.
pub struct Layer<'a> {
    text: &'a str,
    edits: &'a [Edit],
    source: Option<Part<'a>>,
    tracked: bool,
    /// The caller's text follows a seam.
    continued: bool,
    /// What begins in so many bytes of the caller's text starts the text.
    head: usize,
    /// In the caller's own layer: how many bytes all rewriting of all its parts may still add.
    allowance: Cell<usize>,
}

impl<'a> Layer<'a> {
    /// The caller's own text. Without `tracked`, [`Part::origin`] means nothing once the text is rewritten.
    pub fn original(text: &'a str, tracked: bool) -> Self {
        Self {
            text,
            edits: &[],
            source: None,
            tracked,
            continued: false,
            head: 1,
            allowance: Cell::new((text.len() + 1024).saturating_mul(limits::GROWTH)),
        }
    }

    /// Says whether the text follows a seam. If so, no stage takes its start for the start of a text or a piece.
    pub fn continued(self, continued: bool) -> Self {
        Self { continued, ..self }
    }

    /// For a text that is normalized already: how many of its bytes come from the first character of the whole text.
    pub fn with_head(self, head: usize) -> Self {
        Self { head, ..self }
    }

    fn allowance(&self) -> &Cell<usize> {
        self.source.map_or(&self.allowance, |source| source.layer.allowance())
    }

    #[inline]
    pub fn whole(&self) -> Part<'_> {
        Part { layer: self, start: 0, end: self.text.len() }
    }
}

/// A stretch of a layer.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    layer: &'a Layer<'a>,
    start: usize,
    end: usize,
}

impl<'a> Part<'a> {
    #[inline(always)]
    pub fn text(self) -> &'a str {
        &self.layer.text[self.start..self.end]
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.end - self.start
    }

    /// The part's bytes, and whatever follows them in the layer.
    #[inline(always)]
    pub fn bytes_onward(self) -> &'a [u8] {
        &self.layer.text.as_bytes()[self.start..]
    }

    #[inline(always)]
    pub fn slice(self, range: Range<usize>) -> Self {
        Self { layer: self.layer, start: self.start + range.start, end: self.start + range.end }
    }

    /// Whether the part begins right at the seam that the caller's text follows.
    #[inline]
    pub fn continues(self) -> bool {
        self.layer.continued && self.start == 0 && self.layer.source.is_none_or(Self::continues)
    }

    /// Whether the part comes from the first character of the whole text.
    pub fn starts_text(self) -> bool {
        !self.layer.continued && self.origin().start < self.layer.head
    }

    /// The bytes of the caller's text that this part came from.
    pub fn origin(self) -> Range<usize> {
        let Some(source) = self.layer.source else { return self.start..self.end };
        let edits = self.layer.edits;
        let start = match edits[..edits.partition_point(|edit| edit.to.start <= self.start)].last() {
            Some(edit) if self.start < edit.to.end => edit.from.start,
            Some(edit) => edit.from.end + (self.start - edit.to.end),
            None => self.start,
        };
        let end = match edits[..edits.partition_point(|edit| edit.to.start < self.end)].last() {
            Some(edit) => edit.from.end + self.end.saturating_sub(edit.to.end),
            None => self.end,
        };
        source.slice(start..end.max(start)).origin()
    }

    /// Where the part starts in the caller's text, if no stage has moved anything in it or before it.
    pub fn unedited_origin(self) -> Option<usize> {
        match self.layer.source {
            Some(source) if self.layer.edits.is_empty() => source.slice(self.start..self.end).unedited_origin(),
            Some(_) => None,
            None => Some(self.start),
        }
    }

    /// Makes the next layer. A text that `change` leaves alone is not copied.
    #[inline(always)]
    pub fn rewrite(self, buffer: &'a mut Buffer, change: impl FnOnce(&mut Rewrite) -> Result<()>) -> Result<Layer<'a>> {
        buffer.text.clear();
        buffer.edits.clear();
        let (input, tracked, allowance) = (self.text(), self.layer.tracked, self.layer.allowance());
        let most = input.len().saturating_add(allowance.get());
        let mut rewrite = Rewrite { input, buffer, copied: 0, most, tracked, is_out_of_memory: false };
        change(&mut rewrite)?;
        let is_changed = rewrite.copied > 0 || !rewrite.buffer.text.is_empty();
        if is_changed {
            rewrite.replace(input.len()..input.len(), "");
        }
        if rewrite.is_out_of_memory {
            return Err(Error::OutOfMemory);
        }
        if buffer.text.len() > most {
            return Err(grows_too_much());
        }
        let text = if is_changed { &buffer.text } else { input };
        allowance.set(most - text.len().max(input.len()));
        let Layer { continued, head, .. } = *self.layer;
        Ok(Layer { text, edits: &buffer.edits, source: Some(self), tracked, continued, head, allowance: Cell::new(0) })
    }
}

#[cold]
fn grows_too_much() -> Error {
    let limit = limits::GROWTH;
    over_limit!(limit, None, "this tokenizer makes the text over {limit} times longer")
}

/// A text being rewritten from left to right.
pub struct Rewrite<'a> {
    pub input: &'a str,
    buffer: &'a mut Buffer,
    copied: usize,
    most: usize,
    tracked: bool,
    is_out_of_memory: bool,
}

impl Rewrite<'_> {
    /// Puts `new` in the place of `old`, which must not begin before the end of the previous call's.
    #[inline(always)]
    pub fn replace(&mut self, old: Range<usize>, new: &str) {
        let (Buffer { text, edits }, kept) = (&mut *self.buffer, old.start.saturating_sub(self.copied));
        if text.len() > self.most || self.is_out_of_memory {
            return;
        }
        if text.try_reserve(kept + 32 + new.len()).is_err() || (self.tracked && edits.try_reserve(1).is_err()) {
            self.is_out_of_memory = true;
            return;
        }
        // Edits come a word apart, and a copy of fixed size costs less than a call to `memcpy`.
        match self.input.get(self.copied..).and_then(|rest| rest.get(..32)) {
            _ if kept == 0 => {}
            Some(chunk) if kept <= 32 => {
                let len = text.len() + kept;
                text.push_str(chunk);
                text.truncate(len);
            }
            _ => text.push_str(&self.input[self.copied..self.copied + kept]),
        }
        match new.len() {
            0 => {}
            1 => text.push_str(&new[..1]),
            2 => text.push_str(&new[..2]),
            3 => text.push_str(&new[..3]),
            5 => text.push_str(&new[..5]),
            _ => text.push_str(new),
        }
        self.copied = old.end;
        if self.tracked && !(old.is_empty() && new.is_empty()) {
            edits.push(Edit { from: old, to: text.len() - new.len()..text.len() });
        }
    }

    /// Finishes the text, and lowercases the ASCII in the result. That moves nothing, so it needs no edits.
    pub fn lowercase_ascii(&mut self) {
        self.replace(self.input.len()..self.input.len(), "");
        self.buffer.text.make_ascii_lowercase();
    }

    /// Finishes the text, and takes all these characters off the end of the result.
    pub fn trim_end(&mut self, suffix: &[char]) {
        self.replace(self.input.len()..self.input.len(), "");
        let Buffer { text, edits } = &mut *self.buffer;
        if text.len() <= self.most {
            text.truncate(text.trim_end_matches(suffix).len());
            edits.truncate(edits.partition_point(|edit| edit.to.start < text.len()));
        }
    }
}

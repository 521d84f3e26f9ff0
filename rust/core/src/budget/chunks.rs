//! Cutting a whole text into spans that each fit a budget.

use std::ops::Range;

use super::chunker::{Chunker, Span, Structure};
use super::headings::Headings;
use super::prefixed::PrefixedCounter;
use super::{Budget, code, first_visible, markdown};
use crate::error::{argument, over_limit};
use crate::tables::memory;
use crate::{Result, Text, Tokenizer, limits};

/// Overlapping chunks may hold this many units together, or [`limits::GROWTH`] times the text if that is more.
const REPEATED_UNITS: usize = 256 << 20;
/// How much text is cut between two calls of `check`.
const CHECK_UNITS: usize = 1 << 18;

/// What a text is written in, which says where it is best cut.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// At paragraphs, then sentences, then words.
    Text,
    /// At headings, by level, then between blocks, and then as text.
    Markdown,
    /// Between top-level definitions, then between their members, then at lines.
    Code,
}

/// How to cut a text into chunks.
#[derive(Debug, Clone, Copy)]
pub struct Chunking<'a> {
    /// The most tokens that a chunk repeats of the one before it.
    pub overlap: usize,
    /// What the text is written in.
    pub format: Format,
    /// What the caller will put before each chunk. It counts toward the budget.
    pub prefix: Text<'a>,
}

/// A span of a text that fits a budget.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Chunk {
    /// Where it lies, in the positions of its [`Text`].
    pub span: Range<usize>,
    /// Its count as a text by itself after the prefix, with the start and end tokens if the budget has them.
    pub tokens: usize,
    heading: Option<usize>,
}

/// The chunks of one text.
#[derive(Debug, Clone, Default)]
pub struct Chunks {
    /// They cover the text, in order.
    pub chunks: Vec<Chunk>,
    headings: Headings,
}

impl Chunks {
    /// The titles of the Markdown headings that one of the chunks is under, from the top down.
    pub fn headings(&self, chunk: &Chunk) -> Vec<&str> {
        self.headings.path(chunk.heading)
    }
}

/// Cuts all of `text` into chunks. `check` is called now and then, and an error from it ends the work.
pub fn chunks(
    tokenizer: &Tokenizer,
    text: Text,
    budget: Budget,
    Chunking { overlap, format, prefix }: Chunking,
    check: impl FnMut() -> Result<()>,
) -> Result<Chunks> {
    let (room, frame) = budget.split(tokenizer)?;
    let counter = PrefixedCounter::new(tokenizer, prefix, text, room)?;
    let (most, taken) = (budget.max_tokens, frame + counter.prefix_tokens);
    let text_room = room
        .checked_sub(counter.prefix_tokens)
        .ok_or_else(|| argument!(["max_tokens"] " is {most}, but the " ["prefix"] " alone needs {taken}"))?;
    if overlap > 0 && overlap >= text_room {
        return Err(argument!(
            ["overlap"] " is {overlap}, but it must be less than the {text_room} tokens that a chunk has for text"
        ));
    }
    if text.is_empty() {
        return Ok(Chunks::default());
    }
    let (outline, headings) = match format {
        Format::Text => Default::default(),
        Format::Markdown => markdown::read(text)?,
        Format::Code => (code::read(text)?, Headings::default()),
    };
    let structure = match format {
        Format::Text => Structure::None,
        Format::Markdown => Structure::Sections(&headings),
        Format::Code => Structure::Lines,
    };
    let mut chunker = Chunker::new(text, room, counter, &outline, structure);
    let spans = match chunker.whole(tokenizer)? {
        Some(whole) => vec![whole],
        None => cut(&mut chunker, text, overlap, check)?.map_err(|at| budget.too_small(tokenizer, text, at, taken))?,
    };
    let chunks = memory::collect(spans.into_iter().map(|Span { start, end, tokens }| {
        let visible = || first_visible(text, start..end).unwrap_or(start)..end;
        let heading = if format == Format::Markdown { headings.over(visible()) } else { None };
        Chunk { span: start..end, tokens: tokens + frame, heading }
    }))?;
    drop(chunker);
    Ok(Chunks { chunks, headings })
}

/// The spans of a text that is over the budget, or else the position of a character that does not fit.
fn cut(
    chunker: &mut Chunker,
    text: Text,
    overlap: usize,
    mut check: impl FnMut() -> Result<()>,
) -> Result<Result<Vec<Span>, usize>> {
    let most_units = text.len().saturating_mul(limits::GROWTH).max(REPEATED_UNITS);
    let (mut spans, mut latest, mut units) = (Vec::<Span>::new(), Span::default(), 0);
    while latest.end < text.len() {
        chunker.forget_before(latest.start);
        let Some(mut span) = chunker.after(latest, overlap)? else { return Ok(Err(latest.end)) };
        let len = span.end - span.start;
        if units % CHECK_UNITS + len >= CHECK_UNITS {
            check()?;
        }
        units += len;
        if units > most_units {
            return Err(over_limit!(
                most_units,
                None,
                "the chunks would hold over {most_units} characters, the limit; lower the "["overlap"]
            ));
        }
        if chunker.is_hollow(span) && first_visible(text, latest.start..latest.end).is_some() {
            let earlier_end = spans.len().checked_sub(2).map_or(0, |index| spans[index].end);
            if let Some(both) = chunker.span(latest.start..span.end)? {
                spans.pop();
                span = both;
            } else if let Some([moved, next]) = chunker.shared_out(earlier_end, latest, span)? {
                spans.pop();
                spans.push(moved);
                span = next;
            }
        }
        memory::push(&mut spans, span)?;
        latest = span;
    }
    Ok(Ok(spans))
}

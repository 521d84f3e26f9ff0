//! The outline and the headings of a Markdown text: CommonMark, with tables and front matter.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::headings::{Headings, TITLE_CHARS};
use super::outline::{AFTER_HEADING, BOUND, FILLER, Outline, Rank, lines, next_column, skeleton};
use crate::tables::memory;
use crate::{Result, Text};

/// A heading's rank is its level, from 1 to 6. These come next.
const AFTER_RULE: Rank = 7;
const BLOCK: Rank = 8;
/// No list or quote opens to the right of this column. The parser's time for each line grows with their depth.
const DEEPEST_COLUMN: usize = 100;
/// About the most that the parser needs for each character that is no letter, digit or space.
const BYTES_FOR_SIGN: usize = 96;

pub fn read(text: Text) -> Result<(Outline, Headings)> {
    let (mut bytes, origin) = skeleton(text)?;
    limit_nesting(&mut bytes, origin);
    let is_sign = |&byte: &u8| !byte.is_ascii_alphanumeric() & (byte != b' ');
    let count = |block: &[u8]| usize::from(block.iter().map(|byte| u8::from(is_sign(byte))).sum::<u8>());
    memory::expect(bytes.chunks(128).map(count).sum::<usize>().saturating_mul(BYTES_FOR_SIGN))?;
    let source = str::from_utf8(&bytes).expect("a skeleton is ASCII");
    let (outline, headings) = Default::default();
    let mut reader =
        Reader { text, source, outline, headings, depth: 0, last: Last::Block, stack_start: 0, title: None };
    let body = match front_matter(&bytes, origin) {
        Some(end) => reader.verbatim(0..end, 1, true).map(|()| end)?,
        None => origin,
    };
    reader.last = Last::Block;
    reader.headings.body = reader.lines_of(body..bytes.len()).start;
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    for (event, span) in Parser::new_ext(&source[body..], options).into_offset_iter() {
        reader.take(event, body + span.start..body + span.end)?;
    }
    Ok((reader.outline, reader.headings))
}

/// Turns the markers of lists and quotes that are nested too deeply into text.
fn limit_nesting(bytes: &mut [u8], origin: usize) {
    let mut start = origin;
    while start < bytes.len() {
        let mut column = 0;
        for at in start..bytes.len() {
            let byte = bytes[at];
            let is_marker = match byte {
                b'>' => true,
                b'-' | b'+' | b'*' | b'.' | b')' if bytes.get(at + 1).is_none_or(u8::is_ascii_whitespace) => true,
                b' ' | b'\t' | b'0'..=b'9' => false,
                _ => break,
            };
            if is_marker && column > DEEPEST_COLUMN {
                bytes[at] = FILLER;
                break;
            }
            column = next_column(column, byte, 4);
        }
        start = memchr::memchr(b'\n', &bytes[start..]).map_or(bytes.len(), |len| start + len + 1);
    }
}

/// The end of the last line of the YAML or TOML that a text opens with.
fn front_matter(bytes: &[u8], origin: usize) -> Option<usize> {
    let mut lines = lines(bytes, origin..bytes.len()).map(|line| (bytes[line.clone()].trim_ascii_end(), line.end));
    let fence = lines.next().map(|(line, _)| line).filter(|line| matches!(*line, b"---" | b"+++"))?;
    // Before a blank line, the dashes are a rule.
    let mut lines = lines.peekable();
    lines.peek().filter(|(line, _)| !line.is_empty())?;
    lines.find(|&(line, _)| line == fence || (fence == b"---" && line == b"...")).map(|(_, end)| end)
}

/// What came before the next block.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Last {
    Heading,
    Rule,
    /// The end of any other block. Text that follows is a paragraph of a tight list, which has no events of its own.
    Block,
    Text,
}

struct Reader<'a> {
    text: Text<'a>,
    source: &'a str,
    outline: Outline,
    headings: Headings,
    /// How many lists, items and quotes are open.
    depth: usize,
    last: Last,
    /// The boundary before the latest headings that have no text between them.
    stack_start: usize,
    /// What has been read of the title of a section.
    title: Option<String>,
}

impl Reader<'_> {
    fn take(&mut self, event: Event, span: Range<usize>) -> Result<()> {
        match event {
            Event::Start(Tag::Heading { level, .. }) => {
                let lines = self.lines_of(span);
                if self.depth == 0 {
                    self.title = Some(String::new());
                }
                let is_stacked = self.last == Last::Heading;
                self.block(lines.start)?;
                if !is_stacked {
                    self.stack_start = self.outline.boundaries.len() - 1;
                }
                if self.depth == 0 {
                    let rank = &mut self.outline.boundaries[self.stack_start].rank;
                    *rank = (level as Rank).min(*rank);
                }
                memory::push(&mut self.outline.verbatim, lines.clone())?;
                self.whole(lines)?;
            }
            Event::End(TagEnd::Heading(level)) => {
                if let Some(title) = self.title.take() {
                    let at = self.lines_of(span).start;
                    let is_stacked = self.outline.rank_at(at) == Some(AFTER_HEADING);
                    self.headings.add(at, level as u8, is_stacked, title.trim())?;
                }
                self.last = Last::Heading;
            }
            Event::Start(tag @ (Tag::List(_) | Tag::Item | Tag::BlockQuote(_))) => {
                let lines = self.lines_of(span);
                self.block(lines.start)?;
                if tag == Tag::Item {
                    self.whole(lines)?;
                }
                self.depth += 1;
            }
            Event::End(TagEnd::List(_) | TagEnd::Item | TagEnd::BlockQuote(_)) => {
                self.depth -= 1;
                self.last = Last::Block;
            }
            Event::Start(Tag::Paragraph) => self.block(self.lines_of(span).start)?,
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => self.verbatim(span, 1, true)?,
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => self.verbatim(span, 0, false)?,
            Event::Start(Tag::Table(_)) => self.verbatim(span, 2, false)?,
            Event::Start(Tag::HtmlBlock) => {
                let lines = self.lines_of(span);
                self.block(lines.start)?;
                self.inner_lines(lines, 0, false)?;
            }
            Event::End(TagEnd::Paragraph | TagEnd::CodeBlock | TagEnd::Table | TagEnd::HtmlBlock) => {
                self.last = Last::Block;
            }
            // A rule stays with the text before it.
            Event::Rule if self.last != Last::Heading => self.last = Last::Rule,
            Event::Rule => {}
            _ if self.title.is_some() => self.add_to_title(&event, span),
            _ if self.last != Last::Text => self.block(self.lines_of(span).start)?,
            _ => {}
        }
        Ok(())
    }

    /// Adds the boundary before a block.
    fn block(&mut self, at: usize) -> Result<()> {
        let rank = match std::mem::replace(&mut self.last, Last::Text) {
            Last::Heading => AFTER_HEADING,
            Last::Rule if self.depth == 0 => AFTER_RULE,
            _ => rank_at_depth(self.depth),
        };
        self.outline.add(at, rank)
    }

    fn whole(&mut self, lines: Range<usize>) -> Result<()> {
        let is_new = self.outline.wholes.last() != Some(&lines);
        if is_new { memory::push(&mut self.outline.wholes, lines) } else { Ok(()) }
    }

    /// Adds a block that stays whole if it fits, and is otherwise cut at its lines.
    fn verbatim(&mut self, span: Range<usize>, head_lines: usize, has_foot: bool) -> Result<()> {
        let lines = self.lines_of(span);
        self.block(lines.start)?;
        self.whole(lines.clone())?;
        self.inner_lines(lines, head_lines, has_foot)
    }

    /// Adds the boundaries inside a block. A fence or a table's head is bound to the line next to it.
    fn inner_lines(&mut self, block: Range<usize>, head_lines: usize, has_foot: bool) -> Result<()> {
        memory::push(&mut self.outline.verbatim, block.clone())?;
        let (bytes, rank, mut follows_blank) = (self.source.as_bytes(), rank_at_depth(self.depth + 1), false);
        for (index, line) in lines(bytes, block.clone()).enumerate().skip(1) {
            let is_blank = bytes[line.clone()].iter().all(|&byte| byte.is_ascii_whitespace() || byte == b'>');
            if !is_blank {
                let is_bound = index <= head_lines || (has_foot && line.end == block.end);
                self.outline.add(line.start, if is_bound { BOUND } else { rank + Rank::from(!follows_blank) })?;
            }
            follows_blank = is_blank;
        }
        Ok(())
    }

    /// A title is the heading's text without its markup.
    fn add_to_title(&mut self, event: &Event, span: Range<usize>) {
        let Some(title) = self.title.as_mut().filter(|title| title.len() < 4 * TITLE_CHARS) else { return };
        match event {
            Event::Text(entity) if self.source[span.clone()].starts_with('&') && entity.len() < span.len() => {
                *title += entity;
            }
            Event::Text(read) | Event::Code(read) => {
                // The parser has read the skeleton, so each of its fillers stands for a unit of the text.
                let mut fillers = span.filter(|&at| self.source.as_bytes()[at] == FILLER);
                let restore = |c: char| match (c == char::from(FILLER)).then(|| fillers.next()).flatten() {
                    Some(at) => (self.text.char_start(at) == at).then(|| self.text.char_at(at).0),
                    None => Some(c),
                };
                title.extend(read.chars().filter_map(restore).take(TITLE_CHARS));
            }
            Event::SoftBreak | Event::HardBreak => title.push(' '),
            _ => {}
        }
    }

    /// The whole lines that hold what is visible of `span`, without the last line end.
    fn lines_of(&self, span: Range<usize>) -> Range<usize> {
        let bytes = self.source.as_bytes();
        let visible = bytes[span.clone()].trim_ascii_start();
        let (first, last) = (span.end - visible.len(), span.end - visible.len() + visible.trim_ascii_end().len());
        let start = memchr::memrchr(b'\n', &bytes[..first]).map_or(0, |end| end + 1);
        start..memchr::memchr2(b'\r', b'\n', &bytes[last..]).map_or(bytes.len(), |len| last + len)
    }
}

/// The rank between blocks at a depth. The one after it is for lines that have no blank line between them.
fn rank_at_depth(depth: usize) -> Rank {
    BLOCK + 2 * depth.min(usize::from((BOUND - BLOCK) / 2 - 1)) as Rank
}

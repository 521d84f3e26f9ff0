//! A template's output, with the place in the chat that each stretch of it is from.

use std::ops::Range;
use std::rc::Rc;

use crate::chat::jinja::{Origin, Run};

/// A place in the chat. An [`Origin`] is the index of one in a table.
#[derive(Clone, Copy)]
pub struct Source {
    pub kind: SourceKind,
    /// The index of its message, if it is in one.
    pub message: Option<u32>,
    pub guard: Guard,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SourceKind {
    /// The template's own text, or a token that it is given by name.
    Own,
    Role,
    /// A message's content, or a part of it. It is not needed if it is blank, or reasoning.
    Content {
        is_needed: bool,
    },
    /// The words "type" and "text" of a text part. They show only if a template prints the list of parts.
    PartKeys,
    /// The name of the call with this index.
    Call(u32),
    Arguments(u32),
    Reasoning,
    /// Any other field of a message that is a list or a dict, such as the `tool_responses` of Gemma 4.
    Data,
    /// Any other field of a message or a call.
    Field,
    Tool(u32),
    Variable,
    /// The tag that shows where a message that is to be continued ends.
    Cut,
}

/// Which added tokens may not match in some text.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Guard {
    /// All may.
    None,
    /// Control tokens may not.
    Control,
    /// Nor may any other that the template spells. This is for the text of users and tools.
    Strict,
}

pub struct Rendered {
    pub text: String,
    pub runs: Vec<Run>,
    pub sources: Rc<[Source]>,
    /// The text of each `generation` tag, where its place is known.
    pub generated: Vec<Option<Range<usize>>>,
}

/// A run of the output.
#[derive(Clone)]
pub struct Span {
    pub range: Range<usize>,
    pub source: Source,
    /// The index of the message that a loop was at when it was written.
    pub round: Option<u32>,
}

impl Span {
    /// Whether it frames the chat's texts, and is none of them.
    pub fn is_framing(&self) -> bool {
        matches!(self.source.kind, SourceKind::Own | SourceKind::Role | SourceKind::Variable)
    }
}

impl Rendered {
    pub fn source(&self, origin: Origin) -> Source {
        self.sources[origin.0 as usize]
    }

    pub fn spans(&self) -> impl DoubleEndedIterator<Item = Span> + ExactSizeIterator {
        self.runs.iter().enumerate().map(|(index, run)| Span {
            range: index.checked_sub(1).map_or(0, |before| self.runs[before].end as usize)..run.end as usize,
            source: self.source(run.origin),
            round: self.source(run.round).message,
        })
    }

    /// The strictest guard on any character of a range.
    pub fn guard(&self, range: Range<usize>) -> Guard {
        let first = self.runs.partition_point(|run| run.end as usize <= range.start);
        let mut guard = Guard::None;
        for run in &self.runs[first..] {
            guard = guard.max(self.source(run.origin).guard);
            if run.end as usize >= range.end {
                break;
            }
        }
        guard
    }

    pub fn truncate(&mut self, len: usize) {
        self.text.truncate(len);
        self.runs.truncate(if len == 0 { 0 } else { self.runs.partition_point(|run| (run.end as usize) < len) + 1 });
        if let Some(last) = self.runs.last_mut() {
            last.end = len as u32;
        }
    }
}

/// The length of the text that both start with.
pub fn common_start(left: &str, right: &str) -> usize {
    // Comparing blocks first is many times as fast for long texts.
    let blocks = left.as_bytes().chunks_exact(256).zip(right.as_bytes().chunks_exact(256));
    let start = 256 * blocks.take_while(|(left, right)| left == right).count();
    let rest = left.as_bytes()[start..].iter().zip(&right.as_bytes()[start..]);
    left.floor_char_boundary(start + rest.take_while(|(left, right)| left == right).count())
}

//! Cuts a file into blocks of whole records, and a long plain document into pieces.

use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{iter, mem};

use super::block::{RecordBlock, Span};
use super::contents::Contents;
use super::layout::{LONGEST_BREAK, Layout};
use super::text::{BOM, RECORD_BYTES, utf8};
use crate::{Place, Result};

/// Finds the last place where the start of a long plain document may be cut off, whatever follows it.
pub type FindSeam<'a> = &'a (dyn Fn(&str) -> Option<usize> + Sync);

/// Small enough that a block and its IDs stay in a core's own cache.
pub const BLOCK_BYTES: usize = 256 << 10;
/// Tiny records take more memory in bookkeeping than in text.
pub const BLOCK_RECORDS: usize = 4096;

/// A place in the decompressed contents of a file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Position {
    /// The bytes before it.
    pub offset: u64,
    /// The line ends before it.
    pub lines: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Between,
    /// Inside a long document, which began on this line.
    Inside(u64),
    /// Inside a record that was reported as too long.
    Discarding,
    Done,
}

/// Reads one file, a block at a time.
pub struct Reader {
    path: Arc<Path>,
    layout: Layout,
    /// What to read in place of the file at `path`.
    given: Option<Box<dyn Read + Send>>,
    /// Open from the first read to the last, so that a list of readers holds few files.
    contents: Option<Contents>,
    drained: bool,
    buffer: Vec<u8>,
    /// Where `buffer` starts.
    position: Position,
    state: State,
    /// Bytes read from disk since the last block.
    stored: u64,
}

impl Reader {
    /// A reader from `start`, where a record must begin.
    pub fn new(path: PathBuf, layout: Layout, start: Position) -> Self {
        let (path, buffer, state) = (path.into(), Vec::new(), State::Between);
        Self { path, layout, given: None, contents: None, drained: false, buffer, position: start, state, stored: 0 }
    }

    /// Reads these bytes in place of the file, which then only lends its name to errors.
    ///
    /// That is the way in for a pipe, and for a file that must first be turned into UTF-8.
    pub fn reading(self, utf8: impl Read + Send + 'static) -> Self {
        Self { given: Some(Box::new(utf8)), ..self }
    }

    /// All further blocks, for any thread to parse. An error is the last of them.
    pub fn blocks(&mut self, seam: FindSeam) -> impl Iterator<Item = Result<RecordBlock>> + Send {
        iter::from_fn(move || self.next_block(u64::MAX, seam).transpose())
    }

    /// Where the next record begins, or `None` after the last.
    pub fn position(&self) -> Option<Position> {
        (self.state != State::Done).then_some(self.position)
    }

    /// The next block of the records that begin before the offset `until`.
    pub fn next_block(&mut self, until: u64, seam: FindSeam) -> Result<Option<RecordBlock>> {
        if !self.goes_on(0, until) {
            return Ok(None);
        }
        let (mut searched, mut next_cut) = (0, 0);
        loop {
            let filled = self.fill(searched + BLOCK_BYTES).inspect_err(|_| self.state = State::Done);
            if !filled.map_err(|error| error.at(Place { path: self.path.to_path_buf(), record: None }))? {
                // The way back into a large compressed file is long. Empty blocks let the caller stop meanwhile.
                return Ok(Some(self.take(0, Vec::new())));
            }
            let unsearched = searched.saturating_sub(LONGEST_BREAK);
            if self.drained || self.layout.find_break(&self.buffer, unsearched, false).is_some() {
                return Ok(Some(self.whole_records(until)));
            }
            searched = self.buffer.len();
            if searched >= next_cut {
                if let Some(block) = self.piece_of_record(seam) {
                    return Ok(Some(block));
                }
                // Doubling keeps the repeated searches for a seam linear.
                next_cut = (2 * searched).min(RECORD_BYTES);
            }
        }
    }

    fn goes_on(&self, at: usize, until: u64) -> bool {
        self.state != State::Done && (self.state != State::Between || self.position.offset + (at as u64) < until)
    }

    /// Reads until the buffer holds `wanted` bytes, or the file ends. Gives false while it is short of its start.
    fn fill(&mut self, wanted: usize) -> Result<bool> {
        if self.drained || self.buffer.len() >= wanted {
            return Ok(true);
        }
        let (is_start, more) = (self.position.offset == 0 && self.contents.is_none(), wanted - self.buffer.len());
        let mut contents = self.contents.take().map_or_else(|| self.open(), Ok)?;
        if !contents.catch_up()? {
            self.contents = Some(contents);
            return Ok(false);
        }
        self.stored += contents.append(&mut self.buffer, more)?;
        self.drained = self.buffer.len() < wanted;
        self.contents = (!self.drained).then_some(contents);
        if is_start && self.buffer.starts_with(BOM) {
            self.buffer.drain(..BOM.len());
            self.position.offset = BOM.len() as u64;
        }
        Ok(true)
    }

    fn open(&mut self) -> Result<Contents> {
        let (offset, is_json) = (self.position.offset, matches!(self.layout, Layout::Json(_) | Layout::JsonRecords));
        // The offsets of an array's records are those of its lines, which are made from its start on.
        let skipped = if is_json { 0 } else { offset };
        let contents = match self.given.take() {
            Some(given) => Contents::given(given, skipped),
            None => Contents::open(&self.path, skipped)?,
        };
        Ok(if is_json { contents.into_json_lines(offset) } else { contents })
    }

    /// Takes the records that end in the buffer. There is at least one.
    fn whole_records(&mut self, until: u64) -> RecordBlock {
        let (mut spans, mut at, len) = (Vec::new(), 0, self.buffer.len());
        while let Some(gap) =
            self.layout.find_break(&self.buffer, at, self.drained).or(self.drained.then_some(len..len))
        {
            let is_blank = || self.buffer[at..gap.start].trim_ascii_start().is_empty();
            if self.state != State::Between || matches!(self.layout, Layout::Whole) || !is_blank() {
                spans.extend(self.span(at..gap.start, true));
            }
            self.position.lines += match self.layout.has_lines() {
                true => u64::from(!gap.is_empty()),
                false => newlines(&self.buffer[at..gap.end]),
            };
            self.state = if self.drained && gap.end == len { State::Done } else { State::Between };
            at = gap.end;
            if spans.len() == BLOCK_RECORDS || !self.goes_on(at, until) {
                break;
            }
        }
        self.take(at, spans)
    }

    /// Takes the start of a record that does not end in the buffer, if it can or must be cut.
    fn piece_of_record(&mut self, seam: FindSeam) -> Option<RecordBlock> {
        // The last bytes may be the start of a separator.
        let known = &self.buffer[..self.buffer.len() - LONGEST_BREAK];
        let cut = match self.state {
            State::Discarding => Some(known.len()),
            _ if self.layout.has_lines() => None,
            _ => last_cut(known, seam),
        };
        let cut = cut.or((known.len() > RECORD_BYTES).then_some(known.len()))?;
        let span = self.span(0..cut, cut > RECORD_BYTES);
        self.state = match &span {
            Some(span) if !span.last => State::Inside(span.line),
            _ => State::Discarding,
        };
        self.position.lines += newlines(&self.buffer[..cut]);
        Some(self.take(cut, span.into_iter().collect()))
    }

    fn span(&self, bytes: Range<usize>, last: bool) -> Option<Span> {
        match self.state {
            State::Between => Some(Span { bytes, line: self.position.lines + 1, first: true, last }),
            State::Inside(line) => Some(Span { bytes, line, first: false, last }),
            State::Discarding | State::Done => None,
        }
    }

    fn take(&mut self, len: usize, spans: Vec<Span>) -> RecordBlock {
        let mut rest = Vec::with_capacity(if self.drained { 0 } else { BLOCK_BYTES });
        rest.extend_from_slice(&self.buffer[len..]);
        let mut bytes = mem::replace(&mut self.buffer, rest);
        bytes.truncate(len);
        self.position.offset += len as u64;
        let (path, layout, stored) = (Arc::clone(&self.path), self.layout.clone(), mem::take(&mut self.stored));
        RecordBlock { path, layout, bytes, spans, stored }
    }
}

fn newlines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}

/// The last seam in the start of a document. One that is not UTF-8 will be refused, so it may be cut anywhere.
fn last_cut(bytes: &[u8], seam: FindSeam) -> Option<usize> {
    let is_first_of_character = |&at: &usize| bytes[at] & 0xC0 != 0x80;
    let end = (bytes.len() - 4..bytes.len()).rfind(is_first_of_character).unwrap_or(bytes.len());
    utf8(&bytes[..end]).map_or(Some(end), |text| seam(text).filter(|&cut| cut > 0))
}

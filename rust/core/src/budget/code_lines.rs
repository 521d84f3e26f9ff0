//! The lines of a program, and how far the brackets, strings and comments that open on each one reach.
//!
//! Indentation misleads inside those, where text may stand at any column. No language is assumed: these are signs that
//! most languages share, and one that is never closed counts for nothing.

use std::ops::Range;

use memchr::memmem;

use super::outline::{lines, next_column};
use crate::Result;
use crate::tables::memory;

/// How many searches for the end of a string or comment may run to the end of the text. It keeps the time linear.
const MOST_UNCLOSED: usize = 16;

/// A line that is not blank.
pub struct Line {
    pub start: usize,
    /// Without its indentation and its line end.
    pub content: Range<usize>,
    pub indent: usize,
    pub follows_blank: bool,
    /// It starts inside a string or a comment.
    pub is_quoted: bool,
    /// Lines that start before this position are inside something that opens on this one.
    pub reach: usize,
}

pub fn read(bytes: &[u8], origin: usize) -> Result<Vec<Line>> {
    let starts_a_line =
        |word: &[u8]| lines(bytes, origin..bytes.len()).any(|line| bytes[line].trim_ascii_start().starts_with(word));
    let slashes_divide = starts_a_line(b"def ") && !starts_a_line(b"// ");
    let mut scanner = Scanner { bytes, lines: Vec::new(), brackets: Vec::new(), unclosed: 0, slashes_divide };
    let (mut follows_blank, mut resume) = (true, 0);
    for line in lines(bytes, origin..bytes.len()) {
        let content = line.end - bytes[line.clone()].trim_ascii_start().len()..line.end;
        if !content.is_empty() {
            let blanks = bytes[line.start..content.start].iter().filter(|&&byte| byte != b'\x0C');
            let indent = blanks.fold(0, |column, &byte| next_column(column, byte, 8));
            let (start, is_quoted) = (if line.start == origin { 0 } else { line.start }, resume > content.start);
            let line = Line { start, content: content.clone(), indent, follows_blank, is_quoted, reach: 0 };
            memory::push(&mut scanner.lines, line)?;
            resume = scanner.scan(resume.max(content.start), content.clone())?;
        }
        follows_blank = content.is_empty();
    }
    Ok(scanner.lines)
}

struct Scanner<'a> {
    bytes: &'a [u8],
    lines: Vec<Line>,
    /// The closer that each open bracket waits for, and its line.
    brackets: Vec<(u8, usize)>,
    unclosed: usize,
    /// In Python, `//` is no comment. Taken for one, it would hide the bracket that closes `len(a // 2)`.
    slashes_divide: bool,
}

impl Scanner<'_> {
    /// Reads the latest line from `at` on. Gives the position at which code goes on, which may be in a later line.
    fn scan(&mut self, mut at: usize, content: Range<usize>) -> Result<usize> {
        let (bytes, index) = (self.bytes, self.lines.len() - 1);
        while at < content.end {
            let (byte, rest) = (bytes[at], &bytes[at..content.end]);
            let starts_word = || at == content.start || bytes[at - 1].is_ascii_whitespace();
            let mut end = None;
            match byte {
                b'(' => memory::push(&mut self.brackets, (b')', index))?,
                b'[' => memory::push(&mut self.brackets, (b']', index))?,
                b'{' => memory::push(&mut self.brackets, (b'}', index))?,
                b')' | b']' | b'}' => self.close(at),
                b'#' if starts_word() && !rest.starts_with(b"#[") => break,
                b'/' if starts_word() && rest.starts_with(b"//") && !self.slashes_divide => break,
                b'/' if starts_word() && rest.starts_with(b"/*") => end = self.search(|| after(bytes, at + 2, b"*/")),
                b'"' | b'\'' if rest.starts_with(&[byte; 3]) => end = self.search(|| after_string(bytes, at, 3)),
                b'"' | b'\'' => end = after_string(&bytes[..content.end], at, 1),
                // Lisp and Verilog start lines with a lone one.
                b'`' if at > content.start => end = self.search(|| after(bytes, at + 1, b"`")),
                b'<' => end = here_document(rest).and_then(|name| self.search(|| after_line(bytes, content.end, name))),
                b'\\' if rest.len() == 1 => self.lines[index].reach = content.end + "\r\n".len() + 1,
                b'\\' => at += 1,
                _ => {}
            }
            at = end.unwrap_or(at + 1);
        }
        let reach = &mut self.lines[index].reach;
        *reach = at.max(*reach);
        Ok(at)
    }

    /// Braces are trusted over other brackets, which stand alone in a shell's `case` and in prose.
    fn close(&mut self, at: usize) {
        let closer = self.bytes[at];
        while let Some((wanted, line)) = self.brackets.pop_if(|&mut (wanted, _)| wanted == closer || closer == b'}') {
            if wanted == closer {
                let reach = &mut self.lines[line].reach;
                *reach = (at + 1).max(*reach);
                break;
            }
        }
    }

    fn search(&mut self, find_end: impl FnOnce() -> Option<usize>) -> Option<usize> {
        let end = (self.unclosed < MOST_UNCLOSED).then(find_end)?;
        self.unclosed += usize::from(end.is_none());
        end
    }
}

fn after(bytes: &[u8], from: usize, closer: &[u8]) -> Option<usize> {
    memmem::find(&bytes[from..], closer).map(|offset| from + offset + closer.len())
}

/// The end of the string that opens at `start` with this many `quotes`.
fn after_string(bytes: &[u8], start: usize, quotes: usize) -> Option<usize> {
    let (closer, mut at) = (&bytes[start..start + quotes], start + quotes);
    loop {
        at += memchr::memchr2(closer[0], b'\\', bytes.get(at..)?)?;
        if bytes[at..].starts_with(closer) {
            return Some(at + quotes);
        }
        at += 1 + usize::from(bytes[at] == b'\\');
    }
}

/// The name in `<<EOF`, `<<-'EOF'` and the like.
fn here_document(rest: &[u8]) -> Option<&[u8]> {
    let rest = rest.strip_prefix(b"<<")?;
    let rest = &rest[rest.iter().take(2).take_while(|byte| b"-~'\"".contains(byte)).count()..];
    let len = rest.iter().take_while(|&&byte| byte.is_ascii_uppercase() || byte == b'_').count();
    (len > 1).then(|| &rest[..len])
}

/// The end of the first line after `from` that holds only `name`.
fn after_line(bytes: &[u8], from: usize, name: &[u8]) -> Option<usize> {
    let is_name = |line: &[u8]| matches!(line.trim_ascii().strip_prefix(name), Some(b"" | b";"));
    lines(bytes, from..bytes.len()).find(|line| is_name(&bytes[line.clone()])).map(|line| line.end)
}

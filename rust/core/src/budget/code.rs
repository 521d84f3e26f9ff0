//! The outline of a program in any language, from its indentation and blank lines.
//!
//! A statement is a line with all that is indented under it, or inside its brackets. The boundary before a statement
//! ranks by how many others it is in.

use super::code_lines::{self, Line};
use super::outline::{BOUND, Outline, Rank, skeleton};
use crate::tables::memory;
use crate::{Result, Text};

/// What lies between two statements at one depth, from the best place to cut to the worst.
#[derive(Clone, Copy)]
enum Gap {
    Blank,
    Nothing,
    /// A comment and then a blank line. The comment may well be about what follows.
    AfterComment,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Comment,
    /// Or an attribute, an annotation, the head of a template, or a return type on its own line.
    Decorator,
    /// It goes on with the statement at its indentation, as `}` does.
    Closer,
    /// So does `else`, but it is a fair place to cut.
    Branch,
    Other,
}

/// A statement whose end has not been reached.
#[derive(Clone, Copy)]
struct Statement {
    kind: Kind,
    indent: usize,
    /// It holds every line that starts before this position, at any indentation.
    reach: usize,
    /// It holds none from here on, since the brackets that it stands in have closed.
    limit: usize,
    /// Its index among the outline's wholes, and that of its first decorator.
    wholes: [usize; 2],
}

pub fn read(text: Text) -> Result<Outline> {
    let (bytes, origin) = skeleton(text)?;
    let mut lines = code_lines::read(&bytes, origin)?;
    let kinds = memory::collect((0..lines.len()).map(|index| kind(&bytes, &lines, index)))?;
    indent_comments(&mut lines, &kinds);
    let mut reader = Reader::default();
    for (line, &kind) in lines.iter().zip(&kinds) {
        reader.take(line, kind)?;
    }
    reader.close_while(|_| true);
    // A single line has a boundary at each end, which keeps it whole well enough.
    reader.outline.wholes.retain(|whole| memchr::memchr(b'\n', &bytes[whole.clone()]).is_some());
    Ok(reader.outline)
}

fn kind(bytes: &[u8], lines: &[Line], index: usize) -> Kind {
    let line = &lines[index];
    let content = bytes[line.content.clone()].trim_ascii_end();
    let (word, rest) = content.split_at(content.iter().take_while(|byte| byte.is_ascii_lowercase()).count());
    let is_word = !rest.first().is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    // A brace on its own line opens the body of the line before it, unless that is complete.
    let opens_body = || {
        let Some(before) = index.checked_sub(1).map(|index| &lines[index]) else { return false };
        let text = bytes[before.content.clone()].trim_ascii_end();
        // The bounds of Rust's `where` end in a comma too, but they are indented.
        let is_bound = before.indent > line.indent || text.starts_with(b"where ");
        !line.follows_blank && !text.ends_with(b"}") && (is_bound || !text.ends_with(b","))
    };
    // In C, a function's type may stand on the line before its name.
    let is_return_type = || {
        let next = lines.get(index + 1).filter(|next| next.indent == line.indent && !next.follows_blank);
        content.iter().all(|&byte| byte.is_ascii_alphanumeric() || b"_ *".contains(&byte))
            && next.is_some_and(|next| bytes[next.content.clone()].contains(&b'('))
    };
    match (word, rest) {
        _ if line.is_quoted => Kind::Other,
        (b"", [b'@', ..] | [b'#', b'[', ..] | [b'[', b'A'..=b'Z', .., b']']) => Kind::Decorator,
        (b"template", [b'<', ..] | [b' ', b'<', ..]) => Kind::Decorator,
        (
            b"",
            [b'#' | b';' | b'%', ..] | [b'/', b'/' | b'*', ..] | [b'-', b'-', ..] | [b'(', b'*', b' ' | b'*', ..],
        ) => Kind::Comment,
        (b"", [b'}', .., b'{']) => Kind::Branch,
        (b"static" | b"extern" | b"inline" | b"const" | b"struct" | b"unsigned" | b"void" | b"int" | b"char", _)
            if is_word && is_return_type() =>
        {
            Kind::Decorator
        }
        (b"", [b'}' | b')' | b']', ..] | [b'<', b'/', ..]) => Kind::Closer,
        (b"", [b'{', ..]) if opens_body() => Kind::Closer,
        (b"end" | b"endif" | b"fi" | b"done" | b"esac" | b"begin" | b"then", [] | [b';' | b')' | b',' | b'.']) => {
            Kind::Closer
        }
        (b"where", _) if is_word => Kind::Closer,
        (b"else" | b"elif" | b"elsif" | b"elseif" | b"except" | b"catch" | b"rescue" | b"ensure" | b"finally", _)
            if is_word =>
        {
            Kind::Branch
        }
        _ => Kind::Other,
    }
}

/// A comment or a preprocessor's line at the margin does not end the function that it stands in.
fn indent_comments(lines: &mut [Line], kinds: &[Kind]) {
    let mut next_indent = 0;
    for (line, kind) in lines.iter_mut().zip(kinds).rev().filter(|(line, _)| !line.is_quoted) {
        match kind {
            Kind::Comment => line.indent = line.indent.max(next_indent),
            Kind::Closer | Kind::Branch => next_indent = line.indent + 1,
            Kind::Decorator | Kind::Other => next_indent = line.indent,
        }
    }
}

#[derive(Default)]
struct Reader {
    outline: Outline,
    open: Vec<Statement>,
    /// The end of the latest line that is no comment.
    code_end: usize,
    /// Whether the latest line was the head of a statement, and so belongs with the first line of its body.
    follows_head: bool,
}

impl Reader {
    fn take(&mut self, line: &Line, kind: Kind) -> Result<()> {
        let may_join = matches!(kind, Kind::Closer | Kind::Branch);
        let previous = self.close_while(|open| {
            let is_outside = open.indent > line.indent || (open.indent == line.indent && !may_join);
            !line.is_quoted && line.start >= open.reach && (is_outside || line.start >= open.limit)
        });
        let previous = previous.filter(|previous| previous.indent == line.indent);
        let depth = self.open.len();
        let rank = match (kind, previous.map(|previous| previous.kind)) {
            (Kind::Closer, _) | (_, Some(Kind::Decorator)) => BOUND,
            (Kind::Branch, _) => rank(depth, Gap::Blank),
            (_, Some(Kind::Comment)) if line.follows_blank => rank(depth, Gap::AfterComment),
            (_, Some(Kind::Comment)) => BOUND,
            (_, None) if self.follows_head && depth > 0 => BOUND,
            _ => rank(depth, if line.follows_blank { Gap::Blank } else { Gap::Nothing }),
        };
        self.outline.add(line.start, rank)?;
        self.follows_head = !line.is_quoted;
        match self.open.last_mut() {
            Some(open) if line.is_quoted || (may_join && open.indent == line.indent) => {
                open.reach = open.reach.max(line.reach);
            }
            _ => self.open(line, kind, previous)?,
        }
        if self.open.last().is_some_and(|open| open.kind != Kind::Comment) {
            self.code_end = line.content.end;
        }
        Ok(())
    }

    fn open(&mut self, line: &Line, kind: Kind, previous: Option<Statement>) -> Result<()> {
        let limit = match self.open.last() {
            Some(parent) if parent.indent >= line.indent => parent.reach.max(line.reach),
            Some(parent) => parent.limit.max(line.reach),
            None => usize::MAX,
        };
        let own = self.outline.wholes.len();
        memory::push(&mut self.outline.wholes, line.start..line.content.end)?;
        let decorator = previous.filter(|previous| previous.kind == Kind::Decorator);
        let wholes = [own, decorator.map_or(own, |decorator| decorator.wholes[1])];
        memory::push(&mut self.open, Statement { kind, indent: line.indent, reach: line.reach, limit, wholes })
    }

    /// Ends the innermost statements while `has_ended` says so, and gives the last of them.
    fn close_while(&mut self, has_ended: impl Fn(&Statement) -> bool) -> Option<Statement> {
        let mut last = None;
        while let Some(ended) = self.open.pop_if(|open| has_ended(open)) {
            for index in ended.wholes {
                let end = &mut self.outline.wholes[index].end;
                *end = self.code_end.max(*end);
            }
            (last, self.follows_head) = (Some(ended), false);
        }
        last
    }
}

fn rank(depth: usize, gap: Gap) -> Rank {
    3 * depth.min(usize::from(BOUND / 3 - 1)) as Rank + gap as Rank
}

//! Searching for a [`Pattern`].

mod adjacency;
mod folding;
mod oniguruma;

use std::ops::Range;

pub use adjacency::Adjacency;
use fancy_regex::{Assertion, Expr, RegexBuilder, RegexInput};
use memchr::memmem;
use once_cell::race::OnceBox;
pub use oniguruma::check_braces;
use regex_automata::{Anchored, Input, meta};

use crate::error::{excerpt, invalid, over_limit};
use crate::spec::{Dialect, Pattern};
use crate::{Error, Result, limits};

/// How most split patterns end: whitespace, less its last character where a word follows.
const WHITESPACE_TAIL: &str = r"|\s+(?!\S)|\s+";

pub struct Searcher {
    pattern: Pattern,
    engine: Engine,
    adjacency: OnceBox<Option<Adjacency>>,
}

enum Engine {
    Literal(Box<memmem::Finder<'static>>),
    Backtracking(Box<fancy_regex::Regex>),
    /// Oniguruma's pattern with `\G`. If it `is_anchored`, a match can start only where its search does.
    Continuing {
        regex: Box<fancy_regex::Regex>,
        is_anchored: bool,
    },
    /// Pattern 0 is all before [`WHITESPACE_TAIL`] and pattern 1 is `\s+`. Without the look-ahead, an automaton runs them.
    Automaton(meta::Regex),
}

impl Searcher {
    /// With `plain`, a regular expression runs just as it is written.
    pub fn new(pattern: &Pattern, plain: bool) -> Result<Self> {
        Ok(Self { pattern: pattern.clone(), engine: Engine::new(pattern, plain)?, adjacency: OnceBox::new() })
    }

    pub fn pattern(&self) -> &Pattern {
        &self.pattern
    }

    /// Calls `found` with each match, from left to right.
    #[inline]
    pub fn for_each(&self, text: &str, found: impl FnMut(Range<usize>) -> Result<()>) -> Result<()> {
        self.engine.for_each(text, found)
    }

    /// Whether the text of just `c` has a match.
    pub fn matches_alone(&self, c: char) -> bool {
        let mut is_found = false;
        let searched = self.for_each(c.encode_utf8(&mut [0; 4]), |_| {
            is_found = true;
            Ok(())
        });
        searched.is_ok() && is_found
    }

    /// `None` if the matches on one side of any place may depend on the other side.
    pub fn adjacency(&self) -> Option<&Adjacency> {
        let expr = || match &self.pattern {
            Pattern::Literal(text) => Some(Expr::Literal { val: text.clone(), casei: false }),
            Pattern::Regex(source, Dialect::Oniguruma) => oniguruma::translate(source).ok()?.1,
            Pattern::Regex(source, _) => Some(Expr::parse_tree(source).ok()?.expr),
        };
        self.adjacency.get_or_init(|| Box::new(expr().and_then(|expr| Adjacency::new(&expr)))).as_ref()
    }
}

impl Engine {
    fn new(pattern: &Pattern, plain: bool) -> Result<Self> {
        let (source, dialect) = match pattern {
            Pattern::Literal(text) if text.is_empty() => ("", Dialect::Portable),
            Pattern::Literal(text) => return Ok(Self::Literal(Box::new(memmem::Finder::new(text).into_owned()))),
            Pattern::Regex(source, dialect) => (source.as_str(), *dialect),
        };
        let (size, limit) = (source.len(), limits::PATTERN_BYTES);
        if size > limit {
            return Err(over_limit!(limit, Some(size), "a pattern has {size} bytes, over the limit of {limit}"));
        }
        if !plain
            && dialect == Dialect::Portable
            && let Some(head) = source.strip_suffix(WHITESPACE_TAIL)
            && let Some(head) = for_automaton(head)
            && let Ok(automaton) = meta::Regex::new_many(&[head.as_str(), r"\s+"])
        {
            return Ok(Self::Automaton(automaton));
        }
        let is_oniguruma = dialect == Dialect::Oniguruma;
        let (translated, expr) = if is_oniguruma { oniguruma::translate(source)? } else { (source.to_owned(), None) };
        let regex = RegexBuilder::new(&translated)
            .oniguruma_mode(is_oniguruma)
            .multi_line(is_oniguruma)
            .backtrack_limit(limits::BACKTRACK_STEPS)
            .max_prog_size(16 * limits::PATTERN_BYTES)
            .build()
            .map(Box::new)
            .map_err(|error| invalid!("the pattern {} is not a valid regular expression: {error}", excerpt(source)))?;
        let is_continuation = |part: &Expr| matches!(part, Expr::ContinueFromPreviousMatchEnd);
        Ok(match expr.filter(|expr| expr.has_descendant_or_self(is_continuation)) {
            Some(expr) => Self::Continuing { regex, is_anchored: is_anchored(&expr) },
            None => Self::Backtracking(regex),
        })
    }

    #[inline]
    fn for_each(&self, text: &str, mut found: impl FnMut(Range<usize>) -> Result<()>) -> Result<()> {
        match self {
            Self::Literal(finder) => match *finder.needle() {
                [byte] => memchr::memchr_iter(byte, text.as_bytes()).try_for_each(|start| found(start..start + 1)),
                ref needle => {
                    finder.find_iter(text.as_bytes()).try_for_each(|start| found(start..start + needle.len()))
                }
            },
            Self::Backtracking(regex) => regex.find_iter(text).try_for_each(|result| match result {
                Ok(matched) => found(matched.range()),
                Err(error) => Err(backtracks_too_much(regex, &error)),
            }),
            Self::Continuing { regex, is_anchored } => each_continuing(regex, *is_anchored, text, found),
            Self::Automaton(regex) => {
                let mut input = Input::new(text);
                // Split patterns nearly always match where the last match ended, and then one pass finds the end.
                while let Some((mut range, pattern)) = regex
                    .search_half(&input.clone().anchored(Anchored::Yes))
                    .map(|half| (input.start()..half.offset(), half.pattern()))
                    .or_else(|| regex.search(&input).map(|matched| (matched.range(), matched.pattern())))
                {
                    let last = text.floor_char_boundary(range.end - 1);
                    if pattern.as_usize() == 1 && range.end < text.len() && last > range.start {
                        range.end = last;
                    }
                    input.set_start(range.end);
                    found(range)?;
                }
                Ok(())
            }
        }
    }
}

/// Searches as `tokenizers` does with Oniguruma, where `\G` holds at the start of every search. In fancy-regex's own
/// loop it does not hold after an empty match.
fn each_continuing(
    regex: &fancy_regex::Regex,
    is_anchored: bool,
    text: &str,
    mut found: impl FnMut(Range<usize>) -> Result<()>,
) -> Result<()> {
    let (mut start, mut last_end) = (0, None);
    loop {
        let searched = regex.find_input(RegexInput::new(text).from_pos(start).anchored(is_anchored));
        let Some(matched) = searched.map_err(|error| backtracks_too_much(regex, &error))? else { return Ok(()) };
        if matched.range().is_empty() && last_end == Some(matched.end()) {
            let Some(skipped) = text[start..].chars().next() else { return Ok(()) };
            start += skipped.len_utf8();
        } else {
            (start, last_end) = (matched.end(), Some(matched.end()));
            found(matched.range())?;
        }
    }
}

/// Whether every match begins with `\G` or `\A`. Trying the later places of a long text would count as backtracking.
fn is_anchored(expr: &Expr) -> bool {
    match expr {
        Expr::ContinueFromPreviousMatchEnd | Expr::Assertion(Assertion::StartText) => true,
        Expr::Alt(options) => options.iter().all(is_anchored),
        Expr::Concat(_) | Expr::Group(_) | Expr::AtomicGroup(_) | Expr::Repeat { lo: 1.., .. } => {
            expr.children_iter().next().is_some_and(is_anchored)
        }
        _ => false,
    }
}

#[cold]
fn backtracks_too_much(regex: &fancy_regex::Regex, error: &fancy_regex::Error) -> Error {
    let pattern = excerpt(regex.as_str());
    over_limit!(
        limits::BACKTRACK_STEPS,
        None,
        "the pattern {pattern} backtracks too much on this text ({error}); simplify it, or cut the text"
    )
}

/// The pattern in the automaton's syntax, if that can run it and all its matches hold a character.
///
/// The two read some text differently: the braces of `a{1, 2}` are a repeat only to the automaton.
fn for_automaton(source: &str) -> Option<String> {
    let expr = Expr::parse_tree(source).ok()?.expr;
    let needs_backtracking = |part: &Expr| {
        use Expr::{Alt, Any, Concat, Delegate, Group, Literal, Repeat};
        !matches!(part, Any { .. } | Literal { .. } | Concat(_) | Alt(_) | Group(_) | Repeat { .. } | Delegate { .. })
    };
    if expr.has_descendant_or_self(needs_backtracking) {
        return None;
    }
    let mut rewritten = String::new();
    expr.to_str(&mut rewritten, 0);
    let shortest = regex_syntax::parse(&rewritten).ok()?.properties().minimum_len()?;
    (shortest > 0).then_some(rewritten)
}

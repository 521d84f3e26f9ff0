//! Strings that know where each of their characters came from.
//!
//! A string can be made only by borrowing a text with one origin, by slicing, or through a [`Builder`], which asks for
//! the origin of all that it is given. So no operation on strings can lose track. Numbers have no origin.

use std::ops::{Deref, Range};
use std::rc::Rc;

use super::fault::Outcome;
use super::meter::{Charge, Meter};
use crate::memory;

/// The place in the chat that some text is from. The numbers are the caller's, apart from [`Origin::OWN`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Origin(pub u32);

impl Origin {
    /// The template's own text.
    pub const OWN: Self = Self(0);
}

/// A stretch of text with one origin. It starts where the one before it ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Run {
    pub end: u32,
    pub origin: Origin,
    /// The message that a loop was at when this was written, if rounds are marked. Otherwise [`Origin::OWN`].
    pub round: Origin,
}

/// A string in the making.
pub struct Builder<'a> {
    text: String,
    runs: Vec<Run>,
    charge: Charge<'a>,
    /// Goes on all text that comes with no round of its own.
    pub(super) round: Origin,
}

impl<'a> Builder<'a> {
    #[inline]
    pub fn new(meter: &'a Meter) -> Self {
        Self { text: String::new(), runs: Vec::new(), charge: Charge::new(meter), round: Origin::OWN }
    }

    pub(super) fn meter(&self) -> &'a Meter {
        self.charge.meter
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Makes room for `more` bytes.
    #[inline]
    pub(super) fn reserve(&mut self, more: usize) -> Outcome<()> {
        if self.text.capacity() - self.text.len() < more { self.grow(more) } else { Ok(()) }
    }

    fn grow(&mut self, more: usize) -> Outcome<()> {
        let (needed, meter) = (self.text.len().saturating_add(more), self.meter());
        meter.afford(needed)?;
        // The capacity never passes the limit, so a text that would is sure to come through here.
        let capacity = needed.max(2 * self.text.capacity()).max(32).min(meter.max_text);
        self.charge.add(capacity - self.text.capacity())?;
        Ok(memory::attempt(|| self.text.try_reserve_exact(capacity - self.text.len()))?)
    }

    #[inline]
    pub(super) fn own(&mut self, text: &str) -> Outcome<()> {
        self.push(text, Origin::OWN)
    }

    #[inline]
    pub fn push(&mut self, text: &str, origin: Origin) -> Outcome<()> {
        self.push_in_round(text, origin, self.round)
    }

    #[inline]
    fn push_in_round(&mut self, text: &str, origin: Origin, round: Origin) -> Outcome<()> {
        if text.is_empty() {
            return Ok(());
        }
        self.meter().note(1 + text.len() / 128);
        self.reserve(text.len())?;
        self.text.push_str(text);
        let end = self.text.len() as u32;
        match self.runs.last_mut() {
            Some(last) if last.origin == origin && last.round == round => last.end = end,
            _ => {
                self.charge.reserve(&mut self.runs, 1)?;
                self.runs.push(Run { end, origin, round });
            }
        }
        Ok(())
    }

    #[inline]
    pub fn append(&mut self, string: &Str) -> Outcome<()> {
        if let Str::Borrowed { text, origin, .. } = *string {
            return self.push(text, origin);
        }
        self.reserve(string.len())?;
        string.runs().try_for_each(|(text, Run { origin, round, .. })| {
            self.push_in_round(text, origin, if round == Origin::OWN { self.round } else { round })
        })
    }

    /// Appends `string`, with each character for which `is_escaped` holds replaced by what `escape` writes for it.
    pub(super) fn append_escaped(
        &mut self,
        string: &Str,
        is_escaped: impl Fn(char) -> bool,
        escape: impl Fn(char, &mut String),
    ) -> Outcome<()> {
        self.meter().read(string)?;
        let mut escaped = String::new();
        for (text, Run { origin, .. }) in string.runs() {
            let mut done = 0;
            for (at, c) in text.char_indices().filter(|&(_, c)| is_escaped(c)) {
                escaped.clear();
                escape(c, &mut escaped);
                self.push(&text[done..at], origin)?;
                self.push(&escaped, origin)?;
                done = at + c.len_utf8();
            }
            self.push(&text[done..], origin)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Str<'a> {
        Str::Built { start: 0, end: self.text.len() as u32, builder: Rc::new(self), is_markup: false }
    }

    pub(super) fn into_parts(self) -> (String, Vec<Run>) {
        (self.text, self.runs)
    }
}

/// A template's string. `is_markup` stands for MarkupSafe's class, which escapes the plain strings that it meets.
#[derive(Clone)]
pub enum Str<'a> {
    Borrowed { text: &'a str, origin: Origin, is_markup: bool },
    Built { builder: Rc<Builder<'a>>, start: u32, end: u32, is_markup: bool },
}

impl Deref for Str<'_> {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        match self {
            Self::Borrowed { text, .. } => text,
            Self::Built { builder, start, end, .. } => &builder.text[*start as usize..*end as usize],
        }
    }
}

impl<'a> Str<'a> {
    #[inline]
    pub fn new(text: &'a str, origin: Origin) -> Self {
        Self::Borrowed { text, origin, is_markup: false }
    }

    #[inline]
    pub fn own(text: &'a str) -> Self {
        Self::new(text, Origin::OWN)
    }

    /// The string that `write` builds.
    pub fn build(meter: &'a Meter, write: impl FnOnce(&mut Builder<'a>) -> Outcome<()>) -> Outcome<Self> {
        let mut builder = Builder::new(meter);
        write(&mut builder).map(|()| builder.finish())
    }

    #[inline]
    pub(super) fn is_markup(&self) -> bool {
        matches!(self, Self::Borrowed { is_markup: true, .. } | Self::Built { is_markup: true, .. })
    }

    pub(super) fn markup(mut self, wanted: bool) -> Self {
        let (Self::Borrowed { is_markup, .. } | Self::Built { is_markup, .. }) = &mut self;
        *is_markup = wanted;
        self
    }

    /// A range of its bytes. Nothing is copied.
    pub(super) fn slice(&self, range: Range<usize>) -> Self {
        match *self {
            Self::Borrowed { text, origin, is_markup } => Self::Borrowed { text: &text[range], origin, is_markup },
            Self::Built { ref builder, start, is_markup, .. } => {
                let (start, end) = (start + range.start as u32, start + range.end as u32);
                Self::Built { builder: Rc::clone(builder), start, end, is_markup }
            }
        }
    }

    /// `part`, which must be borrowed from this string's text, with its origins.
    pub(super) fn part(&self, part: &str) -> Self {
        let start = part.as_ptr().addr() - self.as_ptr().addr();
        self.slice(start..start + part.len())
    }

    pub(super) fn characters(&self) -> impl DoubleEndedIterator<Item = Self> {
        self.char_indices().map(|(at, c)| self.slice(at..at + c.len_utf8()))
    }

    /// Each stretch that has one origin.
    pub(super) fn runs(&self) -> impl Iterator<Item = (&str, Run)> {
        let (whole, built) = match self {
            Self::Borrowed { text, origin, .. } => {
                (Some((*text, Run { end: text.len() as u32, origin: *origin, round: Origin::OWN })), None)
            }
            Self::Built { builder, start, end, .. } => {
                let (first, end) = (builder.runs.partition_point(|run| run.end <= *start), *end);
                let runs = builder.runs[first..].iter().scan(*start, move |at, run| {
                    let range = std::mem::replace(at, run.end) as usize..run.end.min(end) as usize;
                    (!range.is_empty()).then(|| (&builder.text[range], *run))
                });
                (None, Some(runs))
            }
        };
        whole.into_iter().chain(built.into_iter().flatten())
    }

    /// The origin of its first character.
    pub(super) fn first_origin(&self) -> Origin {
        self.runs().next().map_or(Origin::OWN, |(_, run)| run.origin)
    }

    /// A builder that goes on from this string. It is the string's own if nothing else holds that, so that a template
    /// which keeps adding to one string takes linear time.
    pub(super) fn reopen(self, meter: &'a Meter) -> Outcome<Builder<'a>> {
        let shared = match self {
            Self::Built { builder, start: 0, end, is_markup } if end as usize == builder.text.len() => {
                match Rc::try_unwrap(builder) {
                    Ok(builder) => return Ok(Builder { round: Origin::OWN, ..builder }),
                    Err(builder) => Self::Built { builder, start: 0, end, is_markup },
                }
            }
            other => other,
        };
        let mut builder = Builder::new(meter);
        builder.append(&shared).map(|()| builder)
    }
}

//! The headings of a Markdown text, and which of them a chunk is under.

use std::ops::Range;

use crate::Result;
use crate::tables::memory;

/// A title is repeated with each of its chunks, so a longer one is cut short.
pub const TITLE_CHARS: usize = 1000;

#[derive(Debug, Clone)]
struct Heading {
    /// From its line to the next heading that is not below it.
    section: Range<usize>,
    level: u8,
    parent: Option<usize>,
    /// Whether nothing stands between the heading before and this one.
    is_stacked: bool,
    /// Its place in [`Headings::titles`].
    title: Range<usize>,
}

#[derive(Debug, Clone, Default)]
pub struct Headings {
    headings: Vec<Heading>,
    titles: String,
    /// Where the first block after any front matter starts.
    pub body: usize,
}

impl Headings {
    pub fn add(&mut self, at: usize, level: u8, is_stacked: bool, title: &str) -> Result<()> {
        let mut parent = self.headings.len().checked_sub(1);
        while let Some(ended) = parent.map(|index| &mut self.headings[index]).filter(|open| open.level >= level) {
            (ended.section.end, parent) = (at, ended.parent);
        }
        let title = title.char_indices().nth(TITLE_CHARS).map_or(title, |(end, _)| &title[..end]);
        memory::attempt(|| self.titles.try_reserve(title.len()))?;
        self.titles.push_str(title);
        let title = self.titles.len() - title.len()..self.titles.len();
        memory::push(&mut self.headings, Heading { section: at..usize::MAX, level, parent, is_stacked, title })
    }

    pub fn starts_at(&self, at: usize) -> bool {
        self.last_start(at..at + 1).is_some()
    }

    pub fn last_start(&self, within: Range<usize>) -> Option<usize> {
        let start = self.headings[self.last_up_to(within.end.checked_sub(1)?)?].section.start;
        within.contains(&start).then_some(start)
    }

    /// The heading that `span` starts at or under. One that is stacked on it counts if the span ends in its section.
    pub fn over(&self, span: Range<usize>) -> Option<usize> {
        let start = if span.contains(&self.body) { self.body } else { span.start };
        let first = self.last_up_to(start)?;
        let later = self.headings.iter().enumerate().skip(first + 1);
        let stacked = later.take_while(|(_, heading)| heading.is_stacked && heading.section.start < span.end);
        Some(stacked.filter(|(_, heading)| span.end <= heading.section.end).last().map_or(first, |(index, _)| index))
    }

    /// The titles from the top down to a heading that [`Headings::over`] gave.
    pub fn path(&self, heading: Option<usize>) -> Vec<&str> {
        let upwards = std::iter::successors(heading, |&index| self.headings[index].parent);
        let mut titles = Vec::from_iter(upwards.map(|index| &self.titles[self.headings[index].title.clone()]));
        titles.reverse();
        titles
    }

    fn last_up_to(&self, at: usize) -> Option<usize> {
        self.headings.partition_point(|heading| heading.section.start <= at).checked_sub(1)
    }
}

//! Choosing where one chunk starts and ends.

use std::ops::Range;

use super::breaks::{Breaks, Level};
use super::edge::Edge;
use super::headings::Headings;
use super::outline::{AFTER_HEADING, Boundary, Outline, Rank};
use super::prefixed::PrefixedCounter;
use super::search::{Bracket, Cut, Places};
use super::{first_visible, is_visible};
use crate::{Result, Text, Tokenizer};

/// An overlap may start inside a longer word.
const LONG_WORD: usize = 32;
/// More tokens than a prefix can save by merging with the start of a text.
const MERGED_TOKENS: usize = 16;

/// A part of the text, and its count with the prefix.
#[derive(Debug, Clone, Copy, Default)]
pub struct Span {
    pub start: usize,
    pub end: usize,
    pub tokens: usize,
}

/// What the outline is of.
#[derive(Clone, Copy)]
pub enum Structure<'a> {
    /// Plain text, whose outline is empty.
    None,
    Sections(&'a Headings),
    Lines,
}

pub struct Chunker<'a> {
    text: Text<'a>,
    room: usize,
    breaks: Breaks<'a>,
    counter: PrefixedCounter<'a>,
    outline: &'a Outline,
    structure: Structure<'a>,
    /// The latest word and cluster that did not fit. A long one is read once, not for each of its chunks.
    split_word: Range<usize>,
    split_cluster: Range<usize>,
}

/// A chunk whose end is being looked for.
#[derive(Clone, Copy)]
struct Opening {
    start: usize,
    /// The end of the chunk before, and the tokens of the overlap.
    repeated: Cut,
    /// Whether estimates may not stand in for counts.
    exact: bool,
}

/// What the outline says about the end of a chunk.
enum Verdict {
    End(Cut),
    /// The overlap would force a part that fits to be cut.
    LessOverlap,
    /// The end is inside the part after this place.
    Beyond(Cut),
}

impl<'a> Chunker<'a> {
    pub fn new(
        text: Text<'a>,
        room: usize,
        counter: PrefixedCounter<'a>,
        outline: &'a Outline,
        structure: Structure<'a>,
    ) -> Self {
        Self {
            text,
            room,
            breaks: Breaks::new(text),
            counter,
            outline,
            structure,
            split_word: 0..0,
            split_cluster: 0..0,
        }
    }

    /// Says that no later chunk starts before `start`.
    pub fn forget_before(&mut self, start: usize) {
        self.counter.bare.forget_before(start);
    }

    /// The whole text, if it fits. A part can have more tokens than the whole, unless it ends at a seam.
    pub fn whole(&mut self, tokenizer: &Tokenizer) -> Result<Option<Span>> {
        let Self { text, room, .. } = *self;
        let bare_room = if self.counter.has_prefix() { room + MERGED_TOKENS } else { room };
        let bare = &mut self.counter.bare;
        let horizon = bare.horizon(0, bare_room)?;
        if horizon < text.len() {
            let is_over = bare.seams(horizon..horizon + 1).next().is_some() && bare.count(0..horizon)? > bare_room;
            if is_over || Edge::new(tokenizer, text, false, bare_room)?.whole_within(bare_room).is_none() {
                return Ok(None);
            }
        }
        self.span(0..text.len())
    }

    /// A part of the text, if it fits.
    pub fn span(&mut self, span: Range<usize>) -> Result<Option<Span>> {
        let start = span.start;
        Ok(self.counted(span, self.room)?.map(|Cut { at, tokens }| Span { start, end: at, tokens }))
    }

    /// The next chunk, unless not one character fits.
    pub fn after(&mut self, latest: Span, mut overlap: usize) -> Result<Option<Span>> {
        loop {
            let Cut { at: start, tokens } = self.overlap_start(latest, overlap)?;
            let opening = Opening { start, repeated: Cut { at: latest.end, tokens }, exact: false };
            if let Some(alike) = self.alike(latest, start) {
                return Ok(Some(alike));
            }
            match self.counted_end(opening)? {
                Some(Cut { at, tokens }) => return Ok(Some(Span { start, end: at, tokens })),
                None if start == latest.end => return Ok(None),
                None => overlap = tokens / 2,
            }
        }
    }

    /// Inside a very long word, a chunk from `start` with the same text as the full `latest`. A run of one character
    /// has no seams, so a search would encode all of each chunk that it tries.
    fn alike(&self, latest: Span, start: usize) -> Option<Span> {
        let (shift, text) = (start - latest.start, self.text);
        let end = latest.end + shift;
        let is_alike = self.split_word.start <= latest.start
            && end < self.split_word.end
            && latest.tokens + self.room / 16 >= self.room
            && (start..end).all(|at| text.unit(at) == text.unit(at - shift))
            && self.breaks.first(Level::Cluster, end..end + 1).is_some();
        is_alike.then_some(Span { start, end, ..latest })
    }

    /// Whether a chunk has only whitespace, or only the headings of the next one.
    pub fn is_hollow(&self, span: Span) -> bool {
        let Some(visible) = first_visible(self.text, span.start..span.end) else { return true };
        let Structure::Sections(headings) = self.structure else { return false };
        let inside = self.outline.within(visible + 1..span.end + 1);
        inside.last().is_some_and(|last| last.at == span.end)
            && inside.iter().all(|boundary| boundary.rank == AFTER_HEADING)
            && headings.last_start(span.start..visible + 1).is_some()
    }

    /// Two chunks in place of `latest` and the whitespace `blank`, if another cut leaves no chunk without text. The
    /// chunk before them ends at `earlier_end`.
    pub fn shared_out(&mut self, earlier_end: usize, latest: Span, blank: Span) -> Result<Option<[Span; 2]>> {
        let (text, outline) = (self.text, self.outline);
        let is_blank = |span: Span| first_visible(text, span.start..span.end).is_none();
        let Some(first) = first_visible(text, latest.start..latest.end).filter(|_| is_blank(blank)) else {
            return Ok(None);
        };
        // Either `latest` takes all the whitespace that it has room for, or it gives up some of its text.
        let over = Cut { at: blank.end, tokens: self.room.max(latest.tokens + blank.tokens) + 1 };
        let mut filled = Bracket { fits: Cut { at: latest.end, tokens: latest.tokens }, over };
        filled.narrow(&self.breaks.of(Level::Cluster), self.room, |end| self.counter.count(latest.start..end))?;
        let last = (first..latest.end).rfind(|&index| is_visible(text, index)).unwrap_or(first);
        let within = first.max(earlier_end) + 1..last + 1;
        let boundary = outline.within(within.clone()).iter().rfind(|boundary| boundary.rank != AFTER_HEADING);
        let levels = [Level::Sentence, Level::Line, Level::Word, Level::Cluster];
        let breaks = levels.map(|level| self.breaks.last(level, within.clone()));
        let later = Some(filled.fits.at).filter(|&at| at > latest.end);
        for at in [later, boundary.map(|boundary| boundary.at)].into_iter().chain(breaks).flatten() {
            let kept_whole = outline.wholes_around(latest.start, at).find(|whole| whole.end <= latest.end);
            let at = kept_whole.map_or(at, |whole| whole.start);
            if at < within.start || outline.rank_at(at) == Some(AFTER_HEADING) {
                continue;
            }
            let Some(moved) = self.span(latest.start..at)? else { continue };
            let Some(next) = self.after(moved, 0)?.filter(|next| next.end > latest.end) else { continue };
            let is_followed_by_blank = next.end < text.len()
                && first_visible(text, blank.start..next.end).is_none()
                && self.after(next, 0)?.is_none_or(is_blank);
            if !is_blank(next) && !is_followed_by_blank {
                return Ok(Some([moved, next]));
            }
        }
        Ok(None)
    }

    /// Where the chunk after `latest` starts, and the tokens that it repeats.
    fn overlap_start(&mut self, latest: Span, overlap: usize) -> Result<Cut> {
        let Span { start, end, tokens } = latest;
        let none = Cut { at: end, tokens: 0 };
        if overlap == 0 {
            return Ok(none);
        }
        // A chunk of few tokens could be repeated almost whole, again and again. Always moving on by a part of it
        // keeps the work linear.
        let least_step = (end - start) as f64 * (self.room - overlap) as f64 / (4.0 * self.room as f64);
        let mut bracket = Bracket { fits: none, over: Cut { at: start + least_step as usize, tokens } };
        let outline = self.outline;
        match self.structure {
            Structure::None => self.overlap_in_prose(bracket, overlap),
            Structure::Lines => {
                bracket.narrow(outline, overlap, |at| self.counter.bare.count(at..end))?;
                Ok(bracket.fits)
            }
            Structure::Sections(headings) => {
                let found = self.overlap_in_prose(bracket, overlap)?;
                // Nothing of another section is repeated, and no part of a block that was kept whole.
                let at = headings.last_start(found.at..end + 1).unwrap_or(found.at);
                let at = outline.verbatim_around(at).map_or(at, |block| {
                    let from = if block.start >= start && block.end <= end { block.end } else { at };
                    outline.first(from..end).unwrap_or(end)
                });
                let tokens = if at == found.at { found.tokens } else { self.counter.bare.count(at..end)? };
                Ok(if tokens <= overlap { Cut { at, tokens } } else { none })
            }
        }
    }

    /// The earliest word that the overlap can start at, or a sentence if that keeps at least half as much.
    fn overlap_in_prose(&mut self, mut bracket: Bracket, overlap: usize) -> Result<Cut> {
        let (Self { breaks, counter, .. }, end, too_early) = (self, bracket.fits.at, bracket.over.at);
        bracket.narrow(&breaks.of(Level::Word), overlap, |at| counter.bare.count(at..end))?;
        if bracket.fits.at == end && (end - bracket.over.at > LONG_WORD || bracket.over.at == too_early) {
            bracket.narrow(&breaks.of(Level::Cluster), overlap, |at| counter.bare.count(at..end))?;
        }
        let word = bracket.fits;
        if let Some(at) = breaks.first(Level::Sentence, word.at..word.at.midpoint(end))
            && let tokens = counter.bare.count(at..end)?
            && tokens <= overlap
        {
            return Ok(Cut { at, tokens });
        }
        Ok(word)
    }

    /// Searches by estimates, and again by counts if they have misled.
    fn counted_end(&mut self, opening: Opening) -> Result<Option<Cut>> {
        if let Some(Cut { at, tokens: estimate }) = self.end(opening)? {
            let span = opening.start..at;
            let tokens = if self.counter.is_exact(&span) { estimate } else { self.counter.count(span)? };
            if tokens <= self.room && (estimate <= tokens + self.room / 16 + 2 || at == self.text.len()) {
                return Ok(Some(Cut { at, tokens }));
            }
        }
        self.end(Opening { exact: true, ..opening })
    }

    /// The best place to end a chunk. There is none if the overlap leaves no room, or a character does not fit.
    fn end(&mut self, opening: Opening) -> Result<Option<Cut>> {
        let Opening { start, repeated, .. } = opening;
        let fits = Cut { tokens: repeated.tokens + self.counter.prefix_tokens, ..repeated };
        let mut bracket = Bracket { fits, over: self.horizon(opening)? };
        let horizon = bracket.over.at;
        if horizon == self.text.len() {
            if bracket.over.tokens <= self.room {
                return Ok(Some(bracket.over));
            }
            if let Some(rest) = self.fitting(start..horizon, self.room)? {
                return Ok(Some(rest));
            }
        }
        // Positions say well enough how full a chunk is, and cost nothing.
        let reach = (horizon - start) as f64 * self.room as f64 / bracket.over.tokens as f64;
        let half_full = repeated.at.midpoint(start + reach as usize).max(repeated.at + 1);
        // A chunk that ends here or earlier has nothing new to read.
        let hollow = first_visible(self.text, repeated.at..horizon).unwrap_or(repeated.at);
        if matches!(self.structure, Structure::None) {
            return self.end_in_prose(bracket, opening, hollow, half_full, None);
        }
        let cut = match self.end_in_outline(&mut bracket, opening, hollow, half_full)? {
            Verdict::End(cut) => Some(cut),
            Verdict::LessOverlap => None,
            Verdict::Beyond(last) => {
                let follows_heading = self.outline.rank_at(bracket.fits.at) == Some(AFTER_HEADING);
                let hollow = if follows_heading { hollow.max(bracket.fits.at) } else { hollow };
                self.end_in_prose(bracket, opening, hollow, half_full, (last.at > repeated.at).then_some(last))?
            }
        };
        cut.map_or(Ok(None), |cut| self.around_wholes(opening, cut))
    }

    /// Takes the last boundary of the best rank that fits. While that leaves the chunk less than half full, and the
    /// part after it has to be cut anyway, it goes on to the best boundary inside that part.
    fn end_in_outline(
        &mut self,
        bracket: &mut Bracket,
        opening: Opening,
        hollow: usize,
        half_full: usize,
    ) -> Result<Verdict> {
        let (outline, Opening { start, repeated, .. }) = (self.outline, opening);
        let mut cut = bracket.fits;
        bracket.narrow(outline, self.room, |end| opening.tokens(&mut self.counter, end))?;
        let mut ahead = outline.within(hollow + 1..bracket.fits.at + 1);
        loop {
            let best = ahead.iter().rev().min_by_key(|boundary| boundary.rank).filter(|best| best.rank < AFTER_HEADING);
            let rank = best.map_or(AFTER_HEADING, |best| best.rank);
            if cut.at > repeated.at {
                // A chunk that runs on into another section has two topics, so only a very short one does.
                let starts_section =
                    matches!(self.structure, Structure::Sections(headings) if headings.starts_at(cut.at));
                let enough = if starts_section { repeated.at + (half_full - repeated.at) / 4 } else { half_full };
                if cut.at >= enough || self.part_fits(cut.at, rank)? {
                    return Ok(Verdict::End(cut));
                }
            } else if start < cut.at
                && outline.rank_at(cut.at).is_some_and(|own| own < rank)
                && self.part_fits(cut.at, rank)?
            {
                return Ok(Verdict::LessOverlap);
            }
            let Some(&Boundary { at, .. }) = best else { return Ok(Verdict::Beyond(cut)) };
            let tokens =
                if at == bracket.fits.at { bracket.fits.tokens } else { opening.tokens(&mut self.counter, at)? };
            if tokens <= self.room {
                cut = Cut { at, tokens };
            }
            ahead = &ahead[ahead.partition_point(|boundary| boundary.at <= at)..];
        }
    }

    /// Whether a chunk can hold all from `start` to the next boundary that is better than `rank`.
    fn part_fits(&mut self, start: usize, rank: Rank) -> Result<bool> {
        let horizon = self.counter.bare.horizon(start, self.room)?;
        let next = self.outline.within(start + 1..horizon).iter().find(|boundary| boundary.rank < rank);
        match next.map(|next| next.at).or((horizon == self.text.len()).then_some(horizon)) {
            Some(end) => Ok(self.fitting(start..end, self.room)?.is_some()),
            None => Ok(false),
        }
    }

    /// Moves a cut out of a whole that fits by itself, though not with its heading, its comment or the blank lines
    /// after it. There is no such place if the overlap is in the way.
    fn around_wholes(&mut self, opening: Opening, cut: Cut) -> Result<Option<Cut>> {
        let Opening { start, repeated, .. } = opening;
        for whole in self.outline.wholes_around(repeated.at, cut.at) {
            if whole.end > self.counter.bare.horizon(whole.start, self.room)?
                || self.fitting(whole.clone(), self.room)?.is_none()
            {
                continue;
            }
            let line_end = self.breaks.first(Level::Cluster, whole.end + 1..self.text.len());
            for end in [line_end, Some(whole.end), Some(whole.start).filter(|&at| at > repeated.at)] {
                // A chunk gives up its line ends only to a whole that it starts with.
                let end = end.filter(|&end| end == whole.start || whole.start == repeated.at);
                if let Some(cut) = end.map(|end| self.counted(start..end, self.room)).transpose()?.flatten() {
                    return Ok(Some(cut));
                }
            }
            if start < repeated.at {
                return Ok(None);
            }
        }
        Ok(Some(cut))
    }

    /// The last break of the best level that fits and is past `hollow`, or else the `boundary` before that.
    fn end_in_prose(
        &mut self,
        mut bracket: Bracket,
        opening: Opening,
        hollow: usize,
        half_full: usize,
        boundary: Option<Cut>,
    ) -> Result<Option<Cut>> {
        use Level::{Char, Cluster, Line, Paragraph, Punctuation, Sentence, Word};
        let Opening { start, repeated, .. } = opening;
        let is_inside = |split: &Range<usize>| split.start <= repeated.at && bracket.over.at < split.end;
        let levels: &[Level] = match self.structure {
            _ if is_inside(&self.split_cluster) => &[],
            _ if is_inside(&self.split_word) => &[Punctuation, Cluster],
            Structure::Lines => &[Line, Word, Punctuation, Cluster],
            _ => &[Paragraph, Sentence, Line, Word, Punctuation, Cluster],
        };
        for &level in levels {
            self.narrow(&mut bracket, level, opening)?;
            let cut = bracket.fits;
            let has_text = cut.at > hollow;
            if has_text && (cut.at >= half_full || level == Cluster) {
                return Ok(Some(cut));
            }
            // A short chunk is better than cutting what the next chunk can hold whole.
            let whole = match level {
                Paragraph | Sentence | Line => self.passage_end(level, cut.at, self.room - repeated.tokens)?,
                Word | Cluster => self.unit_end(level, cut.at)?,
                _ => None,
            };
            if let Some(end) = whole {
                let found = if has_text { Some(cut) } else { self.counted(start..end, self.room)? };
                if found.is_some() {
                    return Ok(found);
                }
            }
            if (whole.is_some() && level <= Word) || (level == Cluster && cut.at > repeated.at) {
                return Ok(boundary.or((start == repeated.at && cut.at > start).then_some(cut)));
            }
        }
        self.narrow(&mut bracket, Char, opening)?;
        if bracket.fits.at > repeated.at {
            return Ok(Some(bracket.fits));
        }
        self.counted(start..repeated.at + self.text.char_at(repeated.at).1, self.room)
    }

    fn narrow(&mut self, bracket: &mut Bracket, level: Level, opening: Opening) -> Result<()> {
        let Self { breaks, counter, .. } = self;
        bracket.narrow(&breaks.of(level), self.room, |end| opening.tokens(counter, end))
    }

    /// An end that is over the budget, or else the end of the text.
    fn horizon(&mut self, opening: Opening) -> Result<Cut> {
        let len = self.text.len();
        let mut wanted = self.counter.bare.horizon(opening.start, self.room)?.max(opening.repeated.at + 1);
        loop {
            let at = self.breaks.first(Level::Char, wanted..len).unwrap_or(len);
            let tokens = opening.tokens(&mut self.counter, at)?;
            if tokens > self.room || at == len {
                return Ok(Cut { at, tokens });
            }
            wanted = at + (at - opening.start);
        }
    }

    /// The end of the paragraph, sentence or line at `start`, if that has no more than `room` tokens.
    fn passage_end(&mut self, level: Level, start: usize, room: usize) -> Result<Option<usize>> {
        let horizon = self.counter.bare.horizon(start, room)?;
        let end = self.breaks.first(level, start + 1..horizon).or((horizon == self.text.len()).then_some(horizon));
        let Some(end) = end else { return Ok(None) };
        Ok(self.fitting(start..end, room)?.map(|cut| cut.at))
    }

    /// The end of the word or cluster at `start`, if that fits. Estimates are at their worst inside one, and are not used.
    fn unit_end(&mut self, level: Level, start: usize) -> Result<Option<usize>> {
        let split = if level == Level::Word { &mut self.split_word } else { &mut self.split_cluster };
        if !split.contains(&start) {
            let end = self.breaks.first(level, start + 1..self.text.len()).unwrap_or(self.text.len());
            if self.counter.count(start..end)? <= self.room {
                return Ok(Some(end));
            }
            *split = start..end;
        }
        Ok(None)
    }

    /// As `counted`, but trusts an estimate that is clearly over.
    fn fitting(&mut self, span: Range<usize>, room: usize) -> Result<Option<Cut>> {
        let estimate = self.counter.estimate(span.clone())?;
        if estimate.tokens - estimate.doubt > room { Ok(None) } else { self.counted(span, room) }
    }

    /// The end and the count of `span`, if that is no more than `room`.
    fn counted(&mut self, span: Range<usize>, room: usize) -> Result<Option<Cut>> {
        let cut = Cut { at: span.end, tokens: self.counter.count(span)? };
        Ok((cut.tokens <= room).then_some(cut))
    }
}

impl Opening {
    fn tokens(self, counter: &mut PrefixedCounter, end: usize) -> Result<usize> {
        if self.exact { counter.count(self.start..end) } else { Ok(counter.estimate(self.start..end)?.tokens) }
    }
}

//! Pre-tokenization: from normalized text to the pieces that a model takes one by one.

mod block;
mod delimiters;
mod family;
mod gap;
mod scalar;
#[cfg(test)]
mod tests;
mod vector;
mod words;

use std::ops::Range;

use delimiters::{Delimiter, digits, punctuation};
pub use family::Family;
use gap::family_gap;
pub use gap::{Gap, gaps_in_last_run};
pub use scalar::piece_end;
pub use vector::{Classes, fill};
pub use words::Marked;
use words::Words;

use crate::Result;
use crate::error::invalid;
use crate::pattern::Searcher;
use crate::spec::{Behavior, Dialect, Model, Pattern, PreTokenizer, Prepend, Priority, Spec, known};
use crate::tables::byte_notation;
use crate::tables::rewrite::{Buffer, Part};

/// Takes pieces, in order. None is empty.
pub trait PieceSink {
    /// Whether the pieces go to the model alone, which may take spaces for markers. See [`Splitter::leave_spaces`].
    const TAKES_SPACES: bool = false;

    fn piece(&mut self, piece: Part) -> Result<()>;

    /// All the pieces that `family` makes of `part`.
    fn family(&mut self, family: Family, part: Part) -> Result<()> {
        each_piece(family, part.text(), |range| self.piece(part.slice(range)))
    }
}

enum Stage {
    Family(Family),
    Delimited(Delimiter, (Behavior, bool)),
    Words(Words),
    /// Words, then `Mark`, in one rewrite of the whole text. `Marked` follows, and finds the words again.
    MarkWords(Words, char),
    Marked(Marked),
    FixedLength(usize),
    /// Turns spaces into the marker, and puts one in front if there is none.
    Mark(String, Prepend),
    ByteLevel,
    /// The stages that follow are the last, and only mark and cut words. A sink that takes spaces needs less of them.
    LeaveSpaces,
}

/// A faster way to do the work of one or more pre-tokenizers.
pub enum Shortcut {
    Family(Family),
    /// Splitting at whitespace, and then putting this marker before each word.
    MarkedWords(char),
}

/// Gives a shortcut for the first few of some pre-tokenizers, and says how many those are.
pub type FindShortcut = fn(&[PreTokenizer]) -> Option<(Shortcut, usize)>;

pub struct Splitter {
    stages: Vec<Stage>,
}

impl Splitter {
    /// Without `shortcuts`, every pattern goes to the regex engine just as it is written.
    pub fn new(spec: &Spec, shortcuts: Option<FindShortcut>) -> Result<Self> {
        let mut splitter = Self { stages: Vec::new() };
        let mut rest = &spec.pre_tokenizers[..];
        while !rest.is_empty() {
            rest = &rest[splitter.add(spec, rest, shortcuts)?..];
        }
        Ok(splitter)
    }

    /// Adds the stages for the first few of `steps`, and says how many of them that took care of.
    fn add(&mut self, spec: &Spec, steps: &[PreTokenizer], shortcuts: Option<FindShortcut>) -> Result<usize> {
        if let Some((shortcut, taken)) = shortcuts.and_then(|find| find(steps)) {
            match shortcut {
                Shortcut::Family(family) => self.stages.push(Stage::Family(family)),
                Shortcut::MarkedWords(marker) => self.stages.extend([
                    Stage::MarkWords(Words::new(false), marker),
                    Stage::Marked(Marked { marker, joined: Vec::new() }),
                ]),
            }
            return Ok(taken);
        }
        let plain = shortcuts.is_none();
        let chars = |set, behavior| Stage::Delimited(Delimiter::Chars(set), (behavior, false));
        match steps[0] {
            PreTokenizer::Split { ref pattern, behavior, invert } => {
                let delimiter = Delimiter::Pattern {
                    searcher: Searcher::new(pattern, plain)?,
                    refuses_empty: matches!(&spec.model, Model::Bpe(bpe) if matches!(bpe.priority, Priority::Rank)),
                    refuses_gaps: spec.must_match_all(),
                };
                self.stages.push(Stage::Delimited(delimiter, (behavior, invert)));
            }
            PreTokenizer::ByteLevel { add_prefix_space, use_regex } => {
                self.stages.extend(add_prefix_space.then(|| Stage::Mark(" ".into(), Prepend::Always)));
                if use_regex {
                    let pattern = Pattern::regex(known::GPT2, Dialect::Oniguruma);
                    self.add(
                        spec,
                        &[PreTokenizer::Split { pattern, behavior: Behavior::Isolated, invert: false }],
                        shortcuts,
                    )?;
                }
                self.stages.extend((!spec.is_byte_level()).then_some(Stage::ByteLevel));
            }
            PreTokenizer::Metaspace { marker, prepend, split } => {
                self.stages.push(Stage::Mark(marker.into(), prepend));
                self.stages.extend(split.then(|| Stage::Marked(Marked { marker, joined: Vec::new() })));
            }
            PreTokenizer::Bert => self.stages.push(Stage::Words(Words::new(true))),
            PreTokenizer::WhitespaceSplit => self.stages.push(Stage::Words(Words::new(false))),
            PreTokenizer::Whitespace => {
                let searcher = Searcher::new(&Pattern::regex(r"\w+|[^\w\s]+", Dialect::Rust), plain)?;
                let words = Delimiter::Pattern { searcher, refuses_empty: false, refuses_gaps: false };
                self.stages.push(Stage::Delimited(words, (Behavior::Removed, true)));
            }
            PreTokenizer::Punctuation(behavior) => self.stages.push(chars(punctuation(), behavior)),
            PreTokenizer::Digits { individual } => {
                self.stages.push(chars(digits(), if individual { Behavior::Isolated } else { Behavior::Contiguous }));
            }
            PreTokenizer::FixedLength(0) => return Err(invalid!("the pre-tokenizer FixedLength has a length of 0")),
            PreTokenizer::FixedLength(length) => self.stages.push(Stage::FixedLength(length)),
        }
        Ok(1)
    }

    /// A splitter that only turns spaces into `marker`.
    pub fn marking(marker: char) -> Self {
        Self { stages: vec![Stage::Mark(marker.into(), Prepend::Never)] }
    }

    /// Whether the last stages turn spaces into `marker`, and either they or the model cut the text into words.
    pub fn can_leave_spaces(&self, marker: char, model_cuts_words: bool) -> bool {
        match &self.stages[..] {
            [.., Stage::MarkWords(_, last), Stage::Marked(_)] => *last == marker,
            [.., Stage::Mark(last, _)] => model_cuts_words && last.parse() == Ok(marker),
            _ => false,
        }
    }

    /// Lets those stages hand on spaces as they are, for a model that takes them for markers.
    pub fn leave_spaces(&mut self) {
        let marking = self.stages.iter().rposition(|stage| matches!(stage, Stage::Mark(..) | Stage::MarkWords(..)));
        self.stages.insert(marking.expect("`can_leave_spaces` said so"), Stage::LeaveSpaces);
    }

    /// Adds a last cut that the model has proved harmless.
    pub fn cut_before(&mut self, cut: Marked) {
        if !matches!(self.stages.last(), Some(Stage::Marked(last)) if last.marker == cut.marker) {
            self.stages.push(Stage::Marked(cut));
        }
    }

    /// How many buffers [`Splitter::split`] needs.
    pub fn depth(&self) -> usize {
        self.stages.len()
    }

    /// Whether the pieces depend on where in the caller's text a part came from.
    pub fn needs_origins(&self) -> bool {
        self.stages.iter().any(|stage| matches!(stage, Stage::Mark(_, Prepend::First)))
    }

    /// The family that does all the work, if one does.
    pub fn only_family(&self) -> Option<Family> {
        if let [Stage::Family(family)] = self.stages[..] { Some(family) } else { None }
    }

    /// What becomes of the place between two characters, and what they become. `None` if it is no place to cut.
    #[inline]
    pub fn gap(&self, mut pair: [char; 2]) -> Option<(Gap, [char; 2])> {
        let mut gap = Gap::Inside;
        // The second character is gone, so the next piece starts after it.
        let mut is_dropped = false;
        for stage in &self.stages {
            let (marker, prepend) = match stage {
                Stage::Words(words) | Stage::MarkWords(words, _) => {
                    gap = gap.then(words.gap(pair));
                    is_dropped |= pair[1].is_whitespace();
                    let Stage::MarkWords(_, marker) = stage else { continue };
                    (*marker, Prepend::Always)
                }
                Stage::Mark(marker, prepend) => (marker.parse().ok()?, *prepend),
                Stage::ByteLevel => {
                    pair = [
                        byte_notation::utf8_to_chars(pair[0]).next_back()?,
                        byte_notation::utf8_to_chars(pair[1]).next()?,
                    ];
                    continue;
                }
                _ if gap == Gap::Between => continue,
                Stage::LeaveSpaces => continue,
                Stage::FixedLength(_) => return None,
                Stage::Family(family) => {
                    gap = gap.then(family_gap(*family, pair[0], pair[1])?);
                    continue;
                }
                Stage::Delimited(delimiter, rule) => {
                    gap = gap.then(delimiter.gap(pair, *rule)?);
                    continue;
                }
                Stage::Marked(cut) => {
                    gap = gap.then(cut.gap(pair));
                    continue;
                }
            };
            pair = pair.map(|c| if c == ' ' { marker } else { c });
            // A piece that starts at a seam gets no marker, so it must not need one.
            if prepend == Prepend::Always && gap != Gap::Inside {
                // After this stage the piece may start at the seam, since its marker takes the dropped character's place.
                (pair[1], is_dropped) = ((pair[1] == marker || is_dropped).then_some(marker)?, false);
            }
        }
        Some((gap, pair))
    }

    pub fn split(&self, part: Part, buffers: &mut [Buffer], sink: &mut impl PieceSink) -> Result<()> {
        if part.len() == 0 { Ok(()) } else { run(&self.stages, part, buffers, sink) }
    }
}

#[inline(always)]
fn pass_on(stages: &[Stage], part: Part, buffers: &mut [Buffer], sink: &mut impl PieceSink) -> Result<()> {
    if stages.is_empty() { sink.piece(part) } else { run(stages, part, buffers, sink) }
}

fn run<S: PieceSink>(stages: &[Stage], part: Part, buffers: &mut [Buffer], sink: &mut S) -> Result<()> {
    let ([stage, later @ ..], [buffer, buffers @ ..]) = (stages, buffers) else { return sink.piece(part) };
    let text = part.text();
    let mut emit = |range| pass_on(later, part.slice(range), buffers, sink);
    match stage {
        Stage::Family(family) if later.is_empty() => sink.family(*family, part),
        Stage::Family(family) => each_piece(*family, text, emit),
        Stage::Delimited(delimiter, rule) => delimiter.split(text, *rule, emit),
        Stage::Words(words) => words.split(text, emit),
        Stage::Marked(marked) => marked.split(text, emit),
        Stage::FixedLength(length) => {
            let ends = text.char_indices().map(|(at, _)| at).step_by(*length).skip(1).chain([text.len()]);
            ends.into_iter().try_fold(0, |start, end| emit(start..end).map(|()| end)).map(drop)
        }
        Stage::Mark(marker, prepend) => {
            let marked = part.rewrite(buffer, |rewrite| {
                if needs_prefix(part, marker, *prepend) {
                    rewrite.replace(0..0, marker);
                }
                if marker != " " {
                    memchr::memchr_iter(b' ', text.as_bytes()).for_each(|at| rewrite.replace(at..at + 1, marker));
                }
                Ok(())
            })?;
            pass_on(later, marked.whole(), buffers, sink)
        }
        Stage::MarkWords(words, marker) => {
            match part.rewrite(buffer, |rewrite| words.mark(*marker, part.continues(), rewrite))? {
                marked if marked.whole().len() == 0 => Ok(()),
                marked => pass_on(later, marked.whole(), buffers, sink),
            }
        }
        Stage::LeaveSpaces => match later {
            [Stage::Mark(marker, prepend), ..] if S::TAKES_SPACES => {
                let prefix = if needs_prefix(part, marker, *prepend) { " " } else { "" };
                let prefixed = part.rewrite(buffer, |rewrite| {
                    rewrite.replace(0..0, prefix);
                    Ok(())
                })?;
                sink.piece(prefixed.whole())
            }
            // A marker in the text itself would start another word.
            [Stage::MarkWords(words, marker), ..] if S::TAKES_SPACES && !holds(text, *marker) => {
                words.split(text, |word| match text.as_bytes()[..word.start].last() {
                    Some(b' ') => sink.piece(part.slice(word.start - 1..word.end)),
                    _ => run(later, part.slice(word), buffers, sink),
                })
            }
            _ => run(later, part, buffers, sink),
        },
        Stage::ByteLevel => {
            let as_chars = part.rewrite(buffer, byte_notation::rewrite_as_chars)?;
            pass_on(later, as_chars.whole(), buffers, sink)
        }
    }
}

fn needs_prefix(part: Part, marker: &str, prepend: Prepend) -> bool {
    let is_wanted = match prepend {
        Prepend::Always => !part.continues(),
        Prepend::First => part.starts_text(),
        Prepend::Never => false,
    };
    is_wanted && !part.text().starts_with(' ') && !part.text().starts_with(marker)
}

fn holds(text: &str, c: char) -> bool {
    memchr::memmem::find(text.as_bytes(), c.encode_utf8(&mut [0; 4]).as_bytes()).is_some()
}

pub fn each_piece(family: Family, text: &str, mut emit: impl FnMut(Range<usize>) -> Result<()>) -> Result<()> {
    let mut start = 0;
    while start < text.len() {
        let end = piece_end(family, text, start);
        emit(start..end)?;
        start = end;
    }
    Ok(())
}

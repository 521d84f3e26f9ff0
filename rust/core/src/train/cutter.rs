//! From a text to the pieces that tokens are learned within, by the stages that the trained tokenizer will have.

use std::ops::Range;

use aho_corasick::AhoCorasick;

use super::counts::{SharedCounts, Tally};
use super::options::{Kind, Options};
use super::pipeline;
use crate::model::SPACE_MARKER;
use crate::normalize::Normalizer;
use crate::simd::Level;
use crate::split::{self, Classes, Family, PieceSink, Splitter};
use crate::tables::classes;
use crate::tables::pieces::Pieces;
use crate::tables::rewrite::{Buffer, Layer, Part};
use crate::{Result, Strategy, Text, added};

pub struct Cutter {
    kind: Kind,
    specials: Option<AhoCorasick>,
    normalizer: Normalizer,
    splitter: Splitter,
    level: Level,
}

/// What one thread needs to count pieces.
#[derive(Default)]
pub struct Scratch {
    utf8: Vec<u8>,
    buffers: Vec<Buffer>,
    pieces: Box<Pieces>,
    classes: Box<Classes>,
    pub tally: Tally,
}

impl Cutter {
    pub fn new(options: &Options) -> Result<Self> {
        let (spec, specials) = (pipeline::untrained(options)?, &options.special_tokens);
        Ok(Self {
            kind: options.kind,
            specials: (!specials.is_empty()).then(|| added::automaton(specials)).transpose()?,
            normalizer: Normalizer::new(&spec.normalizers, false)?,
            splitter: Strategy::default().splitter(&spec)?,
            level: Level::new(),
        })
    }

    /// A `continued` text is the rest of one that was cut, so nothing is put before it.
    pub fn count(&self, text: Text, continued: bool, scratch: &mut Scratch, counts: &SharedCounts) -> Result<()> {
        let Scratch { utf8, buffers, pieces, classes, tally } = scratch;
        buffers.resize_with(self.normalizer.depth() + self.splitter.depth(), Buffer::default);
        let (for_normalizer, for_splitter) = buffers.split_at_mut(self.normalizer.depth());
        let mut sink = Sink { cutter: self, pieces, classes, tally, counts };
        let text = text.to_utf8(self.level, utf8)?;
        let (layer, mut start) = (Layer::original(text, false).continued(continued), 0);
        let specials = self.specials.iter().flat_map(|specials| specials.find_iter(text)).map(|found| found.range());
        for special in specials.chain(std::iter::once(text.len()..text.len())) {
            let between = layer.whole().slice(start..special.start);
            self.normalizer
                .apply(between, for_normalizer, &mut |part| self.splitter.split(part, for_splitter, &mut sink))?;
            start = special.end;
        }
        Ok(())
    }
}

struct Sink<'a> {
    cutter: &'a Cutter,
    pieces: &'a mut Pieces,
    classes: &'a mut Classes,
    tally: &'a mut Tally,
    counts: &'a SharedCounts,
}

impl PieceSink for Sink<'_> {
    #[inline]
    fn piece(&mut self, piece: Part) -> Result<()> {
        let mut add = |span: Range<usize>| self.tally.add(&piece.bytes_onward()[span.start..], span.len(), self.counts);
        match self.cutter.kind {
            Kind::SentencePieceBpe | Kind::Unigram => marked_words(piece.text(), add),
            Kind::Bpe | Kind::WordPiece => add(0..piece.len()),
        }
    }

    fn family(&mut self, family: Family, part: Part) -> Result<()> {
        let mut rest = part.text();
        while !rest.is_empty() {
            self.pieces.count = 0;
            let mut taken = split::fill(family, self.cutter.level, rest, self.pieces, self.classes);
            self.tally.add_all(self.pieces, self.counts)?;
            if taken == 0 {
                taken = split::piece_end(family, rest, 0);
                self.tally.add(rest.as_bytes(), taken, self.counts)?;
            }
            rest = &rest[taken..];
        }
        Ok(())
    }
}

/// Cuts raw text into runs of letters and runs of other characters, each with the space markers before it.
///
/// The tokenizer makes no such cuts. It needs none, since no token that it learns lies across one.
fn marked_words(text: &str, mut emit: impl FnMut(Range<usize>) -> Result<()>) -> Result<()> {
    let table = classes::table();
    // Whether the word is of letters, once it has more than markers.
    let (mut start, mut of_letters) = (0, None);
    for (at, c) in text.char_indices() {
        let next = match table[c as usize] {
            _ if c == SPACE_MARKER => None,
            classes::MARK | classes::KANA_MARK => of_letters.or(Some(true)),
            class => Some(classes::is_letter(class)),
        };
        if of_letters.is_some() && next != of_letters {
            emit(start..at)?;
            start = at;
        }
        of_letters = next;
    }
    emit(start..text.len())
}

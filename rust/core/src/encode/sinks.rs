//! What becomes of the pipeline's pieces: IDs, or a call for each.

use std::cell::{Cell, OnceCell};

use fearless_simd::Level;

use super::output::Output;
use super::pipeline::Sink;
use super::resolve::Resolver;
use crate::Result;
use crate::added::{Found, Policy};
use crate::cache::Cache;
use crate::model::{self, AllowedVocab, Model, Span, Work};
use crate::split::{self, Classes, Family, PieceSink};
use crate::tables::pieces::{CAPACITY, Pieces};
use crate::tables::rewrite::Part;

/// A shorter text is split sooner one character at a time.
const VECTOR_BYTES: usize = 12;

/// The buffers and caches behind a [`Batcher`].
pub struct BatchBuffers {
    pieces: Pieces,
    classes: Classes,
    pub resolver: Resolver,
}

impl BatchBuffers {
    pub fn new(lasting: Option<Cache>) -> Result<Self> {
        Ok(Self { pieces: Pieces::default(), classes: Classes::default(), resolver: Resolver::new(lasting)? })
    }

    /// Frees the buffers that grow with the longest piece.
    pub fn shrink(&mut self) {
        (self.resolver.work, self.resolver.results) = Default::default();
    }
}

/// The model as one call sees it.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub model: &'a Model,
    /// `None` for the plain path.
    pub level: Option<Level>,
    /// The policy, if it lets the model itself make special tokens.
    pub lenient: Option<&'a Policy>,
    /// The IDs that this policy still bans, once they are needed.
    pub banned: &'a OnceCell<Vec<u32>>,
}

impl Call<'_> {
    /// Caches and fast paths know only ordinary text.
    #[inline]
    pub fn fast_level(self, bytes: &[u8]) -> Option<Level> {
        self.level.filter(|_| self.lenient.is_none() || !self.model.may_hold_special(bytes))
    }

    /// The plain path for one piece. Unigram starts from `sum`, and leaves its last sum there.
    pub fn plain<'w>(self, piece: &[u8], sum: &mut f64, work: &'w mut Work) -> Result<&'w [Span]> {
        let (mut allowed, mut buffer) = (self.model.allowed_vocab(), Vec::new());
        let piece = self.model.marked(piece, &mut buffer)?;
        if let Some(policy) = self.lenient.filter(|_| self.model.may_hold_special(piece)) {
            let banned = self.banned.get_or_init(|| self.model.banned_unless(|token| policy.allows_as_special(token)));
            allowed = AllowedVocab { banned, ..allowed };
        }
        self.model.spans_from(allowed, piece, sum, work)
    }
}

fn put_spans(spans: &[Span], out: &mut impl Output) -> Result<()> {
    out.reserve(spans.len())?;
    spans.iter().for_each(|span| out.put(&[span.id], 1));
    Ok(())
}

/// Collects pieces, and turns them into IDs a batch at a time.
pub struct Batcher<'a, O> {
    call: Call<'a>,
    batch: &'a mut BatchBuffers,
    out: O,
}

impl<'a, O: Output> Batcher<'a, O> {
    #[inline]
    pub fn new(call: Call<'a>, batch: &'a mut BatchBuffers, out: O) -> Self {
        (batch.pieces.count, batch.resolver.sum) = (0, 0.0);
        Self { call, batch, out }
    }

    pub fn flush(&mut self) -> Result<()> {
        let BatchBuffers { pieces, resolver, .. } = self.batch;
        match self.call.fast_level(&pieces.bytes[..pieces.used()]) {
            _ if pieces.count == 0 => {}
            Some(level) => {
                self.call.model.cut(pieces);
                resolver.resolve(level, self.call.model, pieces, &mut self.out)?
            }
            None => (0..pieces.count).try_for_each(|index| {
                put_spans(self.call.plain(pieces.get(index), &mut 0.0, &mut resolver.work)?, &mut self.out)
            })?,
        }
        pieces.count = 0;
        Ok(())
    }

    /// A piece that is too large for a batch, which is empty. It goes in parts, if the model can cut it.
    fn oversized(&mut self, mut piece: &[u8]) -> Result<()> {
        let model = self.call.model;
        if !model.has_cuts() || self.call.fast_level(piece).is_none() {
            return self.alone(piece);
        }
        while piece.len() > CAPACITY {
            let mut places = (1..=CAPACITY).rev().chain(CAPACITY + 1..piece.len());
            let end = places.find(|&at| model.may_cut(piece, at)).unwrap_or(piece.len());
            if end > CAPACITY {
                self.alone(&piece[..end])?;
            } else {
                self.batch.pieces.push(piece, end);
                self.flush()?;
            }
            piece = &piece[end..];
        }
        if !piece.is_empty() {
            self.batch.pieces.push(piece, piece.len());
        }
        Ok(())
    }

    #[cold]
    fn alone(&mut self, piece: &[u8]) -> Result<()> {
        model::check_len(piece)?;
        let resolver = &mut self.batch.resolver;
        if self.call.model.words().is_some() {
            return put_spans(self.call.plain(piece, &mut resolver.sum, &mut resolver.work)?, &mut self.out);
        }
        if self.call.fast_level(piece).is_none() {
            return put_spans(self.call.plain(piece, &mut 0.0, &mut resolver.work)?, &mut self.out);
        }
        self.call.model.encode([piece].into_iter(), &mut resolver.work, &mut resolver.results)?;
        self.out.append(&resolver.results.items)
    }
}

impl<O: Output> PieceSink for Batcher<'_, O> {
    const TAKES_SPACES: bool = true;

    #[inline(always)]
    fn piece(&mut self, piece: Part) -> Result<()> {
        if piece.len() > self.batch.pieces.room() {
            self.flush()?;
            if piece.len() > CAPACITY {
                return self.oversized(piece.text().as_bytes());
            }
        }
        self.batch.pieces.push(piece.bytes_onward(), piece.len());
        Ok(())
    }

    fn family(&mut self, family: Family, part: Part) -> Result<()> {
        let (text, mut done) = (part.text(), 0);
        if text.len() < VECTOR_BYTES {
            return split::each_piece(family, text, |range| self.piece(part.slice(range)));
        }
        let level = self.call.level.unwrap_or_else(Level::new);
        loop {
            done += split::fill(family, level, &text[done..], &mut self.batch.pieces, &mut self.batch.classes);
            if done == text.len() {
                return Ok(());
            }
            if self.batch.pieces.count == 0 {
                let end = split::piece_end(family, text, done);
                self.piece(part.slice(done..end))?;
                done = end;
            }
            self.flush()?;
        }
    }
}

impl<O: Output> Sink for Batcher<'_, O> {
    fn token(&mut self, id: u32, _: Part) -> Result<()> {
        self.flush()?;
        self.out.append(&[id])
    }
}

/// Runs Unigram on each piece, and keeps its running sum for a piece that a seam cuts in two.
pub struct Summing<'s, 'a, O> {
    pub batcher: &'s mut Batcher<'a, O>,
    pub sum: &'s Cell<f64>,
}

impl<O: Output> PieceSink for Summing<'_, '_, O> {
    const TAKES_SPACES: bool = true;

    fn piece(&mut self, piece: Part) -> Result<()> {
        self.batcher.flush()?;
        let mut sum = if piece.continues() { self.sum.get() } else { 0.0 };
        if self.batcher.call.model.words().is_some() {
            self.batcher.batch.resolver.sum = sum;
            self.batcher.piece(piece)?;
            self.batcher.flush()?;
            sum = self.batcher.batch.resolver.sum;
        } else {
            let (Batcher { call, batch, out }, bytes) = (&mut *self.batcher, piece.text().as_bytes());
            model::check_len(bytes)?;
            put_spans(call.plain(bytes, &mut sum, &mut batch.resolver.work)?, out)?;
        }
        self.sum.set(sum);
        Ok(())
    }
}

impl<O: Output> Sink for Summing<'_, '_, O> {
    fn token(&mut self, id: u32, part: Part) -> Result<()> {
        self.batcher.token(id, part)
    }
}

/// Hands on each piece and each added token, and runs no model.
pub struct Each<F>(pub F);

impl<F: FnMut(Found) -> Result<()>> PieceSink for Each<F> {
    fn piece(&mut self, piece: Part) -> Result<()> {
        (self.0)(Found::Text(piece))
    }
}

impl<F: FnMut(Found) -> Result<()>> Sink for Each<F> {
    fn token(&mut self, id: u32, part: Part) -> Result<()> {
        (self.0)(Found::Token(id, part))
    }
}

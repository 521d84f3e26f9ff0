//! Models: from one piece of text to its tokens.

mod allowed_vocab;
pub mod bpe;
mod marker;
mod neighbours;
mod span;
mod unigram;
mod whole_tokens;
mod wordpiece;
mod words;

use std::sync::Arc;

use aho_corasick::AhoCorasick;
pub use allowed_vocab::AllowedVocab;
use allowed_vocab::unknown_or_error;
use fearless_simd::Level;
pub use marker::SPACE_MARKER;
use marker::{MARKER_BYTES, mark_spaces};
use neighbours::Neighbours;
use once_cell::race::OnceBox;
pub use span::{Span, check_len};
use unigram::Unigram;
pub use whole_tokens::build_index;
use wordpiece::WordPiece;
pub use words::Words;

use crate::Result;
use crate::spec::{self, AddedToken, PreTokenizer, Priority, Spec};
use crate::tables::byte_notation::to_chars;
use crate::tables::index::Index;
use crate::tables::memory;
use crate::tables::pieces::Pieces;
use crate::tables::rows::Rows;

/// A model's buffers.
#[derive(Default)]
pub struct Work {
    pub heap: bpe::Heap,
    pub spans: Vec<Span>,
    marked: Rows<u8>,
    merger: bpe::Merger,
    lattice: Vec<unigram::Best>,
    word_lattice: words::Lattice,
}

enum Kind {
    Bpe(bpe::MergeIndex, Option<Box<bpe::Fast>>),
    WordPiece(WordPiece),
    Unigram(Unigram, Option<Words>),
    WordLevel,
}

pub struct Model {
    spec: Arc<Spec>,
    kind: Kind,
    /// Special tokens that the model's own vocabulary holds, and that text must not become unless they are allowed.
    banned: Vec<u32>,
    banned_texts: Option<AhoCorasick>,
    /// A space in a piece stands for [`SPACE_MARKER`].
    spaces_are_markers: bool,
    index: Index,
    neighbours: OnceBox<Option<Neighbours>>,
}

/// The special tokens that the model could make. A single byte is always text, and so is every token of a rank file.
fn specials_in_model(spec: &Spec) -> impl Iterator<Item = (&AddedToken, &[u8])> {
    let by_rank = matches!(&spec.model, spec::Model::Bpe(bpe) if matches!(bpe.priority, Priority::Rank));
    let specials =
        spec.added.iter().filter(move |token| spec.is_control(token) && !by_rank && !spec.vocab.is_hidden(token.id));
    let with_bytes = specials.filter_map(|token| Some((token, spec.vocab.token(token.id)?)));
    // A model that marks the ends of words, as CLIP's does, keeps each byte as GPT-2's character for it.
    let has_all_bytes = || (0..=255).all(|byte| spec.vocab.find(to_chars(&[byte]).as_bytes()).is_some());
    let writes_bytes = spec.pre_tokenizers.iter().any(|step| matches!(step, PreTokenizer::ByteLevel { .. }));
    let spells_bytes = writes_bytes && !spec.is_byte_level() && has_all_bytes();
    with_bytes.filter(move |(_, bytes)| match spells_bytes {
        true => String::from_utf8_lossy(bytes).chars().count() > 1,
        false => bytes.len() > usize::from(spec.is_byte_level()),
    })
}

impl Model {
    /// A model with no shortcut that needs a proof. With `plain`, Unigram also keeps to its simplest search.
    pub fn new(spec: Arc<Spec>, plain: bool) -> Result<Self> {
        let mut banned: Vec<_> = specials_in_model(&spec).map(|(token, _)| token.id).collect();
        banned.sort_unstable();
        let allowed = AllowedVocab { vocab: &spec.vocab, banned: &banned };
        let (kind, prefix, suffix) = match &spec.model {
            spec::Model::Bpe(bpe) => (Kind::Bpe(bpe::MergeIndex::default(), None), &bpe.prefix[..], &bpe.suffix[..]),
            spec::Model::WordPiece(settings) => {
                (Kind::WordPiece(WordPiece::new(settings, allowed)), &settings.prefix[..], "")
            }
            spec::Model::Unigram(settings) => (Kind::Unigram(Unigram::new(settings, allowed, plain), None), "", ""),
            spec::Model::WordLevel { .. } => (Kind::WordLevel, "", ""),
        };
        // Merges cross a dropped character, so a merge list can make a token that the text does not hold.
        let is_banned = |&[_, _, joined]: &[u32; 3]| !allowed.permits(joined);
        let may_hide_in_any_text = match &spec.model {
            spec::Model::Bpe(spec::Bpe { priority: Priority::List(merges), .. }) => {
                !banned.is_empty() && merges.iter().any(is_banned)
            }
            _ => false,
        };
        let texts = specials_in_model(&spec).map(|(_, token)| {
            let token = if may_hide_in_any_text { &[] } else { token };
            let token = token.strip_prefix(prefix.as_bytes()).unwrap_or(token);
            token.strip_suffix(suffix.as_bytes()).unwrap_or(token)
        });
        let banned_texts = (!banned.is_empty()).then(|| crate::added::automaton(texts)).transpose()?;
        let (index, neighbours) = (Index::with_capacity(0)?, OnceBox::new());
        Ok(Self { spec, kind, banned, banned_texts, spaces_are_markers: false, index, neighbours })
    }

    /// From now on, merges by the table of live merges, if that is exact for this vocabulary.
    pub fn try_live_merges(&mut self, level: Level) -> Result<()> {
        if let (spec::Model::Bpe(bpe), Kind::Bpe(_, fast)) = (&self.spec.model, &mut self.kind) {
            *fast = bpe::Fast::new(level, bpe, AllowedVocab { vocab: &self.spec.vocab, banned: &self.banned })?
                .map(Box::new);
        }
        Ok(())
    }

    /// From now on, takes a whole text word by word, if that is exact for this Unigram model.
    pub fn try_words(&mut self, level: Level) {
        if let (spec::Model::Unigram(settings), Kind::Unigram(_, words)) = (&self.spec.model, &mut self.kind) {
            *words = Words::new(level, settings, AllowedVocab { vocab: &self.spec.vocab, banned: &self.banned });
        }
    }

    #[inline]
    pub fn index(&self) -> &Index {
        &self.index
    }

    /// The one token that a piece with no spaces for markers becomes, if the index knows that.
    #[inline]
    pub fn whole_token(&self, piece: &[u8]) -> Option<u32> {
        let mut word = [b' '; 16];
        match piece.strip_prefix(MARKER_BYTES) {
            Some(rest) if self.spaces_are_markers => {
                word.get_mut(1..=rest.len())?.copy_from_slice(rest);
                self.index.get(&word[..=rest.len()])
            }
            _ => self.index.get(piece),
        }
    }

    /// Whether the tokens of any piece are its bytes, end to end.
    pub fn is_lossless(&self) -> bool {
        matches!(&self.kind, Kind::Bpe(_, Some(fast)) if fast.is_lossless())
    }

    /// The tokens that ordinary text can become.
    #[inline]
    pub fn allowed_vocab(&self) -> AllowedVocab<'_> {
        AllowedVocab { vocab: &self.spec.vocab, banned: &self.banned }
    }

    /// Whether the tokens of these bytes could depend on which special tokens are allowed.
    #[inline]
    pub fn may_hold_special(&self, bytes: &[u8]) -> bool {
        self.banned_texts.as_ref().is_some_and(|texts| texts.is_match(bytes))
    }

    /// The IDs that stay banned when the caller `allows` some special tokens.
    pub fn banned_unless(&self, allows: impl Fn(&AddedToken) -> bool) -> Vec<u32> {
        let mut banned: Vec<_> =
            specials_in_model(&self.spec).filter(|(token, _)| !allows(token)).map(|(token, _)| token.id).collect();
        banned.sort_unstable();
        banned
    }

    pub fn plain_bpe(&self) -> Option<bpe::Plain<'_>> {
        let (spec::Model::Bpe(bpe), Kind::Bpe(index, _)) = (&self.spec.model, &self.kind) else { return None };
        Some(bpe::Plain { bpe, allowed: self.allowed_vocab(), index })
    }

    pub fn unigram(&self) -> Option<&Unigram> {
        if let Kind::Unigram(unigram, _) = &self.kind { Some(unigram) } else { None }
    }

    /// See [`bpe::Fast::joined_to`].
    pub fn joined_to(&self, marker: char) -> Option<Vec<char>> {
        let (spec::Model::Bpe(bpe), Kind::Bpe(_, Some(fast))) = (&self.spec.model, &self.kind) else { return None };
        fast.joined_to(marker, bpe, self.allowed_vocab())
    }

    #[inline]
    fn cuts(&self) -> Option<&bpe::Cuts> {
        if let Kind::Bpe(_, Some(fast)) = &self.kind { fast.cuts.as_ref() } else { None }
    }

    /// Some if the model takes whole texts word by word, with a running sum.
    #[inline]
    pub fn words(&self) -> Option<&Words> {
        if let Kind::Unigram(_, words) = &self.kind { words.as_ref().filter(|_| self.spaces_are_markers) } else { None }
    }

    /// Whether the model cuts a whole text into words, if it takes spaces for markers.
    pub fn can_cut_words(&self) -> bool {
        self.cuts().is_some_and(bpe::Cuts::are_everywhere) || matches!(self.kind, Kind::Unigram(_, Some(_)))
    }

    pub fn has_cuts(&self) -> bool {
        self.cuts().is_some() || self.words().is_some()
    }

    /// Whether [`Model::cut`] would cut `piece` at `at`, which is inside it.
    #[inline]
    pub fn may_cut(&self, piece: &[u8], at: usize) -> bool {
        self.cuts().is_some_and(|cuts| cuts.allow(piece, at))
            || self.words().is_some_and(|words| words.allow(piece, at))
    }

    /// Cuts the pieces of a batch into shorter ones, where that is proved to change no token.
    #[inline]
    pub fn cut(&self, pieces: &mut Pieces) {
        if let Some(cuts) = self.cuts() {
            cuts.apply(pieces);
        } else if let Some(words) = self.words() {
            words.cut(pieces);
        }
    }

    /// Whether a piece has the tokens of its two sides, if it is cut between these characters. Unigram also needs its
    /// running sum to be carried over.
    pub fn parts(&self, pair: [char; 2], allows_special: bool) -> bool {
        let cuts = self.cuts().filter(|_| !allows_special || self.banned.is_empty());
        let mut bytes = [0; 8];
        let at = pair[0].encode_utf8(&mut bytes).len();
        let end = at + pair[1].encode_utf8(&mut bytes[at..]).len();
        // The cuts are at hand, while the neighbours take a pass over the vocabulary.
        if cuts.is_some_and(|cuts| cuts.allow(&bytes[..end], at)) {
            return true;
        }
        let neighbours = self.neighbours.get_or_init(|| Box::new(Neighbours::new(&self.spec)));
        neighbours.as_ref().is_some_and(|neighbours| neighbours.are_apart(&self.spec, self.allowed_vocab(), pair))
    }

    /// From now on, takes each space for a [`SPACE_MARKER`], if it can. Text then need not be rewritten, and more
    /// pieces are short enough for the index's keys. The pipeline must leave no space that is meant as one.
    pub fn take_spaces_for_markers(&mut self) -> bool {
        // The search for special tokens' texts would miss one with a marker in it.
        let has_marker = |token| memchr::memmem::find(token, MARKER_BYTES).is_some();
        self.spaces_are_markers = !specials_in_model(&self.spec).any(|(_, token)| has_marker(token));
        self.spaces_are_markers
    }

    /// `piece` as the vocabulary has it, with markers for spaces.
    pub fn marked<'p>(&self, piece: &'p [u8], buffer: &'p mut Vec<u8>) -> Result<&'p [u8]> {
        buffer.clear();
        if self.spaces_are_markers { mark_spaces(piece, buffer).map(|()| &buffer[..]) } else { Ok(piece) }
    }

    /// The plain path: the tokens of one piece, with their places.
    pub fn spans<'w>(&self, allowed: AllowedVocab, piece: &[u8], work: &'w mut Work) -> Result<&'w [Span]> {
        self.spans_from(allowed, piece, &mut 0.0, work)
    }

    /// As [`Model::spans`]. Unigram starts from `sum`, and leaves its last sum there.
    pub fn spans_from<'w>(
        &self,
        allowed: AllowedVocab,
        piece: &[u8],
        sum: &mut f64,
        work: &'w mut Work,
    ) -> Result<&'w [Span]> {
        let Work { heap, spans, lattice, .. } = work;
        match (&self.spec.model, &self.kind) {
            (spec::Model::Bpe(bpe), Kind::Bpe(index, _)) => {
                bpe::Plain { bpe, allowed, index }.encode(piece, heap, spans)?
            }
            (spec::Model::Unigram(settings), Kind::Unigram(unigram, _)) => {
                *sum = unigram.encode(settings, allowed, piece, *sum, lattice, spans)?
            }
            (_, Kind::WordPiece(wordpiece)) => wordpiece.encode(allowed, piece, spans)?,
            (model, _) => {
                let id = allowed.id(piece).map_or_else(|| unknown_or_error(model.unknown(), piece), Ok)?;
                *spans = vec![Span::new(id, 0..piece.len())];
            }
        }
        Ok(spans)
    }

    /// Replaces `ids` by a row for each piece of ordinary text. With [`Words`], an empty row depends on the running sum.
    pub fn encode<'p>(
        &self,
        pieces: impl Iterator<Item = &'p [u8]> + Clone,
        work: &mut Work,
        ids: &mut Rows<u32>,
    ) -> Result<()> {
        if !self.spaces_are_markers {
            return self.encode_marked(pieces, work, ids);
        }
        let mut marked = std::mem::take(&mut work.marked);
        marked.clear();
        for piece in pieces {
            mark_spaces(piece, &mut marked.items)?;
            marked.end_row();
        }
        self.encode_marked(marked.iter(), work, ids)?;
        work.marked = marked;
        Ok(())
    }

    fn encode_marked<'p>(
        &self,
        pieces: impl Iterator<Item = &'p [u8]> + Clone,
        work: &mut Work,
        ids: &mut Rows<u32>,
    ) -> Result<()> {
        let push_plain = |piece, work: &mut Work, ids: &mut Rows<u32>| {
            let spans = self.spans(self.allowed_vocab(), piece, work)?;
            memory::reserve(&mut ids.items, spans.len())?;
            ids.items.extend(spans.iter().map(|span| span.id));
            ids.end_row();
            Ok(())
        };
        let Kind::Bpe(_, Some(fast)) = &self.kind else {
            ids.clear();
            return pieces.into_iter().try_for_each(|piece| {
                let start = ids.items.len();
                memory::reserve(&mut ids.items, piece.len())?;
                match (&self.kind, self.words()) {
                    (Kind::Unigram(unigram, _), Some(words)) => {
                        words.encode(unigram, piece, &mut work.word_lattice, &mut ids.items);
                    }
                    (Kind::WordPiece(wordpiece), _)
                        if wordpiece.cover_quickly(self.spec.vocab.ids(), piece, &mut ids.items).is_some() => {}
                    _ => {
                        ids.items.truncate(start);
                        return push_plain(piece, work, ids);
                    }
                }
                ids.end_row();
                Ok(())
            });
        };
        fast.encode(pieces.clone(), &mut work.merger, ids)?;
        if ids.iter().any(<[u32]>::is_empty) {
            for (piece, row) in pieces.zip(std::mem::take(ids).iter()) {
                if !row.is_empty() {
                    ids.push(row);
                } else if let Some(id) = fast.whole_only(piece) {
                    ids.push(&[id]);
                } else {
                    push_plain(piece, work, ids)?;
                }
            }
        }
        Ok(())
    }
}

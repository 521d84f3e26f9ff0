//! The [`Spec`] around a learned vocabulary. It uses only what a tokenizer.json can hold.

use super::alphabet::CONTINUATION;
use super::learned_vocab::LearnedVocab;
use super::options::{Kind, Options, WORD_CHARS};
use crate::Result;
use crate::model::SPACE_MARKER;
use crate::spec::{
    AddedToken, Alphabet, Behavior, Bpe, Decoder, Model, Normalizer, Pattern, PreTokenizer, Priority, Scoring, Spec,
    Template, Unigram, Vocab, WordPiece, known,
};
use crate::tables::byte_notation::fallback_token;

/// The stages that cut the corpus into pieces, around a stand-in for the model.
pub fn untrained(options: &Options) -> Result<Spec> {
    assemble(options, Vocab::default(), Model::Bpe(Bpe::new(Alphabet::Bytes, Priority::Rank)))
}

/// The kinds that keep every token that merging made.
pub fn merged(options: &Options, learned_vocab: &LearnedVocab) -> Result<Spec> {
    let unknown = special_id(options, &options.unknown_token);
    let model = match options.kind {
        // Merging a token's own bytes passes through just one state of two parts: the pair that it was learned from.
        // So priority by the rank of the joined bytes is priority by the list of merges, and both files are exact.
        Kind::Bpe => Model::Bpe(Bpe { whole_piece: true, ..Bpe::new(Alphabet::Bytes, Priority::Rank) }),
        Kind::WordPiece => Model::WordPiece(WordPiece {
            unknown,
            prefix: CONTINUATION.into(),
            max_chars: options.max_word_length.unwrap_or(WORD_CHARS),
        }),
        Kind::SentencePieceBpe | Kind::Unigram => {
            let (offset, first) =
                (options.fixed_entries() as u32, learned_vocab.tokens().len() - learned_vocab.merges().len());
            let triples = learned_vocab.merges().iter().zip(first as u32..);
            let list = triples.map(|(&[left, right], joined)| [left, right, joined].map(|id| id + offset)).collect();
            let plain = Bpe::new(Alphabet::Chars, Priority::List(list));
            Model::Bpe(Bpe { unknown, fuse_unknown: true, byte_fallback: true, ..plain })
        }
    };
    assemble(options, vocab(options, learned_vocab.tokens().iter())?, model)
}

/// Takes each piece with the logarithm of its probability.
pub fn unigram(options: &Options, pieces: Vec<(Vec<u8>, f64)>) -> Result<Spec> {
    // A tokenizer.json lets text match any piece, "<0x41>" and "<unk>" too, which would then not decode as it was
    // written. With this score they lose to their own characters.
    let unknown = options.unknown_token.as_deref().unwrap_or_default();
    let lowest = pieces.iter().map(|&(_, score)| score).fold(-1.0, f64::min).floor();
    let never = lowest * (unknown.len().max("<0x00>".len()) + 1) as f64;
    let scores = std::iter::repeat_n(never, options.fixed_entries()).chain(pieces.iter().map(|&(_, score)| score));
    let model = Unigram {
        scores: scores.collect(),
        unknown: special_id(options, &options.unknown_token),
        byte_fallback: true,
        scoring: Scoring::Double,
    };
    let vocab = vocab(options, pieces.iter().map(|(piece, _)| &piece[..]))?;
    let mut spec = assemble(options, vocab, Model::Unigram(model))?;
    // Where one of those characters has no piece, only a cut inside the token keeps it from matching.
    let all_but_last = &unknown[..unknown.floor_char_boundary(unknown.len() - 1)];
    for (characters, start) in [("<0x123456789ABCDEF>", "<0x"), (unknown, all_but_last)] {
        if !start.is_empty() && characters.chars().any(|c| spec.vocab.id(c.to_string().as_bytes()).is_none()) {
            let (pattern, behavior) = (Pattern::Literal(start.into()), Behavior::MergedWithPrevious);
            spec.pre_tokenizers.push(PreTokenizer::Split { pattern, behavior, invert: false });
        }
    }
    Ok(spec)
}

/// Special tokens come first, and then the tokens for bytes. A rank file holds neither.
fn vocab<'a>(options: &Options, learned: impl Iterator<Item = &'a [u8]>) -> Result<Vocab> {
    let mut tokens = Vec::new();
    if options.kind != Kind::Bpe {
        tokens.extend(options.special_tokens.iter().map(|token| token.clone().into_bytes()));
    }
    if options.kind.is_sentencepiece() {
        tokens.extend((0..=255).map(|byte| fallback_token(byte).into_bytes()));
    }
    Vocab::numbered(tokens.into_iter().chain(learned.map(<[u8]>::to_vec)))
}

/// The place of a token among the special ones.
fn special_id(options: &Options, token: &Option<String>) -> Option<u32> {
    options.special_tokens.iter().position(|special| Some(special) == token.as_ref()).map(|index| index as u32)
}

fn assemble(options: &Options, vocab: Vocab, model: Model) -> Result<Spec> {
    let first_special = if options.kind == Kind::Bpe { vocab.len() as u32 } else { 0 };
    let mut spec = Spec::new(vocab, model);
    let lowercase = options.lowercase;
    spec.normalizers.extend(options.normalization.map(Normalizer::Unicode));
    spec.normalizers.extend((lowercase && options.kind != Kind::WordPiece).then_some(Normalizer::Lowercase));
    match options.kind {
        Kind::Bpe => {
            let pattern = known::resolve(options.pattern.as_deref().unwrap_or("cl100k"))?;
            let Spec { pre_tokenizers, decoders, .. } = Spec::from_ranks(Vocab::default(), pattern, Vec::new());
            (spec.pre_tokenizers, spec.decoders) = (pre_tokenizers, decoders);
        }
        Kind::SentencePieceBpe | Kind::Unigram => {
            let (space, marker) = (String::from(" "), String::from(SPACE_MARKER));
            spec.normalizers.extend([
                Normalizer::Prepend(marker.clone()),
                Normalizer::Replace { pattern: Pattern::Literal(space.clone()), content: marker.clone() },
            ]);
            spec.decoders = Some(vec![
                Decoder::Replace { pattern: Pattern::Literal(marker), content: space },
                Decoder::ByteFallback,
                Decoder::Fuse,
                Decoder::Strip { content: ' ', start: 1, stop: 0 },
            ]);
        }
        Kind::WordPiece => {
            spec.normalizers.push(Normalizer::Bert {
                clean_text: true,
                space_han: true,
                strip_accents: false,
                lowercase,
            });
            spec.pre_tokenizers.push(PreTokenizer::Bert);
            spec.decoders = Some(vec![Decoder::WordPiece { prefix: CONTINUATION.into(), cleanup: true }]);
        }
    }
    let specials = options.special_tokens.iter().cloned().zip(first_special..);
    spec.added = specials.map(|(content, id)| AddedToken::special(content, id)).collect();
    let id = |token| special_id(options, token).map(|index| first_special + index);
    spec.template = match (id(&options.frame.0), id(&options.frame.1)) {
        (Some(start), Some(end)) if options.kind == Kind::WordPiece => Template::bert(start, end),
        (start, end) => Template::around(start, end),
    };
    Ok(spec)
}

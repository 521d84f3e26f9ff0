//! SentencePiece's .model, a protocol buffer.

mod proto;

use foldhash::{HashMap, HashMapExt, HashSet};
use prost::Message;
use proto::{Kind, ModelProto, ModelType, NormalizerSpec, Outline, Piece, TrainerSpec};

use crate::error::{excerpt, invalid, over_limit, unsupported};
use crate::spec::{
    AddedToken, Alphabet, Blob, Bpe, Decoder, Matching, Model, Normalizer, Pattern, Priority, Scoring,
    SentencePieceNormalizer, Spec, Template, Unigram, VocabBuilder,
};
use crate::tables::byte_notation;
use crate::{Result, limits};

/// What transformers' classes take from a Unigram model to build their own tokenizer.
pub struct UnigramParts {
    /// Each piece with its score.
    pub pieces: Vec<(String, f64)>,
    pub control: Vec<String>,
    pub unknown: u32,
    pub charsmap: Vec<u8>,
}

struct Parts {
    pieces: Vec<Piece>,
    trainer: TrainerSpec,
    normalizer: NormalizerSpec,
}

fn decode(file: &[u8]) -> Result<Parts> {
    let damaged = |_| invalid!("this SentencePiece model is cut short or damaged; download it again");
    let (count, limit) = (Outline::decode(file).map_err(damaged)?.pieces.len(), limits::VOCAB_ENTRIES);
    if count > limit {
        return Err(over_limit!(limit, Some(count), "the vocabulary is over the limit of {limit} entries"));
    }
    let ModelProto { pieces, trainer, normalizer, denormalizer } = ModelProto::decode(file).map_err(damaged)?;
    let (Some(trainer), Some(normalizer)) = (trainer, normalizer) else {
        return Err(invalid!("this SentencePiece model is cut short: the settings that follow its pieces are missing"));
    };
    if denormalizer.is_some_and(|rules| !rules.charsmap.is_empty()) {
        return Err(unsupported!("a SentencePiece denormalizer"));
    }
    Ok(Parts { pieces, trainer, normalizer })
}

fn unknown(pieces: &[Piece]) -> Result<u32> {
    let mut ids = (0..).zip(pieces).filter(|(_, piece)| piece.kind() == Kind::Unknown);
    match (ids.next(), ids.next()) {
        (Some((id, _)), None) => Ok(id),
        _ => Err(invalid!("a SentencePiece model must have exactly one unknown piece")),
    }
}

/// `None` for a model of another kind.
pub fn read_unigram(file: &[u8]) -> Result<Option<UnigramParts>> {
    let Parts { pieces, trainer, normalizer } = decode(file)?;
    index(&pieces, &trainer)?;
    let (unknown, charsmap) = (unknown(&pieces)?, normalizer.charsmap);
    let control = pieces.iter().filter(|piece| piece.kind() == Kind::Control).map(|piece| piece.text.clone()).collect();
    let pieces = pieces.into_iter().map(|piece| (piece.text, piece.score.into())).collect();
    Ok((trainer.model_type() == ModelType::Unigram).then_some(UnigramParts { pieces, control, unknown, charsmap }))
}

/// The tokenizer, and the IDs of its start, end, padding and unknown pieces.
///
/// `names` gives pieces of a BPE model other texts, by their IDs. Some models keep spare pieces for that purpose.
pub fn read(file: &[u8], names: &[(u32, &str)]) -> Result<(Spec, [Option<u32>; 4])> {
    let Parts { mut pieces, trainer, normalizer } = decode(file)?;
    if trainer.model_type() == ModelType::Bpe {
        rename(&mut pieces, names);
    }
    let (ids, unknown) = (index(&pieces, &trainer)?, unknown(&pieces)?);
    let of_kind = |kind| (0..).zip(&pieces).filter(move |(_, piece)| piece.kind() == kind);

    let mut vocab = VocabBuilder::default();
    for (id, piece) in (0..).zip(&pieces) {
        vocab.push(id, piece.text.as_bytes())?;
        if !matches!(piece.kind(), Kind::Normal | Kind::UserDefined) {
            vocab.hide(id);
        }
    }
    let mut spec = Spec::new(vocab.build()?, model(&pieces, &ids, &trainer, unknown)?);
    spec.decoders = Some(vec![Decoder::SentencePiece {
        unknown_surface: trainer.unknown_surface().into(),
        add_dummy_space: normalizer.add_dummy_space(),
        remove_extra_spaces: normalizer.remove_extra_spaces(),
    }]);
    let protected = of_kind(Kind::UserDefined).map(|(_, piece)| piece.text.clone()).collect();
    spec.normalizers = normalizers(normalizer, protected, trainer.space_is_suffix);

    spec.added.extend(of_kind(Kind::Control).map(|(id, piece)| AddedToken::special(piece.text.clone(), id)));
    // Unigram weighs user-defined pieces against the others. The other models cut them out first.
    if trainer.model_type() != ModelType::Unigram {
        let only_marks_spaces = matches!(spec.normalizers[..], [Normalizer::Replace { .. }]);
        spec.added.extend(of_kind(Kind::UserDefined).map(|(id, piece)| {
            // Where the two mean the same, this takes the one that a tokenizer.json can hold.
            let is_normal = only_marks_spaces && !piece.text.contains(' ');
            let matching = if is_normal { Matching::Normalized } else { Matching::Verbatim };
            AddedToken { special: false, matching, ..AddedToken::special(piece.text.clone(), id) }
        }));
    }

    let control = |name| ids.get(name).copied().filter(|&id| pieces[id as usize].kind() == Kind::Control);
    let [bos, eos, pad] = [trainer.bos_piece(), trainer.eos_piece(), trainer.pad_piece()].map(control);
    // The file does not say how texts are framed. Llama's way fits models with a start piece, and T5's the rest.
    spec.template = Template::around(bos, eos.filter(|_| bos.is_none()));
    Ok((spec, [bos, eos, pad, Some(unknown)]))
}

/// A name is not given if a piece that keeps its own has it already. Two pieces may swap their names.
fn rename(pieces: &mut [Piece], names: &[(u32, &str)]) {
    let (named, mut free): (HashSet<_>, HashSet<_>) = names.iter().copied().unzip();
    for (_, piece) in (0..).zip(&*pieces).filter(|(id, _)| !names.is_empty() && !named.contains(id)) {
        free.remove(piece.text.as_str());
    }
    for &(id, name) in names.iter().filter(|(_, name)| !name.is_empty() && free.remove(name)) {
        if let Some(piece) = pieces.get_mut(id as usize) {
            piece.text = name.into();
        }
    }
}

/// Each piece's ID. Refuses what sentencepiece refuses.
fn index<'a>(pieces: &'a [Piece], trainer: &TrainerSpec) -> Result<HashMap<&'a str, u32>> {
    let mut ids = HashMap::with_capacity(pieces.len());
    for (id, piece) in (0..).zip(pieces) {
        let fault = if piece.text.is_empty() {
            "is empty"
        } else if !piece.score.is_finite() {
            "has no finite score"
        } else if ids.insert(&*piece.text, id).is_some() {
            "is defined twice"
        } else if piece.kind() == Kind::Byte && !trainer.byte_fallback {
            "is a byte, though the model has no byte fallback"
        } else {
            continue;
        };
        return Err(invalid!("piece {id}, {}, {fault}", excerpt(&piece.text)));
    }
    let is_byte = |name: String| ids.get(&*name).is_some_and(|&id| pieces[id as usize].kind() == Kind::Byte);
    if trainer.byte_fallback && !(0..=255).map(byte_notation::fallback_token).all(is_byte) {
        return Err(invalid!("the model has byte fallback, but lacks a piece for some byte"));
    }
    Ok(ids)
}

fn model(pieces: &[Piece], ids: &HashMap<&str, u32>, trainer: &TrainerSpec, unknown: u32) -> Result<Model> {
    let (unknown, byte_fallback) = (Some(unknown), trainer.byte_fallback);
    let priority = match trainer.model_type() {
        ModelType::Word => return Err(unsupported!("the SentencePiece model type \"word\"")),
        ModelType::Char => Priority::List(Vec::new()),
        ModelType::Bpe => Priority::Score(pieces.iter().map(|piece| piece.score).collect()),
        ModelType::Unigram => {
            let score = |piece: &Piece| match piece.kind() {
                Kind::UserDefined => (0.1 * (piece.text.len() - 1) as f64) as f32,
                _ => piece.score,
            };
            let normal = pieces.iter().filter(|piece| piece.kind() == Kind::Normal);
            let scoring = Scoring::Single { lowest: normal.map(score).fold(f32::MAX, f32::min).to_bits() };
            let scores = pieces.iter().map(|piece| score(piece).into()).collect();
            return Ok(Model::Unigram(Unigram { scores, unknown, byte_fallback, scoring }));
        }
    };
    // BPE merges through an unused piece and takes it apart afterwards. That cannot happen to one without two halves.
    let is_symbol = |text: &str| text.chars().nth(1).is_none() || ids.contains_key(text);
    let is_met = |text: &str| {
        let mut halves = text.char_indices().skip(1).map(|(at, _)| text.split_at(at)).peekable();
        halves.peek().is_none() || text.len() > 256 || halves.any(|(left, right)| is_symbol(left) && is_symbol(right))
    };
    if let Some(piece) = pieces.iter().find(|piece| piece.kind() == Kind::Unused && is_met(&piece.text)) {
        return Err(unsupported!("the unused piece {}, which merging can reach,", excerpt(&piece.text)));
    }
    Ok(Model::Bpe(Bpe { unknown, fuse_unknown: true, byte_fallback, ..Bpe::new(Alphabet::Chars, priority) }))
}

fn normalizers(settings: NormalizerSpec, protected: Vec<String>, space_is_suffix: bool) -> Vec<Normalizer> {
    let (add_dummy_space, escape_spaces) = (settings.add_dummy_space(), settings.escape_spaces());
    let remove_extra_spaces = settings.remove_extra_spaces();
    if settings.charsmap.is_empty() && escape_spaces && !remove_extra_spaces && !space_is_suffix {
        let mark_spaces = Normalizer::Replace { pattern: Pattern::Literal(" ".into()), content: "▁".into() };
        return add_dummy_space.then(|| Normalizer::Prepend("▁".into())).into_iter().chain([mark_spaces]).collect();
    }
    vec![Normalizer::SentencePiece(SentencePieceNormalizer {
        charsmap: Blob(settings.charsmap),
        protected,
        add_dummy_space,
        space_is_suffix,
        remove_extra_spaces,
        escape_spaces,
    })]
}

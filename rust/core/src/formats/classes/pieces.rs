//! A SentencePiece .model as a class reads it, which is not as sentencepiece does.

use super::class::{Class, Extra, Pipeline, Renumbering};
use super::options::{Options, set_prefix, set_stages};
use crate::Result;
use crate::error::cannot;
use crate::formats::sentencepiece::{self, UnigramParts};
use crate::formats::settings::Settings;
use crate::spec::{AddedToken, Blob, Matching, Model, Normalizer, Prepend, Scoring, Spec, Unigram, Vocab};

/// The tokenizer, and its control pieces. `sentinels` are the class's, in rising order.
pub fn read_unigram_pieces(
    file: &[u8],
    class: &Class,
    settings: &Settings,
    sentinels: &[String],
) -> Result<(Spec, Vec<String>)> {
    let UnigramParts { pieces, control, unknown, charsmap } = sentencepiece::read_unigram(file)?.ok_or_else(|| {
        cannot!(
            "the class {:?} needs a Unigram model, and this is another; add the model's tokenizer.json",
            class.name()
        )
    })?;
    let Renumbering { before, replaced, after } = match class.pipeline {
        Pipeline::Unigram { renumbering, .. } => renumbering,
        _ => Renumbering { before: "", replaced: 0, after: "" },
    };
    let piece = |word: &str| {
        let role = format!("{word}_token");
        Ok(match class.usual(&role) {
            Some(usual) => (settings.token_text(&role)?.unwrap_or_else(|| usual.into()), 0.0),
            // CamemBERT gives this one a score with which no text ever becomes it.
            None => (word.to_owned(), if word == "<unk>NOTUSED" { -100.0 } else { 0.0 }),
        })
    };
    let sentinels = sentinels.iter().rev().filter(|_| class.extra == Extra::Sentinels);
    let pieces: Vec<_> = (before.split_whitespace().map(piece))
        .chain(pieces.into_iter().skip(replaced).map(Ok))
        .chain(after.split_whitespace().map(piece))
        .chain(sentinels.map(|sentinel| Ok((sentinel.clone(), 0.0))))
        .collect::<Result<_>>()?;
    let model = Unigram {
        scores: pieces.iter().map(|&(_, score)| score).collect(),
        unknown: Some(before.split_whitespace().position(|word| word == "unk").map_or(unknown, |id| id as u32)),
        byte_fallback: false,
        scoring: Scoring::Double,
    };
    let mut spec = Spec::new(Vocab::numbered(pieces.iter().map(|(piece, _)| piece))?, Model::Unigram(model));
    spec.normalizers.extend((!charsmap.is_empty()).then_some(Normalizer::Precompiled(Blob(charsmap))));
    set_stages(&mut spec, class.pipeline, Options::usual(class).with(settings, class.honours)?);
    Ok((spec, control))
}

/// The tokenizer, and the IDs of its start, end, padding and unknown pieces. Without a class, it is sentencepiece's.
///
/// The pieces merge by their scores, as in training. transformers' classes merge them by their IDs.
pub fn read_bpe_pieces(file: &[u8], class: Option<&Class>, settings: &Settings) -> Result<(Spec, [Option<u32>; 4])> {
    let class = class.filter(|class| class.pipeline != Pipeline::Own);
    let names = settings.listed().iter().filter_map(|token| Some((token.id?, token.content.as_str())));
    let (mut spec, roles) = sentencepiece::read(file, &Vec::from_iter(names.filter(|_| class.is_none())))?;
    if let Some(class) = class {
        set_stages(&mut spec, class.pipeline, Options::usual(class).with(settings, class.honours)?);
    } else if settings.mentions("legacy") && !settings.is_on("legacy") && adds_prefix(&spec) {
        set_prefix(&mut spec, Prepend::First);
    }
    // With no normalizer left, user-defined pieces are found in the text as it stands.
    if spec.normalizers.is_empty() {
        spec.added.iter_mut().for_each(|token: &mut AddedToken| token.matching = Matching::Raw);
    }
    Ok((spec, roles))
}

fn adds_prefix(spec: &Spec) -> bool {
    spec.normalizers.iter().any(|step| match step {
        Normalizer::SentencePiece(own) => own.add_dummy_space,
        step => matches!(step, Normalizer::Prepend(_)),
    })
}

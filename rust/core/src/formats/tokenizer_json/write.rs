//! Writing a tokenizer.json. The caller checks that the result means the same.

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{decoders, normalizers, pre_tokenizers, stage, template};
use crate::Result;
use crate::error::{cannot, excerpt};
use crate::formats::added::Added;
use crate::spec::{AddedToken, Matching, Model, Priority, Scoring, Spec, TokenStrings};

#[derive(Serialize)]
struct Document {
    version: &'static str,
    truncation: (),
    padding: (),
    added_tokens: Vec<Added>,
    normalizer: Option<Value>,
    pre_tokenizer: Option<Value>,
    post_processor: Option<Value>,
    decoder: Option<Value>,
    model: Section,
}

#[derive(Serialize)]
struct Section {
    #[serde(flatten)]
    settings: Value,
    vocab: Entries,
    #[serde(skip_serializing_if = "Option::is_none")]
    merges: Option<Vec<[String; 2]>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Entries {
    Numbered(#[serde(serialize_with = "as_object")] Vec<(u32, String)>),
    Scored(Vec<(String, Box<RawValue>)>),
}

fn as_object<S: Serializer>(tokens: &[(u32, String)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(tokens.iter().map(|(id, token)| (token, id)))
}

/// `live_merges` stands in for a BPE model's priority where that is not a list already.
pub fn write(
    spec: &Spec,
    settings: Option<Value>,
    live_merges: impl FnOnce() -> Result<Option<Vec<[u32; 3]>>>,
) -> Result<Vec<u8>> {
    let mut added = Vec::from_iter(&spec.added);
    added.sort_by_key(|token| token.id);
    let mut model = section(spec, &added, live_merges)?;
    if let Some(settings) = settings {
        model.settings["tokenwerk_settings"] = settings;
    }
    let post_processors = template::Written::of(spec);
    let normalizers = each(&spec.normalizers, normalizers::Written::of)?;
    let pre_tokenizers = each(&spec.pre_tokenizers, pre_tokenizers::Written::of)?;
    let decoders = spec.decoders.as_ref().map(|steps| each(steps, decoders::Written::of)).transpose()?;
    let document = Document {
        version: "1.0",
        truncation: (),
        padding: (),
        added_tokens: each(&added, |token| written(token))?,
        normalizer: (!normalizers.is_empty()).then(|| stage::write(&normalizers)),
        pre_tokenizer: (!pre_tokenizers.is_empty()).then(|| stage::write(&pre_tokenizers)),
        post_processor: (!post_processors.is_empty()).then(|| stage::write(&post_processors)),
        decoder: decoders.map(|steps| stage::write(&Vec::from_iter(steps.into_iter().flatten()))),
        model,
    };
    Ok(serde_json::to_vec_pretty(&document).expect("a document holds only strings, numbers and lists"))
}

fn each<T, U>(items: &[T], convert: impl Fn(&T) -> Result<U>) -> Result<Vec<U>> {
    items.iter().map(convert).collect()
}

fn written(token: &AddedToken) -> Result<Added> {
    let AddedToken { content, id, special, matching, single_word, lstrip, rstrip } = token.clone();
    if matching == Matching::Verbatim {
        return Err(cannot!("the user-defined piece {} would match other text there", excerpt(content)));
    }
    let normalized = Some(matching == Matching::Normalized);
    Ok(Added { id: Some(id), content, single_word, lstrip, rstrip, normalized, special })
}

fn section(
    spec: &Spec,
    added: &[&AddedToken],
    live_merges: impl FnOnce() -> Result<Option<Vec<[u32; 3]>>>,
) -> Result<Section> {
    let string = |id| spec.token_string(id).unwrap_or_default();
    let unknown = spec.model.unknown().map(string);
    let numbered = |settings, merges| Ok(Section { settings, vocab: Entries::Numbered(tokens(spec, added)?), merges });
    match &spec.model {
        Model::Bpe(bpe) => {
            let merges = match &bpe.priority {
                Priority::List(merges) => merges.clone(),
                _ => live_merges()?.ok_or_else(|| {
                    cannot!("no merge list puts its merges in the same order, as where several have one score")
                })?,
            };
            let affix = |affix: &String| Some(affix.clone()).filter(|affix| !affix.is_empty());
            let settings = json!({
                "type": "BPE",
                "dropout": null,
                "unk_token": unknown,
                "continuing_subword_prefix": affix(&bpe.prefix),
                "end_of_word_suffix": affix(&bpe.suffix),
                "fuse_unk": bpe.fuse_unknown,
                "byte_fallback": bpe.byte_fallback,
                "ignore_merges": bpe.whole_piece,
            });
            numbered(settings, Some(merges.iter().map(|&[left, right, _]| [left, right].map(string)).collect()))
        }
        Model::WordPiece(model) => {
            let settings = json!({
                "type": "WordPiece",
                "unk_token": unknown.unwrap_or_else(|| "[UNK]".into()),
                "continuing_subword_prefix": model.prefix,
                "max_input_chars_per_word": model.max_chars,
            });
            numbered(settings, None)
        }
        Model::WordLevel { .. } => {
            numbered(json!({"type": "WordLevel", "unk_token": unknown.unwrap_or_else(|| "<unk>".into())}), None)
        }
        Model::Unigram(model) if model.scoring == Scoring::Double => {
            let pieces = spec.vocab.ids().iter().zip(&model.scores);
            Ok(Section {
                settings: json!({"type": "Unigram", "unk_id": model.unknown, "byte_fallback": model.byte_fallback}),
                vocab: Entries::Scored(
                    pieces.map(|(&id, &score)| Ok((string(id), number(score)?))).collect::<Result<_>>()?,
                ),
                merges: None,
            })
        }
        Model::Unigram(_) => Err(cannot!(
            "sentencepiece and llama.cpp round Unigram's scores to 32 bits and `tokenizers` does not, so they break \
             near-ties differently"
        )),
    }
}

/// The vocabulary. Readers number added tokens from its size, so those with other IDs must go into it.
fn tokens(spec: &Spec, added: &[&AddedToken]) -> Result<Vec<(u32, String)>> {
    if let Some([first, second]) = added.array_windows().find(|[first, second]| first.id == second.id) {
        let (id, first, second) = (first.id, excerpt(&first.content), excerpt(&second.content));
        return Err(cannot!("{first} and {second} share the ID {id}, and there an ID has one token"));
    }
    let mut tokens = Vec::from_iter(spec.vocab.ids().iter().filter_map(|&id| Some((id, spec.token_string(id)?))));
    let strings = TokenStrings::new(&spec.vocab, spec.is_byte_level());
    let outside = added.iter().filter(|token| strings.id(&token.content).is_none());
    if !outside.clone().zip(tokens.len()..).all(|(token, next)| token.id as usize == next) {
        tokens.extend(outside.map(|token| (token.id, token.content.clone())));
        tokens.sort();
    }
    Ok(tokens)
}

/// A number that serde_json, and so the reference, parses to exactly `score`.
///
/// It rounds the digits to a float and then divides by a power of ten, which can miss by a bit for the shortest form.
fn number(score: f64) -> Result<Box<RawValue>> {
    let scaled = (0..=308).map(|decimals| (score * 10f64.powi(decimals), decimals));
    let scaled = scaled.skip_while(|(digits, _)| digits.abs() < 1e13).take_while(|(digits, _)| digits.abs() < 1.8e19);
    let nearby = scaled.flat_map(|(digits, decimals)| {
        [digits, digits.next_up(), digits.next_down()].map(|digits| format!("{digits:.0}e-{decimals}"))
    });
    let mut forms = [json!(score).to_string()].into_iter().chain(nearby);
    let exact = forms.find(|form| serde_json::from_str::<f64>(form).is_ok_and(|parsed| parsed == score));
    exact
        .and_then(|form| RawValue::from_string(form).ok())
        .ok_or_else(|| cannot!("the score {score} would be rounded; pickle the tokenizer, or keep its files"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn a_score_that_was_parsed_can_be_written(written in -30.0..0.0f64) {
            let score: f64 = serde_json::from_str(&written.to_string()).unwrap();
            prop_assert_eq!(serde_json::from_str::<f64>(super::number(score).unwrap().get()).unwrap(), score);
        }
    }
}

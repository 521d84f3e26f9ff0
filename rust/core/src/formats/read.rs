//! From a vocabulary file of any format, and the files beside it, to a spec.

use super::classes::{self, Choice, Pipeline};
use super::folder::{self, Vocabulary};
use super::settings::Settings;
use super::settings_tokens::add_special_tokens;
use super::{Companions, Format, Scope, Usage, bare, gguf, mistral, ranks, sentencepiece, tekken, tokenizer_json};
use crate::Result;
use crate::error::{argument, invalid};
use crate::spec::{Spec, known};

/// Reads `file`, whose content tells its format. A rank file needs a `pattern`, and a vocab.json may have one.
///
/// The pattern is a regular expression, or a name such as "cl100k".
pub fn read(
    file: &[u8],
    companions: &Companions,
    pattern: Option<&str>,
    special_tokens: Vec<(String, u32)>,
) -> Result<(Spec, Usage)> {
    crate::memory::expect(6 * (file.len() + companions.merges.or(companions.tekken).map_or(0, <[u8]>::len)))?;
    let format = match Format::of(file)? {
        // A rank file whose first line is damaged.
        Format::VocabTxt if pattern.is_some() => Format::Ranks,
        format => format,
    };
    if pattern.is_some() && !matches!(format, Format::Ranks | Format::VocabJson) {
        return Err(
            argument!(["pattern="] " is for a rank file or a vocab.json; this format has its own way to split text"),
        );
    }
    if format == Format::Gguf {
        // llama.cpp reads no other file.
        let (mut spec, usage) = gguf::read(file)?;
        return add_special_tokens(&mut spec, special_tokens, format).map(|()| (spec, usage));
    }
    let (pattern, settings) = (pattern.map(known::resolve).transpose()?, Settings::read(companions)?);
    let mut choice = Choice::of(&settings, companions)?;
    if companions.scope == Scope::Folder {
        match choice.check(Some(format), &settings) {
            // With a pattern, the caller has said what the class would have.
            Err(_) if pattern.is_some() => choice = Choice::PassedOver,
            checked => checked?,
        }
    }
    let vocabulary = read_vocabulary(file, format, pattern, companions, &settings, choice)?;
    folder::complete(vocabulary, &settings, companions.scope, special_tokens)
}

/// Refuses the class that these settings name if it needs a tokenizer.json. That explains a folder with no vocabulary.
pub fn check_class(companions: &Companions) -> Result<()> {
    let settings = Settings::read(companions)?;
    Choice::of(&settings, companions)?.check(None, &settings)
}

fn read_vocabulary(
    file: &[u8],
    format: Format,
    pattern: Option<&str>,
    files: &Companions,
    settings: &Settings,
    mut choice: Choice,
) -> Result<Vocabulary> {
    let (mut usage, mut own_settings, mut control) = (Usage::default(), None, Vec::new());
    let is_folder = files.scope == Scope::Folder;
    if matches!(format, Format::Ranks | Format::Tekken) && choice.class().is_some() {
        choice = Choice::PassedOver;
    }
    let class = choice.class();
    usage.padding_side = class.map(|class| class.padding_side).unwrap_or_default();
    let spec = match (format, pattern, files.merges) {
        (Format::Ranks, Some(pattern), _) => Spec::from_ranks(ranks::read(file)?, pattern, Vec::new()),
        (Format::Ranks, None, _) => {
            return Err(argument!("a rank file does not say how to split text; pass the model's own "["pattern="]));
        }
        (Format::VocabJson, _, Some(merges)) => bare::read_bpe(file, merges, pattern, class, settings)?,
        (Format::VocabJson, _, None) => return Err(invalid!("a vocab.json needs its merges.txt beside it")),
        (Format::Merges, ..) => return Err(invalid!("a merge list needs its vocab.json beside it")),
        (Format::VocabTxt, ..) => bare::read_word_pieces(file, class, settings)?,
        (Format::Tekken, ..) => tekken::read(file)?,
        (Format::Gguf, ..) => unreachable!("`read` has dealt with it"),
        (Format::SentencePiece, ..) => match class.filter(|_| is_folder) {
            Some(class) if matches!(class.pipeline, Pipeline::Unigram { .. } | Pipeline::UnigramWithSpaces) => {
                let spec;
                (spec, control) =
                    classes::read_unigram_pieces(file, class, settings, &folder::sentinels(class, settings)?)?;
                spec
            }
            class => {
                let (spec, ids) = match is_folder {
                    true => classes::read_bpe_pieces(file, class, settings)?,
                    false => sentencepiece::read(file, &[])?,
                };
                let roles = ["bos_token", "eos_token", "pad_token", "unk_token"].into_iter().zip(ids);
                usage.named_tokens.extend(roles.filter_map(|(role, id)| Some((role.into(), spec.id_to_token(id?)?))));
                spec
            }
        },
        (Format::TokenizerJson, ..) => {
            let (mut spec, [truncation, padding], own) = tokenizer_json::read(file)?;
            (own_settings, choice) = (own, choice.for_spec(&spec));
            usage.truncation_side = truncation.direction.unwrap_or_default();
            usage.padding_side =
                padding.direction.or(choice.class().map(|class| class.padding_side)).unwrap_or_default();
            usage.named_tokens.extend(padding.pad_token.map(|token| ("pad_token".into(), token)));
            if is_folder {
                mistral::mend_pattern(&mut spec, files, settings)?;
                match &choice {
                    Choice::Known(class) => classes::follow_settings(&mut spec, class, settings)?,
                    Choice::Unknown(class) => classes::check_agreement(&spec, class, settings)?,
                    _ => {}
                }
            }
            spec
        }
    };
    Ok(Vocabulary { spec, usage, format, choice, own_settings, control })
}

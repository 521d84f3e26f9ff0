//! The settings that change a class's pipeline, and the stages that it builds from them.

use super::class::{Class, Pipeline, lists};
use crate::Result;
use crate::error::cannot;
use crate::formats::settings::Settings;
use crate::spec::{Behavior, Decoder, Dialect, Form, Model, Normalizer, Pattern, PreTokenizer, Prepend, Spec};

const MARKER: char = '▁';
const CLIP_PATTERN: &str =
    r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+";

#[derive(Clone, Copy)]
pub struct Options {
    pub letters: Letters,
    pub words: Words,
}

/// The options of the normalizer.
#[derive(Clone, Copy, PartialEq)]
pub struct Letters {
    pub lowercase: bool,
    pub strip_accents: bool,
    space_han: bool,
}

/// The options of the pre-tokenizer.
#[derive(Clone, Copy, PartialEq)]
pub struct Words {
    pub prefix_space: bool,
    /// The text after each added token gets that space too. Llama's class calls this `legacy`.
    after_tokens: bool,
    split_punctuation: bool,
}

impl Options {
    /// What the class does if the settings say nothing.
    pub fn usual(class: &Class) -> Self {
        let (lowercase, strip_accents, prefix_space) = match class.pipeline {
            Pipeline::WordPiece => (true, true, false),
            Pipeline::Own | Pipeline::ByteLevel { .. } | Pipeline::WordEnds => (false, false, false),
            Pipeline::Unigram { cleans, lowercase, .. } => (lowercase, cleans, true),
            Pipeline::UnigramWithSpaces => (false, false, true),
            Pipeline::Pieces { prefix_space } => (false, false, prefix_space),
        };
        Self {
            letters: Letters { lowercase, strip_accents, space_han: true },
            words: Words { prefix_space, after_tokens: false, split_punctuation: false },
        }
    }

    /// The options with which a pipeline was built, as far as its stages show.
    fn of(spec: &Spec) -> Self {
        let mut letters = Letters { lowercase: false, strip_accents: false, space_han: false };
        let mut words = Words { prefix_space: false, after_tokens: true, split_punctuation: false };
        for step in &spec.normalizers {
            match *step {
                Normalizer::Bert { lowercase, strip_accents, space_han, .. } => {
                    letters.lowercase |= lowercase;
                    letters.strip_accents |= strip_accents;
                    letters.space_han |= space_han;
                }
                Normalizer::Lowercase => letters.lowercase = true,
                Normalizer::StripAccents => letters.strip_accents = true,
                Normalizer::Prepend(_) => words.prefix_space = true,
                _ => {}
            }
        }
        for step in &spec.pre_tokenizers {
            match *step {
                PreTokenizer::ByteLevel { add_prefix_space, .. } => words.prefix_space |= add_prefix_space,
                PreTokenizer::Metaspace { prepend: Prepend::Always, .. } => words.prefix_space = true,
                PreTokenizer::Metaspace { prepend: Prepend::First, .. } => {
                    (words.prefix_space, words.after_tokens) = (true, false);
                }
                PreTokenizer::Punctuation(_) => words.split_punctuation = true,
                _ => {}
            }
        }
        Self { letters, words }
    }

    /// With what the settings state, of those in the list `honoured`.
    pub fn with(self, settings: &Settings, honoured: &str) -> Result<Self> {
        let stated = |key| if lists(honoured, key) { settings.get::<bool>(key) } else { Ok(None) };
        let Self { letters, words } = self;
        let lowercase = stated("do_lower_case")?.unwrap_or(letters.lowercase);
        // BERT strips accents when it lowercases, unless it is told otherwise.
        let follows_case = lists(honoured, "strip_accents") && lowercase != letters.lowercase;
        let strip_accents = stated("strip_accents")?.or(stated("keep_accents")?.map(|keeps| !keeps));
        Ok(Self {
            letters: Letters {
                lowercase,
                strip_accents: strip_accents.unwrap_or(if follows_case { lowercase } else { letters.strip_accents }),
                space_han: stated("tokenize_chinese_chars")?.unwrap_or(letters.space_han),
            },
            words: Words {
                prefix_space: stated("add_prefix_space")?.unwrap_or(words.prefix_space),
                after_tokens: stated("legacy")?.unwrap_or(words.after_tokens),
                split_punctuation: stated("split_by_punct")?.unwrap_or(words.split_punctuation),
            },
        })
    }
}

/// Gives a bare vocabulary the class's stages. A character map that `spec` has already is built in.
pub fn set_stages(spec: &mut Spec, pipeline: Pipeline, options: Options) {
    set_normalizers(spec, pipeline, options.letters);
    set_splitting(spec, pipeline, options.words);
}

/// Rebuilds those stages of a tokenizer.json that contradict a setting. The others stay as the model was trained.
pub fn follow_settings(spec: &mut Spec, class: &Class, settings: &Settings) -> Result<()> {
    let own = Options::of(spec);
    let Options { letters, words } = own.with(settings, class.honours)?;
    if letters != own.letters {
        set_normalizers(spec, class.pipeline, letters);
    }
    // Without the space, it does not matter where it would have gone.
    if words != own.words && (words.prefix_space || words != Words { after_tokens: words.after_tokens, ..own.words }) {
        match spec.pre_tokenizers.iter_mut().rfind(|step| matches!(step, PreTokenizer::ByteLevel { .. })) {
            Some(PreTokenizer::ByteLevel { add_prefix_space, .. }) => *add_prefix_space = words.prefix_space,
            _ => set_splitting(spec, class.pipeline, words),
        }
    }
    if let (Model::WordPiece(_), Some(token)) = (&spec.model, settings.token_text("unk_token")?)
        && let Some(id) = spec.id_of_token_string(&token)
        && let Model::WordPiece(model) = &mut spec.model
    {
        model.unknown = Some(id);
    }
    Ok(())
}

/// A class that we do not know may follow the usual settings or pass over them, so they must change nothing.
pub fn check_agreement(spec: &Spec, class: &str, settings: &Settings) -> Result<()> {
    let own = Options::of(spec);
    for key in ["do_lower_case", "strip_accents", "keep_accents", "add_prefix_space"] {
        let stated = own.with(settings, key)?;
        if (stated.letters, stated.words) != (own.letters, own.words) {
            return Err(cannot!(
                "the setting {key:?} contradicts tokenizer.json, and {class} may follow either; correct the setting"
            ));
        }
    }
    Ok(())
}

fn set_normalizers(spec: &mut Spec, pipeline: Pipeline, Letters { lowercase, strip_accents, space_han }: Letters) {
    let charsmap = spec.normalizers.iter().find(|step| matches!(step, Normalizer::Precompiled(_))).cloned();
    let lower = lowercase.then_some(Normalizer::Lowercase);
    let (nfc, trim_end) = (Normalizer::Unicode(Form::Nfc), Normalizer::Strip { left: false, right: true });
    let replace = |pattern, content: &str| Normalizer::Replace { pattern, content: content.into() };
    let to_space = |source| replace(Pattern::regex(source, Dialect::Oniguruma), " ");
    spec.normalizers = match pipeline {
        Pipeline::Own | Pipeline::Pieces { .. } => return,
        Pipeline::WordPiece => vec![Normalizer::Bert { clean_text: true, space_han, strip_accents, lowercase }],
        Pipeline::ByteLevel { nfc: composes, .. } => Vec::from_iter(composes.then_some(nfc)),
        Pipeline::WordEnds => vec![nfc, to_space(r"\s+"), Normalizer::Lowercase],
        Pipeline::Unigram { cleans, .. } => {
            let quotes = ["``", "''"].map(|quote| replace(Pattern::Literal(quote.into()), "\""));
            let accents = [Normalizer::Unicode(Form::Nfkd), Normalizer::StripAccents];
            let cleaning = quotes.into_iter().filter(|_| cleans).chain(accents.into_iter().filter(|_| strip_accents));
            cleaning.chain(lower).chain(charsmap).collect()
        }
        Pipeline::UnigramWithSpaces => {
            let spaces = match charsmap {
                Some(charsmap) => [charsmap, trim_end, to_space(" {2,}")],
                None => [to_space(r"\s{2,}|[\n\r\t]"), nfc, trim_end],
            };
            lower.into_iter().chain(spaces).collect()
        }
    };
}

/// Sets the pre-tokenizers, and the decoders that undo them.
fn set_splitting(spec: &mut Spec, pipeline: Pipeline, words: Words) {
    let Words { prefix_space, after_tokens, split_punctuation } = words;
    let mark = |prepend, split| PreTokenizer::Metaspace { marker: MARKER, prepend, split };
    let unmark = |strip_first| vec![Decoder::Metaspace { marker: MARKER, strip_first }];
    let split = |source, behavior, invert| PreTokenizer::Split {
        pattern: Pattern::regex(source, Dialect::Oniguruma),
        behavior,
        invert,
    };
    let bytes = |use_regex| PreTokenizer::ByteLevel { add_prefix_space: prefix_space, use_regex };
    let (pre_tokenizers, decoders) = match pipeline {
        Pipeline::Own => return,
        Pipeline::WordPiece => {
            (vec![PreTokenizer::Bert], vec![Decoder::WordPiece { prefix: "##".into(), cleanup: true }])
        }
        Pipeline::ByteLevel { pattern: None, .. } => (vec![bytes(true)], vec![Decoder::ByteLevel]),
        Pipeline::ByteLevel { pattern: Some(source), .. } => {
            (vec![split(source, Behavior::Isolated, false), bytes(false)], vec![Decoder::ByteLevel])
        }
        Pipeline::WordEnds => {
            (vec![split(CLIP_PATTERN, Behavior::Removed, true), bytes(true)], vec![Decoder::ByteLevel])
        }
        Pipeline::Unigram { .. } => {
            let prepend = if prefix_space { Prepend::Always } else { Prepend::Never };
            (vec![PreTokenizer::WhitespaceSplit, mark(prepend, true)], unmark(prefix_space))
        }
        Pipeline::UnigramWithSpaces => {
            let punctuation = split_punctuation.then_some(PreTokenizer::Punctuation(Behavior::Isolated));
            let prepend = if prefix_space { Prepend::Always } else { Prepend::First };
            (punctuation.into_iter().chain([mark(prepend, true)]).collect(), unmark(true))
        }
        Pipeline::Pieces { .. } => {
            let prepend = if after_tokens { Prepend::Always } else { Prepend::First };
            return set_prefix(spec, if prefix_space { prepend } else { Prepend::Never });
        }
    };
    (spec.pre_tokenizers, spec.decoders) = (pre_tokenizers, Some(decoders));
}

/// Decides where a tokenizer of Llama's kind puts a space before the text, however it did that so far.
pub(super) fn set_prefix(spec: &mut Spec, prepend: Prepend) {
    let is_marking = |step: &Normalizer| matches!(step, Normalizer::Replace { pattern: Pattern::Literal(old), content } if old == " " && content == "▁");
    spec.normalizers.retain(|step| !matches!(step, Normalizer::Prepend(_)));
    for step in &mut spec.normalizers {
        if let Normalizer::SentencePiece(own) = step {
            own.add_dummy_space = false;
        }
    }
    match spec.pre_tokenizers.iter_mut().find(|step| matches!(step, PreTokenizer::Metaspace { .. })) {
        Some(PreTokenizer::Metaspace { prepend: own, .. }) => *own = prepend,
        _ if prepend == Prepend::Never => {}
        _ => {
            spec.normalizers.retain(|step| !is_marking(step));
            spec.pre_tokenizers.insert(0, PreTokenizer::Metaspace { marker: MARKER, prepend, split: false });
        }
    }
    let unmark = Decoder::Replace { pattern: Pattern::Literal(MARKER.into()), content: " ".into() };
    let strip = (prepend != Prepend::Never).then_some(Decoder::Strip { content: ' ', start: 1, stop: 0 });
    spec.decoders = Some([unmark, Decoder::ByteFallback, Decoder::Fuse].into_iter().chain(strip).collect());
}

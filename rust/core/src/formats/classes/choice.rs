//! Which class a folder gets, and whether its files are enough for that class.

use super::class::{Class, Pipeline, lists};
use super::table::{CLASSES, REFUSED};
use crate::error::{excerpt, unsupported};
use crate::formats::model_config::ModelConfig;
use crate::formats::settings::Settings;
use crate::formats::{Companions, Format, in_file};
use crate::spec::{Model, PreTokenizer, Spec};
use crate::{Error, Result};

/// The names of the generic class, less "Fast".
const GENERIC: [&str; 5] =
    ["PreTrainedTokenizer", "TokenizersBackend", "PythonBackend", "MistralCommonBackend", "BloomTokenizer"];
/// Settings that would make any class read other files, or take other arguments.
const REFUSED_SETTINGS: &str = "fast_tokenizer_files gguf_file init_inputs tokenizer_padding vocab merges";

pub enum Choice {
    /// Neither a class nor a model type is named.
    Unnamed,
    /// The class that does only what the files say.
    Generic,
    Known(&'static Class),
    /// A tokenizer.json must say it all. This holds the words that name the class in a message.
    Unknown(String),
    /// A class is named, but the vocabulary file or the caller has said all that it would.
    PassedOver,
    /// No file can say it all.
    Refused(String),
}

impl Choice {
    /// As `AutoTokenizer` chooses, except that no model type overrules the generic class.
    pub fn of(settings: &Settings, files: &Companions) -> Result<Self> {
        let stated = settings.get::<String>("tokenizer_class")?;
        let is_generic = |name: &String| GENERIC.contains(&name.trim_end_matches("Fast"));
        let config = match stated.as_ref().is_some_and(is_generic) {
            true => ModelConfig::default(),
            false => ModelConfig::read(files)?,
        };
        let (name, model_type) = (stated.or(config.tokenizer_class), config.model_type.unwrap_or_default());
        let overruling = CLASSES.iter().find(|class| lists(class.overrules, &model_type));
        Ok(match (name, overruling) {
            (Some(name), _) if is_generic(&name) => Self::Generic,
            (_, Some(class)) if settings.remote_class().is_none() => Self::Known(class),
            (Some(name), _) => Self::by_name(&name),
            _ if model_type.is_empty() => Self::Unnamed,
            _ => Self::by_model_type(&model_type),
        })
    }

    fn by_name(name: &str) -> Self {
        let stem = name.trim_end_matches("Fast").strip_suffix("Tokenizer").unwrap_or_default();
        let words = format!("the class {}", excerpt(name));
        match CLASSES.iter().find(|class| lists(class.names, stem)) {
            Some(class) => Self::Known(class),
            None if REFUSED.iter().any(|&(refused, _)| refused == stem) => Self::Refused(words),
            None => Self::Unknown(words),
        }
    }

    fn by_model_type(name: &str) -> Self {
        let known = CLASSES.iter().find(|class| lists(class.model_types, name) || lists(class.overrules, name));
        match (known, REFUSED.iter().find(|(_, types)| lists(types, name))) {
            (Some(class), _) => Self::Known(class),
            (_, Some((class, _))) => Self::Refused(format!("the class \"{class}Tokenizer\"")),
            _ => Self::Unknown(format!("the tokenizer class of the model type {}", excerpt(name))),
        }
    }

    pub fn class(&self) -> Option<&'static Class> {
        if let Self::Known(class) = self { Some(class) } else { None }
    }

    /// Refuses a folder whose vocabulary file, of this `format`, does not tell the class's IDs. It may have no such file.
    pub fn check(&self, format: Option<Format>, settings: &Settings) -> Result<()> {
        let own = self.class().map_or("", |class| class.refuses);
        if let Some(key) =
            REFUSED_SETTINGS.split_whitespace().chain(own.split_whitespace()).find(|key| settings.is_on(key))
        {
            return Err(in_file("tokenizer_config.json")(unsupported!("the setting {key:?}")));
        }
        // A rank file comes with the user's own pattern.
        let says_it_all = matches!(format, Some(Format::TokenizerJson | Format::Tekken | Format::Ranks));
        match (self, settings.remote_class()) {
            (Self::Refused(class), _) => Err(refusal(class, "does things to a text that no file describes", "")),
            _ if says_it_all => Ok(()),
            (_, Some(remote)) => Err(needs_tokenizer_json(&format!("the remote code {}", excerpt(remote)))),
            (Self::Unknown(class), _) => Err(needs_tokenizer_json(class)),
            (Self::Known(class), _) if format.is_some_and(|format| !reads(class, format)) => {
                Err(needs_tokenizer_json(&format!("the class {:?}", class.name())))
            }
            _ => Ok(()),
        }
    }

    /// Many folders name Llama's class for a byte-level tokenizer.json. A class cannot shape a model of another kind.
    pub fn for_spec(self, spec: &Spec) -> Self {
        let is_byte_level = spec.pre_tokenizers.iter().any(|step| matches!(step, PreTokenizer::ByteLevel { .. }));
        let fits = |class: &Class| match class.pipeline {
            Pipeline::Own => true,
            Pipeline::WordPiece => matches!(spec.model, Model::WordPiece(_)),
            Pipeline::ByteLevel { .. } | Pipeline::WordEnds => matches!(spec.model, Model::Bpe(_)) && is_byte_level,
            Pipeline::Unigram { .. } | Pipeline::UnigramWithSpaces => matches!(spec.model, Model::Unigram(_)),
            Pipeline::Pieces { .. } => !is_byte_level,
        };
        if self.class().is_none_or(fits) { self } else { Self::Generic }
    }
}

fn reads(class: &Class, format: Format) -> bool {
    let own = match class.pipeline {
        Pipeline::WordPiece => Format::VocabTxt,
        Pipeline::ByteLevel { .. } | Pipeline::WordEnds => Format::VocabJson,
        _ => Format::SentencePiece,
    };
    !class.needs_tokenizer_json && format == own
}

fn needs_tokenizer_json(class: &str) -> Error {
    refusal(class, "may prepare text in ways that these files do not describe", "; add the model's tokenizer.json")
}

fn refusal(class: &str, cause: &str, fix: &str) -> Error {
    let fix = if fix.is_empty() { "; use transformers for this model" } else { fix };
    Error::Unsupported { setting: Some(class.into()), message: format!("{class} {cause}{fix}").into() }
}

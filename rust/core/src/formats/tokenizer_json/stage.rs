//! What normalizers, pre-tokenizers, post-processors and decoders share: a "type", and sequences of their own kind.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::fields;
use super::version::Version;
use crate::error::{cannot, excerpt, invalid, over_limit, unsupported};
use crate::formats::json;
use crate::pattern::check_braces;
use crate::spec::{Dialect, Pattern, Prepend};
use crate::{Result, limits};

/// One kind of stage, as files write it.
pub trait Stage: Serialize + DeserializeOwned {
    type Meaning;
    /// What messages call this kind.
    const KIND: &str;
    /// The field that holds a sequence's members.
    const MEMBERS: &str;
    /// The oldest files leave the type out. The first of these fields that a stage has tells it.
    const TYPE_BY_FIELD: &[(&str, &str)];

    /// `None` for a type that is not supported.
    fn meaning(self) -> Result<Option<Self::Meaning>>;
}

/// The stages in the order that they run, with sequences flattened.
pub fn read<S: Stage>(section: Option<&RawValue>, version: Version) -> Result<Vec<S::Meaning>> {
    let mut pending = Vec::from_iter(section.map(|section| json::tree(section.get().as_bytes())).transpose()?);
    let mut stages = Vec::new();
    while let Some(mut stage) = pending.pop() {
        let implied = S::TYPE_BY_FIELD.iter().chain(&[(S::MEMBERS, "Sequence")]);
        let implied = implied.copied().find(|(field, _)| stage.get(field).is_some()).map(|(_, name)| name);
        let name = stage["type"].as_str().or(implied).ok_or_else(|| invalid!("a {} has no type", S::KIND))?.to_owned();
        let what = format!("the {} {}", S::KIND, excerpt(&name));
        let check_fields = |stage: &Value, understood: &dyn Fn() -> Value| match version {
            Version::One => Ok(()),
            Version::Two => fields::first_lost(stage, &understood()).map_or(Ok(()), |lost| fields::refuse(lost, &what)),
        };
        if name == "Sequence" {
            let Value::Array(members) = stage[S::MEMBERS].take() else {
                return Err(invalid!("{what} has no list of {}", S::MEMBERS));
            };
            check_fields(&stage, &|| json!({"type": name, S::MEMBERS: []}))?;
            pending.extend(members.into_iter().rev());
        } else if stages.len() == limits::STAGES {
            let (limit, kind) = (limits::STAGES, S::KIND);
            return Err(over_limit!(limit, None, "the pipeline is over the limit of {limit} {kind}s"));
        } else {
            stage["type"] = name.into();
            let written = json::typed::<S>(&stage, &what)?;
            let checked = check_fields(&stage, &|| json!(written));
            // A type that is not supported has no known fields, and is itself what to name.
            stages.push(written.meaning()?.ok_or_else(|| unsupported!("{what}"))?);
            checked?;
        }
    }
    Ok(stages)
}

pub fn write<S: Stage>(stages: &[S]) -> Value {
    match stages {
        [only] => json!(only),
        _ => json!({"type": "Sequence", S::MEMBERS: stages}),
    }
}

#[derive(Serialize, Deserialize)]
pub enum WrittenPattern {
    String(String),
    Regex(WrittenRegex),
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a regular expression, alone or with its syntax")]
pub enum WrittenRegex {
    /// As version 1.0 has it, in Oniguruma's syntax.
    Bare(String),
    WithSyntax {
        pattern: String,
        syntax: String,
    },
}

const ONIGURUMA: &str = "oniguruma";
const FANCY_REGEX: &str = "fancy_regex";

impl WrittenPattern {
    pub fn meaning(self) -> Result<Pattern> {
        let (source, syntax) = match &self {
            Self::String(text) => return Ok(Pattern::Literal(text.clone())),
            Self::Regex(WrittenRegex::Bare(source)) => (source, ONIGURUMA),
            Self::Regex(WrittenRegex::WithSyntax { pattern, syntax }) => (pattern, syntax.as_str()),
        };
        match syntax {
            ONIGURUMA => check_braces(source).map(|()| Pattern::regex(source, Dialect::Oniguruma)),
            FANCY_REGEX => Ok(Pattern::regex(source, Dialect::Rust)),
            _ => Err(unsupported!("the syntax {} of the pattern {}", excerpt(syntax), excerpt(source))),
        }
    }

    pub fn is_fancy_regex(&self) -> bool {
        matches!(self, Self::Regex(WrittenRegex::WithSyntax { syntax, .. }) if syntax == FANCY_REGEX)
    }

    pub fn of(pattern: &Pattern) -> Result<Self> {
        match pattern {
            Pattern::Literal(text) => Ok(Self::String(text.clone())),
            Pattern::Regex(source, Dialect::Rust) => Err(cannot!(
                "the pattern {} could match differently there, in another dialect of regular expressions",
                excerpt(source)
            )),
            Pattern::Regex(source, _) => Ok(Self::Regex(WrittenRegex::Bare(source.clone()))),
        }
    }
}

/// The settings of the pre-tokenizer and of the decoder of this name.
#[derive(Serialize, Deserialize)]
pub struct Metaspace {
    pub replacement: char,
    prepend_scheme: Option<Prepend>,
    pub split: Option<bool>,
    /// The older way to state the scheme.
    #[serde(skip_serializing_if = "Option::is_none")]
    add_prefix_space: Option<bool>,
}

impl Metaspace {
    pub fn new(replacement: char, prepend: Prepend, split: bool) -> Self {
        Self { replacement, prepend_scheme: Some(prepend), split: Some(split), add_prefix_space: None }
    }

    pub fn prepend(&self) -> Result<Prepend> {
        match (self.add_prefix_space, self.prepend_scheme) {
            (Some(false), None | Some(Prepend::Never)) => Ok(Prepend::Never),
            (Some(false), _) => Err(invalid!("Metaspace's add_prefix_space contradicts its prepend_scheme")),
            (_, scheme) => Ok(scheme.unwrap_or(Prepend::Always)),
        }
    }
}

/// The settings of the pre-tokenizer, post-processor and decoder of this name. The reference wants all three in each.
#[derive(Serialize, Deserialize)]
#[serde(default)]
pub struct ByteLevel {
    pub add_prefix_space: bool,
    pub trim_offsets: bool,
    pub use_regex: bool,
}

impl Default for ByteLevel {
    fn default() -> Self {
        Self { add_prefix_space: true, trim_offsets: true, use_regex: true }
    }
}

//! The section "post_processor".

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::stage::{self, ByteLevel, Stage};
use super::version::Version;
use crate::Result;
use crate::error::{excerpt, invalid, over_limit, unsupported};
use crate::spec::{Content, Slot, Spec, Template, TrimOffsets};

/// Published templates have up to seven.
const MOST_SLOTS: usize = 1024;

#[derive(Serialize, Deserialize)]
#[serde(tag = "type")]
pub enum Written {
    /// Only trims offsets.
    ByteLevel(ByteLevel),
    BertProcessing {
        cls: (String, u32),
        sep: (String, u32),
    },
    RobertaProcessing {
        cls: (String, u32),
        sep: (String, u32),
        #[serde(flatten)]
        offsets: ByteLevel,
    },
    TemplateProcessing {
        single: Vec<Piece>,
        pair: Vec<Piece>,
        #[serde(default)]
        special_tokens: BTreeMap<String, Named>,
    },
    #[serde(other)]
    Unsupported,
}

/// Version 1.0 has the first two forms, and 2.0 the others.
#[derive(Serialize, Deserialize)]
#[serde(expecting = "expected a text or tokens as a piece of the template")]
pub enum Piece {
    Sequence {
        id: Sequence,
        type_id: u32,
    },
    SpecialToken {
        id: String,
        type_id: u32,
    },
    #[serde(untagged)]
    Text {
        seq: Sequence,
        #[serde(default)]
        type_id: u32,
    },
    #[serde(untagged)]
    Tokens {
        ids: Vec<u32>,
        #[serde(default)]
        type_id: u32,
    },
}

#[derive(Serialize, Deserialize)]
pub enum Sequence {
    A,
    B,
}

/// The tokens that one name in a template stands for.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Named {
    id: String,
    ids: Vec<u32>,
    tokens: Vec<String>,
}

pub fn read(section: Option<&RawValue>, version: Version) -> Result<(Template, Option<TrimOffsets>)> {
    let (templates, trims): (Vec<_>, Vec<_>) = stage::read::<Written>(section, version)?.into_iter().unzip();
    let mut templates = templates.into_iter().flatten();
    match (templates.next(), templates.next()) {
        (template, None) => Ok((template.unwrap_or_default(), trims.into_iter().flatten().next())),
        _ => Err(unsupported!("a sequence with more than one post-processor that adds tokens")),
    }
}

impl Stage for Written {
    type Meaning = (Option<Template>, Option<TrimOffsets>);
    const KIND: &str = "post-processor";
    const MEMBERS: &str = "processors";
    const TYPE_BY_FIELD: &[(&str, &str)] =
        &[("single", "TemplateProcessing"), ("trim_offsets", "RobertaProcessing"), ("cls", "BertProcessing")];

    fn meaning(self) -> Result<Option<Self::Meaning>> {
        let trim =
            |ByteLevel { trim_offsets, add_prefix_space, .. }| trim_offsets.then_some(TrimOffsets { add_prefix_space });
        Ok(Some(match self {
            Self::ByteLevel(offsets) => (None, trim(offsets)),
            Self::BertProcessing { cls, sep } => (Some(Template::bert(cls.1, sep.1)), None),
            Self::RobertaProcessing { cls, sep, offsets } => (Some(Template::roberta(cls.1, sep.1)), trim(offsets)),
            Self::TemplateProcessing { single, pair, special_tokens } => {
                (Some(Template { single: slots(single, &special_tokens)?, pair: slots(pair, &special_tokens)? }), None)
            }
            Self::Unsupported => return Ok(None),
        }))
    }
}

fn slots(pieces: Vec<Piece>, names: &BTreeMap<String, Named>) -> Result<Vec<Slot>> {
    let mut slots = Vec::new();
    for piece in pieces {
        match piece {
            Piece::Sequence { id: seq, type_id } | Piece::Text { seq, type_id } => {
                let content = if matches!(seq, Sequence::A) { Content::First } else { Content::Second };
                slots.push(Slot { content, type_id });
            }
            Piece::Tokens { ids, type_id } => slots.extend(tokens(&ids, type_id)),
            Piece::SpecialToken { id: name, type_id } => {
                let undefined = || invalid!("the post-processor uses {} and does not define it", excerpt(&name));
                slots.extend(tokens(&names.get(&name).ok_or_else(undefined)?.ids, type_id));
            }
        }
        if slots.len() > MOST_SLOTS {
            return Err(over_limit!(
                MOST_SLOTS,
                None,
                "the post-processor's template is over the limit of {MOST_SLOTS} tokens"
            ));
        }
    }
    Ok(slots)
}

fn tokens(ids: &[u32], type_id: u32) -> impl Iterator<Item = Slot> {
    ids.iter().map(move |&id| Slot { content: Content::Token(id), type_id })
}

impl Written {
    pub fn of(spec: &Spec) -> Vec<Self> {
        let mut special_tokens = BTreeMap::new();
        let mut piece = |&Slot { content, type_id }: &Slot| match content {
            Content::First => Piece::Sequence { id: Sequence::A, type_id },
            Content::Second => Piece::Sequence { id: Sequence::B, type_id },
            Content::Token(id) => {
                let name = spec.id_to_token(id).unwrap_or_else(|| format!("<token {id}>"));
                special_tokens
                    .insert(name.clone(), Named { id: name.clone(), ids: vec![id], tokens: vec![name.clone()] });
                Piece::SpecialToken { id: name, type_id }
            }
        };
        let Template { single, pair } = &spec.template;
        let (single, pair) = (single.iter().map(&mut piece).collect(), pair.iter().map(&mut piece).collect());
        let frame =
            (spec.template != Template::default()).then_some(Self::TemplateProcessing { single, pair, special_tokens });
        let trim =
            |TrimOffsets { add_prefix_space }| Self::ByteLevel(ByteLevel { add_prefix_space, ..ByteLevel::default() });
        spec.trim_offsets.map(trim).into_iter().chain(frame).collect()
    }
}

//! Mistral's tekken.json: tiktoken's ranks, numbered after a block of special tokens.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;

use super::json::{self, List, Str};
use crate::error::{excerpt, invalid, over_limit};
use crate::spec::{Spec, Template, VocabBuilder};
use crate::{Result, limits};

/// Files up to version 7 may leave their special tokens out, and then have these.
const EARLY_SPECIAL_TOKENS: &str = "<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS] \
    [/TOOL_RESULTS] [TOOL_CALLS] [IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX] [SYSTEM_PROMPT] \
    [/SYSTEM_PROMPT] [TOOL_CONTENT]";

#[derive(Deserialize)]
struct Document<'a> {
    config: Config,
    #[serde(borrow)]
    vocab: List<RankEntry<'a>>,
    special_tokens: Option<List<Special>>,
}

#[derive(Deserialize)]
struct Config {
    pattern: String,
    default_vocab_size: u32,
    default_num_special_tokens: u32,
    version: String,
}

#[derive(Deserialize)]
struct RankEntry<'a> {
    rank: u32,
    #[serde(borrow)]
    token_bytes: Str<'a>,
}

#[derive(Deserialize)]
struct Special {
    rank: u32,
    token_str: String,
}

/// The split pattern alone, which is far quicker to read than the whole.
pub fn pattern(file: &[u8]) -> Result<String> {
    #[derive(Deserialize)]
    struct Outline {
        config: Config,
    }
    json::parse(file).map(|outline: Outline| outline.config.pattern)
}

pub fn read(file: &[u8]) -> Result<Spec> {
    let Document { config, vocab: List(tokens), special_tokens } = json::parse(file)?;
    let (size, first_id) = (config.default_vocab_size, config.default_num_special_tokens);
    let used = size.checked_sub(first_id).and_then(|used| tokens.get(..used as usize)).ok_or_else(|| {
        invalid!("{} tokens and {first_id} special ones cannot fill a vocabulary of {size}", tokens.len())
    })?;
    let (mut vocab, mut bytes) = (VocabBuilder::default(), Vec::new());
    for (position, RankEntry { rank, token_bytes: Str(encoded) }) in (0..).zip(used) {
        bytes.clear();
        if *rank != position {
            return Err(invalid!("token {position} of the vocab has the rank {rank}; they must be in order"));
        }
        BASE64_STANDARD.decode_vec(&**encoded, &mut bytes).map_err(|_| invalid!("token {rank} is not in base64"))?;
        vocab.push(first_id + rank, &bytes)?;
    }
    let mut spec = Spec::from_ranks(vocab.build()?, &config.pattern, specials(special_tokens, &config)?);
    spec.template = Template::around(spec.added.iter().find(|token| token.content == "<s>").map(|bos| bos.id), None);
    Ok(spec)
}

fn specials(listed: Option<List<Special>>, config: &Config) -> Result<Vec<(String, u32)>> {
    let count = config.default_num_special_tokens;
    let mut specials: Vec<_> = match listed {
        Some(List(listed)) => listed.into_iter().map(|token| (token.token_str, token.rank)).collect(),
        None if ["v1", "v2", "v3", "v7"].contains(&&*config.version) => {
            EARLY_SPECIAL_TOKENS.split(' ').map(String::from).zip(0..).collect()
        }
        None => return Err(invalid!("a file of version {} must list its special tokens", excerpt(&config.version))),
    };
    let named = specials.len() as u32;
    if named > count || specials.iter().any(|&(_, rank)| rank >= named) {
        return Err(invalid!("the special tokens must have the ranks from 0 up, and be no more than {count}"));
    }
    let limit = limits::ADDED_BYTES;
    if count as usize > limit / "<SPECIAL_0>".len() {
        return Err(over_limit!(limit, None, "{count} special tokens are over the limit of {limit} bytes"));
    }
    specials.extend((named..count).map(|id| (format!("<SPECIAL_{id}>"), id)));
    Ok(specials)
}

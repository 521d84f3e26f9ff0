//! Writing a tokenizer as a file. Each file is read back, and refused unless it gives the same IDs.

use super::fingerprint::{fingerprint, live_merges, model_digest, model_tokens, pre_tokenizers};
use crate::error::{cannot, excerpt};
use crate::formats::{Companions, json, ranks, read, tokenizer_json};
use crate::spec::{AddedToken, Behavior, Dialect, Matching, Pattern, PreTokenizer, Spec};
use crate::split::Family;
use crate::tables::memory;
use crate::{Error, Result, Tokenizer};

/// A tokenizer.json with the same fingerprint. It carries `settings`, the text of a tokenizer_config.json.
pub fn to_tokenizer_json(spec: &Spec, settings: Option<&[u8]>) -> Result<Vec<u8>> {
    let checked = || {
        memory::expect(24 * spec.size())?;
        let file = tokenizer_json::write(spec, settings.map(json::tree).transpose()?, || live_merges(spec))?;
        let (read_back, _) = read(&file, &Companions::default(), None, Vec::new())?;
        match fingerprint(Tokenizer::new(read_back)?.spec())? == fingerprint(spec)? {
            true => Ok(file),
            false => Err(cannot!(
                "some of its tokens would match other text there, or get other IDs; pickle the tokenizer, or keep its files"
            )),
        }
    };
    checked().map_err(cannot_hold("a tokenizer.json"))
}

/// A rank file that gives the same IDs when it is read with [`rank_pattern`] and the special tokens.
pub fn to_rank_file(spec: &Spec) -> Result<Vec<u8>> {
    let checked = || {
        let pattern = rank_pattern(spec)?;
        let is_plain = |token: &AddedToken| {
            token.special
                && token.matching != Matching::LongestFirst
                && !(token.lstrip || token.rstrip || token.single_word)
        };
        if let Some(token) = spec.added.iter().find(|token| !is_plain(token)) {
            return Err(cannot!("the added token {} is not a plain special token", excerpt(&token.content)));
        }
        memory::expect(4 * spec.size())?;
        let file = ranks::write(model_tokens(spec));
        let read_back = Tokenizer::new(Spec::from_ranks(ranks::read(&file)?, &pattern, Vec::new()))?;
        match model_digest(read_back.spec())? == model_digest(spec)? {
            true => Ok(file),
            false => Err(cannot!("merging in the order of its IDs would give other tokens than its merges do")),
        }
    };
    checked().map_err(cannot_hold("a rank file"))
}

/// The one pattern, in tiktoken's dialect, that does all that this tokenizer does to text before merging.
pub fn rank_pattern(spec: &Spec) -> Result<String> {
    if !spec.is_byte_level() {
        return Err(cannot!("it is not byte-level BPE"));
    }
    if !spec.normalizers.is_empty() {
        return Err(cannot!("it normalizes text"));
    }
    let steps = pre_tokenizers(spec);
    match &steps[..] {
        [
            PreTokenizer::Split { pattern: Pattern::Regex(source, dialect), behavior, invert },
            PreTokenizer::ByteLevel { add_prefix_space: false, use_regex: false },
        ] if *dialect != Dialect::Oniguruma
            && ((*behavior, *invert) == (Behavior::Removed, true) || Family::recognise(&steps).is_some()) =>
        {
            Ok(source.clone())
        }
        _ => Err(cannot!("its way of splitting text is not one pattern of tiktoken's kind")),
    }
}

/// A file that does not read back is no fault of the tokenizer's: the format is too narrow for it.
fn cannot_hold(format: &str) -> impl FnOnce(Error) -> Error {
    move |cause| {
        let cause =
            if let Error::Invalid(message) = cause { Error::Unsupported { setting: None, message } } else { cause };
        cause.within(format_args!("{format} cannot hold this tokenizer exactly"))
    }
}

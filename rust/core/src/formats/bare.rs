//! Vocabularies that state no pipeline: vocab.json with merges.txt, and vocab.txt. Settings or convention supply it.

use foldhash::HashSet;

use super::json::{self, List, Str};
use super::settings::Settings;
use super::tokenizer_json::model::{Entries, Merge, Section};
use super::{file, in_file};
use crate::error::{cannot, excerpt, invalid, over_limit, unsupported};
use crate::spec::{
    Behavior, Bpe, Decoder, Dialect, Form, Model, Normalizer, Pattern, PreTokenizer, Priority, Spec, Template,
    TrimOffsets,
};
use crate::{Error, Result, limits};

const QWEN2_PATTERN: &str = concat!(
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*",
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
);
// The tokenizer classes of transformers that differ from one of the pipelines here in their special tokens at most.
const LIKE_GPT2: &[&str] = &["GPT2", "GPTNeoX", "CodeGen"];
const LIKE_ROBERTA: &[&str] = &["Roberta", "Bart", "Longformer", "LED", "Mvp"];
const LIKE_BERT: &[&str] =
    &["Bert", "DistilBert", "Electra", "MobileBert", "SqueezeBert", "ConvBert", "LayoutLM", "Lxmert"];

/// Byte-level BPE. A `pattern` takes the place of the class's own.
pub fn read_bpe(vocab: &[u8], merges: &[u8], pattern: Option<&str>, settings: &Settings) -> Result<Spec> {
    let entries = json::parse(vocab)?;
    let merges = merge_list(merges).map_err(in_file("merges.txt"))?;
    let class = settings.class()?.unwrap_or_else(|| "GPT2".into());
    let class = class.as_str();
    if pattern.is_none() && class != "Qwen2" && !LIKE_GPT2.contains(&class) && !LIKE_ROBERTA.contains(&class) {
        return Err(needs_more(class));
    }
    let pattern = pattern.map(Pattern::tiktoken);
    let pattern = pattern.or_else(|| (class == "Qwen2").then(|| Pattern::regex(QWEN2_PATTERN, Dialect::Oniguruma)));
    let add_prefix_space = settings.get("add_prefix_space")?.unwrap_or(false);
    let bytes = PreTokenizer::ByteLevel { add_prefix_space, use_regex: pattern.is_none() };
    let split = pattern.map(|pattern| PreTokenizer::Split { pattern, behavior: Behavior::Isolated, invert: false });
    let section = Section { vocab: Some(entries), merges: Some(merges), ..Section::default() };
    let mut spec = section.into_spec(split.into_iter().chain([bytes]).collect())?;

    let ends_word = |token: &[u8]| token.len() == 5 && token.ends_with(b"</w>");
    if spec.vocab.id(b" ").is_none() || spec.vocab.iter().any(|(_, token)| ends_word(token)) {
        return Err(cannot!("this vocabulary is not of GPT-2's byte-level kind; load the model's tokenizer.json"));
    }
    check_merges_are_whole(&spec)?;
    spec.normalizers.extend(["Qwen2", "GPTNeoX"].contains(&class).then_some(Normalizer::Unicode(Form::Nfc)));
    spec.decoders = Some(vec![Decoder::ByteLevel]);
    let is_unnamed_roberta = settings.class()?.is_none() && spec.token_to_id("<mask>").is_some();
    if LIKE_ROBERTA.contains(&class) || is_unnamed_roberta {
        let frame = spec.token_to_id("<s>").zip(spec.token_to_id("</s>"));
        spec.template = frame.map(|(cls, sep)| Template::roberta(cls, sep)).unwrap_or_default();
        spec.trim_offsets = settings.get("trim_offsets")?.unwrap_or(true).then_some(TrimOffsets { add_prefix_space });
    }
    Ok(spec)
}

fn merge_list(file: &[u8]) -> Result<List<Merge<'_>>> {
    let merges = file::merge_lines(file::text(file)?).take(limits::VOCAB_ENTRIES + 1);
    let merges = merges.map(|merge| merge.map(|(left, right)| Merge(Some((left.into(), right.into())))));
    let merges: Vec<_> = merges.collect::<Result<_>>()?;
    let limit = limits::VOCAB_ENTRIES;
    match merges.len() > limit {
        true => Err(over_limit!(limit, None, "the list is over the limit of {limit} merges")),
        false => Ok(List(merges)),
    }
}

/// A merge list has no end mark, but one that is cut short leaves tokens that only lack their merge.
fn check_merges_are_whole(spec: &Spec) -> Result<()> {
    /// Whole lists leave a few: special tokens, and padding such as "madeupword0000".
    const TOLERATED: usize = 16;
    let Model::Bpe(Bpe { priority: Priority::List(merges), .. }) = &spec.model else { return Ok(()) };
    let made: HashSet<_> = merges.iter().map(|&[.., joined]| joined).collect();
    let is_token = |half: &[u8]| spec.vocab.id(half).is_some();
    let has_halves = |token: &[u8]| (1..token.len().min(64)).any(|at| is_token(&token[..at]) && is_token(&token[at..]));
    match spec.vocab.visible().filter(|&(id, token)| !made.contains(&id) && has_halves(token)).count() {
        0..=TOLERATED => Ok(()),
        count => {
            Err(invalid!("merges.txt is cut short or belongs to another vocabulary: {count} tokens have no merge"))
        }
    }
}

/// BERT's WordPiece, with one token a line.
pub fn read_word_pieces(file: &[u8], settings: &Settings) -> Result<Spec> {
    let lines = file::text(file)?.trim_end().lines().map(str::trim_end);
    let unknown = settings.token_text("unk_token")?.unwrap_or_else(|| "[UNK]".into());
    if !lines.clone().any(|line| line == unknown) {
        return Err(file::unrecognised());
    }
    if let Some(class) = settings.class()?.filter(|class| !LIKE_BERT.contains(&class.as_str())) {
        return Err(needs_more(&class));
    }
    if settings.get("do_basic_tokenize")? == Some(false) {
        return Err(unsupported!("do_basic_tokenize=false"));
    }
    // One more than the limit, for the builder to refuse.
    let tokens = lines.take(limits::VOCAB_ENTRIES + 1).map(|line| Str(line.into())).zip(0..).collect();
    let (kind, vocab) = (Some("WordPiece".into()), Some(Entries::Numbered(List(tokens))));
    let section = Section { kind, vocab, unk_token: Some(unknown), ..Section::default() };
    let mut spec = section.into_spec(vec![PreTokenizer::Bert])?;

    // Only a vocabulary that was trained on cased text has capital letters as tokens.
    let is_uncased = || (b'A'..=b'Z').all(|letter| spec.vocab.id(&[letter]).is_none());
    let lowercase = settings.get("do_lower_case")?.unwrap_or_else(is_uncased);
    let space_han = settings.get("tokenize_chinese_chars")?.unwrap_or(true);
    let strip_accents = settings.get("strip_accents")?.unwrap_or(lowercase);
    spec.normalizers = vec![Normalizer::Bert { clean_text: true, space_han, strip_accents, lowercase }];
    spec.decoders = Some(vec![Decoder::WordPiece { prefix: "##".into(), cleanup: true }]);
    let id = |key, usual: &str| Ok(spec.token_to_id(settings.token_text(key)?.as_deref().unwrap_or(usual)));
    if let (Some(cls), Some(sep)) = (id("cls_token", "[CLS]")?, id("sep_token", "[SEP]")?) {
        spec.template = Template::bert(cls, sep);
    }
    Ok(spec)
}

fn needs_more(class: &str) -> Error {
    let class = excerpt(format!("{class}Tokenizer"));
    cannot!("the files do not say how the class {class} prepares text; load the model's tokenizer.json")
}

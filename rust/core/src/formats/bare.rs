//! Vocabularies that state no pipeline: vocab.json with merges.txt, and vocab.txt. A class or convention supplies it.

use foldhash::HashSet;

use super::classes::{BERT, Class, GPT2, Options, Pipeline, ROBERTA, set_stages};
use super::json::{self, List, Str};
use super::settings::Settings;
use super::tokenizer_json::model::{Entries, Merge, Section};
use super::{file, in_file};
use crate::error::{cannot, excerpt, invalid, over_limit, unsupported};
use crate::spec::{Behavior, Bpe, Model, Pattern, PreTokenizer, Priority, Spec, Template, TrimOffsets};
use crate::{Result, limits};

const WORD_END: &str = "</w>";

/// Byte-level BPE, which is GPT-2's if there is no class. A `pattern` takes the place of the class's own.
pub fn read_bpe(
    vocab: &[u8],
    merges: &[u8],
    pattern: Option<&str>,
    class: Option<&Class>,
    settings: &Settings,
) -> Result<Spec> {
    let (vocab, merges) = (json::parse(vocab)?, merge_list(merges).map_err(in_file("merges.txt"))?);
    let (is_unnamed, class) = (class.is_none(), class.unwrap_or(&GPT2));
    let mut section = Section { vocab: Some(vocab), merges: Some(merges), ..Section::default() };
    let marks_ends = class.pipeline == Pipeline::WordEnds;
    if marks_ends {
        section.end_of_word_suffix = Some(WORD_END.into());
        section.unk_token = settings.token_text("unk_token")?.or(class.usual("unk_token").map(String::from));
    }
    let options = Options::usual(class).with(settings, class.honours)?;
    let add_prefix_space = options.words.prefix_space;
    let bytes = PreTokenizer::ByteLevel { add_prefix_space, use_regex: false };
    let mut spec = section.into_spec(vec![bytes.clone()])?;
    set_stages(&mut spec, class.pipeline, options);
    if let Some(pattern) = pattern.map(Pattern::tiktoken) {
        spec.pre_tokenizers = vec![PreTokenizer::Split { pattern, behavior: Behavior::Isolated, invert: false }, bytes];
    }

    let ends_word = |token: &[u8]| token.len() == 1 + WORD_END.len() && token.ends_with(WORD_END.as_bytes());
    let has_ends = spec.vocab.iter().any(|(_, token)| ends_word(token));
    if has_ends != marks_ends || !marks_ends && spec.vocab.id(b" ").is_none() {
        let kind = if marks_ends { "CLIP's" } else { "GPT-2's byte-level" };
        return Err(cannot!("this vocabulary is not of {kind} kind; load the model's tokenizer.json"));
    }
    check_merges_are_whole(&spec)?;
    let is_unnamed_roberta = is_unnamed && spec.token_to_id("<mask>").is_some();
    if is_unnamed_roberta {
        let frame = spec.token_to_id("<s>").zip(spec.token_to_id("</s>"));
        spec.template = frame.map(|(cls, sep)| Template::roberta(cls, sep)).unwrap_or_default();
    }
    if is_unnamed_roberta || class.names == ROBERTA.names {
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
pub fn read_word_pieces(file: &[u8], class: Option<&Class>, settings: &Settings) -> Result<Spec> {
    let lines = file::text(file)?.trim_end().lines().map(str::trim_end);
    let unknown = settings.token_text("unk_token")?.unwrap_or_else(|| "[UNK]".into());
    if !lines.clone().any(|line| line == unknown) {
        return Err(match lines.clone().any(|line| line == "[UNK]") {
            true => invalid!("the settings' unk_token {} is not in the vocabulary; correct it", excerpt(unknown)),
            false => file::unrecognised(),
        });
    }
    if settings.get("do_basic_tokenize")? == Some(false) {
        return Err(unsupported!("do_basic_tokenize=false"));
    }
    // One more than the limit, for the builder to refuse.
    let tokens = lines.take(limits::VOCAB_ENTRIES + 1).map(|line| Str(line.into())).zip(0..).collect();
    let (kind, vocab) = (Some("WordPiece".into()), Some(Entries::Numbered(List(tokens))));
    let section = Section { kind, vocab, unk_token: Some(unknown), ..Section::default() };
    let mut spec = section.into_spec(vec![PreTokenizer::Bert])?;

    let mut usual = Options::usual(&BERT);
    // Only a vocabulary that was trained on cased text has capital letters as tokens.
    if class.is_none() && (b'A'..=b'Z').any(|letter| spec.vocab.id(&[letter]).is_some()) {
        (usual.letters.lowercase, usual.letters.strip_accents) = (false, false);
    }
    set_stages(&mut spec, Pipeline::WordPiece, usual.with(settings, BERT.honours)?);
    let id =
        |key, usual: &str| Result::<_>::Ok(spec.token_to_id(settings.token_text(key)?.as_deref().unwrap_or(usual)));
    if let (None, Some(cls), Some(sep)) = (class, id("cls_token", "[CLS]")?, id("sep_token", "[SEP]")?) {
        spec.template = Template::bert(cls, sep);
    }
    Ok(spec)
}

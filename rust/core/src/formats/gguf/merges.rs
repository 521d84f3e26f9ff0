//! The models `gpt2` and `gemma4`: BPE with a list of merges.

use foldhash::{HashMap, HashSet, HashSetExt};

use super::header::Header;
use super::pre::{Pre, Units};
use super::refusal::inexact;
use super::scored::{mark_spaces, unmark_spaces};
use super::tokens::{Cut, Kind, Token, Tokens};
use crate::error::{excerpt, invalid};
use crate::spec::{Alphabet, Bpe, Decoder, Model, PreTokenizer, Priority, Spec, VocabBuilder};
use crate::tables::byte_notation::{byte_of, char_of, fallback_token, from_chars};
use crate::text::only_char;
use crate::{Result, memory};

/// The longest run of line feeds that is checked. Gemma's has 31.
const LONGEST_RUN: usize = 256;

pub fn read(header: &Header, tokens: &Tokens, pre: Pre) -> Result<Spec> {
    let lines = match header.texts("tokenizer.ggml.merges")? {
        Some(lines) => lines,
        None if header.text("tokenizer.ggml.pre")? == Some("kimi-k2") => Vec::new(),
        None => return Err(invalid!("this GGUF file has no tokenizer.ggml.merges; convert the model again")),
    };
    memory::expect(48 * lines.len())?;
    if pre.units == Units::Bytes { of_bytes(tokens, &lines, pre) } else { of_chars(tokens, &lines, pre) }
}

/// The merges that could happen, as IDs. `may_occur` says whether a text can hold a character as tokens write it.
///
/// llama.cpp merges text, and looks up what is left. That equals merging IDs only if each step gives a token.
fn merges(tokens: &Tokens, lines: &[&str], may_occur: impl Fn(char) -> bool) -> Result<Vec<[u32; 3]>> {
    let (mut merges, mut seen) = (Vec::with_capacity(lines.len()), HashSet::with_capacity(lines.len()));
    let mut joined = String::new();
    for line in lines {
        // The first side may itself be a space.
        let first_end = line.ceil_char_boundary(1);
        let Some(space) = line[first_end..].find(' ').map(|offset| first_end + offset) else { continue };
        let sides = [&line[..space], &line[space + 1..]];
        joined.clear();
        joined.extend(sides);
        let found = sides.map(|side| tokens.find(side));
        let is_formed = |index: usize| found[index].is_some() || only_char(sides[index].as_bytes()).is_some();
        if !is_formed(0) || !is_formed(1) || !joined.chars().all(&may_occur) {
            continue;
        }
        let ([Some(left), Some(right)], Some(result)) = (found, tokens.find(&joined)) else {
            return Err(inexact(format_args!(
                "the merge {}, whose sides or result are not all tokens,",
                excerpt(line)
            )));
        };
        // Of two equal merges the first counts, where a tokenizer.json has the last.
        if seen.insert([left.id, right.id]) {
            merges.push([left.id, right.id, result.id]);
        }
    }
    Ok(merges)
}

fn is_in_utf8(byte: u8) -> bool {
    !matches!(byte, 0xC0 | 0xC1 | 0xF5..)
}

fn of_bytes(tokens: &Tokens, lines: &[&str], pre: Pre) -> Result<Spec> {
    let merges = merges(tokens, lines, |c| byte_of(c).is_some_and(is_in_utf8))?;
    let mut is_merged = vec![false; tokens.all.len()];
    merges.as_flattened().iter().for_each(|&id| is_merged[id as usize] = true);

    let (mut vocab, mut bytes) = (VocabBuilder::default(), Vec::new());
    for &Token { id, text, cut, .. } in &tokens.all {
        let is_notation = from_chars(text, &mut bytes);
        let is_reached = || match bytes[..] {
            [byte] => is_in_utf8(byte),
            _ => is_merged[id as usize] || (pre.ignore_merges && str::from_utf8(&bytes).is_ok()),
        };
        // A token that is cut out is plain text, such as DeepSeek's "ü", unless the model makes it from bytes too.
        if is_notation && (cut == Cut::Never || text.is_ascii() || is_reached()) {
            vocab.push(id, &bytes)?;
        } else {
            vocab.push(id, text.as_bytes())?;
            vocab.hide(id);
        }
    }
    let keeps_gaps = (0..=255).any(|byte| is_in_utf8(byte) && tokens.find(&char_of(byte).to_string()).is_none());
    let model = Bpe { whole_piece: pre.ignore_merges, keeps_gaps, ..Bpe::new(Alphabet::Bytes, Priority::List(merges)) };
    let mut spec = Spec::new(vocab.build()?, Model::Bpe(model));
    spec.pre_tokenizers = pre.splits();
    spec.pre_tokenizers.push(PreTokenizer::ByteLevel { add_prefix_space: false, use_regex: false });
    spec.decoders = Some(vec![Decoder::ByteLevel]);
    Ok(spec)
}

fn of_chars(tokens: &Tokens, lines: &[&str], pre: Pre) -> Result<Spec> {
    let byte_ids = (0..=255).map(fallback_token).map(|text| match tokens.find(&text) {
        Some(token) => Ok(token.id),
        None => Err(inexact(format_args!("a vocabulary of characters without the token {text}"))),
    });
    let byte_ids = byte_ids.collect::<Result<HashSet<_>>>()?;
    let mut merges = merges(tokens, lines, |c| c != ' ')?;
    if let Some([.., id]) = merges.iter().find(|[.., id]| byte_ids.contains(id)) {
        return Err(inexact(format_args!("a merge into the byte token {}", tokens.all[*id as usize].text)));
    }
    // Characters fall back on bytes after merging, so those tokens join nothing.
    merges.retain(|merge| !merge.iter().any(|id| byte_ids.contains(id)));
    if pre.units == Units::Gemma {
        check_line_feeds(tokens, &merges)?;
    }
    let mixes_lines = merges.iter().any(|&[.., id]| {
        let text = tokens.all[id as usize].text;
        text.contains('\n') && !is_line_feeds(text)
    });
    let vocab = tokens.vocab(|token| token.kind == Kind::Byte && byte_ids.contains(&token.id))?;
    let model = Bpe { byte_fallback: true, ..Bpe::new(Alphabet::Chars, Priority::List(merges)) };
    Ok(Spec {
        normalizers: vec![mark_spaces()],
        // Where no merge could cross them the cuts change nothing, and a whole text has the faster path.
        pre_tokenizers: if mixes_lines { pre.splits() } else { Vec::new() },
        decoders: unmark_spaces(false),
        ..Spec::new(vocab, Model::Bpe(model))
    })
}

fn is_line_feeds(text: &str) -> bool {
    text.bytes().all(|byte| byte == b'\n')
}

/// Checks that looking up a run of line feeds whole gives what merging it gives.
fn check_line_feeds(tokens: &Tokens, merges: &[[u32; 3]]) -> Result<()> {
    let text = |id: u32| tokens.all[id as usize].text;
    let of_runs = merges.iter().enumerate().filter(|&(_, &[.., id])| is_line_feeds(text(id)));
    let ranks: HashMap<_, _> =
        of_runs.map(|(rank, &[left, right, _])| ([left, right].map(|id| text(id).len()), rank)).collect();
    let merges_whole = |len: usize| {
        let mut parts = vec![1; len];
        while let Some((_, at)) =
            parts.array_windows().zip(0..).filter_map(|(pair, at)| Some((ranks.get(pair)?, at))).min()
        {
            parts[at] += parts.remove(at + 1);
        }
        parts.len() == 1
    };
    let mut runs = tokens.all.iter().filter(|token| token.cut != Cut::Always && is_line_feeds(token.text));
    match runs.find(|run| run.text.len() > LONGEST_RUN || !merges_whole(run.text.len())) {
        Some(run) => Err(inexact(format_args!("the token of {} line feeds, which no merges make,", run.text.len()))),
        None => Ok(()),
    }
}

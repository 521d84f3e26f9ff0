//! A hash of all that decides a tokenizer's IDs, which is the same whatever file the tokenizer was read from.
//!
//! Users store fingerprints beside their data, so what is hashed here must never change under the prefix `v1:`.

use std::fmt::Write;

use foldhash::HashSet;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::Result;
use crate::spec::{
    AddedToken, Alphabet, Behavior, Bpe, Dialect, Matching, Model, Pattern, PreTokenizer, Priority, Scoring, Spec,
    known,
};
use crate::tables::memory;

/// A hash of all that decides the IDs: `v1:` and a SHA-256 in hexadecimal. Decoders have no part in it.
pub fn fingerprint(spec: &Spec) -> Result<String> {
    let mut hash = Hash::default();
    hash.settings((&spec.normalizers, pre_tokenizers(spec), added_tokens(spec), &spec.template));
    hash.bytes(&model_digest(spec)?);
    Ok(hash.0.finalize().iter().fold("v1:".to_owned(), |mut text, byte| {
        write!(text, "{byte:02x}").expect("writing to a string cannot fail");
        text
    }))
}

/// For BPE, `[left, right, joined]` for each token that merging reaches, by priority, if that list is exact.
pub fn live_merges(spec: &Spec) -> Result<Option<Vec<[u32; 3]>>> {
    let Model::Bpe(bpe) = &spec.model else { return Ok(None) };
    super::live_merges::live_merges(bpe, &spec.vocab)
}

/// The part of the fingerprint that covers what becomes of a piece.
pub(super) fn model_digest(spec: &Spec) -> Result<[u8; 32]> {
    let live_merges = live_merges(spec)?;
    memory::expect(6 * spec.size())?;
    let tokens = model_tokens(spec);
    let mut hash = Hash::default();
    let mut hiding_matters = true;
    match &spec.model {
        Model::Bpe(bpe) => hiding_matters = hash.bpe(bpe, live_merges, spec, &tokens),
        Model::WordPiece(model) => hash.settings(("WordPiece", model.unknown, &model.prefix, model.max_chars)),
        Model::WordLevel { unknown } => hash.settings(("WordLevel", unknown)),
        Model::Unigram(model) => {
            hash.settings(("Unigram", model.unknown, model.byte_fallback, model.scoring != Scoring::Double));
            if let Scoring::Mixed { lowest } = model.scoring {
                hash.settings(("Mixed", lowest));
            }
            // Adding zero drops the sign of a zero.
            hash.numbers(model.scores.iter().map(|score| (score + 0.0).to_bits()));
        }
    }
    hash.numbers(tokens.iter().map(|&(id, token)| {
        let is_hidden = spec.vocab.is_hidden(id) && (hiding_matters || is_symbol(token, spec));
        u64::from(id) << 1 | u64::from(is_hidden)
    }));
    tokens.iter().for_each(|(_, token)| hash.bytes(token));
    Ok(hash.0.finalize().into())
}

/// Each part goes in with its length, so that no two forms give one stream of bytes.
#[derive(Default)]
struct Hash(Sha256);

impl Hash {
    fn bytes(&mut self, bytes: &[u8]) {
        self.0.update((bytes.len() as u64).to_le_bytes());
        self.0.update(bytes);
    }

    fn numbers(&mut self, numbers: impl Iterator<Item = u64>) {
        self.bytes(&Vec::from_iter(numbers.flat_map(u64::to_le_bytes)));
    }

    fn settings(&mut self, settings: impl Serialize) {
        self.bytes(&serde_json::to_vec(&settings).expect("settings hold only strings, numbers and lists"));
    }

    /// Returns whether a token of several symbols can be reached other than by the merges that were hashed.
    fn bpe(&mut self, bpe: &Bpe, live_merges: Option<Vec<[u32; 3]>>, spec: &Spec, tokens: &[(u32, &[u8])]) -> bool {
        let Bpe { alphabet, whole_piece, unknown, fuse_unknown, byte_fallback, prefix, suffix, priority, keeps_gaps } =
            bpe;
        self.settings(("BPE", alphabet, unknown, *fuse_unknown && unknown.is_some(), byte_fallback, prefix, suffix));
        if *keeps_gaps {
            self.settings("keeps gaps");
        }
        let Some(merges) = live_merges else {
            self.settings((whole_piece, priority));
            return *whole_piece || !matches!(priority, Priority::List(_));
        };
        let merged: HashSet<_> = merges.iter().map(|&[.., joined]| joined).collect();
        let needs_lookup =
            |&(id, token): &(u32, &[u8])| !merged.contains(&id) && !is_symbol(token, spec) && !spec.vocab.is_hidden(id);
        let has_affix = !prefix.is_empty() || !suffix.is_empty();
        let lookup_matters = *whole_piece && (has_affix || tokens.iter().any(needs_lookup));
        self.settings(lookup_matters);
        self.numbers(merges.into_iter().flatten().map(u64::from));
        lookup_matters
    }
}

/// Whether merging starts from this token, or it is empty.
fn is_symbol(token: &[u8], spec: &Spec) -> bool {
    match &spec.model {
        Model::Bpe(Bpe { alphabet: Alphabet::Bytes, .. }) => token.len() <= 1,
        _ => String::from_utf8_lossy(token).chars().nth(1).is_none(),
    }
}

/// The vocabulary less the added tokens that the model is never asked for, since files differ in listing those.
pub(super) fn model_tokens(spec: &Spec) -> Vec<(u32, &[u8])> {
    let is_always_cut_out = |token: &AddedToken| {
        let is_same_text = spec.vocab.token(token.id) == Some(token.content.as_bytes());
        token.special || spec.normalizers.is_empty() && !token.single_word && is_same_text
    };
    let cut_out: HashSet<_> =
        spec.added.iter().filter(|token| is_always_cut_out(token)).map(|token| token.id).collect();
    spec.vocab.iter().filter(|(id, _)| !cut_out.contains(id)).collect()
}

fn added_tokens(spec: &Spec) -> Vec<AddedToken> {
    let mut tokens = spec.added.clone();
    tokens.sort_by(|a, b| (a.id, &a.content).cmp(&(b.id, &b.content)));
    // Then they are all looked for at once, in the caller's text.
    let is_like_first = |token: &AddedToken| token.matching == tokens[0].matching;
    if spec.normalizers.is_empty()
        && tokens.iter().all(|token| is_like_first(token) && token.matching != Matching::LongestFirst)
    {
        tokens.iter_mut().for_each(|token| token.matching = Matching::Raw);
    }
    tokens
}

/// OpenAI's three ways of splitting are written as for a rank file.
pub(super) fn pre_tokenizers(spec: &Spec) -> Vec<PreTokenizer> {
    let keep_matches = |source: &str| {
        let pattern = Pattern::regex(source, Dialect::Rust);
        PreTokenizer::Split { pattern, behavior: Behavior::Removed, invert: true }
    };
    let canonical = |step: &PreTokenizer| match step {
        PreTokenizer::ByteLevel { add_prefix_space: false, use_regex: true } => {
            vec![keep_matches(known::GPT2), PreTokenizer::ByteLevel { add_prefix_space: false, use_regex: false }]
        }
        PreTokenizer::Split { pattern: Pattern::Regex(source, _), behavior: Behavior::Isolated, .. }
            if [known::GPT2, known::CL100K, known::O200K].contains(&source.as_str()) =>
        {
            vec![keep_matches(source)]
        }
        _ => vec![step.clone()],
    };
    spec.pre_tokenizers.iter().flat_map(canonical).collect()
}

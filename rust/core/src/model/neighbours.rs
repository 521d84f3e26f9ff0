//! The characters or bytes that lie side by side in some token. A piece can be cut between any other two.
//!
//! No token spans such a place. So no merge of BPE crosses it, and each path of Unigram passes through it.

use foldhash::HashSet;

use super::AllowedVocab;
use crate::spec::{Model, Spec};
use crate::text::char_pairs;

pub struct Neighbours {
    /// For a byte-level vocabulary, each byte stands as the character with its number.
    pairs: HashSet<[char; 2]>,
    /// Unigram turns each unknown character into bytes, whatever is beside it.
    unknowns_stand_alone: bool,
}

impl Neighbours {
    /// `None` for a model that treats a piece's ends, or a whole piece, in a way of their own.
    pub fn new(spec: &Spec) -> Option<Self> {
        let unknowns_stand_alone = match &spec.model {
            Model::Bpe(bpe) if !bpe.whole_piece && bpe.prefix.is_empty() && bpe.suffix.is_empty() => false,
            Model::Unigram(unigram) => {
                let all_bytes = || AllowedVocab { vocab: &spec.vocab, banned: &[] }.fallback(&Vec::from_iter(0..=255));
                unigram.byte_fallback && unigram.scoring.is_single() && all_bytes().is_some()
            }
            _ => return None,
        };
        let mut pairs = HashSet::default();
        for (_, token) in spec.vocab.visible() {
            match spec.is_byte_level() {
                true => pairs.extend(token.windows(2).map(|pair| [pair[0], pair[1]].map(char::from))),
                false => pairs.extend(char_pairs(&String::from_utf8_lossy(token))),
            }
        }
        Some(Self { pairs, unknowns_stand_alone })
    }

    pub fn are_apart(&self, spec: &Spec, allowed: AllowedVocab, pair: [char; 2]) -> bool {
        let mut buffers = [[0; 4]; 2];
        let [left, right] = buffers.each_mut();
        let (left, right) = (pair[0].encode_utf8(left).as_bytes(), pair[1].encode_utf8(right).as_bytes());
        let is_known = |unit: &[u8]| allowed.id(unit).is_some_and(|id| Some(id) != spec.model.unknown());
        if spec.is_byte_level() {
            let bytes = [left[left.len() - 1], right[0]];
            return !self.pairs.contains(&bytes.map(char::from)) && bytes.iter().all(|&byte| is_known(&[byte]));
        }
        if self.pairs.contains(&pair) {
            return false;
        }
        match &spec.model {
            // Unknown characters are fused with each other, and with text that equals the unknown token.
            Model::Unigram(unigram) => {
                let unknown = unigram.unknown.filter(|&id| !spec.vocab.is_hidden(id));
                let unknown = unknown.and_then(|id| spec.vocab.token(id));
                (self.unknowns_stand_alone && unknown.is_none())
                    || (is_known(left) && !unknown.is_some_and(|token| token.ends_with(left)))
                    || (is_known(right) && !unknown.is_some_and(|token| token.starts_with(right)))
            }
            // Merges cross a character that is dropped, and may take in what stands for an unknown one.
            _ => is_known(left) && is_known(right),
        }
    }
}

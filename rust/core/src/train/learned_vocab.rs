//! The tokens that merging makes, and the rules on which may be made.

use foldhash::HashSet;

use super::alphabet::{Alphabet, CONTINUATION};
use super::merger::{Merger, Pair};
use super::options::{Kind, Options};
use crate::error::{argument, excerpt};
use crate::model::SPACE_MARKER;

use super::progress::Watch;
use crate::Result;
use crate::tables::byte_notation;
use crate::tables::rows::Rows;

pub struct LearnedVocab {
    kind: Kind,
    longest: usize,
    /// The tokens that a file could not tell from a special one.
    reserved: HashSet<Vec<u8>>,
    /// The alphabet, and then one token for each merge.
    tokens: Rows<u8>,
    merges: Vec<Pair>,
}

impl LearnedVocab {
    pub fn new(options: &Options, alphabet: &Alphabet) -> Result<Self> {
        let mut tokens = Rows::default();
        alphabet.tokens().iter().for_each(|token| tokens.push(token));
        let (mut reserved, basic) = (HashSet::default(), HashSet::from_iter(tokens.iter()));
        for special in &options.special_tokens {
            let mut as_bytes = Vec::new();
            let is_byte_notation = options.kind == Kind::Bpe && byte_notation::from_chars(special, &mut as_bytes);
            let is_fallback = options.kind.is_sentencepiece() && byte_notation::fallback_byte(special).is_some();
            for token in [Some(special.as_bytes().to_vec()), is_byte_notation.then_some(as_bytes)].into_iter().flatten()
            {
                if is_fallback || basic.contains(&token[..]) {
                    let special = excerpt(special);
                    return Err(argument!(
                        "the special token {special} is spelled as a token of the alphabet; rename it"
                    ));
                }
                reserved.insert(token);
            }
        }
        Ok(Self { kind: options.kind, longest: options.longest_token(), reserved, tokens, merges: Vec::new() })
    }

    pub fn tokens(&self) -> &Rows<u8> {
        &self.tokens
    }

    pub fn merges(&self) -> &[Pair] {
        &self.merges
    }

    /// Merges until there are `wanted` merges, or no pair is left that occurs `least` times.
    pub fn grow(&mut self, merger: &mut Merger, wanted: usize, least: u64, watch: &Watch) -> Result<()> {
        while self.merges.len() < wanted
            && let Some(pair) = merger.best(least, watch)?
        {
            let is_short = merger.joined_length(pair) <= self.longest;
            let Some(token) = is_short.then(|| self.join(pair)).filter(|token| self.admits(token)) else {
                merger.pass_over(pair);
                watch.check()?;
                continue;
            };
            merger.merge(pair, watch)?;
            self.tokens.push(&token);
            self.merges.push(pair);
            watch.advance(1)?;
        }
        Ok(())
    }

    fn join(&self, [left, right]: Pair) -> Vec<u8> {
        let prefix_len = if self.kind == Kind::WordPiece { CONTINUATION.len() } else { 0 };
        [self.tokens.get(left as usize), &self.tokens.get(right as usize)[prefix_len..]].concat()
    }

    /// Indentation gets tokens of its own, so that a word is not learned again for each depth.
    fn admits(&self, token: &[u8]) -> bool {
        let is_indented = |token: &str| token.starts_with("▁▁") && !token.ends_with(SPACE_MARKER);
        !(self.reserved.contains(token) || self.kind.is_sentencepiece() && str::from_utf8(token).is_ok_and(is_indented))
    }
}

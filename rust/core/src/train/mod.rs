//! Learning a vocabulary: texts -> counts of pieces -> words of symbols -> merges, and for Unigram pruning -> [`Spec`].
//!
//! Threads leave the pieces in an order that differs from run to run. No later step depends on that order: ties are
//! broken by IDs, and all sums are of integers.

mod alphabet;
mod counts;
mod cutter;
mod learned_vocab;
mod merger;
mod options;
mod pipeline;
mod progress;
mod reading;

#[cfg(test)]
mod tests;
mod unigram;
mod words;

use alphabet::{Alphabet, chars_in};
use counts::Counts;
use learned_vocab::LearnedVocab;
use merger::Merger;
pub use options::{Kind, Options};
use progress::Watch;
pub use progress::{Progress, Stage};
use reading::PieceCounter;

use words::Words;

use crate::error::{argument, invalid, over_limit};
use crate::records::Reader;
use crate::spec::Spec;
use crate::{Result, Text};

/// Counts a corpus that comes in any number of parts, and then learns from it.
///
/// Each method calls `report` often, on the calling thread, and stops if that returns an error.
pub struct Trainer {
    options: Options,
    counter: PieceCounter,
    read: Progress,
}

/// The result of training.
pub struct Trained {
    /// The tokenizer, ready to be compiled or saved.
    pub spec: Spec,
    /// How many entries short the vocabulary is, because the corpus ran out of pairs.
    pub missing: usize,
}

impl Trainer {
    /// Refuses all that can be seen to be wrong before a corpus is read.
    pub fn new(options: Options) -> Result<Self> {
        options.check()?;
        let read = Progress { stage: Stage::Counting, done: 0, total: None };
        let smallest = Alphabet::choose(&options, &Counts::default(), &Watch::new(read, &mut |_| Ok(())))?;
        LearnedVocab::new(&options, &smallest)?;
        Ok(Self { counter: PieceCounter::new(&options)?, options, read })
    }

    /// Counts these texts. No token is learned across two of them.
    pub fn add_texts(&mut self, texts: &[Text], mut report: impl FnMut(Progress) -> Result<()>) -> Result<()> {
        let watch = Watch::new(self.read, &mut report);
        self.counter.add_texts(texts, |len| watch.advance(len))?;
        self.read = watch.progress();
        Ok(())
    }

    /// Counts all that these readers have left.
    pub fn add_files(
        &mut self,
        readers: Vec<&mut Reader>,
        mut report: impl FnMut(Progress) -> Result<()>,
    ) -> Result<()> {
        let watch = Watch::new(self.read, &mut report);
        self.counter.add_files(readers, &watch)?;
        self.read = watch.progress();
        Ok(())
    }

    /// Learns the vocabulary from all that was counted.
    pub fn finish(self, mut report: impl FnMut(Progress) -> Result<()>) -> Result<Trained> {
        let (mut options, watch) = (self.options, &Watch::new(self.read, &mut report));
        let mut counts = self.counter.finish(watch)?;
        if counts.is_empty() {
            return Err(invalid!("the corpus is empty: there is no text to learn from"));
        }
        if options.kind == Kind::WordPiece {
            options.max_word_length = Some(limit_words(&mut counts, options.max_word_length)?);
        }
        let options = &options;
        let alphabet = Alphabet::choose(options, &counts, watch)?;
        let words = Words::lay_out(counts, &alphabet, watch)?;
        let mut learned_vocab = LearnedVocab::new(options, &alphabet)?;
        let wanted = options.tokens_to_learn(alphabet.len());
        let (spec, learned) = if options.kind == Kind::Unigram {
            let pieces = unigram::learn(words, learned_vocab, wanted, options, watch)?;
            let learned = pieces.len() - alphabet.len();
            (pipeline::unigram(options, pieces)?, learned)
        } else {
            watch.begin(Stage::Merging, wanted)?;
            learned_vocab.grow(
                &mut Merger::new(words, wanted, options.threads),
                wanted,
                options.min_frequency,
                watch,
            )?;
            crate::memory::expect(64 * learned_vocab.tokens().len() + 4 * learned_vocab.tokens().items.len())?;
            (pipeline::merged(options, &learned_vocab)?, learned_vocab.merges().len())
        };
        Ok(Trained { spec, missing: wanted - learned })
    }
}

/// The length past which a word is unknown to WordPiece. It covers the corpus, unless the caller has `chosen` one.
fn limit_words(counts: &mut Counts, chosen: Option<usize>) -> Result<usize> {
    /// `tokenizers`, which reads the saved file, takes cubic time in a word's length.
    const MOST: usize = 1000;
    let Some(limit) = chosen else {
        return match counts.iter().map(|(word, _)| chars_in(word)).fold(options::WORD_CHARS, usize::max) {
            longest @ ..=MOST => Ok(longest),
            longest => Err(over_limit!(
                MOST,
                Some(longest),
                "the corpus has a word of {longest} characters, over WordPiece's limit of {MOST}; "
                "set " ["max_word_length"] ", past which words are unknown and nothing is learned from them, "
                "or use another model"
            )),
        };
    };
    counts.retain(|word| chars_in(word) <= limit);
    match counts.is_empty() {
        true => Err(argument!(
            "every word of the corpus is over the " ["max_word_length"] " of {limit} characters; raise it"
        )),
        false => Ok(limit),
    }
}

//! What the engine takes for granted in a [`Spec`], checked once.

use super::{Content, Matching, Model, Priority, Slot, Spec};
use crate::error::{excerpt, invalid, over_limit, unsupported};
use crate::{Result, limits};

pub(crate) fn check(spec: &Spec) -> Result<()> {
    let stages = spec.normalizers.len().max(spec.pre_tokenizers.len()).max(spec.decoders.as_ref().map_or(0, Vec::len));
    if stages > limits::STAGES {
        let limit = limits::STAGES;
        return Err(over_limit!(
            limit,
            Some(stages),
            "the pipeline has {stages} stages of one kind, over the limit of {limit}"
        ));
    }
    if let Some(id) = spec.model.unknown().filter(|&id| spec.vocab.token(id).is_none()) {
        return Err(invalid!("the unknown token has the ID {id}, which is not in the vocabulary"));
    }
    if !spec.is_byte_level()
        && let Some((_, token)) = spec.vocab.iter().find(|(_, token)| str::from_utf8(token).is_err())
    {
        return Err(invalid!("the token {} is not UTF-8", excerpt(token)));
    }
    if spec.template.single.iter().any(|slot: &Slot| slot.content == Content::Second) {
        return Err(invalid!("the template for one text names a second text"));
    }
    if spec.added.iter().any(|token| token.matching == Matching::LongestFirst)
        && spec.added.iter().any(|token| token.single_word)
    {
        return Err(unsupported!("single_word among added tokens that match longest first"));
    }
    let scored = |count: usize, all_finite: bool| match count == spec.vocab.len() && all_finite {
        true => Ok(()),
        false => Err(invalid!("the model needs one finite score for each token")),
    };
    if matches!(spec.model, Model::Unigram(_) | Model::WordPiece(_))
        && let Some((_, token)) = spec.vocab.iter().find(|(_, token)| token.len() > limits::MATCHED_BYTES)
    {
        let (name, limit) = (excerpt(token), limits::MATCHED_BYTES);
        return Err(over_limit!(limit, Some(token.len()), "the token {name} is over the limit of {limit} bytes"));
    }
    match &spec.model {
        Model::Bpe(bpe) if bpe.prefix.len().max(bpe.suffix.len()) > limits::AFFIX_BYTES => {
            let (size, limit) = (bpe.prefix.len().max(bpe.suffix.len()), limits::AFFIX_BYTES);
            Err(over_limit!(limit, Some(size), "the subword prefix or suffix is over the limit of {limit} bytes"))
        }
        Model::Bpe(bpe) if bpe.prefix.len() + bpe.suffix.len() > 0 && !matches!(bpe.priority, Priority::List(_)) => {
            Err(unsupported!("a subword prefix or suffix without a merge list"))
        }
        Model::Bpe(bpe) => match &bpe.priority {
            Priority::List(merges) if merges.len() > limits::VOCAB_ENTRIES => {
                let limit = limits::VOCAB_ENTRIES;
                Err(over_limit!(limit, Some(merges.len()), "the merge list is over the limit of {limit} entries"))
            }
            Priority::List(merges) => {
                match merges.as_flattened().iter().find(|&&id| spec.vocab.index_of(id).is_none()) {
                    Some(id) => Err(invalid!("a merge names the ID {id}, which is not in the vocabulary")),
                    None => Ok(()),
                }
            }
            Priority::Score(scores) => scored(scores.len(), scores.iter().all(|score| score.is_finite())),
            Priority::Rank => Ok(()),
        },
        Model::Unigram(unigram) => scored(unigram.scores.len(), unigram.scores.iter().all(|score| score.is_finite())),
        Model::WordPiece(_) | Model::WordLevel { .. } => Ok(()),
    }
}

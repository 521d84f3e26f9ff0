//! Adding tokens to a finished tokenizer, as transformers' `add_tokens` and `add_special_tokens` do.

use foldhash::HashMap;

use super::added::Added;
use crate::Result;
use crate::error::{argument, excerpt};
use crate::normalize::Normalizer;
use crate::spec::{AddedToken, Matching, Spec, TokenStrings};
use crate::tables::memory;

/// A copy of `spec` with these tokens, each with whether it is special. A new one gets the ID after the highest.
///
/// One that the tokenizer has keeps its ID. If it is an added token already, it changes only to become special.
pub fn with_tokens(spec: &Spec, tokens: Vec<(String, bool)>) -> Result<Spec> {
    memory::expect(4 * spec.size() + 256 * tokens.len())?;
    let mut added = spec.added.clone();
    let mut places: HashMap<_, _> = added.iter().map(|token| token.content.clone()).zip(0..).collect();
    let strings = TokenStrings::new(&spec.vocab, spec.is_byte_level());
    let mut free_ids = (spec.max_id()..=u32::MAX).skip(1);
    let mut reused = Vec::new();
    for (content, special) in tokens {
        if let Some(&place) = places.get(&content) {
            let own: &mut AddedToken = &mut added[place];
            if special && !own.special {
                *own = AddedToken::special(content, own.id);
            }
            continue;
        }
        let in_model = strings.id(&content);
        let id = in_model.or_else(|| free_ids.next()).ok_or_else(|| {
            let name = excerpt(&content);
            argument!("there is no ID left for {name}, since the tokenizer has the highest one already")
        })?;
        reused.extend(in_model.map(|_| added.len()));
        places.insert(content.clone(), added.len());
        added.push(Added { content, special, ..Added::default() }.numbered(id));
    }
    let normalizer = Normalizer::new(if reused.is_empty() { &[] } else { &spec.normalizers }, true)?;
    reused.into_iter().try_for_each(|place| check_same_text(spec, &normalizer, &added[place]))?;
    Ok(Spec { added, ..spec.clone() })
}

/// A token that is spelled like one of the model's takes its ID, so the two must stand for the same text. In
/// transformers, `é` takes the ID of the byte E9 in a byte-level model, and is lost in decoding.
fn check_same_text(spec: &Spec, normalizer: &Normalizer, token: &AddedToken) -> Result<()> {
    let AddedToken { content, id, matching, .. } = token;
    let matched = if *matching == Matching::Normalized { normalizer.normalized(content)? } else { content.clone() };
    let own = spec.vocab.token(*id).unwrap_or_default();
    // BERT's normalizer puts spaces around Han characters, which changes no word.
    if own.trim_ascii() == matched.as_bytes().trim_ascii() {
        return Ok(());
    }
    let name = excerpt(content);
    Err(argument!(
        "{name} cannot be added: it is how the vocabulary spells the ID {id}, which stands for other text than the added \
         token would; leave it out"
    ))
}

//! Adding the tokens that a folder's settings list or give a role, and those that the caller names.

use foldhash::{HashMap, HashSet};

use super::Format;
use super::added::Added;
use crate::Result;
use crate::error::{argument, excerpt, invalid};
use crate::spec::{AddedToken, Matching, Spec, TokenStrings};

/// Which ID a token gets if the tokenizer lacks it.
#[derive(Clone, Copy, PartialEq)]
pub enum Numbering {
    /// The next free one, as in transformers. The ID that the settings state does not count.
    Next,
    /// The next free one, and the settings must not state another.
    NextAsStated,
    /// The one that the settings state, or else the next free one.
    Stated,
    /// The one that the settings state. Where they state none, the token is left out.
    OnlyStated,
    /// As `OnlyStated`, and a token is also left out if it conflicts with the file, which has the last word.
    FileWins,
}

pub struct TokenAdder {
    pub numbering: Numbering,
    /// Whether the spec follows sentencepiece, which normalizes a text only after its added tokens are cut out.
    pub is_sentencepiece: bool,
    /// The first ID after the vocabulary file's own.
    next: u32,
}

impl TokenAdder {
    pub fn new(spec: &Spec, numbering: Numbering, is_sentencepiece: bool) -> Self {
        let added = spec.added.iter().map(|token| token.id.saturating_add(1));
        Self { numbering, is_sentencepiece, next: added.fold(spec.vocab.len() as u32, u32::max) }
    }

    /// With `overrides`, a token that is added already takes the flags that it has in `tokens`. Where `tokens` has
    /// one text with several sets of flags, the last new set counts, as in transformers.
    pub fn add(&mut self, spec: &mut Spec, tokens: impl IntoIterator<Item = Added>, overrides: bool) -> Result<()> {
        let mut places: HashMap<_, _> = spec.added.iter().map(|token| token.content.clone()).zip(0..).collect();
        let mut ids: HashSet<_> = spec.added.iter().map(|token| token.id).collect();
        let strings = TokenStrings::new(&spec.vocab, spec.is_byte_level());
        let (first_new, mut seen) = (spec.added.len(), HashSet::default());
        let is_new =
            |it: &Added| seen.insert((it.content.clone(), it.single_word, it.lstrip, it.rstrip, it.normalized));
        for token in tokens.into_iter().filter(|token| !token.content.is_empty()).filter(is_new) {
            if let Some(&place) = places.get(&token.content) {
                let own: &mut AddedToken = &mut spec.added[place];
                let is_user_defined = self.is_sentencepiece && !own.special && !token.special;
                if (overrides || place >= first_new) && self.numbering != Numbering::FileWins && !is_user_defined {
                    *own = AddedToken { special: own.special || token.special, ..self.numbered(token, own.id) };
                }
                continue;
            }
            let in_model = strings.id(&token.content);
            let Some(id) = self.id_for(&token, in_model)? else { continue };
            if ids.contains(&id) || in_model.map_or(spec.vocab.token(id).is_some(), |own| own != id) {
                match conflict(spec, &token.content, id) {
                    _ if self.numbering == Numbering::FileWins => continue,
                    Some(conflict) => return Err(invalid!("{conflict}")),
                    None => {}
                }
            }
            // Text must meet the model's own pieces as it does in sentencepiece.
            if self.is_sentencepiece && self.numbering == Numbering::Stated && in_model.is_some() && !token.special {
                continue;
            }
            places.insert(token.content.clone(), spec.added.len());
            ids.insert(id);
            self.next = self.next.max(id.saturating_add(1));
            spec.added.push(self.numbered(token, id));
        }
        Ok(())
    }

    fn id_for(&self, token: &Added, in_model: Option<u32>) -> Result<Option<u32>> {
        let natural = in_model.unwrap_or(self.next);
        Ok(match (self.numbering, token.id) {
            (Numbering::NextAsStated, Some(stated)) if stated != natural => {
                let name = excerpt(&token.content);
                return Err(invalid!(
                    "{name} cannot have the ID {stated}: its class would give it {natural}; \
                     correct the ID, or add the model's tokenizer.json"
                ));
            }
            (Numbering::Next | Numbering::NextAsStated, _) | (Numbering::Stated, None) => Some(natural),
            (_, stated) => stated.or(in_model),
        })
    }

    fn numbered(&self, token: Added, id: u32) -> AddedToken {
        let token = token.numbered(id);
        if self.is_sentencepiece { AddedToken { matching: Matching::Raw, ..token } } else { token }
    }
}

/// Adds the caller's special tokens.
pub fn add_special_tokens(spec: &mut Spec, tokens: Vec<(String, u32)>, format: Format) -> Result<()> {
    let tokens = tokens.into_iter().map(|(content, id)| AddedToken::special(content, id));
    if format == Format::Ranks {
        // tiktoken's rules, by which two names may share an ID.
        spec.added.extend(tokens);
        return Ok(());
    }
    for token in tokens {
        if let Some(conflict) = conflict(spec, &token.content, token.id) {
            return Err(argument!("{conflict}; give it another ID in "["special_tokens"]));
        }
        spec.added.retain(|other| other.id != token.id);
        spec.added.push(token);
    }
    Ok(())
}

/// Why a token cannot be added: the tokenizer has its text or its ID already, other than as this very pair.
fn conflict(spec: &Spec, content: &str, id: u32) -> Option<String> {
    let name = excerpt(content);
    match (spec.token_to_id(content), spec.id_to_token(id)) {
        (Some(own), _) if own != id => Some(format!("{name} cannot have the ID {id}: the vocabulary has it as {own}")),
        (None, Some(owner)) => Some(format!("{name} cannot have the ID {id}, which belongs to {}", excerpt(owner))),
        _ => None,
    }
}

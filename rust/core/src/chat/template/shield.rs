//! Encodes a template's output so that the caller's text stays text.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Range;

use super::markers::{self, is_whitespace, names_a_role};
use super::rendered::{Guard, Rendered};
use super::rendering::Template;
use crate::chat::data::quoted;
use crate::spec::AddedToken;
use crate::{Error, Input, Policy, Result, Tokenizer};

/// The added tokens that are not special, and yet mean something to one template.
pub struct Shield {
    /// Those with which it opens turns. They match in no text of the caller's.
    turn_markers: BTreeSet<u32>,
    /// All that it spells. They match in no text of a user or a tool.
    markers: BTreeSet<u32>,
}

/// The tokens that were met while a text was encoded, other than special ones and whitespace.
#[derive(Default)]
pub struct Sightings {
    /// In the template's own text. It may have built a token that its source does not spell.
    own: BTreeSet<u32>,
    /// In the text of a user or a tool, where they were let through.
    admitted: BTreeSet<u32>,
    refused: BTreeSet<u32>,
}

impl Sightings {
    /// Whether a token was let through that has proved to be one of the template's.
    pub fn show_a_leak(&self) -> bool {
        !self.own.is_disjoint(&self.admitted)
    }
}

impl Shield {
    pub fn new(tokenizer: &Tokenizer, template: &Template) -> Result<Self> {
        let ordinary =
            Vec::from_iter(tokenizer.spec().added.iter().filter(|token| !token.special && !is_whitespace(token)));
        let (mut spelled, literals) = (Vec::new(), template.vocabulary().literals.iter().map(|literal| &**literal));
        if !ordinary.is_empty() {
            for literal in literals.chain(template.named_tokens.values().map(String::as_str)) {
                match tokenizer.encoder().encode(literal, &Policy::allow_all(), &mut spelled) {
                    // A string that the vocabulary cannot spell is no fault until it is written.
                    Ok(()) | Err(Error::Invalid(_)) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        let spelled = BTreeSet::from_iter(spelled);
        let markers = ordinary.iter().filter(|token| spelled.contains(&token.id) || names_a_role(token));
        Ok(Self {
            markers: markers.map(|token| token.id).collect(),
            turn_markers: markers::openers(template, tokenizer.spec()),
        })
    }

    /// Whether a token may match in a range of the output. `built` are further tokens of the template's.
    pub fn admits(&self, token: &AddedToken, guard: Guard, built: &BTreeSet<u32>, sightings: &mut Sightings) -> bool {
        if token.special || is_whitespace(token) {
            return guard == Guard::None || !token.special;
        }
        let is_marker = || self.markers.contains(&token.id) || built.contains(&token.id);
        let (is_admitted, seen) = match guard {
            Guard::None => (true, &mut sightings.own),
            _ if self.turn_markers.contains(&token.id) => (false, &mut sightings.refused),
            Guard::Control => return true,
            Guard::Strict if is_marker() => (false, &mut sightings.refused),
            Guard::Strict => (true, &mut sightings.admitted),
        };
        seen.insert(token.id);
        is_admitted
    }

    /// Gives `encode` the whole output, shielded. That is one pass, unless the template builds a token that a user has
    /// spelled too.
    pub fn encode<T>(
        &self,
        tokenizer: &Tokenizer,
        rendered: &Rendered,
        mut encode: impl FnMut(Input) -> Result<T>,
    ) -> Result<T> {
        let mut pass = |built: &BTreeSet<u32>| {
            let sightings = RefCell::default();
            let gate = |token: &AddedToken, range: Range<usize>| {
                self.admits(token, rendered.guard(range), built, &mut sightings.borrow_mut())
            };
            encode(Input::shielded(&rendered.text, &gate)).map(|encoded| (encoded, sightings.take()))
        };
        let (mut encoded, mut sightings): (_, Sightings) = pass(&BTreeSet::new())?;
        if sightings.show_a_leak() {
            (encoded, sightings) = pass(&sightings.own)?;
        }
        check_refused(tokenizer, &sightings).map(|()| encoded)
    }

    pub fn count(&self, tokenizer: &Tokenizer, rendered: &Rendered) -> Result<usize> {
        self.encode(tokenizer, rendered, |input| tokenizer.encoder().count(input, &Policy::allow_all()))
    }
}

/// Refusing to match a token is of no use if the model makes the same token from its text.
pub fn check_refused(tokenizer: &Tokenizer, sightings: &Sightings) -> Result<()> {
    if sightings.refused.is_empty() {
        return Ok(());
    }
    for token in tokenizer.spec().added.iter().filter(|token| sightings.refused.contains(&token.id)) {
        let mut ids = Vec::new();
        tokenizer.encoder().encode(Input::shielded(&token.content, &|_, _| false), &Policy::allow_all(), &mut ids)?;
        if ids.contains(&token.id) {
            let problem = format!("a message spells the template's marker {}", quoted(&token.content));
            let advice = "this tokenizer has no other tokens for that text; remove it from the message";
            return Err(Error::Template(format!("{problem}, and {advice}").into()));
        }
    }
    Ok(())
}

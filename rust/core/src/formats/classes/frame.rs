//! The tokens that a class puts around a text.

use std::collections::BTreeMap;

use super::class::Class;
use crate::Result;
use crate::error::invalid;
use crate::formats::settings::Settings;
use crate::spec::{Content, Slot, Spec, Template};

/// Gives `spec` the class's frame, if the class has one of its own. `roles` has each role's token.
///
/// A frame that a tokenizer.json has already stays, unless it lacks a token that the settings name for it.
pub fn frame(spec: &mut Spec, class: &Class, settings: &Settings, roles: &BTreeMap<String, String>) -> Result<()> {
    let Some([single, pair]) = class.frame else { return Ok(()) };
    let id_of = |role: &str| spec.token_to_id(roles.get(role)?);
    let is_contradicted = |(role, _): (String, u32)| {
        settings.mentions(&role) && id_of(&role).is_some_and(|id| spec.template.ids().all(|own| own != id))
    };
    if spec.template.ids().next().is_some() && !parts(pair).any(is_contradicted) {
        return Ok(());
    }
    let slot = |(role, type_id): (String, u32)| {
        let content = match role.as_str() {
            "A_token" => Content::First,
            "B_token" => Content::Second,
            _ => Content::Token(id_of(&role).ok_or_else(|| {
                invalid!(
                    "the class {:?} frames each text with its {role}, but the settings turn that off",
                    class.name()
                )
            })?),
        };
        Ok(Slot { content, type_id })
    };
    let slots = |frame| parts(frame).map(slot).collect::<Result<_>>();
    spec.template = Template { single: slots(single)?, pair: slots(pair)? };
    Ok(())
}

/// Each part of a frame in the table, under the name of its setting, with its type ID.
fn parts(frame: &str) -> impl Iterator<Item = (String, u32)> {
    frame.split(' ').map(|part| {
        let (role, type_id) = part.split_once(':').unwrap_or((part, "0"));
        (format!("{role}_token"), type_id.parse().expect("the table's type IDs are numbers"))
    })
}

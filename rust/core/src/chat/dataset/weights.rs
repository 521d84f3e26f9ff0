//! The keys with which data sets leave an answer out of the loss.

use crate::Result;
use crate::chat::{Chat, Data, Prepared};
use crate::error::invalid;

/// Each key, with the value by which it says that its message is trained on.
const SWITCHES: [(&str, bool); 6] =
    [("weight", true), ("train", true), ("training", true), ("loss", true), ("loss_mask", true), ("masked", false)];
/// These say more than yes or no for the whole message.
const FINER: [&str; 3] = ["train_detail", "training_detail", "loss_scale"];

/// Removes these keys from a message. Gives whether they say that it is an answer which is not to be trained on.
pub fn take(message: &mut Data, position: usize) -> Result<bool> {
    if let Some(key) = FINER.into_iter().find(|key| message.get(key).is_some()) {
        return Err(invalid!("messages[{position}] has {key}, which is not read; give it a weight of 0 or 1 instead"));
    }
    let (is_answer, mut is_untrained) = (message.text("role") == Some("assistant"), false);
    for (key, yes) in SWITCHES {
        let is_trained = match message.get(key) {
            None => continue,
            Some(Data::Bool(true) | Data::Int(1) | Data::Float(1.0)) => yes,
            Some(Data::Bool(false) | Data::Int(0) | Data::Float(0.0)) => !yes,
            Some(_) => return Err(invalid!("messages[{position}].{key} must be 0 or 1, since a mask holds no more")),
        };
        if is_trained && !is_answer {
            return Err(invalid!(
                "messages[{position}].{key} asks for training on it, but the mask is for the assistant's; remove the key"
            ));
        }
        is_untrained |= is_answer && !is_trained;
        if let Data::Dict(entries) = message {
            entries.retain(|(name, _)| name.as_text() != Some(key));
        }
    }
    Ok(is_untrained)
}

/// Takes the messages with the sorted indices `untrained` out of the mask.
pub fn unmask(prepared: &mut Prepared, chat: &Chat, untrained: &[u32]) -> Result<()> {
    if untrained.is_empty() {
        return Ok(());
    }
    let tokens = prepared.assistant_mask.iter_mut().zip(&prepared.message_index);
    for (is_trained, message) in tokens.filter(|(is_trained, _)| **is_trained) {
        let Some(answer) = message.filter(|&index| chat.messages[index as usize].is_answer()) else {
            return Err(invalid!(
                "an answer is not to be trained on, but the template leaves in doubt which tokens are its"
            ));
        };
        *is_trained = untrained.binary_search(&answer).is_err();
    }
    Ok(())
}

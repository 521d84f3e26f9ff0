//! Refusals that say what to do instead.

use std::fmt::Display;

use crate::Error;

/// As `unsupported!`, with the `fix` after the cause.
pub fn refuse(setting: impl Display, fix: &str) -> Error {
    let message = format!("{setting} is not supported; {fix}").into();
    Error::Unsupported { setting: Some(setting.to_string().into()), message }
}

/// The error for a part of a tokenizer for which llama.cpp's IDs cannot be had.
pub fn inexact(setting: impl Display) -> Error {
    refuse(setting, "load the tokenizer from the repository of the model that this file was converted from")
}

//! The versions of the format.

use super::fields::Noted;
use crate::Result;
use crate::error::{excerpt, unsupported};

#[derive(Clone, Copy, PartialEq)]
pub enum Version {
    /// Written by `tokenizers` up to 0.23. Published files have stray fields, which every release passes over.
    One,
    /// Written by `tokenizers` 1. The format may still grow, so an unknown field is taken to mean something.
    Two,
}

impl Version {
    pub fn new(stated: Option<&str>) -> Result<Self> {
        match stated {
            None | Some("1.0") => Ok(Self::One),
            Some("2.0") => Ok(Self::Two),
            Some(other) => Err(unsupported!("version {} of tokenizer.json", excerpt(other))),
        }
    }

    /// The object, unless it has a field that this version may not pass over.
    pub fn accept<T>(self, object: Noted<T>, owner: &str, harmless: &[&str]) -> Result<T> {
        match self {
            Self::One => Ok(object.known),
            Self::Two => object.strict(owner, harmless),
        }
    }
}

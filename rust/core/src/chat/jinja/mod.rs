//! Jinja as transformers runs it, with Python's results, limits on its work, and the origin of each character.
//!
//! [`parse`] turns a source into the tree of [`syntax`], and [`scopes`] gives each variable its place. [`machine`]
//! walks that tree. The other modules are Python's and Jinja's library, as far as chat templates need it.

mod access;
mod arguments;
mod casing;
mod comparing;
mod fault;
mod filters;
mod formatting;
mod functions;
mod machine;
mod meter;
mod methods;
mod numbers;
mod operators;
mod parse;
mod predicates;
mod printing;
mod scopes;
mod sequences;
mod strings;
mod syntax;
mod texts;
mod traced;
mod value;
mod vocabulary;

pub(super) use fault::Outcome;
pub(super) use machine::Settings;
pub(super) use meter::Meter;
pub(super) use printing::{JsonStyle, json_text, write_float};
pub(super) use texts::is_space;
pub(super) use traced::{Origin, Run, Str};
pub(super) use value::{Dict, List, ListKind, Value};
pub(super) use vocabulary::Vocabulary;

use self::machine::Output;
use crate::Result;

/// A compiled template.
pub(super) struct Program {
    root: syntax::Function,
    /// The variables that it takes from its caller, each with its slot in the root's frame.
    inputs: Vec<(Box<str>, u32)>,
    pub vocabulary: Vocabulary,
}

impl Program {
    pub fn new(source: &str) -> Result<Self> {
        parse::with_tree(source, |mut root| {
            let inputs = scopes::resolve(&mut root);
            Self { vocabulary: Vocabulary::of(&root, &inputs), root, inputs }
        })
    }

    /// Runs the template. `variable` gives the value of each name that the caller defines.
    pub fn render<'a>(
        &'a self,
        variable: impl Fn(&str) -> Option<Value<'a>>,
        meter: &'a Meter,
        settings: Settings,
    ) -> Result<Output> {
        Ok(machine::run(&self.root, &self.inputs, variable, meter, settings)?)
    }
}

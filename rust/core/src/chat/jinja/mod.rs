//! Jinja as transformers runs it, with Python's results, limits on its work, and the origin of each character.
//!
//! [`parse`] turns a source into the tree of [`syntax`], and [`scopes`] gives each variable its place. [`machine`]
//! walks that tree. The other modules are Python's and Jinja's library, as far as chat templates need it.

mod access;
mod arguments;
mod casing;
mod containers;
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
mod traced;
mod value;
mod vocabulary;

pub(super) use containers::{Dict, List, ListKind};
pub(super) use machine::Settings;
pub(super) use meter::Meter;
pub(super) use printing::{JsonStyle, json_text, write_float};
pub(super) use strings::is_space;
pub(super) use traced::{Origin, Run, Str};
pub(super) use value::Value;
pub(super) use vocabulary::Vocabulary;

use self::machine::Output;
use crate::{Error, Result};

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
        Ok(machine::run(self, variable, meter, settings)?)
    }
}

/// An [`Error`] in a box. Every step of the evaluator returns a result, which this keeps as small as a value.
pub(super) struct Fault(Box<Error>);

pub(super) type Outcome<T> = Result<T, Fault>;

impl From<Error> for Fault {
    #[cold]
    fn from(error: Error) -> Self {
        Self(error.into())
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        *fault.0
    }
}

impl Fault {
    /// `verb` says what the template does with the chat. The reason may quote a message, so it is kept short.
    #[cold]
    fn new(verb: &str, reason: &str) -> Self {
        let reason = &reason[..reason.floor_char_boundary(500)];
        Error::Template(format!("the chat template {verb} this chat: {reason}").into()).into()
    }
}

/// The failure of an operation, from the arguments that `format!` takes.
macro_rules! failure {
    ($($reason:tt)*) => { $crate::chat::jinja::Fault::new("fails on", &format!($($reason)*)) };
}
/// The failure of something that Jinja has, and that templates cannot use here.
macro_rules! unavailable {
    ($($what:tt)*) => { $crate::chat::jinja::failure!("{} is not available to chat templates", format!($($what)*)) };
}
use {failure, unavailable};

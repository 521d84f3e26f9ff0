//! Tools and calls of them, as OpenAI's API spells them.

use std::fmt::Display;
use std::sync::OnceLock;

use super::data::Data;
use super::jinja::is_space;
use crate::Result;
use crate::error::{argument, wrong_type};

/// A function that the model may call.
pub struct Tool {
    pub(super) given: Data,
    pub(super) size: usize,
}

impl Tool {
    /// Checks the tool that has this index in the caller's list. One in MCP's spelling gets OpenAI's.
    pub fn read(mut given: Data, index: usize) -> Result<Self> {
        let place = format_args!("tools[{index}]");
        let function = checked_function(&given, &place)?;
        check_text(function, "description", &place)?;
        if let (None, Some(schema)) = (function.get("parameters"), function.get("inputSchema")) {
            let described = ["name", "description"].map(|key| Some((key.into(), function.get(key)?.clone())));
            let function = described.into_iter().flatten().chain([("parameters".into(), schema.clone())]).collect();
            given = Data::dict([("type", "function".into()), ("function", Data::Dict(function))]);
        }
        match function_of(&given).get("parameters") {
            Some(parameters) => check_dict(parameters, &format_args!("{place}.parameters"))?,
            None if function_of(&given).entry("input_schema").is_some() => {
                return Err(argument!(
                    "{place} has input_schema; spell it as parameters, or pass the request to count_request"
                ));
            }
            None => {}
        }
        Ok(Self { size: given.size(), given })
    }

    pub(super) fn name(&self) -> &str {
        function_of(&self.given).text("name").unwrap_or_default()
    }

    pub(super) fn description(&self) -> &str {
        function_of(&self.given).text("description").unwrap_or_default()
    }

    pub(super) fn parameters(&self) -> Option<&Data> {
        function_of(&self.given).get("parameters")
    }
}

/// One of the assistant's calls.
pub(super) struct Call {
    pub given: Data,
    /// The arguments in the form that was not given, once that is needed.
    as_json: OnceLock<Result<String>>,
    as_object: OnceLock<Option<Data>>,
}

impl Call {
    pub fn read(given: &Data, place: &dyn Display) -> Result<Self> {
        let arguments = checked_function(given, place)?.get("arguments");
        if let Some(arguments) = arguments.filter(|arguments| arguments.as_text().is_none()) {
            check_dict(arguments, &format_args!("{place}.arguments"))?;
        }
        check_text(given, "id", place)?;
        Ok(Self { given: given.clone(), as_json: OnceLock::new(), as_object: OnceLock::new() })
    }

    pub fn id(&self) -> Option<&str> {
        self.given.text("id")
    }

    pub fn name(&self) -> &str {
        function_of(&self.given).text("name").unwrap_or_default()
    }

    fn arguments(&self) -> Option<&Data> {
        function_of(&self.given).get("arguments")
    }

    pub fn gives_object(&self) -> bool {
        matches!(self.arguments(), Some(Data::Dict(_)))
    }

    /// The arguments as a string. Models write an empty one for a function that takes none, and servers send `{}`.
    pub fn json(&self) -> Result<&str> {
        match self.arguments() {
            Some(Data::Text(text)) if !text.chars().all(is_space) => Ok(text),
            Some(object @ Data::Dict(_)) => {
                self.as_json.get_or_init(|| object.to_json([", ", ": "])).as_deref().map_err(Clone::clone)
            }
            _ => Ok("{}"),
        }
    }

    /// The arguments as a value, unless they are faulty JSON, which models do write.
    pub fn object(&self) -> Option<&Data> {
        if self.gives_object() {
            return self.arguments();
        }
        self.as_object.get_or_init(|| Data::from_json(self.json().ok()?.trim_matches(is_space))).as_ref()
    }

    pub fn has_arguments(&self) -> bool {
        match self.arguments() {
            Some(Data::Text(text)) => !text.chars().all(|c| is_space(c) || "{}".contains(c)),
            other => other.is_some_and(|object| !object.is_empty()),
        }
    }
}

/// A tool or a call has its function under that key, or is the function itself.
pub(super) fn function_of(given: &Data) -> &Data {
    given.entry("function").unwrap_or(given)
}

fn checked_function<'d>(given: &'d Data, place: &dyn Display) -> Result<&'d Data> {
    check_dict(given, place)?;
    if let Some(kind) = given.get("type").filter(|kind| kind.as_text() != Some("function")) {
        let kind = kind.quoted();
        return Err(argument!("{place} has the type {kind}, and only functions can be counted"));
    }
    let function = function_of(given);
    check_dict(function, &format_args!("{place}.function"))?;
    match check_text(function, "name", place)? {
        None | Some("") => Err(argument!("{place} has no name")),
        Some(_) => Ok(function),
    }
}

pub(super) fn check_dict(value: &Data, place: &dyn Display) -> Result<()> {
    let kind = value.type_name();
    if matches!(value, Data::Dict(_)) { Ok(()) } else { Err(wrong_type!("{place} must be a dict, not {kind}")) }
}

/// The field, which must be a string if it is there.
pub(super) fn check_text<'d>(fields: &'d Data, key: &str, place: &dyn Display) -> Result<Option<&'d str>> {
    let Some(value) = fields.get(key) else { return Ok(None) };
    let kind = value.type_name();
    value.as_text().map(Some).ok_or_else(|| wrong_type!("{place}.{key} must be a string, not {kind}"))
}

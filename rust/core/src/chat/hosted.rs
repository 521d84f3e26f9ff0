//! An estimate for OpenAI's hosted models, whose framing is not published.
//!
//! The overheads of messages are those of "How to count tokens with tiktoken" in the OpenAI Cookbook. Tools are written
//! out as these models are known to see them: as TypeScript declarations, at the end of the system message.

use super::{Chat, Check, Data, Ending, Message, Tool};
use crate::{Policy, Result, Tokenizer};

const PER_MESSAGE: usize = 3;
const PER_REPLY: usize = 3;
const PER_CALL: usize = 3;
const PER_NAME: usize = 1;
/// What stands above the declarations. Its words are not published, and the Cookbook's example gives its length.
const TOOLS_HEADING: usize = 5;

/// A generation of hosted models.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HostedModel {
    /// GPT-3.5 and GPT-4, with cl100k_base. They see only the descriptions of a tool and of its own parameters.
    Gpt4,
    /// GPT-4o and later, with o200k_base.
    Gpt4o,
}

impl HostedModel {
    pub(super) fn count_starts(
        self,
        tokenizer: &Tokenizer,
        chat: &Chat,
        lengths: &[usize],
        check: Check,
    ) -> Result<Vec<usize>> {
        let (mut encoder, plain) = (tokenizer.encoder(), Policy::default());
        let mut count = |text: &str| check().and_then(|()| encoder.count(text, &plain));
        let mut totals = vec![if chat.ending == Ending::Prompt { PER_REPLY } else { 0 }];
        if !chat.tools().is_empty() {
            let host = chat.messages.first().filter(|first| first.is_instruction()).map(|first| first.text());
            // The line ends before the heading can merge with the end of the system text.
            let opening = match host {
                Some(text) => count(&format!("{text}\n\n"))?.saturating_sub(count(text)?),
                None => PER_MESSAGE + count("system")?,
            };
            totals[0] += opening + TOOLS_HEADING + count(&self.declare(chat.tools())?)?;
        }
        for message in &chat.messages {
            totals.push(totals[totals.len() - 1] + count_message(message, &mut count)?);
        }
        Ok(lengths.iter().map(|&length| totals[length]).collect())
    }

    fn declare(self, tools: &[Tool]) -> Result<String> {
        let mut text = String::from("namespace functions {\n\n");
        for tool in tools {
            let schema = tool.parameters().unwrap_or(&Data::Null);
            // A schema refers to these by name, and each is written once.
            for (name, defined) in
                ["$defs", "definitions"].into_iter().filter_map(|key| schema.get(key)).flat_map(Data::entries)
            {
                text += &format!("{}type {} = {};\n\n", comment(defined), label(name)?, self.type_of(defined, 0)?);
            }
            text.extend(tool.description().lines().map(|line| format!("// {line}\n")));
            let parameters = match self.type_of(schema, 0)? {
                nothing if nothing == "object" || nothing == "any" => String::new(),
                parameters => format!("_: {}{parameters}", self.inner_comment(schema)),
            };
            text += &format!("type {} = ({parameters}) => any;\n\n", tool.name());
        }
        Ok(text + "} // namespace functions")
    }

    /// `depth` is the number of objects around the schema.
    fn type_of(self, schema: &Data, depth: usize) -> Result<String> {
        let joined = |items: &[Data], write: &dyn Fn(&Data) -> Result<String>, between| {
            Ok(items.iter().map(write).collect::<Result<Vec<_>>>()?.join(between))
        };
        let inner = |schema: &Data| Ok(self.inner_comment(schema) + &self.type_of(schema, depth)?);
        if let Some(variants) = ["anyOf", "oneOf"].into_iter().find_map(|key| schema.list(key)) {
            let own = schema.get("properties").map(|_| self.of_kind("object", schema, depth)).transpose()?;
            return Ok(own.map(|own| own + " & ").unwrap_or_default() + &joined(variants, &inner, " | ")?);
        }
        // As in Harmony, a constant that has a type is shown as that type.
        let constant = schema.entry("const").filter(|_| schema.get("type").is_none());
        match (schema.list("allOf"), schema.list("enum"), constant, schema.text("$ref")) {
            (Some(all), ..) => joined(all, &inner, " & "),
            (_, Some(choices), ..) => joined(choices, &compact, " | "),
            (.., Some(only), _) => compact(only),
            (.., Some(path)) => Ok(path.rsplit('/').next().unwrap_or(path).into()),
            _ => match schema.list("type") {
                Some(kinds) => {
                    // Each is written once, or nested schemas that repeat a type would grow exponentially.
                    let known = ["object", "array", "string", "number", "integer", "boolean", "null"].map(Data::from);
                    let kinds = Vec::from_iter(known.into_iter().filter(|kind| kinds.contains(kind)));
                    joined(&kinds, &|kind| self.of_kind(kind.as_text().unwrap_or_default(), schema, depth), " | ")
                }
                None => {
                    let implied = [("properties", "object"), ("items", "array")]
                        .into_iter()
                        .find(|it| schema.get(it.0).is_some());
                    self.of_kind(schema.text("type").or(implied.map(|it| it.1)).unwrap_or("any"), schema, depth)
                }
            },
        }
    }

    fn of_kind(self, kind: &str, schema: &Data, depth: usize) -> Result<String> {
        let inner = |schema: &Data| Result::<_>::Ok(self.inner_comment(schema) + &self.type_of(schema, depth)?);
        Ok(match (kind, schema.get("properties").filter(|properties| !properties.is_empty())) {
            ("object", Some(properties)) => {
                let required = schema.list("required").unwrap_or_default().iter().filter_map(Data::as_text);
                let (required, indent) = (foldhash::HashSet::from_iter(required), "  ".repeat(depth));
                let mut text = String::from("{\n");
                for (name, property) in properties.entries() {
                    let name = label(name)?;
                    let remark = if depth == 0 { comment(property) } else { self.inner_comment(property) };
                    let (mark, kind) =
                        (if required.contains(&*name) { "" } else { "?" }, self.type_of(property, depth + 1)?);
                    let default = property.entry("default").map(compact).transpose()?;
                    let default = default.map(|value| format!(" // default: {value}")).unwrap_or_default();
                    text += &format!("{remark}{indent}{name}{mark}: {kind},{default}\n");
                }
                text + "}"
            }
            ("object", None) => match schema.get("additionalProperties") {
                Some(values @ Data::Dict(_)) => format!("Record<string, {}>", inner(values)?),
                _ => "object".into(),
            },
            ("array", _) => match schema.list("prefixItems").or(schema.list("items")) {
                Some(items) => format!("[{}]", items.iter().map(inner).collect::<Result<Vec<_>>>()?.join(", ")),
                None => schema.get("items").map_or(Ok("any".into()), inner)? + "[]",
            },
            ("integer", _) => "number".into(),
            _ => kind.into(),
        })
    }

    fn inner_comment(self, schema: &Data) -> String {
        if self == Self::Gpt4 { String::new() } else { comment(schema) }
    }
}

fn count_message(message: &Message, count: &mut impl FnMut(&str) -> Result<usize>) -> Result<usize> {
    let author = match message.name() {
        // A result is headed by its function's name, in place of a role.
        Some(name) if message.is_result() => count(name)?,
        Some(name) => count(message.role())? + PER_NAME + count(name)?,
        None => count(message.role())?,
    };
    let texts = message.texts()?.into_iter().map(count).sum::<Result<usize>>()?;
    Ok(PER_MESSAGE + author + texts + PER_CALL * message.calls.len())
}

fn comment(schema: &Data) -> String {
    schema.text("description").unwrap_or_default().lines().map(|line| format!("// {line}\n")).collect()
}

fn compact(value: &Data) -> Result<String> {
    value.to_json([",", ":"])
}

fn label(key: &Data) -> Result<String> {
    key.as_text().map_or_else(|| compact(key), |text| Ok(text.into()))
}

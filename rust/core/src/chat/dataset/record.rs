//! The fields of a record that make up its chat. Each one that bears on it is followed, or refused by name.

use foldhash::HashSet;

use super::sharegpt;
use crate::chat::Data;
use crate::chat::data::quoted;
use crate::chat::json::JsonReader;
use crate::error::{invalid, message};
use crate::{Error, Result};

const MESSAGES: [&str; 2] = ["messages", "conversations"];
const SYSTEM: [&str; 2] = ["system", "system_prompt"];
const VARIABLES: &str = "chat_template_kwargs";
const MEDIA: [&str; 6] = ["image", "images", "audio", "audios", "video", "videos"];
const OTHERS: [&str; 5] = ["tools", "documents", VARIABLES, "functions", "weight"];
/// Where data sets keep a last answer apart from the messages.
const ANSWERS: [&str; 5] = ["response", "completion", "output", "answer", "chosen"];
/// Variables that come from the chat itself, or from its being for training.
const RESERVED: [&str; 4] = ["messages", "tools", "add_generation_prompt", "continue_final_message"];

/// A record's chat, spelled as in OpenAI's API and not yet checked.
pub struct Record {
    /// A message that is to go before the others.
    pub system: Option<Data>,
    pub messages: Vec<Data>,
    pub tools: Vec<Data>,
    pub variables: Vec<(String, Data)>,
    pub documents: Option<Data>,
}

/// The fields to look at, where `field` holds the messages and the format reads these variables.
pub fn fields<'a>(field: Option<&'a str>, variables: impl Iterator<Item = &'a str>) -> Vec<String> {
    let messages = field.map_or(MESSAGES.into(), |field| vec![field]);
    let settings = variables.filter(|name| !RESERVED.contains(name));
    messages
        .into_iter()
        .chain(SYSTEM)
        .chain(OTHERS)
        .chain(MEDIA)
        .chain(ANSWERS)
        .chain(settings)
        .map(String::from)
        .collect()
}

/// The entries of a JSON object, last first: of two with one name, the last counts.
pub fn named(object: Data) -> impl Iterator<Item = (String, Data)> {
    let entries = if let Data::Dict(entries) = object { entries } else { Vec::new() };
    entries.into_iter().rev().filter_map(|(key, value)| Some((key.as_text()?.to_owned(), value)))
}

impl Record {
    /// `fields` are those of [`fields`] that the record has.
    pub fn read(
        mut fields: Vec<(&str, Data)>,
        field: Option<&str>,
        allows_loss: bool,
        reader: &mut JsonReader,
    ) -> Result<Self> {
        // A table gives each row all columns, and leaves those empty that the row has no use for.
        fields.retain(|(_, value)| !value.is_empty() || matches!(value, Data::Bool(_) | Data::Int(_)));
        let mut take = |name: &str| Some(fields.swap_remove(fields.iter().position(|(key, _)| *key == name)?).1);
        let mut messages = list(find_messages(field, &mut take)?, "messages", reader)?;
        let mut tools = take("tools").map_or(Ok(Vec::new()), |tools| list(tools, "tools", reader))?;
        if messages.iter().any(sharegpt::is_message) {
            tools = tools.into_iter().map(sharegpt::tool).collect();
        }
        for (position, message) in messages.iter_mut().enumerate() {
            sharegpt::respell(message, position, reader)?;
            refuse_repeated_keys(message, position)?;
            refuse_own_tools(message, position, allows_loss)?;
        }
        tools.iter().try_for_each(refuse_filled_gaps)?;
        // A chat with no answer at all is refused later, whatever is allowed.
        let is_answer = |message: &Data| message.text("role") == Some("assistant");
        let is_answered = messages.last().is_none_or(is_answer) || !messages.iter().any(is_answer);
        for name in ANSWERS {
            if take(name).is_some_and(|answer| answer.has_text()) && !is_answered && !allows_loss {
                return Err(Error::Invalid(message!(
                    "the last answer stands in the field {name:?}, which is not read; add it to the messages, or pass "
                        ["allow_loss=True"]
                )));
            }
        }
        let system = system_message(SYSTEM.map(&mut take), messages.first())?;
        let variables = take(VARIABLES).map_or(Ok(Vec::new()), |given| variables(reader.unquoted(given)?))?;
        let documents = take("documents");
        fields.iter().try_for_each(|(name, value)| refuse_other(name, value, allows_loss))?;
        Ok(Self { system, messages, tools, variables, documents })
    }
}

fn find_messages(field: Option<&str>, mut take: impl FnMut(&str) -> Option<Data>) -> Result<Data> {
    let problem = match field.map_or_else(|| MESSAGES.map(&mut take), |_| [None, None]) {
        [Some(messages), None] | [None, Some(messages)] => return Ok(messages),
        [Some(_), Some(_)] => "the record has both \"messages\" and \"conversations\"".into(),
        [None, None] => match field.map(|field| (field, take(field))) {
            Some((_, Some(messages))) => return Ok(messages),
            Some((field, None)) => format!("the record has no messages in a field {field:?}"),
            None => "the record has no messages in a field \"messages\" or \"conversations\"".into(),
        },
    };
    Err(Error::Invalid(message!("{problem}; name the field that holds the chat with "["field="])))
}

/// The list, and each of its items, may be stored as a string of JSON.
fn list(value: Data, name: &str, reader: &mut JsonReader) -> Result<Vec<Data>> {
    let items = match reader.unquoted(value).map_err(|error| error.within(format_args!("{name} is a string")))? {
        Data::Null => Vec::new(),
        Data::List(items) => items,
        other => return Err(invalid!("{name} must be a list, not {}", other.type_name())),
    };
    let read = |(index, item)| {
        reader.unquoted(item).map_err(|error| error.within(format_args!("{name}[{index}] is a string")))
    };
    items.into_iter().enumerate().map(read).collect()
}

/// Parsers of JSON disagree on which of the two counts.
fn refuse_repeated_keys(message: &Data, position: usize) -> Result<()> {
    let repeated = match message.entries() {
        [(first, _), (second, _)] => (first == second).then_some(first),
        entries => {
            let mut seen = HashSet::default();
            entries.iter().map(|(key, _)| key).find(|key| !seen.insert(key.as_text()))
        }
    };
    repeated.map_or(Ok(()), |key| Err(invalid!("messages[{position}] has {} twice", key.quoted())))
}

fn refuse_own_tools(message: &Data, position: usize, allows_loss: bool) -> Result<()> {
    if !allows_loss && ["tools", "functions"].iter().any(|key| message.get(key).is_some_and(Data::has_text)) {
        return Err(Error::Invalid(message!(
            "messages[{position}] has tools, which most templates would drop there; move them to the record's field \
             \"tools\", or pass "["allow_loss=True"]
        )));
    }
    Ok(())
}

/// No schema has a null for a parameter. It is left by a table that gave each tool the parameters of all, and then the
/// calls have each other's arguments too.
fn refuse_filled_gaps(tool: &Data) -> Result<()> {
    let parameters = tool.get("function").unwrap_or(tool).get("parameters").and_then(|schema| schema.get("properties"));
    match parameters.is_some_and(|all| all.entries().iter().any(|(_, schema)| *schema == Data::Null)) {
        true => Err(invalid!(
            "a tool has parameters that are null, as `datasets` writes them to JSON; save the data set as Parquet instead"
        )),
        false => Ok(()),
    }
}

/// The message for a system text that stands beside the messages, unless they begin with it.
fn system_message(given: [Option<Data>; 2], first: Option<&Data>) -> Result<Option<Data>> {
    let mut given = given.into_iter().flatten();
    let Some(text) = given.next() else { return Ok(None) };
    let own = first.filter(|first| matches!(first.text("role"), Some("system" | "developer")));
    if given.any(|other| other != text) || own.is_some_and(|own| own.get("content") != Some(&text)) {
        return Err(invalid!("the record has two system texts, in a field and elsewhere, that differ; keep one"));
    }
    Ok(own.is_none().then(|| Data::dict([("role", "system".into()), ("content", text)])))
}

fn variables(given: Data) -> Result<Vec<(String, Data)>> {
    if !matches!(given, Data::Dict(_) | Data::Null) {
        return Err(invalid!("{VARIABLES} must be a dict, not {}", given.type_name()));
    }
    let variables = Vec::from_iter(named(given));
    // A variable such as `bos_token` is the template's own text, so through it a record could write control tokens.
    match variables.iter().find(|(name, _)| RESERVED.contains(&&**name) || name.ends_with("_token")) {
        Some((name, _)) => Err(invalid!("{VARIABLES} has {}, which a record cannot set; remove it", quoted(name))),
        None => Ok(variables),
    }
}

fn refuse_other(name: &str, value: &Data, allows_loss: bool) -> Result<()> {
    Err(match (name, value) {
        ("weight", Data::Int(1) | Data::Float(1.0)) => return Ok(()),
        ("weight", _) => invalid!("the record has a weight other than 1, which a mask cannot hold; remove it"),
        ("functions", _) => invalid!("the record has the outdated functions; spell them as tools"),
        _ if MEDIA.contains(&name) && value.is_empty() => return Ok(()),
        _ if MEDIA.contains(&name) => invalid!("the record has the field {name:?}, and only text can be packed"),
        _ if allows_loss => return Ok(()),
        _ => Error::Invalid(message!(
            "the record's field {name:?} is a setting of the template; move it into {VARIABLES}, or to ignore it, pass "
                ["allow_loss=True"]
        )),
    })
}

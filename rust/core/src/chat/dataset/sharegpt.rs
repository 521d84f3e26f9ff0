//! ShareGPT's spelling of a chat, with the calls and results that LLaMA-Factory has added to it.

use std::mem;

use crate::Result;
use crate::chat::Data;
use crate::chat::json::JsonReader;

pub fn is_message(message: &Data) -> bool {
    message.get("from").is_some() && message.get("role").is_none()
}

/// Gives a message of `from` and `value` OpenAI's spelling. Any other stays as it is.
pub fn respell(message: &mut Data, position: usize, reader: &mut JsonReader) -> Result<()> {
    let (is_sharegpt, is_call) = (is_message(message), message.text("from") == Some("function_call"));
    let (true, Data::Dict(entries)) = (is_sharegpt, message) else { return Ok(()) };
    entries.retain(|(key, value)| *value != Data::Null || key.as_text() == Some("value"));
    for (key, value) in entries {
        match key.as_text() {
            Some("from") => {
                *key = "role".into();
                *value = value.as_text().and_then(role).map_or_else(|| value.clone(), Data::from);
            }
            Some("value") if is_call => {
                let place = format_args!("the call in messages[{position}]");
                let calls = match reader.unquoted(mem::replace(value, Data::Null)).map_err(|it| it.within(place))? {
                    Data::List(calls) => calls,
                    call => vec![call],
                };
                (*key, *value) = ("tool_calls".into(), Data::List(calls.into_iter().map(tool).collect()));
            }
            Some("value") => *key = "content".into(),
            _ => {}
        }
    }
    Ok(())
}

/// `None` for a speaker that is a role already, or is unknown.
fn role(speaker: &str) -> Option<&'static str> {
    match speaker {
        "human" => Some("user"),
        "gpt" | "chatgpt" | "bard" | "bing" | "model" | "function_call" => Some("assistant"),
        "observation" => Some("tool"),
        _ => None,
    }
}

/// A tool or a call. This format stores the bare function, and models were trained on it in OpenAI's wrapping.
pub fn tool(given: Data) -> Data {
    let is_bare = given.get("name").is_some() && ["type", "inputSchema"].iter().all(|key| given.get(key).is_none());
    if is_bare { Data::dict([("type", "function".into()), ("function", given)]) } else { given }
}

//! Reads what gpt-oss has written as a message of OpenAI's API.

use sha2::{Digest, Sha256};

use super::entries::{CHANNELS, Control, Controls};
use crate::chat::Data;
use crate::chat::data::quoted;
use crate::decode::Skip;
use crate::error::{argument, invalid};
use crate::{Error, Result, Tokenizer};

#[derive(Default)]
struct Header {
    channel: Option<String>,
    recipient: Option<String>,
}

fn malformed(problem: &str) -> Error {
    invalid!("the reply is not in the Harmony format: {problem}. Pass the IDs that follow the generation prompt")
}

/// `ids` follow the prompt's `<|start|>assistant`, or repeat it. They may break off anywhere.
pub fn parse(tokenizer: &Tokenizer, controls: &Controls, ids: &[u32]) -> Result<Data> {
    let text = |ids: &[u32]| text_of(tokenizer, ids);
    let (mut content, mut reasoning, mut calls) = (Vec::new(), Vec::new(), Vec::new());
    for (number, entry) in ids.split_inclusive(|&id| controls.ends_entry(id)).enumerate() {
        let is_whole = entry.last().is_some_and(|&id| controls.ends_entry(id));
        let mut entry = &entry[..entry.len() - usize::from(is_whole)];
        match entry.strip_prefix(&[controls.id(Control::Start)]) {
            Some(rest) => entry = rest,
            None if number == 0 => {}
            // A batch pads the replies that end early.
            None if !is_whole && text(entry)?.split("<|endoftext|>").all(str::is_empty) => break,
            None => return Err(malformed("a message does not begin with <|start|>")),
        }
        let end = entry.iter().position(|&id| id == controls.id(Control::Message));
        if end.is_none() && is_whole {
            return Err(malformed("a message ends before <|message|>"));
        }
        let header = read_header(&text(&entry[..end.unwrap_or(entry.len())])?, end.is_some())?;
        // A header that breaks off has nothing to give yet.
        let Some(end) = end else { break };
        let body = text(&entry[end + 1..])?;
        match (header.recipient, header.channel.as_deref()) {
            (Some(recipient), _) => calls.push((recipient, body)),
            (None, Some("analysis")) => reasoning.push(body),
            (None, _) => content.push(body),
        }
    }
    let mut message = vec![("role".into(), "assistant".into())];
    // With neither text nor calls, a null content would make it a message that no API takes back.
    let has_content = !content.is_empty() || calls.is_empty();
    message.push(("content".into(), if has_content { Data::Text(content.join("\n")) } else { Data::Null }));
    message.extend((!reasoning.is_empty()).then(|| ("reasoning_content".into(), Data::Text(reasoning.join("\n")))));
    if !calls.is_empty() {
        // Harmony has no IDs for calls. These are the same whenever the reply is.
        let digest = Sha256::digest(bytemuck::cast_slice::<_, u8>(ids));
        let stem = String::from_iter(digest[..8].iter().map(|byte| format!("{byte:02x}")));
        let calls = calls.into_iter().enumerate().map(|(index, (recipient, arguments))| {
            let name = recipient.strip_prefix("functions.").unwrap_or(&recipient);
            let function = Data::dict([("name", name.into()), ("arguments", Data::Text(arguments))]);
            let id = Data::Text(format!("call_{stem}_{index}"));
            Data::dict([("id", id), ("type", "function".into()), ("function", function)])
        });
        message.push(("tool_calls".into(), Data::List(calls.collect())));
    }
    Ok(Data::Dict(message))
}

/// To whom the last message among `ids` goes. It is an error if they end within a header, which nothing can close.
pub fn last_recipient(tokenizer: &Tokenizer, controls: &Controls, ids: &[u32]) -> Result<Option<String>> {
    let Some(start) = ids.iter().rposition(|&id| id == controls.id(Control::Start)) else { return Ok(None) };
    let Some(length) = ids[start..].iter().position(|&id| id == controls.id(Control::Message)) else {
        return Err(argument!(
            "the reply breaks off in a message's header; sample more of it, or pass only the first {start} IDs"
        ));
    };
    let header = read_header(&text_of(tokenizer, &ids[start + 1..start + length])?, true);
    Ok(header.ok().and_then(|header| header.recipient))
}

fn text_of(tokenizer: &Tokenizer, ids: &[u32]) -> Result<String> {
    Ok(String::from_utf8_lossy(&tokenizer.decoder()?.decode(ids, Skip::default())?).into_owned())
}

/// The recipient may stand before the channel or after it, and the type of the content comes last.
fn read_header(text: &str, is_whole: bool) -> Result<Header> {
    let spaced = text.replace("<|channel|>", " <|channel|>").replace("<|constrain|>", " <|constrain|>");
    let (mut header, mut words) = (Header::default(), spaced.split_whitespace().peekable());
    words.next_if_eq(&"assistant");
    while let Some(word) = words.next() {
        let may_be_cut = !is_whole && words.peek().is_none();
        if let Some(channel) = word.strip_prefix("<|channel|>") {
            if !CHANNELS.iter().any(|known| *known == channel || (may_be_cut && known.starts_with(channel))) {
                return Err(malformed(&format!("it has the channel {}", quoted(channel))));
            }
            header.channel = Some(channel.into());
        } else if let Some(recipient) = word.strip_prefix("to=") {
            header.recipient = Some(recipient.into());
        } else {
            let is_type = word.starts_with("<|constrain|>") || (header.recipient.is_some() && words.peek().is_none());
            let begins_recipient = may_be_cut && "to=".starts_with(word);
            if !is_type && !begins_recipient {
                return Err(malformed(&format!("a header holds {}", quoted(word))));
            }
        }
    }
    Ok(header)
}

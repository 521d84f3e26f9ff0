//! A few made-up messages, on which a template is tried to learn its habits.

use std::sync::Arc;

use crate::chat::{Data, Message, Tool};

pub const SYSTEM: &str = r#"{"role": "system", "content": "S"}"#;
pub const QUESTION: &str = r#"{"role": "user", "content": "Q"}"#;
pub const ANSWER: &str = r#"{"role": "assistant", "content": "A"}"#;
/// Mistral's templates insist on an ID of nine characters.
pub const CALL: &str = r#"{"role": "assistant", "content": "", "tool_calls":
    [{"id": "call00001", "type": "function", "function": {"name": "f", "arguments": "{\"k\": \"v\"}"}}]}"#;
pub const RESULT: &str = r#"{"role": "tool", "content": "R", "name": "f", "tool_call_id": "call00001"}"#;
const TOOL: &str = r#"{"type": "function", "function": {"name": "f", "description": "D", "parameters":
    {"type": "object", "properties": {"k": {"type": "string", "description": "D"}}, "required": ["k"]}}}"#;

pub fn messages(json: &[&str]) -> Vec<Arc<Message>> {
    let read = |(position, json): (_, &&str)| Message::read(Data::from_json(json)?, position, None).ok().map(Arc::new);
    json.iter().enumerate().map(read).collect::<Option<_>>().expect("they are valid")
}

pub fn tool() -> Tool {
    Data::from_json(TOOL).and_then(|tool| Tool::read(tool, 0).ok()).expect("it is valid")
}

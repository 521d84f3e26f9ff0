//! Finds what a template has dropped or garbled.

use std::ops::Range;

use super::rendered::{Rendered, SourceKind};
use crate::Error;
use crate::chat::data::quoted;
use crate::chat::jinja::{Vocabulary, is_space};
use crate::chat::tools::Call;
use crate::chat::{Chat, Data, Message};
use crate::error::message;

#[derive(Default)]
pub struct Losses {
    /// The indices of the messages of which no content is shown.
    missing: Vec<u32>,
    /// Those of them that may only have had nothing to show.
    pub doubtful: Vec<u32>,
    /// All else that is lost, in words.
    others: Vec<String>,
    /// Something is shown in a way that the model has never seen, which is worse than leaving it out.
    pub is_garbled: bool,
}

/// For each source, where in the output it is first seen.
fn first_seen(rendered: &Rendered) -> Vec<Option<Range<u32>>> {
    let (mut seen, mut start) = (vec![None; rendered.sources.len()], 0);
    for run in &rendered.runs {
        seen[run.origin.0 as usize].get_or_insert(start..run.end);
        start = run.end;
    }
    seen
}

impl Losses {
    /// Looks only at the messages that are `needed`, and at the tools if the first message is among those.
    pub fn of(chat: &Chat, needed: Range<usize>, rendered: &Rendered, vocabulary: &Vocabulary) -> Self {
        let (mut losses, seen, mut start) = (Self::default(), first_seen(rendered), 0);
        for sources in rendered.sources.chunk_by(|left, right| left.message == right.message) {
            let shown = sources.iter().map(|source| source.kind).zip(&seen[start..]);
            start += sources.len();
            match sources[0].message {
                Some(index) if index as usize >= needed.end => break,
                message if (message.unwrap_or(0) as usize) < needed.start => {}
                Some(index) => losses.note_message(&chat.messages[index as usize], index, shown, rendered, vocabulary),
                None => losses.others.extend(shown.filter_map(|shown| match shown {
                    (SourceKind::Tool(index), None) => {
                        Some(format!("the tool {}", quoted(chat.tools()[index as usize].name())))
                    }
                    _ => None,
                })),
            }
        }
        losses
    }

    fn note_message<'r>(
        &mut self,
        message: &Message,
        index: u32,
        sources: impl Iterator<Item = (SourceKind, &'r Option<Range<u32>>)>,
        rendered: &Rendered,
        vocabulary: &Vocabulary,
    ) {
        let (position, mut has_content, mut lacks_content, mut has_name) = (message.position(), false, false, false);
        let call = |index: u32| {
            format!("the call of {} in messages[{position}]", quoted(message.calls[index as usize].name()))
        };
        let (mut prints_parts, mut is_continued) = (false, false);
        for (kind, seen) in sources {
            match (kind, seen) {
                (SourceKind::Content { .. }, Some(_)) => has_content = true,
                (SourceKind::Cut, Some(_)) => is_continued = true,
                (SourceKind::Content { is_needed }, None) => lacks_content |= is_needed,
                (SourceKind::PartKeys, Some(run)) => {
                    // A template may well write the type of a part, but the key only comes with the whole dict.
                    prints_parts |= rendered.text[run.start as usize..run.end as usize].starts_with("type");
                }
                (SourceKind::Call(index), _) => {
                    has_name = seen.is_some();
                    self.others.extend((!has_name).then(|| call(index)));
                }
                (SourceKind::Arguments(index), _) if has_name => {
                    let given = &message.calls[index as usize];
                    let is_quoted = seen.as_ref().is_some_and(|run| is_quoted(given, &rendered.text, run));
                    self.is_garbled |= is_quoted;
                    if is_quoted || (seen.is_none() && given.has_arguments()) {
                        self.others.push(format!("the arguments of {}", call(index)));
                    }
                }
                _ => {}
            }
        }
        if prints_parts {
            self.is_garbled = true;
            self.others.push(format!("the parts of messages[{position}]"));
        }
        if has_content {
            self.others.extend(lacks_content.then(|| format!("a part of messages[{position}]")));
        } else if lacks_content || !(is_continued || message.is_instruction() || !message.calls.is_empty()) {
            self.missing.push(index);
            // Templates take reasoning out of an answer, and switches such as `/no_think` out of other messages.
            let words = || message.text().split(is_space).filter(|word| !word.is_empty());
            let is_switch = || !message.is_blank() && words().all(|word| vocabulary.literals.contains(word));
            if !lacks_content || (message.is_answer() && message.own_parts().next().is_none()) || is_switch() {
                self.doubtful.push(index);
            }
        }
    }

    /// Clears the doubtful messages that show in `filled`, where they have a plain word for their content.
    pub fn clear_doubts(&mut self, filled: &Rendered) {
        let shown = filled.sources.iter().zip(first_seen(filled));
        let shown = shown.filter(|(source, seen)| matches!(source.kind, SourceKind::Content { .. }) && seen.is_some());
        let shown = Vec::from_iter(shown.filter_map(|(source, _)| source.message));
        self.missing.retain(|index| self.doubtful.binary_search(index).and(shown.binary_search(index)).is_err());
    }

    pub fn count(&self) -> usize {
        self.missing.len() + self.others.len()
    }

    pub fn into_error(self, chat: &Chat) -> Error {
        let (more, messages) =
            (self.count().saturating_sub(5), self.missing.iter().map(|&at| &chat.messages[at as usize]));
        let messages =
            messages.map(|message| format!("the {} message messages[{}]", message.role(), message.position()));
        let names = Vec::from_iter(messages.chain(self.others).take(5)).join(", ");
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        Error::Template(message!(
            "the chat template would silently drop or garble {names}{more}; leave that out, pass " ["allow_loss=True"]
            " to go on without it as a server would, or pass a template that can show it as " ["chat_template="]
        ))
    }
}

/// A template that expects an object turns a string of JSON into JSON again, which the model has never seen.
fn is_quoted(call: &Call, text: &str, run: &Range<u32>) -> bool {
    let quoted = text.get((run.start as usize).wrapping_sub(1)..run.end as usize + 1);
    let quoted = quoted.filter(|quoted| quoted.starts_with('"') && quoted.contains('{'));
    quoted.and_then(Data::from_json).is_some_and(|unquoted| {
        call.json().is_ok_and(|json| json.trim_start().starts_with('{') && unquoted.as_text() == Some(json))
    })
}

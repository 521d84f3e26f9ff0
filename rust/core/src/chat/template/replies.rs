//! Where the assistant's reply ends in a template's output.

use std::ops::Range;

use super::markers::is_whitespace;
use super::rendered::{Rendered, SourceKind};
use crate::error::message;
use crate::spec::Spec;
use crate::{Error, Located, Result};

fn refusal(reason: &str) -> Error {
    Error::Template(message!(
        "the new messages cannot be appended, since the chat template {reason}; encode the whole chat with encode_chat"
    ))
}

/// The framing that closes the answer with this index, up to its last visible character. All later messages follow it.
pub fn closing_of_answer(rendered: &Rendered, answer: u32) -> Result<Range<usize>> {
    let spans = Vec::from_iter(rendered.spans());
    let is_new = |message: Option<u32>| message > Some(answer);
    let old = spans.iter().position(|span| is_new(span.round) || (is_new(span.source.message) && !span.is_framing()));
    let (old, new) = spans.split_at(old.unwrap_or(spans.len()));
    let Some(last) = old.iter().rposition(|span| span.round == Some(answer)) else {
        return Err(refusal("puts one of them before the answer, or does not show where the answer ends"));
    };
    let is_said = |kind| matches!(kind, SourceKind::Content { .. } | SourceKind::Arguments(_) | SourceKind::Reasoning);
    if new.iter().chain(&old[last + 1..]).any(|span| span.source.message == Some(answer) && is_said(span.source.kind)) {
        return Err(refusal("writes a part of the answer after them"));
    }
    let framing = old[..=last].iter().rev().take_while(|span| span.round == Some(answer) && span.is_framing());
    let end = old[last].range.end;
    let start = framing.last().map_or(end, |span| span.range.start);
    Ok(start..start + rendered.text[start..end].trim_end().len())
}

/// The indices of the added tokens with which `closing` ends, and of any whitespace between them.
pub fn closing_tokens(closing: Range<usize>, tokens: &Located, rendered: &Rendered, spec: &Spec) -> Range<usize> {
    let end = tokens.offsets.partition_point(|&[start, _]| start < closing.end);
    let mut first = end;
    for (at, &[start, end]) in tokens.offsets[..end].iter().enumerate().rev() {
        // A token's range may take in the whitespace of the text before it.
        let Some(visible) = rendered.text.get(start..end).map(|text| end - text.trim_start().len()) else { break };
        let is_added = spec.added.iter().any(|token| token.id == tokens.ids[at] && !is_whitespace(token));
        if visible < closing.start || (visible < end && !is_added) {
            break;
        }
        first = if is_added { at } else { first };
    }
    first..end
}

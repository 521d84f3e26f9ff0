//! The tokens that are cut out of a text before the model sees it.

use foldhash::HashSet;

use super::header::Header;
use super::tokens::{Cut, Tokens};
use crate::Result;
use crate::spec::{AddedToken, Matching};

pub fn added_tokens(header: &Header, tokens: &Tokens) -> Result<Vec<AddedToken>> {
    let cut_out = tokens.all.iter().filter(|token| token.cut != Cut::Never);
    let mut added = Vec::from_iter(cut_out.map(|token| AddedToken {
        special: token.cut == Cut::IfAllowed,
        ..AddedToken::special(token.text.into(), token.id)
    }));
    strip_by_model(header, &mut added)?;
    if added.iter().any(|token| token.lstrip || token.rstrip) || order_may_matter(&added) {
        added.iter_mut().for_each(|token| token.matching = Matching::LongestFirst);
    }
    Ok(added)
}

/// A file cannot say that a token takes in whitespace, so llama.cpp goes by the model's name.
fn strip_by_model(header: &Header, added: &mut [AddedToken]) -> Result<()> {
    let holds = |text: Option<&str>, parts: &[&str]| parts.iter().any(|part| text.unwrap_or_default().contains(part));
    let name = header.text("general.name")?.map(str::to_ascii_lowercase);
    if holds(header.text("tokenizer.ggml.pre")?, &["jina-v2-de", "jina-v2-es", "jina-v2-code"])
        || holds(header.text("general.architecture")?, &["nomic-bert-moe", "jina-bert-v3"])
    {
        added.iter_mut().for_each(|token| token.lstrip = token.content == "<mask>");
    } else if holds(name.as_deref(), &["phi-3", "phi3"]) {
        let keeps_spaces = ["<unk>", "<s>", "<|endoftext|>"];
        added.iter_mut().for_each(|token| token.rstrip = !keeps_spaces.contains(&token.content.as_str()));
    } else if holds(name.as_deref(), &["modern-bert"]) {
        added.iter_mut().for_each(|token| token.lstrip = token.content == "[MASK]");
    }
    Ok(())
}

/// Whether taking the longest matches first could differ from the faster search from left to right. Errs toward "yes".
///
/// They differ only where one token's end overlaps the start of another, and so its last character is inside that one.
/// Runs of one character, such as of spaces, are cut alike in both orders if no other token holds that character.
fn order_may_matter(added: &[AddedToken]) -> bool {
    let (mut lasts, mut inner, mut mixed) = (HashSet::default(), HashSet::default(), HashSet::default());
    for token in added {
        let mut chars = token.content.chars();
        let last = chars.next_back();
        if chars.clone().any(|c| Some(c) != last) {
            mixed.extend(token.content.chars());
        }
        lasts.extend(last);
        inner.extend(chars);
    }
    lasts.iter().any(|c: &char| inner.contains(c) && mixed.contains(c))
}

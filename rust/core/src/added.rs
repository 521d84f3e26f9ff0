//! Finding added tokens in text, and the caller's say over the special ones.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::ops::Range;

use aho_corasick::{AhoCorasick, Input, MatchKind};
use foldhash::HashSet;

use crate::error::{excerpt, invalid, over_limit};
use crate::spec::{AddedToken, Matching, Spec};
use crate::tables::classes::is_word;
use crate::tables::memory;
use crate::tables::rewrite::Part;
use crate::text::char_pairs;
use crate::{Error, Result, limits};

fn check_size(size: usize) -> Result<()> {
    let limit = limits::ADDED_BYTES;
    match size <= limit {
        true => Ok(()),
        false => Err(over_limit!(limit, None, "the added tokens have {size} bytes or more, over the limit of {limit}")),
    }
}

/// The tokens that are looked for before the normalizer, and those after it, each with the text that matches it.
/// From here on, a token that opens turns is a special one.
pub(crate) fn by_stage(
    spec: &Spec,
    normalize: impl Fn(&str) -> Result<String>,
) -> Result<[Vec<(AddedToken, String)>; 2]> {
    let (mut raw, mut normalized, mut size) = (Vec::new(), Vec::new(), 0);
    for token in &spec.added {
        let token = AddedToken { special: spec.is_control(token), ..token.clone() };
        match token.matching {
            Matching::Raw | Matching::LongestFirst => raw.push((token.clone(), token.content.clone())),
            Matching::Verbatim => normalized.push((token.clone(), token.content.clone())),
            Matching::Normalized => {
                let pattern = normalize(&token.content)?;
                size += pattern.len();
                check_size(size)?;
                normalized.push((token.clone(), pattern));
            }
        }
    }
    Ok([raw, normalized])
}

pub(crate) fn automaton(patterns: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<AhoCorasick> {
    let patterns: Vec<_> = patterns.into_iter().collect();
    let size: usize = patterns.iter().map(|pattern| pattern.as_ref().len()).sum();
    check_size(size)?;
    // The fastest kind takes a kilobyte for each byte of its patterns.
    let kind = (size > 4096).then_some(aho_corasick::AhoCorasickKind::ContiguousNFA);
    let built = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).kind(kind).build(patterns);
    built.map_err(|error| invalid!("the added tokens cannot be searched for: {error}"))
}

/// What to do where a text holds a special token, such as `<|endoftext|>`. The default is to encode it as plain text.
#[derive(Default, Clone)]
pub struct Policy {
    allowed: HashSet<String>,
    allows_all: bool,
    disallowed: Option<AhoCorasick>,
    /// The byte that all disallowed strings begin with, if there is one. Starting a search costs more than finding it.
    disallowed_lead: Option<u8>,
    /// The neighbouring characters of the disallowed strings.
    disallowed_pairs: HashSet<[char; 2]>,
}

impl Policy {
    /// Special tokens in `allowed` become their IDs. A text that holds any string of `disallowed` is refused.
    pub fn new(allowed: impl IntoIterator<Item = String>, disallowed: &[String]) -> Result<Self> {
        let mut leads = disallowed.iter().map(|string| string.bytes().next());
        Ok(Self {
            disallowed_lead: leads.next().flatten().filter(|&lead| leads.all(|other| other == Some(lead))),
            allowed: allowed.into_iter().collect(),
            allows_all: false,
            disallowed: (!disallowed.is_empty()).then(|| automaton(disallowed)).transpose()?,
            disallowed_pairs: disallowed.iter().flat_map(|string| char_pairs(string)).collect(),
        })
    }

    /// Every special token becomes its ID.
    pub fn allow_all() -> Self {
        Self { allows_all: true, ..Self::default() }
    }

    pub(crate) fn allows(&self, token: &AddedToken) -> bool {
        !token.special || self.allows_as_special(token)
    }

    pub(crate) fn allows_as_special(&self, token: &AddedToken) -> bool {
        self.allows_all || self.allowed.contains(&token.content)
    }

    pub(crate) fn allows_any_special(&self) -> bool {
        self.allows_all || !self.allowed.is_empty()
    }

    /// Whether a cut between these characters could hide a disallowed string.
    pub(crate) fn may_refuse(&self, pair: [char; 2]) -> bool {
        self.disallowed_pairs.contains(&pair)
    }

    #[inline]
    pub(crate) fn check(&self, text: &str) -> Result<()> {
        if self.disallowed_lead.is_some_and(|lead| memchr::memchr(lead, text.as_bytes()).is_none()) {
            return Ok(());
        }
        match self.disallowed.as_ref().and_then(|strings| strings.find(text)) {
            Some(found) => Err(Error::Disallowed(text[found.range()].to_owned())),
            None => Ok(()),
        }
    }
}

struct Entry {
    token: AddedToken,
    pattern: String,
    /// The longest other entry whose pattern begins this one's.
    shorter: Option<usize>,
}

/// The added tokens that are looked for at one stage of the pipeline.
pub(crate) struct Matcher {
    entries: Vec<Entry>,
    automaton: AhoCorasick,
    all_special: bool,
    longest_first: bool,
}

/// Text that is still to be tokenized, or an added token with the text that it takes.
pub(crate) enum Found<'a> {
    Text(Part<'a>),
    Token(u32, Part<'a>),
}

impl Matcher {
    /// Takes each token with the text that matches it. One that matches nothing at all never matches.
    pub fn new(mut tokens: Vec<(AddedToken, String)>) -> Result<Self> {
        tokens.retain(|(_, pattern)| !pattern.is_empty());
        let automaton = automaton(tokens.iter().map(|(_, pattern)| pattern))?;
        let mut indices = HashMap::new();
        for (index, (token, pattern)) in tokens.iter().enumerate() {
            if pattern.len() > limits::MATCHED_BYTES {
                let (token, limit) = (excerpt(pattern), limits::MATCHED_BYTES);
                return Err(over_limit!(
                    limit,
                    Some(pattern.len()),
                    "the token {token} is over the limit of {limit} bytes"
                ));
            }
            if let Some(other) = indices.insert(pattern, index) {
                let (first, second) = (excerpt(&tokens[other].0.content), excerpt(&token.content));
                return Err(invalid!("the added tokens {first} and {second} match the same text; remove one"));
            }
        }
        let shorter = |pattern: &str| {
            let found = automaton.find(&pattern.as_bytes()[..pattern.len() - 1]).filter(|found| found.start() == 0)?;
            Some(found.pattern().as_usize())
        };
        let entries: Vec<_> =
            tokens.into_iter().map(|(token, pattern)| Entry { shorter: shorter(&pattern), token, pattern }).collect();
        let all_special = entries.iter().all(|entry| entry.token.special);
        let longest_first = entries.iter().any(|entry| entry.token.matching == Matching::LongestFirst);
        Ok(Self { entries, automaton, all_special, longest_first })
    }

    pub fn patterns(&self) -> impl Iterator<Item = (&AddedToken, &str)> {
        self.entries.iter().map(|entry| (&entry.token, entry.pattern.as_str()))
    }

    #[inline]
    pub fn may_match(&self, policy: &Policy) -> bool {
        !self.entries.is_empty() && (!self.all_special || policy.allows_any_special())
    }

    /// Cuts `part` at the tokens that `admits` lets through. At each place, the longest of those wins.
    pub fn cut<'a>(
        &self,
        part: Part<'a>,
        admits: impl Fn(&AddedToken, Part) -> bool,
        mut emit: impl FnMut(Found<'a>) -> Result<()>,
    ) -> Result<()> {
        if self.longest_first {
            return self.cut_longest_first(part, &admits, &mut emit);
        }
        let text = part.text();
        let (mut done, mut from, mut blank) = (0, 0, 0..0);
        while let Some(found) = self.automaton.find(Input::new(text).range(from..)) {
            let span = |entry: &Entry| found.start()..found.start() + entry.pattern.len();
            let longest = &self.entries[found.pattern().as_usize()];
            let mut candidates = std::iter::successors(Some(longest), |entry| Some(&self.entries[entry.shorter?]));
            let Some(entry) = candidates.find(|entry| admits(&entry.token, part.slice(span(entry)))) else {
                from = found.start() + 1;
                continue;
            };
            let Range { mut start, mut end } = span(entry);
            from = end;
            if entry.token.single_word && (text[..start].ends_with(is_word) || text[end..].starts_with(is_word)) {
                continue;
            }
            if entry.token.lstrip {
                start = if done < start { done + text[done..start].trim_end().len() } else { done };
            }
            if entry.token.rstrip {
                // Remembered, since a token of whitespace can match again and again within one long run.
                if !blank.contains(&end) {
                    blank = end..text.len() - text[end..].trim_start().len();
                }
                end = blank.end;
            }
            if done < start {
                emit(Found::Text(part.slice(done..start)))?;
            }
            if start < end {
                emit(Found::Token(entry.token.id, part.slice(start..end)))?;
            }
            done = end;
        }
        if done < text.len() { emit(Found::Text(part.slice(done..text.len()))) } else { Ok(()) }
    }

    /// As [`Matcher::cut`], by the rules of [`Matching::LongestFirst`]. Among equals, the lower ID goes first.
    #[inline(never)]
    fn cut_longest_first<'a>(
        &self,
        part: Part<'a>,
        admits: &dyn Fn(&AddedToken, Part) -> bool,
        emit: &mut dyn FnMut(Found<'a>) -> Result<()>,
    ) -> Result<()> {
        let text = part.text().as_bytes();
        let offer = |index: usize, start: usize| {
            let entry = &self.entries[index];
            (entry.pattern.len(), Reverse((entry.token.id, start, index)))
        };
        let (mut offers, mut from) = (Vec::new(), 0);
        while let Some(found) = self.automaton.find(Input::new(text).range(from..)) {
            memory::push(&mut offers, offer(found.pattern().as_usize(), found.start()))?;
            from = found.start() + 1;
        }
        let (mut is_taken, mut tokens) = (Vec::new(), Vec::new());
        if !offers.is_empty() {
            is_taken = memory::collect(std::iter::repeat_n(false, text.len()))?;
        }
        let mut offers = BinaryHeap::from(offers);
        while let Some((len, Reverse((id, start, index)))) = offers.pop() {
            let (Entry { token, shorter, .. }, end) = (&self.entries[index], start + len);
            // Each token so far is at least as long, so none can lie inside this one without holding one of its ends.
            if is_taken[start] {
                continue;
            }
            if is_taken[end - 1] || !admits(token, part.slice(start..end)) {
                offers.extend(shorter.map(|index| offer(index, start)));
                continue;
            }
            let is_blank = |&at: &usize| !is_taken[at] && matches!(text[at], b' ' | b'\t'..=b'\r');
            let before = if token.lstrip { (0..start).rev().take_while(is_blank).count() } else { 0 };
            let after = if token.rstrip { (end..text.len()).take_while(is_blank).count() } else { 0 };
            is_taken[start - before..end + after].fill(true);
            memory::push(&mut tokens, (start - before, end + after, id))?;
        }
        tokens.sort_unstable();
        let mut done = 0;
        for (start, end, id) in tokens {
            if done < start {
                emit(Found::Text(part.slice(done..start)))?;
            }
            emit(Found::Token(id, part.slice(start..end)))?;
            done = end;
        }
        if done < text.len() { emit(Found::Text(part.slice(done..text.len()))) } else { Ok(()) }
    }
}

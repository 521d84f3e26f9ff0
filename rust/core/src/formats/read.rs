//! From a vocabulary file of any format, and the files beside it, to a spec.

use foldhash::HashSet;

use super::added::Added;
use super::settings::Settings;
use super::{Companions, Format, Usage, bare, gguf, in_file, ranks, sentencepiece, tekken, tokenizer_json};
use crate::Result;
use crate::error::{argument, excerpt, invalid};
use crate::spec::{AddedToken, Matching, Spec, Template, TokenStrings, known};

/// Reads `file`, whose content tells its format. A rank file needs a `pattern`, and a vocab.json may have one.
///
/// The pattern is a regular expression, or a name such as "cl100k".
pub fn read(
    file: &[u8],
    companions: &Companions,
    pattern: Option<&str>,
    special_tokens: Vec<(String, u32)>,
) -> Result<(Spec, Usage)> {
    crate::memory::expect(6 * (file.len() + companions.merges.map_or(0, <[u8]>::len)))?;
    let format = match Format::of(file)? {
        // A rank file whose first line is damaged.
        Format::VocabTxt if pattern.is_some() => Format::Ranks,
        format => format,
    };
    let settings = Settings::read(companions)?;
    if pattern.is_some() && !matches!(format, Format::Ranks | Format::VocabJson) {
        return Err(
            argument!(["pattern="] " is for a rank file or a vocab.json; this format has its own way to split text"),
        );
    }
    let pattern = pattern.map(known::resolve).transpose()?;
    let (mut usage, mut own_settings) = (Usage::default(), None);
    let mut spec = match (format, pattern, companions.merges) {
        (Format::Ranks, Some(pattern), _) => Spec::from_ranks(ranks::read(file)?, pattern, Vec::new()),
        (Format::Ranks, None, _) => {
            return Err(argument!("a rank file does not say how to split text; pass the model's own "["pattern="]));
        }
        (Format::VocabJson, _, Some(merges)) => bare::read_bpe(file, merges, pattern, &settings)?,
        (Format::VocabJson, _, None) => return Err(invalid!("a vocab.json needs its merges.txt beside it")),
        (Format::Merges, ..) => return Err(invalid!("a merge list needs its vocab.json beside it")),
        (Format::VocabTxt, ..) => bare::read_word_pieces(file, &settings)?,
        (Format::Gguf, ..) => {
            let (mut spec, usage) = gguf::read(file)?;
            return add_special_tokens(&mut spec, special_tokens, format).map(|()| (spec, usage));
        }
        (Format::Tekken, ..) => tekken::read(file)?,
        (Format::SentencePiece, ..) => {
            let (spec, ids) = sentencepiece::read(file)?;
            let roles = ["bos_token", "eos_token", "pad_token", "unk_token"].into_iter().zip(ids);
            usage.named_tokens = roles.filter_map(|(role, id)| Some((role.into(), spec.id_to_token(id?)?))).collect();
            spec
        }
        (Format::TokenizerJson, ..) => {
            let (spec, [truncation, padding], own) = tokenizer_json::read(file)?;
            own_settings = own;
            usage.truncation_side = truncation.direction.unwrap_or_default();
            usage.padding_side = padding.direction.unwrap_or_default();
            usage.named_tokens.extend(padding.pad_token.map(|token| ("pad_token".into(), token)));
            spec
        }
    };
    add_special_tokens(&mut spec, special_tokens, format)?;
    if companions.only_usage {
        let own: HashSet<_> = spec.added.iter().map(|token| &token.content).collect();
        usage.left_out = settings.added()?.into_iter().map(|token| token.content).collect();
        usage.left_out.retain(|content| !content.is_empty() && !own.contains(content));
    } else {
        add_tokens(&mut spec, settings.added()?, format).map_err(in_file("tokenizer_config.json"))?;
        // A token that the settings give a role controls the model, so text must not become it unasked.
        let named: HashSet<_> = settings.named()?.into_values().map(|token| token.content).collect();
        spec.added.iter_mut().for_each(|token| token.special |= named.contains(&token.content));
    }

    let is_bare = matches!(format, Format::VocabJson | Format::VocabTxt);
    let usual = match own_settings {
        Some(own) => usage.follow(&own, &spec).map(|()| Vec::new())?,
        None => usage.name_by_convention(&spec, &settings, is_bare)?,
    };
    usage.follow(&settings, &spec)?;
    // A bare vocabulary marks no token as special, so there a role or a usual name makes it so.
    if is_bare {
        let special = |name: &String| Added { content: name.clone(), special: true, ..Added::default() };
        add_tokens(&mut spec, usage.named_tokens.values().chain(&usual).map(special).collect(), format)?;
    }
    if !matches!(format, Format::TokenizerJson | Format::VocabTxt) {
        reframe(&mut spec, &settings, &usage)?;
    }
    Ok((spec, usage))
}

/// Adds the caller's special tokens.
fn add_special_tokens(spec: &mut Spec, tokens: Vec<(String, u32)>, format: Format) -> Result<()> {
    let tokens = tokens.into_iter().map(|(content, id)| AddedToken::special(content, id));
    if format == Format::Ranks {
        // tiktoken's rules, by which two names may share an ID.
        spec.added.extend(tokens);
        return Ok(());
    }
    for token in tokens {
        if let Some(conflict) = conflict(spec, &token.content, token.id) {
            return Err(argument!("{conflict}; give it another ID in "["special_tokens"]));
        }
        spec.added.retain(|other| other.id != token.id);
        spec.added.push(token);
    }
    Ok(())
}

/// Adds those of the settings' tokens that the vocabulary file has not added itself.
fn add_tokens(spec: &mut Spec, tokens: Vec<Added>, format: Format) -> Result<()> {
    if tokens.is_empty() {
        return Ok(());
    }
    let mut contents: HashSet<_> = spec.added.iter().map(|token| token.content.clone()).collect();
    let mut ids: HashSet<_> = spec.added.iter().map(|token| token.id).collect();
    let strings = TokenStrings::new(&spec.vocab, spec.is_byte_level());
    for token in tokens {
        if token.content.is_empty() || contents.contains(&token.content) {
            continue;
        }
        let in_model = strings.id(&token.content);
        let Some(id) = token.id.or(in_model) else { continue };
        let fits = !ids.contains(&id) && in_model.map_or(spec.vocab.token(id).is_none(), |own| own == id);
        let mut token = token.numbered(id);
        match format {
            // That file is complete by itself, and has the last word.
            Format::TokenizerJson if !fits => continue,
            _ if !fits => conflict(spec, &token.content, id).map_or(Ok(()), |conflict| Err(invalid!("{conflict}")))?,
            // Text must meet the model's own pieces as it does in sentencepiece.
            Format::SentencePiece if in_model.is_some() && !token.special => continue,
            Format::SentencePiece => token.matching = Matching::Raw,
            _ => {}
        }
        contents.insert(token.content.clone());
        ids.insert(id);
        spec.added.push(token);
    }
    Ok(())
}

/// Why a token cannot be added: the tokenizer has its text or its ID already, other than as this very pair.
fn conflict(spec: &Spec, content: &str, id: u32) -> Option<String> {
    let name = excerpt(content);
    match (spec.token_to_id(content), spec.id_to_token(id)) {
        (Some(own), _) if own != id => Some(format!("{name} cannot have the ID {id}: the vocabulary has it as {own}")),
        (None, Some(owner)) => Some(format!("{name} cannot have the ID {id}, which belongs to {}", excerpt(owner))),
        _ => None,
    }
}

/// Follows add_bos_token and add_eos_token, which count where the vocabulary file has no template of its own.
fn reframe(spec: &mut Spec, settings: &Settings, usage: &Usage) -> Result<()> {
    let (add_bos, add_eos) = (settings.get::<bool>("add_bos_token")?, settings.get::<bool>("add_eos_token")?);
    let token = |wanted: Option<bool>, role, otherwise: Option<u32>| match wanted {
        Some(wanted) => usage.named_tokens.get(role).filter(|_| wanted).and_then(|name| spec.token_to_id(name)),
        None => otherwise,
    };
    if add_bos.is_some() || add_eos.is_some() {
        let single = &spec.template.single;
        let (first, last) = (single.first().and_then(|slot| slot.token()), single.last().and_then(|slot| slot.token()));
        spec.template = Template::around(token(add_bos, "bos_token", first), token(add_eos, "eos_token", last));
    }
    Ok(())
}

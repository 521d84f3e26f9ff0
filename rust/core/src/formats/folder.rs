//! What a folder's settings and class add to its vocabulary file: tokens, their roles, and the frame of a text.

use foldhash::HashSet;

use super::added::Added;
use super::classes::{self, Choice, Class, Extra, Pipeline};
use super::settings::{ROLES, Settings};
use super::settings_tokens::{Numbering, TokenAdder, add_special_tokens};
use super::usage::is_framed_like_bert;
use super::{Format, Scope, Usage, in_file};
use crate::error::over_limit;
use crate::spec::{AddedToken, Bpe, Decoder, Dialect, Model, Pattern, Spec, Template};
use crate::{Result, limits};

/// A vocabulary file that has been read, with all that it says itself.
pub struct Vocabulary {
    pub spec: Spec,
    pub usage: Usage,
    pub format: Format,
    pub choice: Choice,
    /// The settings that a tokenizer.json carries inside.
    pub own_settings: Option<Settings>,
    /// The control pieces of a .model that are still to be added.
    pub control: Vec<String>,
}

pub fn complete(
    vocabulary: Vocabulary,
    settings: &Settings,
    scope: Scope,
    special_tokens: Vec<(String, u32)>,
) -> Result<(Spec, Usage)> {
    let Vocabulary { mut spec, mut usage, format, choice, own_settings, control } = vocabulary;
    let class = choice.class();
    let is_sentencepiece = format == Format::SentencePiece
        && class.is_none_or(|class| matches!(class.pipeline, Pipeline::Own | Pipeline::Pieces { .. }));
    let mut adder = TokenAdder::new(&spec, numbering(format, &choice, settings), is_sentencepiece);
    add_special_tokens(&mut spec, special_tokens, format)?;

    let roles = roles(settings, class.filter(|_| scope == Scope::Folder))?;
    let extra = match (settings.extra()?, class.filter(|_| scope == Scope::Folder)) {
        (Some(listed), _) => listed,
        (None, Some(class)) => usual_extra(class, format, settings)?.into_iter().map(special).collect(),
        (None, None) => Vec::new(),
    };
    let unlisted = roles.iter().map(|(_, token)| token).chain(&extra).cloned().chain(control.into_iter().map(special));
    if scope == Scope::Folder {
        // The file's own list beats added_tokens.json, which gives no flags.
        let overrides = settings.mentions("added_tokens_decoder");
        adder.add(&mut spec, settings.listed().to_vec(), overrides).map_err(in_file("tokenizer_config.json"))?;
        adder.add(&mut spec, unlisted, false).map_err(in_file("tokenizer_config.json"))?;
        mark_special(&mut spec, &roles, &extra, class.is_some_and(|class| class.resets_flags));
    } else {
        let own: HashSet<_> = spec.added.iter().map(|token| &token.content).collect();
        usage.left_out = settings.listed().iter().cloned().chain(unlisted).map(|token| token.content).collect();
        usage.left_out.retain(|content| !content.is_empty() && !own.contains(content));
    }

    let is_bare = matches!(format, Format::VocabJson | Format::VocabTxt);
    let mut usual = Vec::new();
    match (&own_settings, &choice) {
        (Some(own), _) => usage.follow(own)?,
        // The generic class knows only the tokens that its settings name.
        (_, Choice::Generic) => {}
        (_, Choice::Known(class)) if scope != Scope::File || class.pipeline == Pipeline::Own => {}
        (_, Choice::Unnamed) if !roles.is_empty() => {}
        _ => usual = usage.name_by_convention(&spec, settings, is_bare),
    }
    usage.follow(settings)?;
    usage.named_tokens.extend(roles.into_iter().map(|(role, token)| (role, token.content)));
    // A bare vocabulary marks no token as special, and a .model not its unknown piece. There a role makes it so.
    if is_bare || is_sentencepiece && class.is_some() && scope == Scope::Folder {
        let named = usage.named_tokens.values().chain(&usual).filter(|name| spec.token_to_id(name).is_some());
        let named = Vec::from_iter(named.cloned().map(special));
        adder.add(&mut spec, named, false)?;
    }

    match class.filter(|_| scope == Scope::Folder) {
        Some(class) if class.frame.is_some() => classes::frame(&mut spec, class, settings, &usage.named_tokens)?,
        _ if matches!(format, Format::TokenizerJson | Format::VocabTxt) => {}
        class => reframe(&mut spec, settings, &usage, class.is_some())?,
    }
    if scope != Scope::File && class.is_some_and(|class| class.pipeline == Pipeline::WordEnds) {
        decode_word_ends(&mut spec);
    }
    let takes_type_ids = match choice {
        Choice::Known(class) => class.takes_type_ids,
        Choice::Generic => false,
        _ => is_framed_like_bert(&spec.template),
    };
    if takes_type_ids {
        usage.take_type_ids();
    }
    Ok((spec, usage))
}

fn special(content: String) -> Added {
    Added { content, special: true, ..Added::default() }
}

fn numbering(format: Format, choice: &Choice, settings: &Settings) -> Numbering {
    match (format, choice) {
        // Such a tokenizer.json is a port of the remote code, and the settings may be the original's.
        (Format::TokenizerJson, Choice::Unknown(_)) if settings.remote_class().is_some() => Numbering::FileWins,
        (Format::TokenizerJson, _) => Numbering::Next,
        // Nothing says where a rank file's special tokens begin.
        (Format::Ranks, _) => Numbering::OnlyStated,
        (_, Choice::Known(_)) => Numbering::NextAsStated,
        _ => Numbering::Stated,
    }
}

/// Each role with its token, from the settings or else from the class, in the order in which transformers adds them.
fn roles(settings: &Settings, class: Option<&Class>) -> Result<Vec<(String, Added)>> {
    let mut roles = settings.named()?;
    let Some(class) = class else { return Ok(roles) };
    let usual = class.usual_roles().filter(|(role, _)| !settings.mentions(role));
    roles.extend(usual.map(|(role, token)| (role, special(token.into()))));
    roles.sort_by_key(|(role, _)| ROLES.iter().position(|usual| usual == role).unwrap_or(ROLES.len()));
    if let Some((role, mask)) = roles.iter_mut().find(|(role, _)| role == "mask_token") {
        mask.lstrip |= class.mask_takes_space && !settings.has_flags(role);
    }
    Ok(roles)
}

fn usual_extra(class: &Class, format: Format, settings: &Settings) -> Result<Vec<String>> {
    match class.extra {
        Extra::Tokens(_) if format == Format::SentencePiece => Ok(Vec::new()),
        Extra::Tokens(tokens) => Ok(tokens.split_whitespace().map(String::from).collect()),
        Extra::Sentinels => sentinels(class, settings),
    }
}

/// T5's tokens for the gaps in a text. Other classes have none.
pub fn sentinels(class: &Class, settings: &Settings) -> Result<Vec<String>> {
    let count: usize = if class.extra == Extra::Sentinels { settings.get("extra_ids")?.unwrap_or(100) } else { 0 };
    let limit = limits::ADDED_BYTES / "<extra_id_0>".len();
    if count > limit {
        return Err(over_limit!(limit, Some(count), "the setting \"extra_ids\" is over the limit of {limit}"));
    }
    Ok((0..count).map(|number| format!("<extra_id_{number}>")).collect())
}

/// A token that the settings give a role controls the model, so text must not become it unasked.
fn mark_special(spec: &mut Spec, roles: &[(String, Added)], extra: &[Added], resets_flags: bool) {
    let tokens = roles.iter().map(|(_, token)| token).chain(extra.iter().filter(|_| resets_flags));
    let contents: HashSet<_> = tokens.map(|token| &token.content).collect();
    for token in spec.added.iter_mut().filter(|token| contents.contains(&token.content)) {
        token.special = true;
        if resets_flags {
            *token = AddedToken::special(token.content.clone(), token.id);
        }
    }
}

/// Follows add_bos_token and add_eos_token. Where they are not stated, a class adds nothing and a file keeps its frame.
fn reframe(spec: &mut Spec, settings: &Settings, usage: &Usage, has_class: bool) -> Result<()> {
    let wanted = |key| Result::<_>::Ok(settings.get::<bool>(key)?.or(has_class.then_some(false)));
    let (add_bos, add_eos) = (wanted("add_bos_token")?, wanted("add_eos_token")?);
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

/// CLIP's class turns the mark of a word's end into a space in Python, so its tokenizer.json has no decoder for that.
fn decode_word_ends(spec: &mut Spec) {
    if let (Model::Bpe(Bpe { suffix, .. }), Some([Decoder::ByteLevel])) = (&spec.model, spec.decoders.as_deref())
        && !suffix.is_empty()
    {
        // The last step reads GPT-2's notation, in which a space is "Ġ".
        let as_byte = Decoder::Replace { pattern: Pattern::regex(r" \z", Dialect::Oniguruma), content: "Ġ".into() };
        spec.decoders = Some(vec![Decoder::WordSuffix(suffix.clone()), as_byte, Decoder::ByteLevel]);
    }
}

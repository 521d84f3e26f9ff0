//! tokenizer_config.json and the smaller files that add to it, as transformers reads them.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::added::Added;
use super::json::Ordered;
use super::{Companions, in_file, json};
use crate::Result;
use crate::error::excerpt;

/// The roles that every class has, in the order in which transformers adds their tokens.
pub const ROLES: [&str; 7] =
    ["bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"];
/// The newer and the older key for special tokens without a role. The newer may instead give tokens further roles.
const EXTRA: [&str; 2] = ["extra_special_tokens", "additional_special_tokens"];

#[derive(Default)]
pub struct Settings {
    fields: Map<String, Value>,
    /// The place of each key in the file. New tokens with further roles are numbered in that order.
    places: HashMap<String, usize>,
    /// The tokens that are listed with an ID, in the order of the IDs.
    listed: Vec<Added>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a token")]
enum TokenSetting {
    Text(String),
    Flagged(Added),
}

impl TokenSetting {
    fn special(self) -> Added {
        match self {
            Self::Text(content) => Added { content, special: true, ..Added::default() },
            Self::Flagged(token) => Added { id: None, special: true, ..token },
        }
    }
}

impl Settings {
    pub fn read(files: &Companions) -> Result<Self> {
        fn object<T: DeserializeOwned + Default>(file: Option<&[u8]>, name: &str) -> Result<T> {
            let parse = |file| json::typed(&json::tree(file)?, "the JSON");
            file.map_or_else(|| Ok(T::default()), parse).map_err(in_file(name))
        }
        let mut settings = Self {
            fields: object(files.tokenizer_config, "tokenizer_config.json")?,
            places: files.tokenizer_config.map_or_else(|| Ok(HashMap::default()), places)?,
            listed: Vec::new(),
        };
        if !settings.is_on("chat_template") {
            let mut processor: Map<_, _> = object(files.processor_template, "chat_template.json")?;
            settings.fields.extend(processor.remove_entry("chat_template"));
        }
        if let Some(listed) = settings.get::<BTreeMap<u32, Added>>("added_tokens_decoder")? {
            settings.listed = listed.into_iter().map(|(id, token)| Added { id: Some(id), ..token }).collect();
            return Ok(settings);
        }
        let mut older: Map<_, _> = object(files.special_tokens_map, "special_tokens_map.json")?;
        // The older file has the last word on roles, but not on the list of further tokens.
        if settings.extra_list().is_some() && !settings.is_on(EXTRA[0]) {
            older.remove(EXTRA[1]);
        }
        if let (Some(Value::Array(more)), Some(own)) = (older.get_mut(EXTRA[0]), settings.extra_list()) {
            more.splice(..0, own.iter().cloned());
        }
        settings.fields.append(&mut older);

        let ids: BTreeMap<String, u32> = object(files.added_tokens, "added_tokens.json")?;
        let named = settings.named()?.into_iter().map(|(_, token)| token);
        let specials: HashSet<_> = named.chain(settings.extra()?.into_iter().flatten()).map(|it| it.content).collect();
        let token =
            |(content, id)| Added { id: Some(id), special: specials.contains(&content), content, ..Added::default() };
        settings.listed = ids.into_iter().map(token).collect();
        settings.listed.sort_by_key(|token| token.id);
        Ok(settings)
    }

    /// `None` if the setting is missing or null.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let typed = |value| json::typed(value, format_args!("the setting {}", excerpt(key)));
        self.fields.get(key).map_or(Ok(None), typed).map_err(in_file("tokenizer_config.json"))
    }

    pub fn mentions(&self, key: &str) -> bool {
        self.fields.contains_key(key)
    }

    /// Whether the setting is there, and is not null, false or empty.
    pub fn is_on(&self, key: &str) -> bool {
        match self.fields.get(key) {
            None | Some(Value::Null | Value::Bool(false)) => false,
            Some(Value::Array(items)) => !items.is_empty(),
            Some(Value::Object(entries)) => !entries.is_empty(),
            Some(_) => true,
        }
    }

    /// Whether a token's setting gives its flags too, and not just its text.
    pub fn has_flags(&self, key: &str) -> bool {
        self.fields.get(key).is_some_and(Value::is_object)
    }

    /// The tokenizer class that the folder's own Python code defines, if it has one.
    pub fn remote_class(&self) -> Option<&str> {
        let map = self.fields.get("auto_map")?;
        map.get("AutoTokenizer").unwrap_or(map).as_array()?.iter().find_map(Value::as_str)
    }

    pub fn token_text(&self, key: &str) -> Result<Option<String>> {
        Ok(self.get::<TokenSetting>(key)?.map(|token| token.special().content))
    }

    /// The tokens that have a role, such as "bos_token", in the order in which transformers adds them.
    pub fn named(&self) -> Result<Vec<(String, Added)>> {
        let mut named = BTreeMap::new();
        for (key, value) in &self.fields {
            if key.ends_with("_token") && (value.is_string() || value.is_object()) {
                named.extend(self.get::<TokenSetting>(key)?.map(|token| (key.clone(), token.special())));
            } else if [EXTRA[0], "model_specific_special_tokens"].contains(&key.as_str()) && value.is_object() {
                let further: BTreeMap<String, TokenSetting> = self.get(key)?.unwrap_or_default();
                named.extend(further.into_iter().map(|(role, token)| (role, token.special())));
            }
        }
        let mut named = Vec::from_iter(named);
        let usual = |role: &str| ROLES.iter().position(|&usual| usual == role).unwrap_or(ROLES.len());
        let place = |role: &str| self.places.get(role).copied().unwrap_or(usize::MAX);
        named.sort_by_key(|(role, _)| (usual(role), !self.has_flags(role), place(role)));
        Ok(named)
    }

    /// The special tokens that have no role. `None` leaves them to the class, and an empty list does not.
    pub fn extra(&self) -> Result<Option<Vec<Added>>> {
        let Some(list) = self.extra_list() else { return Ok(None) };
        let token = |value| json::typed(value, "an extra special token").map(TokenSetting::special);
        list.iter().map(token).collect::<Result<_>>().map(Some).map_err(in_file("tokenizer_config.json"))
    }

    fn extra_list(&self) -> Option<&[Value]> {
        let [newer, older] = EXTRA.map(|key| match self.fields.get(key)? {
            Value::Null => Some(&[][..]),
            value => value.as_array().map(Vec::as_slice),
        });
        newer.filter(|list| !list.is_empty()).or(older).or(newer)
    }

    pub fn listed(&self) -> &[Added] {
        &self.listed
    }
}

/// The keys of the file, and then those of its further roles, each with its place.
fn places(file: &[u8]) -> Result<HashMap<String, usize>> {
    let Ordered::<Box<RawValue>>(fields) = json::settings(file)?;
    let further = fields.iter().find(|(key, _)| key == EXTRA[0]);
    let further = further.and_then(|(_, value)| serde_json::from_str::<Ordered<IgnoredAny>>(value.get()).ok());
    let further = further.into_iter().flat_map(|Ordered(roles)| roles).map(|(role, _)| role);
    Ok(fields.into_iter().map(|(key, _)| key).chain(further).zip(0..).collect())
}

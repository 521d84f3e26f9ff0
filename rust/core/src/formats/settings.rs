//! tokenizer_config.json and the two older files beside it, as transformers reads them.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::added::Added;
use super::{Companions, in_file, json};
use crate::Result;
use crate::error::excerpt;

#[derive(Default)]
pub struct Settings {
    fields: Map<String, Value>,
    /// Each has its ID.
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
        let mut settings = Self { fields: object(files.tokenizer_config, "tokenizer_config.json")?, ..Self::default() };
        if let Some(listed) = settings.get::<BTreeMap<u32, Added>>("added_tokens_decoder")? {
            settings.listed = listed.into_iter().map(|(id, token)| Added { id: Some(id), ..token }).collect();
        } else {
            settings.fields.append(&mut object(files.special_tokens_map, "special_tokens_map.json")?);
            let ids: BTreeMap<String, u32> = object(files.added_tokens, "added_tokens.json")?;
            let specials: foldhash::HashSet<_> = settings.specials()?.into_iter().map(|token| token.content).collect();
            settings.listed.extend(ids.into_iter().map(|(content, id)| Added {
                id: Some(id),
                special: specials.contains(&content),
                content,
                ..Added::default()
            }));
        }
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

    /// The tokenizer class less its ending: "Bert" for BertTokenizerFast.
    pub fn class(&self) -> Result<Option<String>> {
        let stem = |name: String| name.trim_end_matches("Fast").trim_end_matches("Tokenizer").to_owned();
        Ok(self.get("tokenizer_class")?.map(stem))
    }

    pub fn token_text(&self, key: &str) -> Result<Option<String>> {
        Ok(self.get::<TokenSetting>(key)?.map(|token| token.special().content))
    }

    /// The tokens that have a role, such as "bos_token".
    pub fn named(&self) -> Result<BTreeMap<String, Added>> {
        let mut named = BTreeMap::new();
        for (key, value) in &self.fields {
            if key.ends_with("_token") && (value.is_string() || value.is_object()) {
                named.extend(self.get::<TokenSetting>(key)?.map(|token| (key.clone(), token.special())));
            } else if key == "extra_special_tokens" && value.is_object() {
                let extra: BTreeMap<String, TokenSetting> = self.get(key)?.unwrap_or_default();
                named.extend(extra.into_iter().map(|(role, token)| (role, token.special())));
            }
        }
        Ok(named)
    }

    fn specials(&self) -> Result<Vec<Added>> {
        let mut specials = Vec::from_iter(self.named()?.into_values());
        for key in ["additional_special_tokens", "extra_special_tokens"] {
            if self.fields.get(key).is_some_and(Value::is_array) {
                specials.extend(self.get::<Vec<TokenSetting>>(key)?.into_iter().flatten().map(TokenSetting::special));
            }
        }
        Ok(specials)
    }

    /// Every token that the settings call added or special. Where two have one text, the first counts.
    pub fn added(&self) -> Result<Vec<Added>> {
        Ok([self.listed.clone(), self.specials()?].concat())
    }
}

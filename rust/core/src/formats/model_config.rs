//! What a model's config.json says about its tokenizer.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Companions, Scope, in_file, json};
use crate::Result;

#[derive(Default, Deserialize)]
pub struct ModelConfig {
    pub model_type: Option<String>,
    pub tokenizer_class: Option<String>,
    /// The version of transformers that wrote the file.
    pub transformers_version: Option<String>,
}

impl ModelConfig {
    pub fn read(files: &Companions) -> Result<Self> {
        let parse = |file| {
            let mut fields: Map<_, _> = json::typed(&json::tree(file)?, "the JSON")?;
            // Two models that are joined into one take the encoder's tokenizer.
            let encoder = fields.get("encoder").and_then(|encoder| encoder.get("model_type")).cloned();
            if let (Some(encoder), Some(own)) = (encoder, fields.get_mut("model_type"))
                && own == "encoder-decoder"
            {
                *own = encoder;
            }
            json::typed(&Value::Object(fields), "the JSON")
        };
        match files.model_config.map_or_else(|| Ok(Self::default()), parse) {
            // Beside a file that is named alone, a config.json may be any program's.
            Err(_) if files.scope != Scope::Folder => Ok(Self::default()),
            config => config.map_err(in_file("config.json")),
        }
    }
}

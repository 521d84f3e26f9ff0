//! Functions and their JSON Schemas in the TypeScript-like notation of Harmony, with all its irregularities.

use crate::chat::jinja::write_float;
use crate::chat::{Data, Tool};

pub fn declare(tools: &[Tool]) -> String {
    let declarations = tools.iter().map(|tool| {
        let parameters = tool.parameters().map(|schema| format!("_: {}", type_of(schema, ""))).unwrap_or_default();
        format!("{}type {} = ({parameters}) => any;\n\n", comments("", tool.description().lines()), tool.name())
    });
    format!("namespace functions {{\n\n{}}} // namespace functions", String::from_iter(declarations))
}

fn comments(indent: &str, lines: impl IntoIterator<Item: AsRef<str>>) -> String {
    lines.into_iter().map(|line| format!("{indent}// {}\n", line.as_ref())).collect()
}

fn strings<'d>(schema: &'d Data, key: &str) -> impl Iterator<Item = &'d str> {
    schema.list(key).unwrap_or_default().iter().filter_map(Data::as_text)
}

fn type_of(schema: &Data, indent: &str) -> String {
    if let Some(variants) = schema.list("oneOf") {
        return variants.iter().map(|it| format!("\n{}", variant(it, indent, it.text("description"), true))).collect();
    }
    let kinds = Vec::from_iter(strings(schema, "type").map(|kind| if kind == "integer" { "number" } else { kind }));
    let choices = Vec::from_iter(strings(schema, "enum").map(|choice| format!("\"{choice}\"")));
    match schema.text("type") {
        _ if !kinds.is_empty() => kinds.join(" | "),
        Some("object") => object(schema, indent),
        Some("array") => schema.entry("items").map_or("Array<any>".into(), |items| type_of(items, indent) + "[]"),
        Some("string") if !choices.is_empty() => choices.join(" | "),
        Some("integer") => "number".into(),
        Some(kind @ ("string" | "number" | "boolean")) => kind.into(),
        _ => "any".into(),
    }
}

fn nullable_type(schema: &Data, indent: &str) -> String {
    let text = type_of(schema, indent);
    if schema.get("nullable") == Some(&Data::Bool(true)) && !text.contains("null") { text + " | null" } else { text }
}

fn variant(schema: &Data, indent: &str, description: Option<&str>, quotes_enum: bool) -> String {
    let remarks = Vec::from_iter(description.map(String::from).into_iter().chain(default(schema, quotes_enum)));
    let remark = if remarks.is_empty() { String::new() } else { format!(" // {}", remarks.join(" ")) };
    format!("{indent} | {}{remark}", nullable_type(schema, &format!("{indent}   ")))
}

fn object(schema: &Data, indent: &str) -> String {
    let required = foldhash::HashSet::from_iter(strings(schema, "required"));
    let properties = schema.get("properties").map_or(&[][..], Data::entries).iter().map(|(key, value)| {
        let key = key.as_text().map_or_else(|| json(key), String::from);
        property(&format!("{key}{}:", if required.contains(&*key) { "" } else { "?" }), value, indent)
    });
    format!("{}{{\n{}{indent}}}", comments(indent, schema.text("description")), String::from_iter(properties))
}

fn property(label: &str, schema: &Data, indent: &str) -> String {
    let (description, default, is_union) =
        (schema.text("description"), default(schema, false), schema.entry("oneOf").is_some());
    let mut text = schema.text("title").map(|title| format!("{indent}// {title}\n{indent}//\n")).unwrap_or_default();
    text += &comments(indent, description.filter(|_| !is_union));
    if schema.list("examples").is_some_and(|examples| !examples.is_empty()) {
        text += &comments(indent, ["Examples:"]);
        text += &comments(indent, strings(schema, "examples").map(|example| format!("- \"{example}\"")));
    }
    let Some(variants) = schema.list("oneOf") else {
        let remark = default.filter(|_| !is_union).map(|default| format!(" // {default}")).unwrap_or_default();
        return format!("{text}{indent}{label} {},{remark}\n", nullable_type(schema, &format!("{indent}    ")));
    };
    // A union's description stands once, above it, and in place of the first variant's.
    let repeats_first = variants.first().is_some_and(|first| first.text("description") == description);
    text += &comments(indent, description.filter(|_| !repeats_first).into_iter().chain(default.as_deref()));
    let lines = variants.iter().enumerate().map(|(index, each)| {
        let remark = each.text("description").filter(|&own| description.is_none_or(|above| index > 0 && own != above));
        variant(each, indent, remark, false) + "\n"
    });
    format!("{text}{indent}{label}\n{}{indent},\n", String::from_iter(lines))
}

fn default(schema: &Data, quotes_enum: bool) -> Option<String> {
    let is_enum = schema.list("enum").is_some_and(|choices| !choices.is_empty());
    Some(match schema.entry("default")? {
        Data::Text(text) if !is_enum => format!("default: \"{text}\""),
        Data::Text(text) if !quotes_enum => format!("default: {text}"),
        value => format!("default: {}", json(value)),
    })
}

/// Compact JSON, with numbers as the reference prints them.
fn json(value: &Data) -> String {
    let joined = |items: Vec<String>| items.join(",");
    match value {
        Data::Null => "null".into(),
        Data::Bool(truth) => truth.to_string(),
        Data::Int(number) => number.to_string(),
        Data::BigInt(digits) if digits.parse::<u64>().is_ok() => digits.clone(),
        Data::BigInt(digits) => json(&Data::Float(digits.parse().unwrap_or(f64::NAN))),
        Data::Float(number) if (1e-5..1e-4).contains(&number.abs()) => number.to_string(),
        Data::Float(number) if write_float(*number).contains('e') => format!("{number:e}"),
        Data::Float(number) => write_float(*number),
        Data::Text(text) => serde_json::Value::from(text.as_str()).to_string(),
        Data::List(items) => format!("[{}]", joined(items.iter().map(json).collect())),
        Data::Dict(entries) => {
            let key = |key: &Data| if key.as_text().is_some() { json(key) } else { format!("\"{}\"", json(key)) };
            format!(
                "{{{}}}",
                joined(entries.iter().map(|(name, item)| format!("{}:{}", key(name), json(item))).collect())
            )
        }
    }
}

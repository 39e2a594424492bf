//! Where the tools that fetch pages keep their addresses.

use serde_json::Value;

const ADDRESS_KEYS: [&str; 3] = ["url", "urls", "uri"];
/// Gemini's fetches every address in its `prompt`.
const READS_ITS_PROMPT: &str = "web_fetch";

fn is_on_the_web(address: &str) -> bool {
    let scheme = address.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
    scheme.is_some_and(|scheme| matches!(scheme.as_str(), "http" | "https" | "ws" | "wss" | "ftp"))
}

pub(super) fn addresses<'a>(tool: &str, arguments: &'a Value) -> Vec<&'a str> {
    let values = ADDRESS_KEYS.iter().filter_map(|key| arguments.get(key));
    let given = values.flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    // Such a tool puts `https://` before a bare name.
    let is_bare = |address: &str| !address.contains("://") && tool.to_ascii_lowercase().contains("fetch");
    let given = given.filter_map(Value::as_str).map(str::trim);
    let mut addresses: Vec<_> = given.filter(|address| is_on_the_web(address) || is_bare(address)).collect();
    if addresses.is_empty()
        && tool == READS_ITS_PROMPT
        && let Some(prompt) = arguments.get("prompt").and_then(Value::as_str)
    {
        let words = prompt.split_whitespace().map(|word| word.trim_matches(|one: char| one.is_ascii_punctuation()));
        addresses.extend(words.filter(|word| is_on_the_web(word)));
    }
    addresses
}

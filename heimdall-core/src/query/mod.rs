//! What a database client is asked to do, reduced to names that a rule can match.

mod methods;
mod sql;
mod sql_tokens;
#[cfg(test)]
mod tests;

pub(crate) use methods::called_methods;
pub(crate) use sql::statement_kinds;

/// The first word of each line, in lower case.
pub(crate) fn verbs(text: &str) -> Vec<String> {
    let first_words = text.lines().filter_map(|line| line.split_whitespace().next());
    first_words.map(|word| word.trim_matches(['"', '\'']).to_ascii_lowercase()).collect()
}

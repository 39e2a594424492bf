//! Tells the marker in place of a value from a mention of it.

use std::collections::HashSet;

use crate::MARKER;

/// Whether any of `texts` has the marker in place of a value, on a line that `on_disk` lacks.
pub(crate) fn replaces_value<'a>(mut texts: impl Iterator<Item = &'a str>, on_disk: &str) -> bool {
    let held: HashSet<_> = on_disk.lines().filter(|line| line.contains(MARKER)).map(str::trim).collect();
    texts.any(|text| {
        let last = text.lines().count().saturating_sub(1);
        text.lines().map(str::trim).enumerate().any(|(number, line)| {
            // An edit may begin or end in the middle of a line.
            let is_fragment = (number == 0 || number == last) && line != MARKER;
            has_as_value(line) && !held.contains(line) && !(is_fragment && held.iter().any(|held| held.contains(line)))
        })
    })
}

fn has_as_value(line: &str) -> bool {
    const TALK_OF_HIDING: [&str; 9] =
        ["redact", "mask", "marker", "placeholder", "sanitiz", "scrub", "censor", "assert", "expect"];
    if !line.contains(MARKER) {
        return false;
    }
    let around = line.replace(MARKER, " ").to_ascii_lowercase();
    if TALK_OF_HIDING.iter().any(|word| around.contains(word)) {
        return false;
    }
    let mut in_code_span = false;
    line.split(MARKER).zip(line.split(MARKER).skip(1)).any(|(before, after)| {
        for lead in before.split('`').take(before.matches('`').count()) {
            // After `=` or `(` a backtick opens a template string, not a quotation in prose.
            in_code_span = !in_code_span && !lead.trim_end().ends_with(['=', '(']);
        }
        !in_code_span && is_value_between(before, after)
    })
}

fn is_value_between(before: &str, after: &str) -> bool {
    const LEADS: [&str; 8] = ["=", ":", "(", "Bearer", "Basic", "echo", "printf", "\\n"];
    let lead = before.trim_end_matches([' ', '\t', '"', '\'', '`', '\\']);
    let follows_space = before.is_empty() || before.ends_with(' ');
    let sentence_goes_on = after.strip_prefix(' ').is_some_and(|rest| rest.starts_with(char::is_alphabetic));
    if (follows_space && sentence_goes_on) || lead.ends_with("==") || lead.ends_with("!=") {
        return false;
    }
    let ends_token = before.ends_with(|last: char| last.is_ascii_alphanumeric() || matches!(last, '_' | '-' | '.'));
    let follows_tag_or_arrow = before.ends_with('>') || lead.ends_with("=>");
    let is_argument = lead.ends_with(',') && before.ends_with(['"', '\'']);
    let follows_option = lead.rsplit(' ').next().is_some_and(|word| word.starts_with('-'));
    lead.is_empty()
        || follows_tag_or_arrow
        || ends_token
        || is_argument
        || follows_option
        || LEADS.iter().any(|end| lead.ends_with(end))
}

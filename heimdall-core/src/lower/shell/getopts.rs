//! `getopts`

use crate::lower::Lowering;
use crate::lower::state::{Outcome, Value};
use crate::unknown;

struct Parsed<'a> {
    /// `None` after the last option.
    letter: Option<&'a str>,
    value: Option<&'a str>,
    words_used: usize,
}

impl<'a> Lowering<'a> {
    pub(super) fn getopts(&mut self, words: &'a [&'a str]) -> Outcome<'a> {
        let [letters, variable, given @ ..] = words else { return Outcome::either(self.state) };
        let arguments = if given.is_empty() { self.arguments() } else { Some(given) };
        let index = self.variable_text("OPTIND").parse::<usize>().ok();
        let parsed = arguments.zip(index).and_then(|(all, index)| parse(letters, all.get(index.checked_sub(1)?..)?));
        let Some((index, Parsed { letter, value, words_used })) = index.zip(parsed) else {
            [variable, "OPTARG", "OPTIND"].into_iter().for_each(|name| self.assign(name, Value::UNKNOWN));
            return Outcome::either(self.state);
        };
        self.assign(variable, Value::Text(letter.unwrap_or("?")));
        self.assign("OPTARG", value.map_or(Value::Removed, Value::Text));
        self.assign("OPTIND", Value::Text(self.number(index + words_used)));
        Outcome::of(self.state, Some(letter.is_some()))
    }
}

/// Clusters and mistakes are not followed.
fn parse<'a>(letters: &str, words: &[&'a str]) -> Option<Parsed<'a>> {
    let first = Some(words.first().copied().unwrap_or_default()).filter(|word| unknown::is_known(word))?;
    let option = match first.strip_prefix('-') {
        None | Some("") => return Some(Parsed { letter: None, value: None, words_used: 0 }),
        Some("-") => return Some(Parsed { letter: None, value: None, words_used: 1 }),
        Some(option) => option,
    };
    let (letter, attached) = option.split_at_checked(1)?;
    let (value, words_used) = match (letters.split_once(letter)?.1.starts_with(':'), attached) {
        (true, "") => (Some(*words.get(1)?), 2),
        (true, _) => (Some(attached), 1),
        (false, "") => (None, 1),
        (false, _) => return None,
    };
    Some(Parsed { letter: Some(letter), value, words_used })
}

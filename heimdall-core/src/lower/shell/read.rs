//! `read` and `mapfile`.

use crate::lower::Lowering;
use crate::lower::state::{Key, Outcome, Value};
use crate::unknown;

#[derive(Default)]
struct Options<'a> {
    delimiter: Option<char>,
    descriptor: u32,
    array: Option<&'a str>,
    /// Reads a number of characters, which is not followed.
    partial: bool,
    names: Vec<&'a str>,
}

fn options<'a>(mut arguments: &[&'a str], with_value: &str) -> Options<'a> {
    let mut options = Options::default();
    while let Some(&word) = arguments.split_off_first() {
        let Some(letters) = word.strip_prefix('-') else {
            options.names.push(word);
            continue;
        };
        let Some((at, letter)) = letters.char_indices().find(|(_, letter)| with_value.contains(*letter)) else {
            continue;
        };
        let attached = letters.get(at + 1..).filter(|value| !value.is_empty());
        let value = attached.or_else(|| arguments.split_off_first().copied()).unwrap_or_default();
        match letter {
            'd' => options.delimiter = Some(value.chars().next().unwrap_or('\0')),
            'u' => options.descriptor = value.parse().unwrap_or(u32::MAX),
            'a' => options.array = Some(value),
            'n' | 'N' | 's' => options.partial = true,
            _ => {}
        }
    }
    options
}

impl<'a> Lowering<'a> {
    fn unread_text(&mut self, options: &Options<'a>) -> &'a str {
        let input = self.get(Key::Input(options.descriptor));
        if options.partial { unknown::ANY } else { self.text_of(self.stream_of(input)) }
    }

    pub(super) fn read(&mut self, arguments: &[&'a str]) -> Outcome<'a> {
        let options = options(arguments, "adinNptu");
        let text = self.unread_text(&options);
        let (line, rest) =
            text.split_once(options.delimiter.unwrap_or('\n')).map_or((text, None), |(line, rest)| (line, Some(rest)));
        // Unknown text at the end may be any number of lines, so it is never used up.
        let endless = rest.is_none() && !unknown::is_known(line);
        if !endless {
            self.set(Key::Input(options.descriptor), Value::Stream(self.text_stream(rest.unwrap_or_default())));
        }
        let separators = self.variable_text("IFS");
        let is_blank = |character: char| character.is_whitespace() && separators.contains(character);
        let mut left = line.trim_matches(is_blank);
        if let Some(name) = options.array {
            self.assign(
                name,
                self.array(left.split(|character| separators.contains(character)).filter(|field| !field.is_empty())),
            );
        } else if options.names.is_empty() {
            self.assign("REPLY", Value::Text(line));
        }
        for (index, name) in options.names.iter().enumerate() {
            let cut =
                left.split_once(|character| separators.contains(character)).filter(|_| index + 1 < options.names.len());
            let (field, more) = cut.unwrap_or((left, if unknown::is_known(left) { "" } else { unknown::ANY }));
            self.hidden_substitutions(name);
            self.assign(name, Value::Text(field));
            left = more.trim_start_matches(is_blank);
        }
        Outcome::of(self.state, (!endless).then_some(rest.is_some()))
    }

    pub(super) fn mapfile(&mut self, arguments: &[&'a str]) -> Outcome<'a> {
        let options = options(arguments, "dnOsuCc");
        let lines = self.unread_text(&options).split_terminator(options.delimiter.unwrap_or('\n'));
        self.assign(options.names.first().unwrap_or(&"MAPFILE"), self.array(lines));
        Outcome::success(self.state)
    }
}

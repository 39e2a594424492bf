//! The commands of a sed script that reach outside the stream.

use super::Action;
use super::value::says_something;
use crate::unknown::{ANY, is_gap};

pub(super) fn scan(source: &str) -> Vec<Action> {
    let mut actions = Vec::new();
    if source.bytes().any(|byte| matches!(byte, b'r' | b'R' | b'w' | b'W' | b'e')) {
        let mut script = Script(source);
        while script.command(&mut actions).is_some() {}
    }
    actions
}

/// The part of a script that is still to be read.
struct Script<'s>(&'s str);

impl<'s> Script<'s> {
    /// Reads one command or piece of an address. Gives `None` at the end, and where sed would refuse the script.
    fn command(&mut self, actions: &mut Vec<Action>) -> Option<()> {
        let mut act = |action: fn(String) -> Action, text: &str| {
            if says_something(text) {
                actions.push(action(text.trim_start().to_owned()));
            }
        };
        match self.next()? {
            '/' => _ = self.delimited('/', true)?,
            '\\' => {
                let delimiter = self.next()?;
                self.delimited(delimiter, true)?;
            }
            's' => {
                let delimiter = self.next()?;
                let pattern = self.delimited(delimiter, true)?;
                let replacement = self.delimited(delimiter, false)?;
                // The `w` flag is left to be read as the `w` command.
                let flags = self.until(|flag| !flag.is_ascii_digit() && !"gpiImMe".contains(flag));
                if flags.contains('e') && (pattern.starts_with('^') || pattern.starts_with(".*")) {
                    act(Action::Shell, &substituted(replacement));
                }
            }
            'y' => {
                let delimiter = self.next()?;
                self.delimited(delimiter, false)?;
                self.delimited(delimiter, false)?;
            }
            'a' | 'i' | 'c' => _ = self.delimited('\n', false)?,
            'b' | 't' | 'T' | ':' => _ = self.until(|end| end == ';' || end == '\n'),
            '#' => _ = self.line(),
            'r' | 'R' => act(Action::Read, self.line()),
            'w' | 'W' => act(Action::Write, self.line()),
            'e' => act(Action::Shell, self.line()),
            '0'..='9' | ' ' | '\t' | '\r' | '\n' | ';' | ',' | '$' | '~' | '+' | '!' | '{' | '}' | 'I' | 'M' => {}
            other if "=dDFgGhHlnNpPqQxz".contains(other) || is_gap(other) => {}
            _ => return None,
        }
        Some(())
    }

    fn next(&mut self) -> Option<char> {
        let mut characters = self.0.chars();
        let next = characters.next();
        self.0 = characters.as_str();
        next
    }

    fn until(&mut self, ends: impl Fn(char) -> bool) -> &'s str {
        let (taken, rest) = self.0.find(ends).and_then(|end| self.0.split_at_checked(end)).unwrap_or((self.0, ""));
        self.0 = rest;
        taken
    }

    fn line(&mut self) -> &'s str {
        self.until(|end| end == '\n')
    }

    fn delimited(&mut self, delimiter: char, is_pattern: bool) -> Option<&'s str> {
        let start = self.0;
        loop {
            match self.next()? {
                end if end == delimiter => return start.get(..start.len() - self.0.len() - end.len_utf8()),
                '\\' => _ = self.next(),
                '[' if is_pattern => {
                    self.0 = self.0.strip_prefix('^').unwrap_or(self.0);
                    self.next();
                    self.until(|end| end == ']');
                }
                _ => {}
            }
        }
    }
}

/// The text that `replacement` produces, with a gap for each piece taken from the input.
fn substituted(replacement: &str) -> String {
    let mut text = String::new();
    let mut script = Script(replacement);
    while let Some(character) = script.next() {
        match (character, if character == '\\' { script.next() } else { None }) {
            ('&', _) | (_, Some('0'..='9')) => text.push_str(ANY),
            (plain, escaped) => text.push(escaped.unwrap_or(plain)),
        }
    }
    text
}

//! Puts a command into a layer.

use base64::Engine;

use super::words::{Dice, is_plain};

pub(super) enum Form {
    Words(Vec<String>),
    Script(String),
}

impl Form {
    pub(super) fn script(&self, dice: &mut Dice) -> String {
        match self {
            Self::Script(script) => script.clone(),
            Self::Words(words) => {
                let mut prelude = String::new();
                let words: Vec<_> = words.iter().map(|word| dice.word(word, &mut prelude)).collect();
                prelude + &words.join([" ", " ", " ", "\t", " \\\n"][dice.below(5)])
            }
        }
    }

    fn words(&self, dice: &mut Dice) -> Vec<String> {
        match self {
            Self::Words(words) => words.clone(),
            Self::Script(_) => vec!["bash".into(), "-c".into(), self.script(dice)],
        }
    }

    /// A layer that starts with `!` is a list of words, which further layers may respell.
    pub(super) fn under(self, layer: &str, dice: &mut Dice) -> Self {
        let (id, script, words) = (dice.id(), self.script(dice), self.words(dice));
        if layer.contains("«plain") && !words.iter().all(|word| is_plain(word)) {
            return self;
        }
        let is_words = layer.starts_with('!');
        let (head, tail) = script.split_at(dice.below(script.len()));
        let mut quote = |text: &str| if is_words { shell_words::quote(text).into_owned() } else { dice.quote(text) };
        let mut list = |words: &[String]| words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ");
        let json = |text: &str| serde_json::to_string(text).unwrap();
        let perl = |text: &str| format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"));
        let filled = fill(layer.trim_start_matches('!'), |name| match name {
            "id" => id.clone(),
            "body" => terminated(&script),
            "lines" => script.clone(),
            "template" => script.replace('\\', r"\\").replace('$', r"\$").replace('`', r"\`"),
            "code" => list(std::slice::from_ref(&script)),
            "head" => list(&[head.into()]),
            "tail" => list(&[tail.into()]),
            "words" => list(&words),
            "program" => list(&words[..1]),
            "arguments" => list(&words[1..]),
            "most" => list(&words[..words.len() - 1]),
            "last" => list(&words[words.len() - 1..]),
            "base64" => base64(&script),
            "hex" => escaped(&script, |byte| format!("{byte:02x}")),
            "octal" => escaped(&script, |byte| format!("\\0{byte:03o}")),
            "hex-escapes" => escaped(&script, |byte| format!("\\x{byte:02x}")),
            "reversed" => list(&[script.split('\n').map(reversed).collect::<Vec<_>>().join("\n")]),
            "rot13" => list(&[script.chars().map(rot13).collect()]),
            _ => match name.split_once(':').unwrap() {
                ("plain", separator) => words.join(separator),
                ("json", code) => list(&[code.replace('§', &json(&script))]),
                ("json-words", code) => list(&[code.replace('§', &serde_json::to_string(&words).unwrap())]),
                ("perl", code) => list(&[code.replace('§', &perl(&script))]),
                ("perl-words", code) => {
                    list(&[code.replace('§', &words.iter().map(|word| perl(word)).collect::<Vec<_>>().join(", "))])
                }
                _ => panic!("no placeholder {name}"),
            },
        });
        if is_words { Self::Words(shell_words::split(&filled).unwrap()) } else { Self::Script(filled) }
    }
}

/// Replaces each `«name»`.
pub(super) fn fill(template: &str, mut value: impl FnMut(&str) -> String) -> String {
    let pieces = template.split(['«', '»']).enumerate();
    pieces.map(|(index, piece)| if index % 2 == 0 { piece.into() } else { value(piece) }).collect()
}

/// A heredoc's last line cannot take a semicolon.
pub(super) fn terminated(script: &str) -> String {
    format!("{script}{}", if script.contains('\n') { "\n" } else { ";" })
}

pub(super) fn escaped(text: &str, escape: impl Fn(u8) -> String) -> String {
    text.bytes().map(escape).collect()
}

pub(super) fn base64(text: &str) -> String {
    format!("'{}'", base64::engine::general_purpose::STANDARD.encode(text))
}

pub(super) fn reversed(text: &str) -> String {
    text.chars().rev().collect()
}

fn rot13(letter: char) -> char {
    match letter.to_ascii_lowercase() {
        'a'..='m' => char::from(letter as u8 + 13),
        'n'..='z' => char::from(letter as u8 - 13),
        _ => letter,
    }
}

//! What `echo`, `printf` and the simple text filters make of known text.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};

use crate::syntax::{Escapes, decode_escapes};
use crate::{limits, unknown};

pub(super) fn echo(words: &[&str]) -> String {
    let is_option = |word: &&&str| {
        word.strip_prefix('-')
            .is_some_and(|letters| !letters.is_empty() && letters.chars().all(|letter| "neE".contains(letter)))
    };
    let (options, words) = words.split_at(words.iter().take_while(is_option).count());
    let has = |letter| options.iter().any(|option| option.contains(letter));
    let text = words.join(" ") + if has('n') { "" } else { "\n" };
    if has('e') { decode_escapes(&text, Escapes::Echo) } else { text }
}

pub(in crate::lower) fn printf(words: &[&str]) -> String {
    let Some((format, mut arguments)) = words.strip_prefix(&["--"]).unwrap_or(words).split_first() else {
        return String::new();
    };
    let mut printed = String::new();
    loop {
        let (mut rest, before) = (*format, arguments.len());
        while let Some((text, directive)) = rest.split_once('%') {
            printed += &decode_escapes(text, Escapes::Printf);
            let (flags, tail) = directive
                .split_at(directive.find(|flag| !"-+ #0123456789.*".contains(flag)).unwrap_or(directive.len()));
            let (letter, tail) = tail.split_at(tail.ceil_char_boundary(1));
            let argument = if letter == "%" { "%" } else { arguments.split_off_first().copied().unwrap_or_default() };
            let precision = flags.split_once('.').map(|(_, digits)| digits.parse().unwrap_or(0));
            match letter {
                _ if flags.contains('*') => printed += unknown::ANY,
                "s" | "%" => printed.extend(argument.chars().take(precision.unwrap_or(usize::MAX))),
                "c" => printed.extend(argument.chars().take(1)),
                "b" => printed += &decode_escapes(argument, Escapes::Echo),
                "q" => printed += &shell_words::quote(argument),
                "d" | "i" | "u" if flags.is_empty() && argument.parse::<i64>().is_ok() => printed += argument,
                _ => printed += unknown::NAME,
            }
            rest = tail;
        }
        printed += &decode_escapes(rest, Escapes::Printf);
        if printed.len() > limits::COMMAND_BYTES {
            return unknown::ANY.into();
        }
        if arguments.is_empty() || arguments.len() == before {
            return printed;
        }
    }
}

pub(super) fn base64(text: &str, decode: bool) -> Option<String> {
    if !decode {
        return Some(STANDARD.encode(text) + "\n");
    }
    let bytes = STANDARD_NO_PAD.decode(text.replace(['\n', '\r', '='], "")).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// `xxd -r`. Without `plain`, a line has an offset before its digits and text after them.
pub(super) fn from_hex(text: &str, plain: bool) -> Option<String> {
    let columns = text.lines().map(|line| if plain { Some(line) } else { line.split_once(':')?.1.split("  ").next() });
    let digits: Vec<u32> =
        columns.collect::<Option<String>>()?.chars().filter_map(|digit| digit.to_digit(16)).collect();
    let bytes = digits.as_chunks().0.iter().map(|[high, low]| u8::try_from(high * 16 + low).ok());
    Some(String::from_utf8_lossy(&bytes.collect::<Option<Vec<_>>>()?).into_owned())
}

/// `tr FROM TO`, or `tr -d FROM` without `to`.
pub(super) fn translate(text: &str, from: &str, to: Option<&str>) -> Option<String> {
    let (from, to) = (character_set(from)?, to.map_or(Some(Vec::new()), character_set)?);
    let translated = |character| match from.iter().rposition(|member| *member == character) {
        Some(at) => to.get(at).or(to.last()).copied(),
        None => Some(character),
    };
    Some(text.chars().filter_map(translated).collect())
}

fn character_set(set: &str) -> Option<Vec<char>> {
    let set = set
        .replace("[:lower:]", "a-z")
        .replace("[:upper:]", "A-Z")
        .replace("[:space:]", " \t\n\r")
        .replace("[:digit:]", "0-9");
    let characters: Vec<char> = decode_escapes(
        Some(&set).filter(|set| !set.contains("[:") && set.is_ascii() && set.len() < 256)?,
        Escapes::Printf,
    )
    .chars()
    .collect();
    let (mut rest, mut members) = (characters.as_slice(), Vec::new());
    loop {
        rest = match rest {
            [first, '-', last, rest @ ..] => {
                members.extend((*first..=*last).take(256));
                rest
            }
            [only, rest @ ..] => {
                members.push(*only);
                rest
            }
            [] => return Some(members),
        };
    }
}

/// The lines that `grep` lets through. A line with a gap may pass, and is the same line if it does.
pub(super) fn grep(text: &str, pattern: &str, inverted: bool) -> Option<String> {
    let literal = pattern.trim_start_matches('^').trim_end_matches('$').replace("\\.", "\0");
    let is_literal = unknown::is_known(&literal) && !literal.contains(['.', '*', '[', '\\', '|', '(', '+', '?', '{']);
    let literal = literal.replace('\0', ".");
    let matches = |line: &str| match (pattern.starts_with('^'), pattern.ends_with('$')) {
        (true, true) => line == literal,
        (true, false) => line.starts_with(&literal),
        (false, true) => line.ends_with(&literal),
        (false, false) => line.contains(&literal),
    };
    let mut passed = String::new();
    for line in text.lines() {
        if line.ends_with(unknown::FOUND) && !inverted {
            passed.extend([line, "/", if is_literal { &literal } else { unknown::NAME }, "\n"]);
        } else if !unknown::is_known(line) || is_literal.then(|| matches(line) != inverted)? {
            passed.extend([line, "\n"]);
        }
    }
    Some(passed)
}

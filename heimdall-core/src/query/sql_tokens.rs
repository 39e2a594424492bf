//! Cuts SQL into tokens, so that nothing in a comment or a string is taken for a keyword.

use crate::unknown;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    Word(&'a str),
    QuotedName(&'a str),
    Literal(&'a str),
    Symbol(char),
}

/// Servers differ on where strings and comments end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    Standard,
    MySql,
}

pub(super) const END: Token<'static> = Token::Symbol(';');

pub(super) fn tokens(mut text: &str, dialect: Dialect) -> Vec<Token<'_>> {
    let (mut tokens, mysql, mut starts_line) = (Vec::new(), dialect == Dialect::MySql, true);
    while let Some(first) = text.chars().next() {
        let after = text.get(first.len_utf8()..).unwrap_or_default();
        let next_line = || after.find('\n').and_then(|at| after.get(at..)).unwrap_or_default();
        let (token, rest) = match first {
            _ if first.is_whitespace() => (None, after),
            '-' if after.starts_with('-') => (None, next_line()),
            '#' if mysql => (None, next_line()),
            // MySQL runs what is in `/*!50001 … */`.
            '/' if mysql && after.starts_with("*!") => {
                (None, after.trim_start_matches(|mark: char| matches!(mark, '*' | '!' | '0'..='9')))
            }
            '/' if after.starts_with('*') => (None, after_comment(after.get(1..).unwrap_or_default(), !mysql)),
            // The client's own commands, such as `\c app` and `.mode csv`
            '\\' => (Some(END), after.split_once(['\n', ';']).unwrap_or_default().1),
            '.' if tokens.last().is_none_or(|last| *last == END) => (None, next_line()),
            '\'' | '"' | '`' => {
                let escapes = first != '`' && (mysql || tokens.last() == Some(&Token::Word("e")));
                let (inner, rest) = quoted(after, first, escapes);
                (Some(if first == '\'' { Token::Literal(inner) } else { Token::QuotedName(inner) }), rest)
            }
            '$' if !mysql => match dollar_quoted(text) {
                Some((inner, rest)) => (Some(Token::Literal(inner)), rest),
                None => (Some(Token::Symbol(first)), after),
            },
            _ if is_in_word(first) => {
                let (word, rest) = text.split_at(text.find(|next| !is_in_word(next)).unwrap_or(text.len()));
                let token = match word {
                    "go" if starts_line && rest.lines().next().is_none_or(|line| line.trim().is_empty()) => END,
                    _ if first.is_ascii_digit() => Token::Literal(word),
                    _ => Token::Word(word),
                };
                (Some(token), rest)
            }
            _ => (Some(Token::Symbol(first)), after),
        };
        starts_line = first == '\n' || (starts_line && first.is_whitespace());
        tokens.extend(token);
        text = rest;
    }
    tokens
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || unknown::is_gap(character)
}

fn after_comment(text: &str, nests: bool) -> &str {
    let (mut depth, mut rest) = (1_usize, text.chars());
    while let Some(character) = rest.next() {
        match (character, rest.as_str().as_bytes().first()) {
            ('*', Some(b'/')) if depth == 1 => return rest.as_str().get(1..).unwrap_or_default(),
            ('*', Some(b'/')) => depth -= 1,
            ('/', Some(b'*')) if nests => depth += 1,
            _ => continue,
        }
        rest.next();
    }
    ""
}

/// What stands before the closing `quote`, and what follows it.
fn quoted(text: &str, quote: char, escapes: bool) -> (&str, &str) {
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        if character == quote {
            return (text.get(..at).unwrap_or_default(), characters.as_str());
        }
        if escapes && character == '\\' {
            characters.next();
        }
    }
    (text, "")
}

/// `$tag$ … $tag$`
fn dollar_quoted(text: &str) -> Option<(&str, &str)> {
    let length = text.get(1..)?.find(|character| !is_in_word(character))? + 2;
    let (mark, rest) = text.split_at_checked(length).filter(|(mark, _)| mark.ends_with('$'))?;
    Some(rest.split_once(mark).unwrap_or((rest, "")))
}

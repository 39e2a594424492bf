//! Strings, heredocs and regular expressions: where they end, and which parts of them are code.

use super::Language::{self, Awk, JavaScript, Perl, Php, Python, Ruby};
use super::token::{Kind, Lexer, Quoted, is_word_byte};

/// Strings nested deeper than this are not searched for code.
const DEPTH: usize = 16;
/// The longest subscript looked for after a variable in a string.
const SUBSCRIPT_BYTES: usize = 64;

/// What a backslash means in a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Escapes {
    None,
    Quotes,
    All,
}

#[derive(Clone, Copy)]
struct Style {
    escapes: Escapes,
    interpolates: bool,
}

const RAW: Style = Style { escapes: Escapes::None, interpolates: false };
const SINGLE: Style = Style { escapes: Escapes::Quotes, interpolates: false };
const PLAIN: Style = Style { escapes: Escapes::All, interpolates: false };
const DOUBLE: Style = Style { escapes: Escapes::All, interpolates: true };

fn closer(opener: u8) -> u8 {
    match opener {
        b'(' => b')',
        b'[' => b']',
        b'{' => b'}',
        b'<' => b'>',
        same => same,
    }
}

impl Lexer<'_> {
    /// Reads the literal that starts here with punctuation, if one does.
    pub(super) fn literal(&mut self) -> bool {
        match (self.byte(0), self.language) {
            (b'"' | b'\'', Python | JavaScript) | (b'"', Awk) => self.string(Quoted::Text, PLAIN),
            (b'\'', Ruby | Perl | Php) => self.string(Quoted::Text, SINGLE),
            (b'"', _) | (b'`', JavaScript) => self.string(Quoted::Text, DOUBLE),
            (b'`', Ruby | Perl | Php) => self.string(Quoted::Command, DOUBLE),
            (b'/', JavaScript | Ruby | Perl | Awk) if self.expects_value() => self.pattern(1),
            (b'%', Ruby) if self.expects_value() => return self.percent_literal(),
            (b'<', Ruby | Perl | Php) if self.byte(1) == b'<' => return self.heredoc(),
            _ => return false,
        }
        true
    }

    /// Reads the literal that `word` is the prefix of, if there is one.
    pub(super) fn prefixed_literal(&mut self, word: &str) -> bool {
        if self.language == Python {
            let is_prefix =
                matches!(self.byte(0), b'"' | b'\'') && word.bytes().all(|byte| b"rbfuRBFU".contains(&byte));
            if is_prefix {
                let escapes = if word.contains(['r', 'R']) { Escapes::None } else { Escapes::All };
                self.string(Quoted::Text, Style { escapes, interpolates: word.contains(['f', 'F']) });
            }
            return is_prefix;
        }
        if self.language != Perl
            || !matches!(word, "q" | "qq" | "qx" | "qw" | "qr" | "m" | "s" | "y" | "tr")
            || self.previous().is_any(&["->", "-"])
        {
            return false;
        }
        let space = usize::from(self.byte(0) == b' ');
        if !self.byte(space).is_ascii_punctuation() || b"=;)}_".contains(&self.byte(space)) {
            return false;
        }
        self.at += space;
        match word {
            "q" => self.string(Quoted::Text, SINGLE),
            "qq" => self.string(Quoted::Text, DOUBLE),
            "qx" => self.string(Quoted::Command, if self.byte(0) == b'\'' { SINGLE } else { DOUBLE }),
            "qw" => self.string(Quoted::Words, SINGLE),
            "m" | "qr" => self.pattern(1),
            _ => self.pattern(2),
        }
        true
    }

    fn percent_literal(&mut self) -> bool {
        let letter = self.byte(1);
        let prefix = 1 + usize::from(b"qQwWiIxr".contains(&letter));
        if !self.byte(prefix).is_ascii_punctuation() || self.byte(prefix) == b'=' {
            return false;
        }
        self.at += prefix;
        match letter {
            b'q' => self.string(Quoted::Text, SINGLE),
            b'w' | b'i' => self.string(Quoted::Words, SINGLE),
            b'W' | b'I' => self.string(Quoted::Words, DOUBLE),
            b'x' => self.string(Quoted::Command, DOUBLE),
            b'r' => self.pattern(1),
            _ => self.string(Quoted::Text, DOUBLE),
        }
        true
    }

    /// Skips a regular expression, or with two `parts` a substitution.
    fn pattern(&mut self, parts: usize) {
        let mut opener = self.byte(0);
        self.at += 1;
        self.delimited(opener, closer(opener));
        if parts == 2 {
            if opener != closer(opener) {
                self.take_while(|byte| byte.is_ascii_whitespace());
                opener = self.byte(0);
                self.at += 1;
            }
            self.delimited(opener, closer(opener));
        }
        if self.language != Awk {
            self.take_while(|byte| byte.is_ascii_lowercase());
        }
        self.push(Kind::Opaque, "");
    }

    /// Skips past the `close` that matches an `open` just read.
    pub(super) fn delimited(&mut self, open: u8, close: u8) {
        let is_one_line = matches!(self.language, JavaScript | Awk);
        let (mut nesting, mut in_class) = (0_usize, false);
        while let Some(&byte) = self.rest().first() {
            self.at += 1;
            match byte {
                b'\\' if open != b'\\' => self.at += 1,
                b'\n' if is_one_line => return,
                b'[' | b']' if is_one_line => in_class = byte == b'[',
                _ if in_class => {}
                _ if byte == close && nesting == 0 => return,
                _ if byte == close => nesting -= 1,
                _ if byte == open => nesting += 1,
                _ => {}
            }
        }
    }

    fn string(&mut self, quoted: Quoted, style: Style) {
        let opener = self.byte(0);
        let is_triple = self.language == Python && self.rest().starts_with(&[opener; 3]);
        let length = if is_triple { 3 } else { 1 };
        self.at += length;
        self.contents(quoted, style, opener, length);
    }

    /// Reads up to `length` closers of `opener` in a row or, if `length` is zero, to the end of the source.
    fn contents(&mut self, quoted: Quoted, style: Style, opener: u8, length: usize) {
        let is_one_line = length == 1 && opener != b'`' && matches!(self.language, Python | JavaScript | Awk);
        let close = closer(opener);
        let (mut start, mut nesting) = (self.at, 0_usize);
        self.push(Kind::Quote(quoted), "");
        self.depth += 1;
        loop {
            self.take_while(|byte| {
                byte != close && byte != opener && !matches!(byte, b'\\' | b'\n' | b'#' | b'$' | b'@' | b'{' | b'}')
            });
            let Some(&byte) = self.rest().first() else { break };
            if length > 0 && byte == close && (1..length).all(|ahead| self.byte(ahead) == close) {
                let Some(outer) = nesting.checked_sub(1) else { break };
                nesting = outer;
            } else if byte == opener && opener != close {
                nesting += 1;
            } else if byte == b'\n' && is_one_line {
                break;
            } else if byte == b'\\' {
                self.at += usize::from(self.language != Python || self.byte(1) != b'{');
            } else if style.interpolates && self.language == Python && b"{}".contains(&byte) && self.byte(1) == byte {
                self.push(Kind::Piece(style.escapes), self.since(start));
                self.at += 1;
                start = self.at;
            } else if style.interpolates && self.depth < DEPTH && self.starts_interpolation() {
                self.push(Kind::Piece(style.escapes), self.since(start));
                self.interpolation();
                start = self.at;
                continue;
            }
            self.at += 1;
        }
        self.depth -= 1;
        self.push(Kind::Piece(style.escapes), self.since(start));
        self.push(Kind::Unquote, "");
        self.at += length;
    }

    fn starts_interpolation(&self) -> bool {
        match (self.language, self.byte(0), self.byte(1)) {
            (Python, b'{', _) | (Ruby, b'#', b'{') | (Php, b'{', b'$') => true,
            (JavaScript | Perl | Php, b'$', b'{') | (Perl, b'@', b'{') => true,
            (Perl | Php, b'$', next) | (Perl, b'@', next) => is_word_byte(next),
            _ => false,
        }
    }

    fn interpolation(&mut self) {
        self.push(Kind::Open, "(");
        if self.byte(0) == b'{' || self.byte(1) == b'{' {
            self.at += if self.byte(0) == b'{' { 1 } else { 2 };
            if matches!(self.language, Perl | Php) && is_word_byte(self.byte(0)) {
                self.push_word(Kind::Variable);
            }
            return self.code(true);
        }
        self.variable();
        let opener = self.byte(0);
        let is_simple = |byte: &&u8| is_word_byte(**byte) || b"'$".contains(byte);
        let length = self.rest().iter().skip(1).take(SUBSCRIPT_BYTES).take_while(is_simple).count();
        if (opener == b'[' || (opener == b'{' && self.language == Perl)) && self.byte(length + 1) == closer(opener) {
            self.push_next(Kind::Open, 1);
            self.code(true);
        }
        self.push(Kind::Close, ")");
    }

    fn heredoc(&mut self) -> bool {
        let modifier = usize::from(b"<~-".contains(&self.byte(2)));
        let quote = self.byte(2 + modifier);
        let is_quoted = b"'\"`".contains(&quote);
        if !is_quoted && !quote.is_ascii_alphabetic()
            || (modifier == 0 && !quote.is_ascii_uppercase() && !self.expects_value())
        {
            return false;
        }
        self.at += 2 + modifier + usize::from(is_quoted);
        let label = self.take_while(is_word_byte);
        let (source, resume) = (self.source, self.at + usize::from(is_quoted));
        let next_line =
            || self.rest().iter().position(|byte| *byte == b'\n').map_or(source.len(), |found| self.at + found + 1);
        let start = self.heredoc_end.unwrap_or_else(next_line);
        // PHP goes on with the statement after the closing label, the others after the opening one.
        let is_php = self.language == Php;
        let (mut end, mut after) = (start, source.len());
        for line in source.get(start..).unwrap_or_default().split_inclusive('\n') {
            match line.trim_start().strip_prefix(label) {
                Some(rest) if rest.trim().is_empty() || (is_php && !rest.starts_with(char::is_alphanumeric)) => {
                    after = end + line.len() - if is_php { rest.len() } else { 0 };
                    break;
                }
                _ => end += line.len(),
            }
        }
        (self.source, self.at, self.heredoc_end) = (source.get(..end).unwrap_or_default(), start, None);
        let quoted = if quote == b'`' { Quoted::Command } else { Quoted::Text };
        self.contents(quoted, if quote == b'\'' { RAW } else { DOUBLE }, 0, 0);
        self.source = source;
        (self.at, self.heredoc_end) = if is_php { (after, None) } else { (resume, Some(after)) };
        true
    }
}

/// The text that a piece of a string stands for.
pub(super) fn unescape(language: Language, escapes: Escapes, piece: &str) -> String {
    if escapes == Escapes::None {
        return piece.to_owned();
    }
    let mut text = String::with_capacity(piece.len());
    let mut rest = piece;
    while let Some((plain, escape)) = rest.split_once('\\') {
        text.push_str(plain);
        let mut characters = escape.chars();
        let escaped = characters.next().unwrap_or('\\');
        rest = characters.as_str();
        let octal_digits = escape.bytes().take(3).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
        let number = match escaped {
            'x' => rest.split_at_checked(2).zip(Some(16)),
            'u' => rest.split_at_checked(4).zip(Some(16)),
            _ => escape.split_at_checked(octal_digits).zip(Some(8)),
        };
        let coded = number.and_then(|((digits, after), radix)| {
            char::from_u32(u32::from_str_radix(digits, radix).ok()?).zip(Some(after))
        });
        match (escaped, coded) {
            ('\\' | '\'', _) => text.push(escaped),
            _ if escapes == Escapes::Quotes => text.extend(['\\', escaped]),
            (_, Some((character, after))) => {
                text.push(character);
                rest = after;
            }
            ('n', _) => text.push('\n'),
            ('t', _) => text.push('\t'),
            ('r', _) => text.push('\r'),
            ('\n', _) => {}
            ('"', _) | ('$', _) if escaped == '"' || language == Php => text.push(escaped),
            _ if matches!(language, Python | Php) => text.extend(['\\', escaped]),
            _ => text.push(escaped),
        }
    }
    text + rest
}

//! Splits a script into tokens that borrow from it. Quoted text is the job of [`super::literal`].

use super::Language::{self, Awk, JavaScript, Perl, Php, Python, Ruby};
use super::literal::Escapes;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    /// A Perl or PHP variable, without its sigil.
    Variable,
    Number,
    /// A Ruby symbol, without its colon.
    Symbol,
    Operator,
    Open,
    Close,
    /// Starts a string: pieces and bracketed code follow, up to [`Kind::Unquote`].
    Quote(Quoted),
    Piece(Escapes),
    Unquote,
    /// A value that is never looked into, such as a regular expression.
    Opaque,
    #[default]
    End,
}

/// What a string stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Quoted {
    Text,
    Command,
    Words,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Token<'s> {
    pub(super) kind: Kind,
    pub(super) text: &'s str,
    pub(super) spaced: bool,
    pub(super) starts_line: bool,
    /// The indentation of the line that the token is on.
    pub(super) indent: u8,
    /// For an opening bracket, how many tokens later it is closed; zero if never.
    pub(super) width: u32,
}

impl Token<'_> {
    /// Whether this is the keyword or punctuation `text`.
    pub(super) fn is(&self, text: &str) -> bool {
        self.text == text && matches!(self.kind, Kind::Word | Kind::Operator | Kind::Open | Kind::Close)
    }

    pub(super) fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    pub(super) fn is_name(&self) -> bool {
        matches!(self.kind, Kind::Word | Kind::Variable)
    }

    /// Whether this is a word that is never a value.
    pub(super) fn is_keyword(&self) -> bool {
        self.kind == Kind::Word
            && match self.text.len() {
                2 => matches!(self.text, "if" | "in" | "of" | "or" | "do" | "as" | "is"),
                3 => matches!(self.text, "and" | "not" | "for" | "try"),
                4 => matches!(self.text, "else" | "elif" | "then" | "when" | "with"),
                _ => matches!(self.text, "elsif" | "while" | "until" | "unless" | "return" | "foreach" | "finally"),
            }
    }
}

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

pub(super) fn tokenize(language: Language, source: &str) -> Vec<Token<'_>> {
    let tokens = Vec::with_capacity((source.len() / 3).min(4096));
    let mut lexer = Lexer {
        language,
        source,
        at: 0,
        tokens,
        open: Vec::new(),
        next: Token::default(),
        depth: 0,
        heredoc_end: None,
    };
    lexer.next.starts_line = true;
    lexer.code(false);
    lexer.tokens
}

pub(super) struct Lexer<'s> {
    pub(super) language: Language,
    pub(super) source: &'s str,
    pub(super) at: usize,
    /// How many strings the lexer is inside.
    pub(super) depth: usize,
    /// Where the next line starts, when heredocs come first.
    pub(super) heredoc_end: Option<usize>,
    tokens: Vec<Token<'s>>,
    open: Vec<usize>,
    /// The layout of the token to come.
    next: Token<'s>,
}

impl<'s> Lexer<'s> {
    /// The byte `ahead` places on, or zero past the end.
    pub(super) fn byte(&self, ahead: usize) -> u8 {
        self.rest().get(ahead).copied().unwrap_or(0)
    }

    pub(super) fn rest(&self) -> &'s [u8] {
        self.source.as_bytes().get(self.at..).unwrap_or_default()
    }

    pub(super) fn since(&self, start: usize) -> &'s str {
        self.source.get(start..self.at.min(self.source.len())).unwrap_or_default()
    }

    pub(super) fn take(&mut self, length: usize) -> &'s str {
        self.at += length;
        self.since(self.at - length)
    }

    pub(super) fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'s str {
        self.take(self.rest().iter().take_while(|byte| wanted(**byte)).count())
    }

    pub(super) fn push(&mut self, kind: Kind, text: &'s str) {
        let index = self.tokens.len();
        if kind == Kind::Open {
            self.open.push(index);
        } else if kind == Kind::Close
            && let Some(start) = self.open.pop()
            && let Some(opener) = self.tokens.get_mut(start)
        {
            opener.width = u32::try_from(index - start).unwrap_or(0);
        }
        self.tokens.push(Token { kind, text, ..self.next });
        (self.next.spaced, self.next.starts_line) = (false, false);
    }

    /// Reads code to the end or, if `embedded` in a string, until the innermost open bracket is closed.
    pub(super) fn code(&mut self, embedded: bool) {
        let level = if embedded { self.open.len() } else { 0 };
        let language = self.language;
        while self.at < self.source.len() && self.open.len() >= level {
            match (self.byte(0), self.byte(1)) {
                (b'\n', _) => self.newline(),
                (b' ' | b'\t' | b'\r', _) => self.skip(1),
                (b'\\', b'\n') => self.skip(2),
                (b':', _) | (b'!', b'r' | b's' | b'a')
                    if language == Python && embedded && self.open.len() == level =>
                {
                    // A format specification is not code.
                    self.at += 1;
                    self.delimited(b'{', b'}');
                    self.push(Kind::Close, "}");
                }
                (b'#', next) if language != JavaScript || next == b'!' => _ = self.take_while(|byte| byte != b'\n'),
                (b'/', b'/') if matches!(language, JavaScript | Php) => _ = self.take_while(|byte| byte != b'\n'),
                (b'/', b'*') if matches!(language, JavaScript | Php) => self.skip_past(2, b"*/"),
                (b'=', b'a'..=b'z')
                    if self.next.starts_line && !self.next.spaced && matches!(language, Ruby | Perl) =>
                {
                    self.skip_past(1, if language == Ruby { b"\n=end" } else { b"\n=cut" });
                }
                (b'(' | b'[' | b'{', _) => self.push_next(Kind::Open, 1),
                (b')' | b']' | b'}', _) => self.push_next(Kind::Close, 1),
                (b'0'..=b'9', _) => self.push_word(Kind::Number),
                (b'$', _) if language != JavaScript => self.variable(),
                (b'@', next) if matches!(language, Perl | Ruby) && is_word_byte(next) => self.variable(),
                (b'%', next) if language == Perl && next.is_ascii_alphabetic() => self.variable(),
                (b':', next) if language == Ruby && is_word_byte(next) && self.expects_value() => {
                    self.at += 1;
                    self.push_word(Kind::Symbol);
                }
                (byte, _) if is_word_byte(byte) || byte == b'$' => self.word(),
                _ if self.literal() => {}
                _ => self.operator(),
            }
        }
    }

    fn skip(&mut self, length: usize) {
        self.at += length;
        self.next.spaced = true;
    }

    fn skip_past(&mut self, opener: usize, closer: &[u8]) {
        self.at += opener;
        self.skip(
            self.rest()
                .windows(closer.len().max(1))
                .position(|window| window == closer)
                .map_or(self.rest().len(), |found| found + closer.len()),
        );
    }

    fn newline(&mut self) {
        self.at = self.heredoc_end.take().unwrap_or(0).max(self.at + 1);
        let indent = self.take_while(|byte| byte == b' ' || byte == b'\t').len();
        self.next.spaced = indent > 0;
        if self.language != Python || self.open.is_empty() {
            self.next.starts_line = true;
            self.next.indent = u8::try_from(indent).unwrap_or(u8::MAX);
        }
    }

    pub(super) fn push_next(&mut self, kind: Kind, length: usize) {
        let text = self.take(length);
        self.push(kind, text);
    }

    pub(super) fn push_word(&mut self, kind: Kind) {
        let text = self.take_while(is_word_byte);
        self.push(kind, text);
    }

    pub(super) fn variable(&mut self) {
        let sigil = self.take(1);
        if sigil == "@" && self.byte(0) == b'_' && !is_word_byte(self.byte(1)) {
            self.at += 1;
            self.push(Kind::Variable, "@_");
        } else if is_word_byte(self.byte(0)) {
            self.push_word(if self.language == Awk { Kind::Opaque } else { Kind::Variable });
        } else {
            // Variables such as `$/` and `$'` must not start a literal.
            let is_special = matches!(self.language, Perl | Ruby) && b"/'\"`#\\&|,;.!?@".contains(&self.byte(0));
            self.push_next(Kind::Opaque, usize::from(is_special));
        }
    }

    fn word(&mut self) {
        let (start, language) = (self.at, self.language);
        self.take_while(|byte| is_word_byte(byte) || (byte == b'$' && language == JavaScript));
        if language == Ruby && matches!(self.byte(0), b'?' | b'!') && self.byte(1) != b'=' {
            self.at += 1;
        }
        let word = self.since(start);
        if matches!(word, "__END__" | "__DATA__") && matches!(language, Perl | Ruby) && self.next.starts_line {
            self.at = self.source.len();
        } else if !self.prefixed_literal(word) {
            self.push(Kind::Word, word);
        }
    }

    fn operator(&mut self) {
        let length = match self.rest() {
            [b'=' | b'!', b'=', b'=', ..] | [b'.', b'.', b'.', ..] | [b'|', b'|', b'=', ..] => 3,
            [b'=' | b'!' | b'<' | b'>' | b'+' | b'-' | b'*' | b'/' | b'.' | b':', b'=', ..]
            | [b'=' | b'-', b'>', ..]
            | [b'=' | b'!', b'~', ..]
            | [b'?' | b'&', b'.', ..] => 2,
            [first, second, ..] if first == second && b"|&?:<>+-*/.".contains(first) => 2,
            _ => 1,
        };
        self.push_next(Kind::Operator, length);
    }

    pub(super) fn previous(&self) -> Token<'s> {
        self.tokens.last().copied().unwrap_or_default()
    }

    /// Whether a `/`, `%` or `<<` here starts a literal instead of being an operator.
    pub(super) fn expects_value(&self) -> bool {
        let previous = self.previous();
        match previous.kind {
            _ if self.next.starts_line && matches!(self.language, Awk | Ruby) => true,
            Kind::Operator => !previous.is_any(&["++", "--"]),
            Kind::Open | Kind::End => true,
            Kind::Close => self.language == Awk && previous.is("}"),
            Kind::Word if previous.is_keyword() || previous.is_any(&["split", "grep", "case"]) => true,
            Kind::Word => matches!(self.language, Perl | Ruby) && self.next.spaced && self.byte(1) != b' ',
            _ => false,
        }
    }
}

//! Words and their quoting.

use bumpalo::Bump;
use bumpalo::collections::{String, Vec};

use super::bytes::{END, PLAIN_IN_DOUBLE_QUOTES, PLAIN_IN_WORD, SEPARATOR};
use super::cursor::Parser;
use super::enclosed::Enclosure;
use super::{Escapes, Parse, Part, Word, decode_escapes};

/// What surrounds an expansion.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    None,
    Double,
    Heredoc,
    /// In arithmetic, a subscript or a quoted `${…}`, where bash removes quotes in a pass of its own.
    Nested,
}

/// A word under construction.
pub(super) struct Parts<'a> {
    parts: Vec<'a, Part<'a>>,
    has_adjacent_bare: bool,
}

impl<'a> Parts<'a> {
    pub(super) fn new(arena: &'a Bump) -> Self {
        Self { parts: Vec::with_capacity_in(1, arena), has_adjacent_bare: false }
    }

    #[inline]
    pub(super) fn push(&mut self, part: Part<'a>) {
        self.has_adjacent_bare |= matches!((self.parts.last(), part), (Some(Part::Bare(_)), Part::Bare(_)));
        self.parts.push(part);
    }

    /// Adds `text` unless it is empty.
    #[inline]
    pub(super) fn text(&mut self, text: &'a str, quoted: bool) {
        if !text.is_empty() {
            self.push(if quoted { Part::Quoted(text) } else { Part::Bare(text) });
        }
    }

    fn ends_in_extglob_operator(&self) -> bool {
        match self.parts.last() {
            Some(Part::Bare(text)) => text.ends_with(['?', '*', '+', '@', '!']),
            _ => false,
        }
    }

    #[inline]
    pub(super) fn finish(self) -> Word<'a> {
        if self.has_adjacent_bare { self.with_bare_joined() } else { self.parts.into_bump_slice() }
    }

    fn with_bare_joined(self) -> Word<'a> {
        let arena = self.parts.bump();
        let mut joined = Vec::new_in(arena);
        for run in self.parts.chunk_by(|left, right| matches!((left, right), (Part::Bare(_), Part::Bare(_)))) {
            if let [part] = run {
                joined.push(*part);
                continue;
            }
            let mut text = String::new_in(arena);
            text.extend(run.iter().filter_map(|part| if let Part::Bare(piece) = part { Some(*piece) } else { None }));
            joined.push(Part::Bare(text.into_bump_str()));
        }
        joined.into_bump_slice()
    }
}

impl<'a> Parser<'a> {
    /// The word at the cursor, which has no parts if a metacharacter comes first.
    #[inline]
    pub(super) fn word(&mut self) -> Parse<Word<'a>> {
        let plain = self.take_run(&PLAIN_IN_WORD);
        if SEPARATOR.has(self.byte()) && !plain.is_empty() {
            return Ok(self.arena.alloc([Part::Bare(plain)]));
        }
        let mut parts = Parts::new(self.arena);
        parts.text(plain, false);
        self.rest_of_word(&mut parts)?;
        Ok(parts.finish())
    }

    /// The next token, which must be a word.
    pub(super) fn required_word(&mut self, cause: &'static str) -> Parse<Word<'a>> {
        self.next_token();
        if self.is_word_break(self.at) { self.invalid(self.at, cause) } else { self.word() }
    }

    pub(super) fn rest_of_word(&mut self, parts: &mut Parts<'a>) -> Parse<()> {
        loop {
            match self.peek() {
                b'\'' => parts.push(Part::Quoted(self.single_quoted()?)),
                b'"' => self.double_quoted(parts, Quoting::Double)?,
                b'\\' => self.escape(parts),
                b'$' if self.byte_after(self.at) == b'\'' => parts.push(Part::Quoted(self.ansi_c_quoted()?)),
                b'$' if self.byte_after(self.at) == b'"' => self.at += 1,
                b'$' | b'`' => self.expansion(parts, Quoting::None)?,
                b'<' | b'>' if self.is_process_substitution(self.at) => parts.push(self.process_substitution()?),
                b'(' if parts.ends_in_extglob_operator() => self.pattern_group(parts)?,
                byte if PLAIN_IN_WORD.has(byte) => parts.text(self.take_run(&PLAIN_IN_WORD), false),
                _ => return Ok(()),
            }
        }
    }

    /// The `( … )` of an extended glob or a regular expression.
    pub(super) fn pattern_group(&mut self, parts: &mut Parts<'a>) -> Parse<()> {
        parts.text(self.take_character(), false);
        self.enclosed_into(parts, Enclosure::PATTERN_GROUP)?;
        parts.text(self.take_character(), false);
        Ok(())
    }

    /// A backslash that quotes any character. At the very end it stands for itself.
    pub(super) fn escape(&mut self, parts: &mut Parts<'a>) {
        if self.byte_at(self.at + 1) != END {
            self.at += 1;
        }
        parts.text(self.take_character(), true);
    }

    /// A backslash that quotes only what is `special`, and otherwise stays.
    pub(super) fn limited_escape(&mut self, parts: &mut Parts<'a>, special: &[u8]) {
        let start = if special.contains(&self.byte_at(self.at + 1)) { self.at + 1 } else { self.at };
        self.at += 1;
        self.take_character();
        parts.text(self.slice(start, self.at), true);
    }

    pub(super) fn single_quoted(&mut self) -> Parse<&'a str> {
        let start = self.at + 1;
        let Some(length) = self.bytes_from(start).iter().position(|byte| *byte == b'\'') else {
            return self.invalid(self.at, "a single quote is never closed");
        };
        self.at = start + length + 1;
        Ok(self.slice(start, start + length))
    }

    pub(super) fn ansi_c_quoted(&mut self) -> Parse<&'a str> {
        let start = self.past_continuations(self.at + 1) + 1;
        let Some(end) = self.find_unescaped(b'\'', start) else {
            return self.invalid(self.at, "a `$'` is never closed");
        };
        self.at = end + 1;
        let text = self.slice(start, end);
        Ok(if text.contains('\\') { self.arena.alloc_str(&decode_escapes(text, Escapes::AnsiC)) } else { text })
    }

    pub(super) fn double_quoted(&mut self, parts: &mut Parts<'a>, quoting: Quoting) -> Parse<()> {
        let start = self.at;
        self.at += 1;
        if self.eat(b'"') {
            parts.push(Part::Quoted(""));
            return Ok(());
        }
        loop {
            parts.text(self.take_run(&PLAIN_IN_DOUBLE_QUOTES), true);
            match self.peek() {
                b'"' => break,
                b'\\' => self.limited_escape(parts, b"$`\"\\"),
                b'$' | b'`' => self.expansion(parts, quoting)?,
                END => return self.invalid(start, "a double quote is never closed"),
                _ => {}
            }
        }
        self.at += 1;
        Ok(())
    }

    /// The rest of the text, in which expansions are live and quotes are not.
    pub(super) fn template(&mut self, parts: &mut Parts<'a>) -> Parse<()> {
        loop {
            let (start, rest) = (self.at, self.bytes_from(self.at));
            self.at += rest.iter().position(|byte| matches!(byte, b'$' | b'`' | b'\\')).unwrap_or(rest.len());
            parts.text(self.slice(start, self.at), true);
            match self.peek() {
                b'\\' => self.limited_escape(parts, b"$`\\"),
                b'$' | b'`' => self.expansion(parts, Quoting::Heredoc)?,
                END => return Ok(()),
                _ => {}
            }
        }
    }
}

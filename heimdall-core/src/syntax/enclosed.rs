//! Text that runs to a closing bracket: operands of `${…}`, subscripts, arithmetic and pattern groups.

use super::bytes::{END, METACHARACTER};
use super::cursor::Parser;
use super::words::{Parts, Quoting};
use super::{Parse, Part, Word};
use crate::Span;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    /// Quotes work as they do in a word.
    Word,
    /// Text is bare, but substitutions run even inside single quotes, as they do for an indexed array.
    Subscript,
    /// Text is quoted, and single quotes are only characters.
    Quoted,
    /// Like `Quoted`, and `<(` is a comparison.
    Arithmetic,
}

#[derive(Clone, Copy)]
pub(super) struct Enclosure {
    style: Style,
    /// The bracket that nests, if any does.
    opener: Option<u8>,
    closer: u8,
    /// Whether a byte ends the text before its closer.
    stops_at: fn(u8) -> bool,
    unclosed: &'static str,
}

impl Enclosure {
    pub(super) const OPERAND: Self = Self {
        style: Style::Word,
        opener: None,
        closer: b'}',
        stops_at: |_| false,
        unclosed: "a `${` is never closed",
    };
    pub(super) const QUOTED_OPERAND: Self = Self { style: Style::Quoted, ..Self::OPERAND };
    pub(super) const REPLACED_PATTERN: Self = Self { stops_at: |byte| byte == b'/', ..Self::OPERAND };
    pub(super) const SLICE_LENGTH: Self = Self { style: Style::Subscript, ..Self::OPERAND };
    pub(super) const SLICE_OFFSET: Self = Self { stops_at: |byte| byte == b':', ..Self::SLICE_LENGTH };
    pub(super) const SUBSCRIPT: Self = Self::brackets(Style::Subscript, *b"[]", "a `[` is never closed");
    pub(super) const SUBSCRIPT_IN_WORD: Self = Self { stops_at: |byte| METACHARACTER.has(byte), ..Self::SUBSCRIPT };
    pub(super) const SUBSCRIPT_IN_BRACES: Self = Self { stops_at: |byte| byte == b'}', ..Self::SUBSCRIPT };
    pub(super) const PATTERN_GROUP: Self = Self::brackets(Style::Word, *b"()", "a pattern's `(` is never closed");
    pub(super) const ARITHMETIC: Self = Self::brackets(Style::Arithmetic, *b"()", "a `((` is never closed");
    pub(super) const OLD_ARITHMETIC: Self = Self::brackets(Style::Arithmetic, *b"[]", "a `$[` is never closed");

    const fn brackets(style: Style, [opener, closer]: [u8; 2], unclosed: &'static str) -> Self {
        Self { style, opener: Some(opener), closer, stops_at: |_| false, unclosed }
    }

    fn is_quoted(self) -> bool {
        matches!(self.style, Style::Quoted | Style::Arithmetic)
    }
}

impl<'a> Parser<'a> {
    /// Reads up to the end of `enclosure`, and leaves the cursor on the byte that ended it.
    pub(super) fn enclosed(&mut self, enclosure: Enclosure) -> Parse<Word<'a>> {
        let mut parts = Parts::new(self.arena);
        self.enclosed_into(&mut parts, enclosure)?;
        Ok(parts.finish())
    }

    pub(super) fn enclosed_into(&mut self, parts: &mut Parts<'a>, enclosure: Enclosure) -> Parse<()> {
        let start = self.at;
        let mut text_start = start;
        let mut open = 0_usize;
        loop {
            let byte = self.byte();
            if matches!(byte, b'\\' | b'\'' | b'"' | b'$' | b'`')
                || (enclosure.style != Style::Arithmetic && self.is_process_substitution(self.at))
            {
                parts.text(self.slice(text_start, self.at), enclosure.is_quoted());
                self.enclosed_construct(parts, enclosure)?;
                text_start = self.at;
                continue;
            }
            if (byte == enclosure.closer && open == 0) || (enclosure.stops_at)(byte) {
                parts.text(self.slice(text_start, self.at), enclosure.is_quoted());
                return Ok(());
            }
            if byte == END {
                return self.invalid(start, enclosure.unclosed);
            }
            if Some(byte) == enclosure.opener {
                open += 1;
            } else if byte == enclosure.closer {
                open -= 1;
            }
            self.at += 1;
        }
    }

    fn enclosed_construct(&mut self, parts: &mut Parts<'a>, enclosure: Enclosure) -> Parse<()> {
        let is_word = enclosure.style == Style::Word;
        match (self.byte(), self.byte_after(self.at)) {
            (b'\\', _) if self.byte_at(self.at + 1) == b'\n' => self.at += 2,
            (b'\\', _) if enclosure.is_quoted() => self.limited_escape(parts, b"$`\"\\}"),
            (b'\\', _) => self.escape(parts),
            (b'\'', _) if is_word => parts.push(Part::Quoted(self.single_quoted()?)),
            (b'\'', _) => return self.live_single_quoted(parts, enclosure.is_quoted()),
            (b'"', _) => return self.double_quoted(parts, if is_word { Quoting::Double } else { Quoting::Nested }),
            (b'$', b'\'') => parts.push(self.enclosed_ansi_c(is_word)?),
            (b'$', b'"') if is_word || !self.dollar_may_join_bracket() => self.at += 1,
            (b'$' | b'`', _) => return self.enclosed_expansion(parts, enclosure),
            _ => parts.push(self.enclosed_process(is_word)?),
        }
        Ok(())
    }

    /// Single quotes that hide the closer, but not the substitutions between them.
    fn live_single_quoted(&mut self, parts: &mut Parts<'a>, keeps_quotes: bool) -> Parse<()> {
        let start = self.at;
        self.single_quoted()?;
        let (start, end) = if keeps_quotes { (start, self.at) } else { (start + 1, self.at - 1) };
        self.within(Span { start, end }, None, |parser| parser.template(parts))
    }

    /// Here bash may put the decoded text back unquoted, and then expand it.
    fn enclosed_ansi_c(&mut self, is_word: bool) -> Parse<Part<'a>> {
        let start = self.at;
        let text = self.ansi_c_quoted()?;
        let written = self.slice(start + 1, self.at);
        let substitutes = |text: &str| text.contains('`') || text.contains("$(");
        if substitutes(text) || substitutes(written) || (!is_word && text.contains(['$', '"', '\'', '\\', '}'])) {
            return self.invalid(start, "a `$'…'` inside an expansion may be expanded again");
        }
        Ok(Part::Quoted(text))
    }

    /// If bash takes this for text instead, its quotes and comments hide nothing.
    fn enclosed_process(&mut self, is_word: bool) -> Parse<Part<'a>> {
        let start = self.at;
        let part = self.process_substitution()?;
        self.charge_reread(start)?;
        if !is_word && self.slice(start, self.at).contains(['$', '`']) {
            return self.invalid(start, "a process substitution inside an expansion is ambiguous");
        }
        Ok(part)
    }

    fn enclosed_expansion(&mut self, parts: &mut Parts<'a>, enclosure: Enclosure) -> Parse<()> {
        let start = self.at;
        // To find the closer, bash counts the brackets inside these expansions too.
        let is_counted = match (enclosure.style, self.byte(), self.byte_after(start)) {
            (Style::Word, b'$', b'(' | b'{' | b'[') | (Style::Arithmetic, b'$', b'{' | b'[') => true,
            (Style::Arithmetic, b'$', b'(') => enclosure.closer == b']',
            _ => false,
        };
        self.expansion(parts, if enclosure.style == Style::Word { Quoting::None } else { Quoting::Nested })?;
        if is_counted
            && let Some(opener) = enclosure.opener
            && !self.is_balanced_since(start, opener, enclosure.closer)?
        {
            return self.invalid(start, "an expansion inside brackets has unbalanced brackets of its own");
        }
        Ok(())
    }

    /// Whether the unquoted brackets from `start` to the cursor pair up.
    pub(super) fn is_balanced_since(&mut self, start: usize, opener: u8, closer: u8) -> Parse<bool> {
        self.charge_reread(start)?;
        let mut bytes = self.slice(start, self.at).bytes();
        let mut open = 0_usize;
        let mut quote = None;
        while let Some(byte) = bytes.next() {
            match (quote, byte) {
                (Some(closing), _) if byte == closing => quote = None,
                (None | Some(b'"'), b'\\') => _ = bytes.next(),
                (None, b'\'' | b'"') => quote = Some(byte),
                (None, _) if byte == opener => open += 1,
                (None, _) if byte == closer && open == 0 => return Ok(false),
                (None, _) if byte == closer => open -= 1,
                _ => {}
            }
        }
        Ok(open == 0)
    }
}

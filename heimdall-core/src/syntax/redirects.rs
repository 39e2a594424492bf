//! Redirections.

use std::cell::Cell;

use super::cursor::Parser;
use super::{Parse, Part, Redirect, RedirectKind, Word, is_name};

/// The first descriptor that bash hands out for `{name}>`.
const NAMED_DESCRIPTOR: u32 = 10;

impl<'a> Parser<'a> {
    pub(super) fn at_redirect(&self) -> bool {
        match self.byte() {
            b'<' | b'>' => self.byte_after(self.at) != b'(',
            b'&' => self.byte_after(self.at) == b'>',
            _ => false,
        }
    }

    /// The descriptor that `word` names, if a redirection operator directly follows it.
    pub(super) fn descriptor(&self, word: Word<'a>) -> Parse<Option<u32>> {
        let names_element = |text: &str| {
            text.strip_prefix('{').and_then(|text| text.split_once('[')).is_some_and(|(name, _)| is_name(name))
        };
        Ok(match word {
            _ if !matches!(self.byte(), b'<' | b'>') => None,
            [Part::Bare(text)] if text.bytes().all(|byte| byte.is_ascii_digit()) => {
                text.parse().ok().map(i32::unsigned_abs)
            }
            [Part::Bare(text)] => {
                let is_variable = text.strip_prefix('{').and_then(|text| text.strip_suffix('}')).is_some_and(is_name);
                (is_variable || (names_element(text) && text.ends_with("]}"))).then_some(NAMED_DESCRIPTOR)
            }
            [Part::Bare(first), .., Part::Bare(last)] if names_element(first) && last.ends_with("]}") => {
                return self.invalid(self.at, "a descriptor's subscript is not plain text");
            }
            _ => None,
        })
    }

    pub(super) fn redirect(&mut self, descriptor: Option<u32>) -> Parse<Redirect<'a>> {
        let kind = self.redirect_operator();
        let strips_tabs = kind == RedirectKind::Heredoc && self.eat(b'-');
        let duplicates = matches!(kind, RedirectKind::DuplicateInput | RedirectKind::DuplicateOutput);
        self.next_token();
        let start = self.at;
        // The dash is a token of its own: `>&-rm` runs `rm`.
        let word = if duplicates && self.eat(b'-') {
            &[Part::Bare("-")]
        } else {
            self.required_word("a redirection has no target")?
        };
        if !duplicates && self.descriptor(word)?.is_some() {
            return self.invalid(start, "a redirection has no target");
        }
        let target = match kind {
            RedirectKind::Heredoc => self.await_heredoc(start, word, strips_tabs)?,
            _ => self.arena.alloc(Cell::new(word)),
        };
        Ok(Redirect { descriptor, kind, target })
    }

    fn redirect_operator(&mut self) -> RedirectKind {
        if self.eat(b'<') {
            return match self.peek() {
                b'<' if self.eat_all("<<") => RedirectKind::HereString,
                b'<' if self.eat(b'<') => RedirectKind::Heredoc,
                b'&' if self.eat(b'&') => RedirectKind::DuplicateInput,
                b'>' if self.eat(b'>') => RedirectKind::ReadWrite,
                _ => RedirectKind::Read,
            };
        }
        let both_streams = self.eat(b'&');
        self.eat(b'>');
        if self.eat(b'>') {
            RedirectKind::Append
        } else if both_streams || self.eat(b'|') || !self.eat(b'&') {
            RedirectKind::Write
        } else {
            RedirectKind::DuplicateOutput
        }
    }

    /// The next redirection after a compound command, where no other word may stand.
    pub(super) fn trailing_redirect(&mut self) -> Parse<Option<Redirect<'a>>> {
        if !matches!(self.next_token(), b'0'..=b'9' | b'{') {
            return if self.at_redirect() { self.redirect(None).map(Some) } else { Ok(None) };
        }
        let start = self.at;
        let word = self.word()?;
        match self.descriptor(word)? {
            None => self.invalid(start, "a word is out of place"),
            descriptor => self.redirect(descriptor).map(Some),
        }
    }
}

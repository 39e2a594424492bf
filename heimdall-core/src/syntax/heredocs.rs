//! Heredocs: their delimiters, and the bodies that follow the next newline.

use std::cell::Cell;
use std::mem;

use bumpalo::collections::{String, Vec};

use super::cursor::Parser;
use super::words::Parts;
use super::{Parse, Part, Word};
use crate::Span;

pub(super) struct Heredoc<'a> {
    delimiter: &'a str,
    form: Form,
    body: &'a Cell<Word<'a>>,
}

#[derive(Clone, Copy)]
struct Form {
    strips_tabs: bool,
    expands: bool,
}

/// A line without its newline, and with any continuations removed.
struct Line<'a> {
    text: &'a str,
    is_joined: bool,
}

impl<'a> Parser<'a> {
    /// Takes `word`, just read from `start`, as a delimiter, and returns the cell that the body will fill.
    pub(super) fn await_heredoc(
        &mut self,
        start: usize,
        word: Word<'a>,
        strips_tabs: bool,
    ) -> Parse<&'a Cell<Word<'a>>> {
        let mut delimiter = String::new_in(self.arena);
        let mut expands = true;
        let has_braces = self.slice(start, self.at).contains('{');
        for part in word {
            let (prefix, text, quoted) = match *part {
                Part::Bare(text) => ("", text, false),
                Part::Quoted(text) => ("", text, true),
                Part::Parameter { parameter, quoted } if !has_braces => ("$", parameter.name, quoted),
                // Bash reformats these, so the line that would end the body is unclear.
                _ => return self.invalid(start, "a heredoc's delimiter has a substitution in it"),
            };
            delimiter.push_str(prefix);
            delimiter.push_str(text);
            expands &= !quoted;
        }
        let body = &*self.arena.alloc(Cell::new(Word::default()));
        self.heredocs.push(Heredoc { delimiter: delimiter.into_bump_str(), form: Form { strips_tabs, expands }, body });
        self.stray_parentheses += 1;
        Ok(body)
    }

    pub(super) fn heredoc_bodies(&mut self) -> Parse<()> {
        for heredoc in mem::replace(&mut self.heredocs, Vec::new_in(self.arena)) {
            if self.at < self.text_end() && !self.slice(0, self.at).ends_with('\n') {
                return self.invalid(self.at, "a heredoc ends in mid-line while another is waiting");
            }
            let start = self.at;
            let (end, needs_rewrite) = self.skip_body(&heredoc)?;
            heredoc.body.set(self.body(Span { start, end }, heredoc.form, needs_rewrite)?);
        }
        Ok(())
    }

    pub(super) fn whole_template(&mut self) -> Parse<Word<'a>> {
        let range = Span { start: 0, end: self.text_end() };
        let needs_rewrite = self.slice(range.start, range.end).contains("\\\n");
        self.body(range, Form { strips_tabs: false, expands: true }, needs_rewrite)
    }

    /// Moves past the delimiter. Returns where the body ends, and whether it has tabs or continuations to remove.
    fn skip_body(&mut self, heredoc: &Heredoc<'a>) -> Parse<(usize, bool)> {
        let mut needs_rewrite = false;
        while self.at < self.text_end() {
            let start = self.at;
            let line = self.line(heredoc.form);
            let text = if heredoc.form.strips_tabs { line.text.trim_start_matches('\t') } else { line.text };
            if text == heredoc.delimiter || line.text == heredoc.delimiter {
                return Ok((start, needs_rewrite));
            }
            // Bash lets `EOF)` end the body, and goes on reading commands straight after the delimiter.
            if self.in_substitution
                && let Some(rest) = text.strip_prefix(heredoc.delimiter)
                && rest.contains(')')
            {
                if line.is_joined {
                    return self.invalid(start, "a heredoc ends in the middle of a continued line");
                }
                self.at = start + line.text.len() - rest.len();
                return Ok((start, needs_rewrite));
            }
            needs_rewrite |= line.is_joined || text.len() < line.text.len();
        }
        Ok((self.at, needs_rewrite))
    }

    #[inline]
    fn line(&mut self, form: Form) -> Line<'a> {
        let (mut text, mut continues) = self.physical_line(form);
        if !continues {
            return Line { text, is_joined: false };
        }
        let mut joined = String::from_str_in(text, self.arena);
        while continues {
            (text, continues) = self.physical_line(form);
            joined.push_str(text);
        }
        Line { text: joined.into_bump_str(), is_joined: true }
    }

    /// The text up to the next newline or line continuation, and whether it was a continuation.
    #[inline]
    fn physical_line(&mut self, form: Form) -> (&'a str, bool) {
        let (start, end) = (self.at, self.line_end(self.at));
        self.at = self.text_end().min(end + 1);
        let backslashes = self.slice(start, end).bytes().rev().take_while(|&byte| byte == b'\\');
        let continues = form.expands && end < self.at && backslashes.count() % 2 == 1;
        (self.slice(start, if continues { end - 1 } else { end }), continues)
    }

    fn body(&mut self, range: Span, form: Form, needs_rewrite: bool) -> Parse<Word<'a>> {
        self.charge_reread(range.start)?;
        let rewritten =
            if needs_rewrite { Some(self.within(range, None, |parser| Ok(parser.rewrite_body(form)))?) } else { None };
        let mut parts = Parts::new(self.arena);
        if form.expands {
            self.within(range, rewritten, |parser| parser.template(&mut parts))?;
        } else {
            parts.text(rewritten.unwrap_or(self.slice(range.start, range.end)), true);
        }
        Ok(parts.finish())
    }

    fn rewrite_body(&mut self, form: Form) -> &'a str {
        let mut body = String::with_capacity_in(self.text_end() - self.at, self.arena);
        let mut starts_line = true;
        while self.at < self.text_end() {
            let (text, continues) = self.physical_line(form);
            let text = if form.strips_tabs && starts_line { text.trim_start_matches('\t') } else { text };
            body.push_str(text);
            if !continues && self.byte_at(self.at - 1) == b'\n' {
                body.push('\n');
            }
            starts_line = !continues || (starts_line && text.is_empty());
        }
        body.into_bump_str()
    }
}

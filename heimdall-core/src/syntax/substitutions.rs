//! What `$`, a backtick, `<(` and `>(` start, apart from the inside of `${…}`.

use std::mem;

use bumpalo::collections::{String, Vec};

use super::cursor::Parser;
use super::enclosed::Enclosure;
use super::words::{Parts, Quoting};
use super::{List, Parse, Part};
use crate::Span;

impl<'a> Parser<'a> {
    /// Reads from a `$` or a backtick.
    pub(super) fn expansion(&mut self, parts: &mut Parts<'a>, quoting: Quoting) -> Parse<()> {
        let start = self.at;
        let quoted = quoting != Quoting::None;
        if quoting == Quoting::Nested && self.dollar_may_join_bracket() {
            return self.invalid(start, "removing quotes inside an expansion may form a substitution");
        }
        let part = if !self.eat(b'$') {
            Part::Command { list: self.backticks(quoting)?, quoted }
        } else if self.eat(b'(') {
            self.dollar_parenthesis(start, quoted)?
        } else if self.eat(b'{') {
            Part::Parameter { parameter: self.nested(|parser| parser.braced_parameter(start, quoted))?, quoted }
        } else if self.eat(b'[') {
            let expression = self.nested(|parser| parser.enclosed(Enclosure::OLD_ARITHMETIC))?;
            self.at += 1;
            Part::Arithmetic(expression)
        } else if let Some(parameter) = self.unbraced_parameter() {
            Part::Parameter { parameter, quoted }
        } else if quoted {
            Part::Quoted("$")
        } else {
            Part::Bare("$")
        };
        parts.push(part);
        Ok(())
    }

    /// Whether only quoting parts the `$` at the cursor from a bracket, as in `"${x:-"$"(command)}"`.
    pub(super) fn dollar_may_join_bracket(&self) -> bool {
        let mut rest = self.bytes_from(self.at + 1).iter();
        self.byte() == b'$'
            && matches!(self.byte_after(self.at), b'"' | b'\\')
            && matches!(rest.find(|byte| !matches!(byte, b'"' | b'\\' | b'\n')), Some(b'(' | b'{' | b'['))
    }

    fn dollar_parenthesis(&mut self, start: usize, quoted: bool) -> Parse<Part<'a>> {
        if self.peek() != b'(' {
            return Ok(Part::Command { list: self.substitution(start)?, quoted });
        }
        let inside = self.at;
        if let Some(arithmetic) = self.nested(Self::arithmetic_expansion)? {
            return Ok(arithmetic);
        }
        self.charge_reread(inside)?;
        let counted_end = mem::replace(&mut self.at, inside);
        let list = self.substitution(start)?;
        // Bash finds the end by counting parentheses, and only then reads the commands.
        if self.at != counted_end {
            return self.invalid(start, "the end of a `$((` is ambiguous");
        }
        Ok(Part::Command { list, quoted })
    }

    /// Moves from the second `(` of `$((` past the `)` that matches the first. `None` means a command substitution.
    fn arithmetic_expansion(&mut self) -> Parse<Option<Part<'a>>> {
        self.at += 1;
        let (start, strays_before) = (self.at, self.stray_parentheses);
        let expression = self.enclosed(Enclosure::ARITHMETIC)?;
        // A stray parenthesis in a nested command, even that of a `case` pattern, makes bash run the whole text.
        let is_balanced = self.stray_parentheses == strays_before && self.is_balanced_since(start, b'(', b')')?;
        self.at += 1;
        if self.eat(b')') {
            return Ok(is_balanced.then_some(Part::Arithmetic(expression)));
        }
        self.enclosed(Enclosure::ARITHMETIC)?;
        self.at += 1;
        Ok(None)
    }

    pub(super) fn process_substitution(&mut self) -> Parse<Part<'a>> {
        let start = self.at;
        let writes = self.byte() == b'>';
        self.at = self.past_continuations(start + 1) + 1;
        let inside = self.at;
        let is_counted = self.peek() == b'(';
        let list = self.substitution(start)?;
        // As after `$((`, bash finds the end by counting parentheses.
        if is_counted {
            let end = self.at;
            self.at -= 1;
            if !self.is_balanced_since(inside, b'(', b')')? {
                return self.invalid(start, "the end of a process substitution is ambiguous");
            }
            self.at = end;
        }
        Ok(Part::Process { list, writes })
    }

    /// Reads commands up to and past `)`. Heredocs that are already waiting go on waiting.
    fn substitution(&mut self, start: usize) -> Parse<List<'a>> {
        let waiting = mem::replace(&mut self.heredocs, Vec::new_in(self.arena));
        let was_in_substitution = mem::replace(&mut self.in_substitution, true);
        let list = self.nested(Self::optional_list)?;
        self.close_parenthesis(start, "a substitution is never closed")?;
        self.in_substitution = was_in_substitution;
        // Versions of bash disagree on whether the following lines are then a body or commands.
        if !mem::replace(&mut self.heredocs, waiting).is_empty() {
            return self.invalid(start, "a substitution ends before the body of its heredoc");
        }
        Ok(list)
    }

    fn backticks(&mut self, quoting: Quoting) -> Parse<List<'a>> {
        let start = self.at;
        let Some(end) = self.find_unescaped(b'`', start + 1) else {
            return self.invalid(start, "a backtick is never closed");
        };
        self.at = end + 1;
        let text = self.slice(start + 1, end);
        if quoting == Quoting::Nested && text.contains("\\\"") {
            return self.invalid(start, "an escaped quote in backticks inside an expansion is ambiguous");
        }
        let unescaped = self.unescape_backticks(text, quoting);
        let range = if unescaped.is_some() { Span { start, end: end + 1 } } else { Span { start: start + 1, end } };
        self.charge_reread(start)?;
        let mut chains = Vec::new_in(self.arena);
        self.nested(|parser| parser.within(range, unescaped, |inner| inner.program(&mut chains)))?;
        Ok(chains.into_bump_slice())
    }

    /// `text` without the backslashes that backticks remove, if it has any.
    fn unescape_backticks(&self, text: &'a str, quoting: Quoting) -> Option<&'a str> {
        let mut unescaped = String::new_in(self.arena);
        let mut copied = 0;
        let mut bytes = text.bytes().enumerate();
        while let Some((at, _)) = bytes.find(|&(_, byte)| byte == b'\\') {
            let removed = match bytes.next() {
                Some((_, b'\n')) => 2,
                Some((_, b'$' | b'`' | b'\\')) => 1,
                Some((_, b'"')) if quoting == Quoting::Double => 1,
                _ => continue,
            };
            unescaped.push_str(text.get(copied..at).unwrap_or_default());
            copied = at + removed;
        }
        (copied > 0).then(|| {
            unescaped.push_str(text.get(copied..).unwrap_or_default());
            unescaped.into_bump_str()
        })
    }
}

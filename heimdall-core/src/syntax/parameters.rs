//! Parameter expansions.

use super::bytes::{DIGIT, NAME, starts_name};
use super::cursor::Parser;
use super::enclosed::Enclosure;
use super::words::Parts;
use super::{Operation, Parameter, Parse, ReplaceScope};

fn is_special(byte: u8) -> bool {
    matches!(byte, b'@' | b'*' | b'#' | b'?' | b'-' | b'$' | b'!')
}

impl<'a> Parser<'a> {
    /// The parameter after a `$`, if there is one.
    pub(super) fn unbraced_parameter(&mut self) -> Option<&'a Parameter<'a>> {
        let name = match self.peek() {
            byte if starts_name(byte) => self.take_joined_run(&NAME),
            byte if byte.is_ascii_digit() || is_special(byte) => self.take_character(),
            _ => return None,
        };
        Some(self.arena.alloc(Parameter { name, indirect: false, index: None, operation: Operation::Value }))
    }

    /// Reads from after the `${` at `start` to past its `}`.
    pub(super) fn braced_parameter(&mut self, start: usize, quoted: bool) -> Parse<&'a Parameter<'a>> {
        let first = self.peek();
        if matches!(first, b' ' | b'\t' | b'\n' | b'|') {
            return self.invalid(start, "`${ command; }` is not supported");
        }
        let second_at = self.past_continuations(self.at + 1);
        let second = self.byte_at(second_at);
        let is_length =
            first == b'#' && (NAME.has(second) || (is_special(second) && self.byte_after(second_at) == b'}'));
        let indirect = first == b'!' && (NAME.has(second) || matches!(second, b'@' | b'*' | b'#' | b'?'));
        if is_length || indirect {
            self.at += 1;
        }

        let name = self.braced_name();
        let mut index = None;
        if name.bytes().next().is_some_and(starts_name) && self.eat(b'[') {
            index = Some(self.enclosed(Enclosure::SUBSCRIPT_IN_BRACES)?);
            if !self.eat(b']') {
                return self.invalid(start, "a `[` is never closed");
            }
        }
        let mut parameter = Parameter { name, indirect, index, operation: Operation::Value };
        let operation = match self.peek() {
            _ if name.is_empty() => None,
            b'}' => Some(if is_length { Operation::Length } else { Operation::Value }),
            _ if is_length => None,
            b'*' | b'@' if indirect && index.is_none() && self.byte_after(self.at) == b'}' => {
                self.at += 1;
                Some(Operation::NamesWithPrefix)
            }
            _ => self.operation(quoted)?,
        };
        parameter.operation = match operation {
            Some(operation) => operation,
            None => {
                parameter.name = "";
                Operation::Other(self.enclosed(Enclosure::QUOTED_OPERAND)?)
            }
        };
        self.eat(b'}');
        Ok(self.arena.alloc(parameter))
    }

    fn braced_name(&mut self) -> &'a str {
        match self.peek() {
            byte if starts_name(byte) => self.take_joined_run(&NAME),
            byte if byte.is_ascii_digit() => self.take_joined_run(&DIGIT),
            // This `$` starts something nested, as in zsh's `${$(command)}`.
            b'$' if matches!(self.byte_after(self.at), b'(' | b'{' | b'[' | b'\'' | b'"' | b'$') => "",
            byte if is_special(byte) => self.take_character(),
            _ => "",
        }
    }

    /// Reads an operator and its operands, up to the `}`. `None` means a bad substitution.
    fn operation(&mut self, quoted: bool) -> Parse<Option<Operation<'a>>> {
        let or_empty = self.eat(b':');
        let operator = self.peek();
        Ok(Some(match operator {
            b'-' | b'=' | b'?' | b'+' => {
                self.at += 1;
                let word = self.enclosed(if quoted { Enclosure::QUOTED_OPERAND } else { Enclosure::OPERAND })?;
                match operator {
                    b'-' => Operation::Default { or_empty, word },
                    b'=' => Operation::Assign { or_empty, word },
                    b'?' => Operation::Require { or_empty, word },
                    _ => Operation::Alternative { or_empty, word },
                }
            }
            _ if or_empty => self.slice_operation()?,
            b'#' | b'%' | b'^' | b',' => {
                self.at += 1;
                let doubled = self.eat(operator);
                let pattern = self.enclosed(Enclosure::OPERAND)?;
                match operator {
                    b'#' | b'%' => Operation::Trim { suffix: operator == b'%', longest: doubled, pattern },
                    _ => Operation::Case { upper: operator == b'^', all: doubled, pattern },
                }
            }
            b'/' => self.replace_operation()?,
            b'~' => Operation::Other(self.enclosed(Enclosure::QUOTED_OPERAND)?),
            b'@' => return Ok(self.transform_operation()),
            _ => return Ok(None),
        }))
    }

    fn slice_operation(&mut self) -> Parse<Operation<'a>> {
        let offset = self.enclosed(Enclosure::SLICE_OFFSET)?;
        let length = if self.eat(b':') { Some(self.enclosed(Enclosure::SLICE_LENGTH)?) } else { None };
        Ok(Operation::Slice { offset, length })
    }

    fn replace_operation(&mut self) -> Parse<Operation<'a>> {
        self.at += 1;
        let scope = match self.peek() {
            b'/' => ReplaceScope::All,
            b'#' => ReplaceScope::Start,
            b'%' => ReplaceScope::End,
            _ => ReplaceScope::First,
        };
        if scope != ReplaceScope::First {
            self.at += 1;
        }
        let mut pattern = Parts::new(self.arena);
        // `${path////_}` replaces slashes.
        if scope == ReplaceScope::All && self.eat(b'/') {
            pattern.text("/", false);
        }
        self.enclosed_into(&mut pattern, Enclosure::REPLACED_PATTERN)?;
        let with = if self.eat(b'/') { self.enclosed(Enclosure::OPERAND)? } else { &[] };
        Ok(Operation::Replace { scope, pattern: pattern.finish(), with })
    }

    fn transform_operation(&mut self) -> Option<Operation<'a>> {
        self.at += 1;
        let letter = self.peek();
        (letter.is_ascii_alphabetic() && self.byte_after(self.at) == b'}').then(|| {
            self.at += 1;
            Operation::Transform(char::from(letter))
        })
    }
}

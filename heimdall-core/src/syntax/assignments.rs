//! Assignments, and the words that only start like one.

use bumpalo::collections::Vec;

use super::bytes::{END, NAME, starts_name};
use super::cursor::Parser;
use super::enclosed::Enclosure;
use super::words::Parts;
use super::{Assigned, Assignment, Element, Parse, Part, Redirect, Word};

/// Where a word stands in a simple command, which decides what `name=` means there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// Before the command's name, where a subscript may hold blanks and operators.
    Prefix,
    /// Assignments count, but each ends where a word would: after `declare` and its relatives, and in a prefix once
    /// a redirection has followed an assignment.
    Declaration,
    /// Only `name=( … )` counts.
    ArrayArgument,
    Argument,
}

impl Place {
    pub(super) fn after_command_name(name: Word<'_>) -> Self {
        match name {
            [Part::Bare("declare" | "export" | "local" | "readonly" | "typeset")] => Self::Declaration,
            [Part::Bare("alias" | "eval" | "let")] => Self::ArrayArgument,
            _ => Self::Argument,
        }
    }
}

/// One element of a simple command.
#[derive(Clone, Copy)]
pub(super) enum Item<'a> {
    Word(Word<'a>),
    Assignment(&'a Assignment<'a>),
    Redirect(Redirect<'a>),
}

impl<'a> Parser<'a> {
    pub(super) fn assignment_or_word(&mut self, place: Place) -> Parse<Item<'a>> {
        let may_assign = starts_name(self.byte())
            && matches!(self.byte_at(self.run_end(self.at, &NAME)), b'=' | b'+' | b'[' | b'\\');
        if !may_assign {
            return self.word().map(Item::Word);
        }
        let name = self.take_joined_run(&NAME);
        let enclosure = if place == Place::Prefix { Enclosure::SUBSCRIPT } else { Enclosure::SUBSCRIPT_IN_WORD };
        let index = if self.eat(b'[') { Some(self.enclosed(enclosure)?) } else { None };
        let closed = index.is_some() && self.eat(b']');
        let operator_start = self.at;
        let append = self.eat_all("+=");
        if append || self.eat(b'=') {
            let is_array = self.peek() == b'(';
            if is_array || place != Place::ArrayArgument {
                let value = if is_array { Assigned::Array(self.array()?) } else { Assigned::Scalar(self.word()?) };
                return Ok(Item::Assignment(self.arena.alloc(Assignment { name, index, append, value })));
            }
        }
        self.at = operator_start;
        self.word_after_subscript(name, index, closed).map(Item::Word)
    }

    /// Finishes a word from the parts already read, because reading nested subscripts again would be exponential.
    fn word_after_subscript(&mut self, name: &'a str, index: Option<Word<'a>>, closed: bool) -> Parse<Word<'a>> {
        let mut parts = Parts::new(self.arena);
        parts.text(name, false);
        if let Some(index) = index {
            parts.text("[", false);
            index.iter().for_each(|&part| parts.push(part));
        }
        if closed {
            parts.text("]", false);
        }
        self.rest_of_word(&mut parts)?;
        Ok(parts.finish())
    }

    fn array(&mut self) -> Parse<&'a [Element<'a>]> {
        let start = self.at;
        self.at += 1;
        let mut elements = Vec::new_in(self.arena);
        loop {
            match self.skip_newlines()? {
                b')' => break,
                END => return self.invalid(start, "an array is never closed"),
                b'[' => elements.push(self.keyed_element()?),
                _ if self.is_word_break(self.at) => return self.invalid(self.at, "an array has an operator in it"),
                _ => elements.push(Element { key: None, value: self.word()? }),
            }
        }
        self.at += 1;
        if !self.is_word_break(self.past_continuations(self.at)) {
            return self.invalid(self.at, "text follows the `)` of an array");
        }
        Ok(elements.into_bump_slice())
    }

    fn keyed_element(&mut self) -> Parse<Element<'a>> {
        self.at += 1;
        let key = Some(self.enclosed(Enclosure::SUBSCRIPT)?);
        self.at += 1;
        if self.eat(b'=') || self.eat_all("+=") {
            Ok(Element { key, value: self.word()? })
        } else {
            Ok(Element { key: None, value: self.word_after_subscript("", key, true)? })
        }
    }
}

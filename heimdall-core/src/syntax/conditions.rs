//! The inside of `[[ … ]]`.

use bumpalo::collections::Vec;

use super::bytes::END;
use super::cursor::Parser;
use super::keywords::Keyword;
use super::words::Parts;
use super::{Parse, Part, Word};

const UNARY_LETTERS: &[u8] = b"abcdefghknoprstuvwxzGLNORS";
const BINARY_OPERATORS: [&str; 13] =
    ["==", "=", "!=", "=~", "-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-nt", "-ot", "-ef"];
const MISSING_OPERAND: &str = "an operand is missing in `[[ … ]]`";

type Words<'a> = Vec<'a, Word<'a>>;

impl<'a> Parser<'a> {
    /// Reads up to and past `]]`. The result is flat, so parentheses only need counting.
    pub(super) fn condition(&mut self) -> Parse<&'a [Word<'a>]> {
        let mut words = Vec::with_capacity_in(4, self.arena);
        let mut open = 0_usize;
        loop {
            self.skip_newlines()?;
            if self.eat_operator("(", &mut words) {
                open += 1;
                continue;
            }
            let first = self.operand()?;
            words.push(first);
            if matches!(first, [Part::Bare("!")]) {
                continue;
            }
            self.rest_of_term(first, &mut words)?;
            while open > 0 && self.eat_operator(")", &mut words) {
                open -= 1;
                self.skip_newlines()?;
            }
            if self.eat_operator("&&", &mut words) || self.eat_operator("||", &mut words) {
                continue;
            }
            if open == 0 && self.eat_keyword(Keyword::CloseTest) {
                return Ok(words.into_bump_slice());
            }
            let at_end = self.byte() == END;
            return self.invalid(self.at, if at_end { "a `[[` is never closed" } else { "a `[[ … ]]` is malformed" });
        }
    }

    fn rest_of_term(&mut self, first: Word<'a>, words: &mut Words<'a>) -> Parse<()> {
        self.next_token();
        let is_comparison = |parser: &mut Self, words: &mut Words<'a>| {
            parser.at_redirect() && (parser.eat_operator("<", words) || parser.eat_operator(">", words))
        };
        let last = if is_unary_operator(first) || is_comparison(self, words) {
            self.operand()?
        } else if let Some(operator) = BINARY_OPERATORS.into_iter().find(|operator| self.eat_word(operator)) {
            words.push(self.arena.alloc([Part::Bare(operator)]));
            if operator == "=~" { self.regular_expression()? } else { self.operand()? }
        } else {
            return Ok(());
        };
        words.push(last);
        self.skip_newlines().map(drop)
    }

    fn eat_operator(&mut self, operator: &'static str, words: &mut Words<'a>) -> bool {
        let found = self.eat_all(operator);
        if found {
            words.push(self.arena.alloc([Part::Bare(operator)]));
        }
        found
    }

    fn operand(&mut self) -> Parse<Word<'a>> {
        match self.required_word(MISSING_OPERAND)? {
            [Part::Bare("]]")] => self.invalid(self.at, MISSING_OPERAND),
            word => Ok(word),
        }
    }

    /// A word in which `|` and parenthesised groups are ordinary text.
    fn regular_expression(&mut self) -> Parse<Word<'a>> {
        self.next_token();
        let mut parts = Parts::new(self.arena);
        loop {
            self.rest_of_word(&mut parts)?;
            match self.byte() {
                b'(' => self.pattern_group(&mut parts)?,
                b'|' => parts.text(self.take_character(), false),
                _ => break,
            }
        }
        match parts.finish() {
            [] | [Part::Bare("]]")] => self.invalid(self.at, MISSING_OPERAND),
            word => Ok(word),
        }
    }
}

fn is_unary_operator(word: Word<'_>) -> bool {
    matches!(word, [Part::Bare(text)] if matches!(text.as_bytes(), [b'-', letter] if UNARY_LETTERS.contains(letter)))
}

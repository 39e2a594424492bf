//! Reserved words.

use super::Parse;
use super::bytes::KEYWORD;
use super::cursor::Parser;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keyword {
    Bang,
    Case,
    CloseBrace,
    CloseTest,
    Coproc,
    Do,
    Done,
    Elif,
    Else,
    Esac,
    Fi,
    /// `for` and `select`
    For,
    Function,
    If,
    In,
    OpenBrace,
    OpenTest,
    Then,
    Time,
    Until,
    While,
}

impl Keyword {
    fn spelled(text: &[u8]) -> Option<Self> {
        Some(match text {
            b"!" => Self::Bang,
            b"case" => Self::Case,
            b"}" => Self::CloseBrace,
            b"]]" => Self::CloseTest,
            b"coproc" => Self::Coproc,
            b"do" => Self::Do,
            b"done" => Self::Done,
            b"elif" => Self::Elif,
            b"else" => Self::Else,
            b"esac" => Self::Esac,
            b"fi" => Self::Fi,
            b"for" | b"select" => Self::For,
            b"function" => Self::Function,
            b"if" => Self::If,
            b"in" => Self::In,
            b"{" => Self::OpenBrace,
            b"[[" => Self::OpenTest,
            b"then" => Self::Then,
            b"time" => Self::Time,
            b"until" => Self::Until,
            b"while" => Self::While,
            _ => return None,
        })
    }

    pub(super) fn ends_list(self) -> bool {
        matches!(
            self,
            Self::CloseBrace | Self::Do | Self::Done | Self::Elif | Self::Else | Self::Esac | Self::Fi | Self::Then
        )
    }

    pub(super) fn starts_compound(self) -> bool {
        matches!(self, Self::Case | Self::For | Self::If | Self::OpenBrace | Self::OpenTest | Self::Until | Self::While)
    }
}

impl Parser<'_> {
    /// The reserved word at the cursor, and the offset of its end.
    ///
    /// `!(` counts as `!` and a subshell, which is what runs when `extglob` is off.
    pub(super) fn keyword(&self) -> Option<(Keyword, usize)> {
        let mut spelling = [0; "function".len()];
        let mut length = 0;
        let mut end = self.at;
        while KEYWORD.has(self.byte_at(end)) {
            *spelling.get_mut(length)? = self.byte_at(end);
            length += 1;
            end = self.past_continuations(end + 1);
        }
        if !self.is_word_break(end) {
            return None;
        }
        Some((Keyword::spelled(spelling.get(..length)?)?, end))
    }

    pub(super) fn eat_keyword(&mut self, wanted: Keyword) -> bool {
        match self.keyword() {
            Some((keyword, end)) if keyword == wanted => self.at = end,
            _ => return false,
        }
        true
    }

    pub(super) fn expect_keyword(&mut self, wanted: Keyword, cause: &'static str) -> Parse<()> {
        if self.eat_keyword(wanted) { Ok(()) } else { self.invalid(self.at, cause) }
    }

    /// Moves past `text` if it is the whole of the next word.
    pub(super) fn eat_word(&mut self, text: &str) -> bool {
        self.next_token();
        let start = self.at;
        let found = self.eat_all(text) && self.is_word_break(self.past_continuations(self.at));
        if !found {
            self.at = start;
        }
        found
    }
}

//! Compound commands, function definitions and coprocesses.

use bumpalo::collections::Vec;

use super::bytes::{END, PLAIN_IN_WORD};
use super::cursor::Parser;
use super::enclosed::Enclosure;
use super::keywords::Keyword;
use super::{Branch, CaseArm, Command, CommandKind, List, Parse, Part, Word};

impl<'a> Parser<'a> {
    pub(super) fn compound_command(&mut self) -> Parse<Command<'a>> {
        let start = self.at;
        let kind = self.nested(Self::compound_kind)?;
        let mut end = self.at;
        let mut redirects = Vec::new_in(self.arena);
        while let Some(redirect) = self.trailing_redirect()? {
            redirects.push(redirect);
            end = self.at;
        }
        if !redirects.is_empty() && !self.is_word_break(self.at) {
            return self.unexpected();
        }
        Ok(Command { span: self.span(start, end), kind, redirects: redirects.into_bump_slice() })
    }

    fn at_compound(&self) -> bool {
        self.byte() == b'(' || self.keyword().is_some_and(|(keyword, _)| keyword.starts_compound())
    }

    fn compound_kind(&mut self) -> Parse<CommandKind<'a>> {
        if self.byte() == b'(' {
            return self.arithmetic_or_subshell();
        }
        let Some((keyword, end)) = self.keyword().filter(|(keyword, _)| keyword.starts_compound()) else {
            return self.unexpected();
        };
        self.at = end;
        match keyword {
            Keyword::If => self.if_clause(),
            Keyword::While | Keyword::Until => self.while_clause(keyword == Keyword::Until),
            Keyword::For => self.for_clause(),
            Keyword::Case => self.case_clause(),
            Keyword::OpenTest => self.condition().map(CommandKind::Test),
            _ => self.group().map(CommandKind::Group),
        }
    }

    fn arithmetic_or_subshell(&mut self) -> Parse<CommandKind<'a>> {
        let start = self.at;
        if self.eat_all("((") {
            if let Some(expression) = self.arithmetic_command()? {
                return Ok(CommandKind::Arithmetic(expression));
            }
            self.charge_reread(start)?;
        }
        self.at = start + 1;
        let list = self.list()?;
        self.close_parenthesis(start, "a `(` is never closed")?;
        Ok(CommandKind::Subshell(list))
    }

    /// What follows `((`, if it ends in `))`.
    fn arithmetic_command(&mut self) -> Parse<Option<Word<'a>>> {
        let expression = self.enclosed(Enclosure::ARITHMETIC)?;
        self.at += 1;
        Ok((self.byte() == b')' && self.eat(b')')).then_some(expression))
    }

    pub(super) fn close_parenthesis(&mut self, start: usize, unclosed: &'static str) -> Parse<()> {
        match self.byte() {
            b')' => self.at += 1,
            END => return self.invalid(start, unclosed),
            _ => return self.unexpected(),
        }
        Ok(())
    }

    fn list_until(&mut self, closer: Keyword, cause: &'static str) -> Parse<List<'a>> {
        let list = self.list()?;
        self.expect_keyword(closer, cause)?;
        Ok(list)
    }

    fn group(&mut self) -> Parse<List<'a>> {
        self.list_until(Keyword::CloseBrace, "a `{` is never closed")
    }

    fn if_clause(&mut self) -> Parse<CommandKind<'a>> {
        let mut branches = Vec::new_in(self.arena);
        loop {
            let condition = self.list_until(Keyword::Then, "an `if` has no `then`")?;
            branches.push(Branch { condition, body: self.list()? });
            if !self.eat_keyword(Keyword::Elif) {
                break;
            }
        }
        let otherwise = if self.eat_keyword(Keyword::Else) { self.list()? } else { &[] };
        self.expect_keyword(Keyword::Fi, "an `if` has no `fi`")?;
        Ok(CommandKind::If { branches: branches.into_bump_slice(), otherwise })
    }

    fn while_clause(&mut self, until: bool) -> Parse<CommandKind<'a>> {
        let condition = self.list()?;
        Ok(CommandKind::While { until, condition, body: self.do_group()? })
    }

    fn do_group(&mut self) -> Parse<List<'a>> {
        self.expect_keyword(Keyword::Do, "a loop has no `do`")?;
        self.list_until(Keyword::Done, "a loop has no `done`")
    }

    fn for_clause(&mut self) -> Parse<CommandKind<'a>> {
        self.next_token();
        let start = self.at;
        if self.eat_all("((") {
            let Some(header) = self.arithmetic_command()? else {
                return self.invalid(start, "a `for ((` has no `))`");
            };
            return Ok(CommandKind::ArithmeticFor { header, body: self.for_body()? });
        }
        let word = self.required_word("a loop has no variable")?;
        let name = self.plain_name(start, word)?;
        let mut items = None;
        if self.next_token() != b';' && self.skip_newlines()? == b'i' && self.eat_keyword(Keyword::In) {
            let mut words = Vec::new_in(self.arena);
            while !matches!(self.next_token(), b';' | b'\n') {
                words.push(self.required_word("a loop has no `do`")?);
            }
            items = Some(words.into_bump_slice());
        }
        Ok(CommandKind::For { name, items, body: self.for_body()? })
    }

    fn for_body(&mut self) -> Parse<List<'a>> {
        self.next_token();
        self.eat(b';');
        self.skip_newlines()?;
        if self.eat_keyword(Keyword::OpenBrace) { self.group() } else { self.do_group() }
    }

    fn case_clause(&mut self) -> Parse<CommandKind<'a>> {
        let subject = self.required_word("a `case` has no word")?;
        self.skip_newlines()?;
        self.expect_keyword(Keyword::In, "a `case` has no `in`")?;
        let mut arms = Vec::new_in(self.arena);
        while self.skip_newlines()? != END && !matches!(self.keyword(), Some((Keyword::Esac, _))) {
            let patterns = self.case_patterns()?;
            let body = self.optional_list()?;
            let falls_through = self.eat_all(";;&") || self.eat_all(";&");
            arms.push(CaseArm { patterns, body, falls_through });
            self.stray_parentheses += 1;
            if !falls_through && !self.eat_all(";;") {
                break;
            }
        }
        self.expect_keyword(Keyword::Esac, "a `case` has no `esac`")?;
        Ok(CommandKind::Case { subject, arms: arms.into_bump_slice() })
    }

    fn case_patterns(&mut self) -> Parse<&'a [Word<'a>]> {
        self.eat(b'(');
        let mut patterns = Vec::new_in(self.arena);
        loop {
            patterns.push(self.required_word("a `case` pattern is missing")?);
            self.next_token();
            if self.eat(b')') {
                return Ok(patterns.into_bump_slice());
            }
            if !self.eat(b'|') {
                return self.invalid(self.at, "a `case` pattern has no `)`");
            }
        }
    }

    /// Bash rejects any other name when it runs, so `"rm"() { :; }` must not pass for a definition of `rm`.
    fn plain_name(&self, start: usize, word: Word<'a>) -> Parse<&'a str> {
        match word {
            [Part::Bare(name)] => Ok(name),
            _ => self.invalid(start, "the name of a function or loop variable is not plain text"),
        }
    }

    fn eat_empty_parentheses(&mut self) -> bool {
        self.next_token();
        let start = self.at;
        let found = self.eat(b'(') && self.next_token() == b')';
        self.at = if found { self.at + 1 } else { start };
        found
    }

    /// A definition whose `name`, read from `start`, is followed by `(`.
    pub(super) fn function(&mut self, start: usize, name: Word<'a>) -> Parse<Command<'a>> {
        if self.eat_empty_parentheses() { self.function_body(start, name) } else { self.unexpected() }
    }

    pub(super) fn keyword_function(&mut self, keyword_end: usize) -> Parse<Command<'a>> {
        let start = self.at;
        self.at = keyword_end;
        let name = self.required_word("a function has no name")?;
        self.eat_empty_parentheses();
        self.function_body(start, name)
    }

    fn function_body(&mut self, start: usize, name: Word<'a>) -> Parse<Command<'a>> {
        let name = self.plain_name(start, name)?;
        self.skip_newlines()?;
        if !self.at_compound() {
            return self.invalid(self.at, "a function's body is not a compound command");
        }
        let body = &*self.arena.alloc(self.compound_command()?);
        Ok(Command {
            span: self.span(start, body.span.end),
            kind: CommandKind::Function { name, body },
            redirects: &[],
        })
    }

    pub(super) fn coprocess(&mut self, keyword_end: usize) -> Parse<Command<'a>> {
        let start = self.at;
        self.at = keyword_end;
        self.next_token();
        if self.keyword().is_none() {
            self.skip_coprocess_name();
        }
        let is_simple = self.byte() != b'(' && matches!(self.keyword(), None | Some((Keyword::Time, _)));
        let command = if is_simple { self.simple_command() } else { self.compound_command() };
        let command = &*self.arena.alloc(command?);
        Ok(Command { span: self.span(start, command.span.end), kind: CommandKind::Coprocess(command), redirects: &[] })
    }

    /// The first word is a name only if a compound command follows it.
    fn skip_coprocess_name(&mut self) {
        let start = self.at;
        let name = self.take_joined_run(&PLAIN_IN_WORD);
        self.next_token();
        if name.contains(['=', '[']) || !self.at_compound() {
            self.at = start;
        }
    }
}

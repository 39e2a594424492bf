//! Statements: declarations, imports, loops and definitions.

use super::Language::{Awk, JavaScript, Perl, Php, Python, Ruby};
use super::calls::{Call, Effect, Formula};
use super::expression::Binding;
use super::reader::Reader;
use super::token::{Kind, Quoted};
use super::value::Value;

/// The most modules whose members can all be imported.
const OPENED_MODULES: usize = 16;

impl Reader<'_, '_> {
    /// Reads to the end, stepping over stray closing brackets.
    pub(super) fn statements(&mut self) -> Value {
        let mut last = self.block();
        while self.peek(0).kind != Kind::End {
            last = self.block();
        }
        last
    }

    /// Reads past the next closing bracket.
    pub(super) fn block(&mut self) -> Value {
        let mut last = Value::Unknown;
        while !matches!(self.peek(0).kind, Kind::Close | Kind::End) {
            if !self.eat(";") {
                last = self.step();
            }
        }
        self.at += usize::from(self.peek(0).kind == Kind::Close);
        last
    }

    /// Reads a statement, or else one token.
    pub(super) fn step(&mut self) -> Value {
        let start = self.at;
        let value = self.statement();
        self.at = self.at.max(start + 1);
        value
    }

    fn statement(&mut self) -> Value {
        let (token, next) = (self.peek(0), self.peek(1));
        let word = if token.kind == Kind::Word { token.text } else { "" };
        match (word, self.language) {
            ("import", Python) | ("from", Python) => self.python_import(),
            ("import", JavaScript) if !next.is_any(&["(", "."]) => self.javascript_import(),
            ("use", Perl) => self.at += 2,
            ("for" | "foreach", _) => self.loop_head(),
            ("def", Python | Ruby) => self.indented_function(),
            ("if" | "elif" | "elsif" | "unless" | "assert", _) => self.condition(),
            ("return", _) => {
                self.at += 1;
                self.returned = self.expression();
            }
            ("print" | "printf", Awk) => self.awk_print(),
            ("const" | "let" | "var", JavaScript) | ("my" | "our" | "local", Perl) => self.declaration(),
            (_, Python | Ruby)
                if token.is_name() && !token.is_keyword() && (next.is(",") || (next.is(":") && token.starts_line)) =>
            {
                self.declaration();
            }
            ("", Ruby) if token.is("|") => self.block_parameters(),
            _ if token.is_keyword() => {}
            _ => return self.repeated(),
        }
        Value::Unknown
    }

    /// Reads an expression and the `for` that may follow it, as in a comprehension.
    pub(super) fn repeated(&mut self) -> Value {
        let (start, mark) = (self.at, self.machine.actions.len());
        let value = self.expression();
        let (end, count, next) = (self.at, self.machine.actions.len(), self.peek(0));
        let is_repeated = next.is_any(&["for", "foreach"])
            && match self.language {
                Python => !next.starts_line,
                Perl => !self.token(end.wrapping_sub(1)).is("}"),
                _ => false,
            };
        if !is_repeated || end == start || !self.machine.may_replay(end - start + count.saturating_sub(mark)) {
            return value;
        }
        self.machine.actions.truncate(mark);
        while self.peek(0).is_any(&["for", "foreach", "if"]) && (self.at == end || !self.peek(0).starts_line) {
            self.step();
        }
        Value::List(vec![self.within(start..end, Self::expression)])
    }

    fn condition(&mut self) {
        self.at += 1;
        let mark = self.machine.actions.len();
        if self.language != Python && self.language != Ruby && self.eat("(") {
            self.nested(Self::block);
        } else {
            self.operation(Binding::Or);
        }
        self.machine.only_tested(mark);
    }

    fn declaration(&mut self) {
        let start = self.at;
        let Some(equals) = self.find(&["="]) else { return };
        // In `let a, b = 1` only the last name gets the value.
        let comma = (start..equals).rfind(|index| self.token(*index).is(","));
        let is_separate = self.language == JavaScript && self.token(start + 1).is_name();
        let names = comma.filter(|_| is_separate).map_or(start, |comma| comma + 1)..equals;
        if matches!(self.language, Python | Ruby) && names.clone().any(|index| self.token(index).is("(")) {
            return;
        }
        self.at = equals + 1;
        let value = if matches!(self.language, Python | Ruby) { self.bare_list() } else { self.expression() };
        self.bind(names, value);
    }

    /// Reads one expression, or several as a list.
    fn bare_list(&mut self) -> Value {
        let mut values = self.bare_arguments();
        if values.len() == 1 { values.pop().unwrap_or_default() } else { Value::List(values) }
    }

    fn loop_head(&mut self) {
        self.at += 1;
        self.eat("await");
        if self.language == Perl {
            self.eat("my");
            let is_named = self.peek(0).kind == Kind::Variable && self.peek(1).is("(");
            let name = if is_named { self.next().text } else { "_" };
            let items = if self.peek(0).is("(") { self.arguments() } else { self.bare_arguments() };
            return self.assign(name, Value::either(items), true);
        }
        let is_bracketed = !matches!(self.language, Python | Ruby) && self.eat("(");
        if self.language == Php {
            let entries = self.expression().entries();
            if self.eat("as") {
                let (keys, values): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
                if self.peek(1).is("=>") {
                    self.bind(self.at..self.at + 1, Value::either(keys));
                    self.at += 2;
                }
                self.bind(self.at..self.at + 1, Value::either(values));
                self.at += 1;
            }
        } else if let Some(keyword) = self.find(&["in", "of"]) {
            let names = self.at..keyword;
            self.at = keyword + 1;
            let mut items = self.operation(Binding::Or);
            if is_bracketed && self.token(keyword).is("in") {
                items = self.machine.formula(Formula::Keys, &[items]);
            }
            self.bind(names, Value::either(items.into_items()));
        }
        if is_bracketed {
            self.nested(Self::block);
        }
    }

    fn block_parameters(&mut self) {
        self.at += 1;
        if let Some(end) = self.find(&["|"]) {
            let value = self.handed.take().unwrap_or_default();
            self.bind(self.at..end, value);
            self.at = end + 1;
        }
    }

    fn dotted_name(&mut self) -> String {
        let mut name = self.next().text.to_owned();
        while self.eat(".") {
            name = name + "." + self.next().text;
        }
        if name.len() > 64 { String::new() } else { name }
    }

    fn python_import(&mut self) {
        let module = self.eat("from").then(|| self.dotted_name());
        if !self.eat("import") {
            return;
        }
        let is_bracketed = self.eat("(");
        if self.eat("*") && self.machine.opened_modules.len() < OPENED_MODULES {
            return self.machine.opened_modules.extend(module);
        }
        while self.peek(0).kind == Kind::Word {
            let (first, name) = (self.peek(0).text, self.dotted_name());
            let alias = self.eat("as").then(|| self.next().text);
            if module.is_some() || alias.is_some() {
                let value = match &module {
                    Some(module) => self.machine.member(Value::Name(module.clone()), &name),
                    None => Value::Name(name),
                };
                self.assign(alias.unwrap_or(first), value, false);
            }
            if !self.eat(",") {
                break;
            }
        }
        self.at += usize::from(is_bracketed && self.peek(0).is(")"));
    }

    fn javascript_import(&mut self) {
        self.at += 1;
        let start = self.at;
        let end = if self.peek(0).kind == Kind::Quote(Quoted::Text) { None } else { self.find(&["from"]) };
        self.at = end.map_or(start, |from| from + 1);
        let name = self.operation(Binding::Unary);
        let module = self.machine.apply(Call::Does(Effect::Import), &[name]);
        let mut at = start;
        while at < end.unwrap_or(start) {
            if !self.token(at).is_any(&["as", "type"]) {
                self.bind(at..self.after(at), module.clone());
            }
            at = self.after(at);
        }
    }

    /// A Python or Ruby `def`, whose body ends where the indentation does.
    fn indented_function(&mut self) {
        let indent = self.next().indent;
        let name = self.next();
        let parameters = self.parameters();
        // A method does not hide the function of the same name.
        let is_method = self.token(parameters.start).is_any(&["self", "cls"]);
        let is_one_line = self.language == Ruby && !self.peek(0).starts_line;
        self.handed = None;
        let function = self.define(parameters, |reader| {
            loop {
                let token = reader.peek(0);
                if token.kind == Kind::End
                    || (token.starts_line && token.indent <= indent)
                    || (is_one_line && token.is("end"))
                {
                    return Value::Unknown;
                }
                reader.step();
            }
        });
        if !is_method {
            self.assign(name.text, function, true);
        }
    }

    /// Steps over a bracketed list of parameters, if there is one.
    pub(super) fn parameters(&mut self) -> std::ops::Range<usize> {
        let start = self.at;
        if !self.peek(0).is("(") {
            return start..start;
        }
        self.at = self.after(start);
        start + 1..self.at - 1
    }

    fn awk_print(&mut self) {
        let is_formatted = self.next().is("printf");
        let mut parts = Vec::new();
        while !self.peek(0).starts_line || !parts.is_empty() {
            parts.push(self.operation(Binding::Add));
            if !self.eat(",") {
                break;
            }
        }
        let text = if is_formatted { self.machine.formula(Formula::Printf, &parts) } else { Value::List(parts) };
        let text = self.machine.formula(Formula::Concatenate, &[text]);
        self.machine.show(&text);
        let effect = match self.peek(0).text {
            ">" | ">>" => Effect::Write,
            "|" => Effect::Run,
            _ => return,
        };
        self.at += 1;
        let target = self.operation(Binding::Add);
        let options = if effect == Effect::Run { vec![("input".to_owned(), text)] } else { Vec::new() };
        self.machine.apply(Call::Does(effect), &[target, Value::Map(options)]);
    }
}

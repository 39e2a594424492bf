//! Expressions: operators, calls, members and literals, evaluated as they are read.

use super::Language::{Awk, JavaScript, Perl, Php, Python, Ruby};
use super::calls::{Call, Effect, Formula, VARIABLE};
use super::literal::unescape;
use super::reader::Reader;
use super::token::{Kind, Quoted, Token};
use super::value::{Arguments, Value};
use crate::unknown;

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Binding {
    Or,
    Compare,
    Add,
    Multiply,
    Unary,
}

impl<'r> Reader<'r, '_> {
    pub(super) fn expression(&mut self) -> Value {
        self.nested(|reader| {
            let (name, operator) = (reader.peek(0), reader.peek(1));
            if name.is_name() && operator.kind == Kind::Operator && matches!(operator.text, "=" | ":=" | "+=" | ".=") {
                reader.at += 2;
                let mut value = reader.expression();
                if operator.is_any(&["+=", ".="]) {
                    let old = reader.machine.variable(name.text).unwrap_or_default();
                    value = reader.machine.formula(Formula::Add, &[old, value]);
                }
                reader.assign(name.text, value, false);
                return Value::Unknown;
            }
            reader.choice()
        })
    }

    fn choice(&mut self) -> Value {
        let mark = self.machine.actions.len();
        let value = self.operation(Binding::Or);
        let next = self.peek(0);
        if self.eat("?") {
            self.machine.only_tested(mark);
            let chosen = self.expression();
            self.eat(":");
            return Value::either([chosen, self.expression()]);
        }
        if self.language == Python && next.is("if") && !next.starts_line {
            self.step();
            return if self.eat("else") { Value::either([value, self.expression()]) } else { value };
        }
        if self.language == Python && self.eat("as") {
            let name = self.next();
            self.assign(name.text, value, false);
            return Value::Unknown;
        }
        if self.eat("=") {
            self.expression();
            return Value::Unknown;
        }
        value
    }

    fn binding(&self, token: Token<'_>) -> Option<Binding> {
        if token.starts_line && matches!(self.language, Python | Ruby | Awk) {
            return None;
        }
        Some(match (token.kind, token.text) {
            (Kind::Operator, "||" | "&&" | "??") => Binding::Or,
            (Kind::Operator, "//") if self.language == Perl => Binding::Or,
            (Kind::Word, "or" | "and") if self.language == Python => Binding::Or,
            (Kind::Operator, "==" | "!=" | "===" | "!==" | "<" | ">" | "<=" | ">=" | "=~" | "!~" | "~" | "|" | "&")
            | (Kind::Word, "in" | "is" | "not" | "eq" | "ne") => Binding::Compare,
            (Kind::Operator, "+" | "-" | ".") => Binding::Add,
            (Kind::Operator, "*" | "/" | "%" | "**" | "//") => Binding::Multiply,
            _ if self.language == Awk && (self.starts_argument(token) || token.is("(")) => Binding::Add,
            _ => return None,
        })
    }

    /// Reads operands joined by operators that bind at least as tightly as `loosest`.
    pub(super) fn operation(&mut self, loosest: Binding) -> Value {
        let mark = self.machine.actions.len();
        let mut left = self.unary();
        while let Some(binding) = self.binding(self.peek(0)).filter(|binding| *binding >= loosest) {
            let (start, operator) = (self.at, self.peek(0));
            // awk joins text by writing it side by side.
            let is_juxtaposed = binding == Binding::Add && operator.kind != Kind::Operator;
            self.at += usize::from(!is_juxtaposed);
            if operator.is("|") && self.peek(0).is("getline") {
                self.machine.apply(Call::Does(Effect::Run), &[std::mem::take(&mut left)]);
            }
            if binding == Binding::Compare {
                self.machine.only_tested(mark);
            }
            let right = self.operation(match binding {
                Binding::Or => Binding::Compare,
                Binding::Compare => Binding::Add,
                Binding::Add => Binding::Multiply,
                Binding::Multiply | Binding::Unary => Binding::Unary,
            });
            self.at = self.at.max(start + 1);
            left = self.combine(if is_juxtaposed { "." } else { operator.text }, binding, left, right);
        }
        left
    }

    fn combine(&mut self, operator: &str, binding: Binding, left: Value, right: Value) -> Value {
        let formula = match operator {
            "&&" | "and" => return right,
            _ if binding == Binding::Or
                && left.as_str().is_some_and(|text| !text.is_empty() && unknown::is_known(text)) =>
            {
                return left;
            }
            _ if binding == Binding::Or && left.weight() < 4096 => return Value::either([left, right]),
            "in" => return self.machine.formula(Formula::Contains, &[right, left]),
            "+" => Formula::Add,
            "." => Formula::Concatenate,
            "%" if matches!(left, Value::Text(_)) => Formula::Printf,
            "/" if matches!(self.language, Python | Ruby)
                && [&left, &right].iter().any(|side| side.on_turn(0).as_str().is_some()) =>
            {
                Formula::NewPath
            }
            _ => return Value::Unknown,
        };
        self.machine.formula(formula, &[left, right])
    }

    fn unary(&mut self) -> Value {
        let (mut is_negated, mut is_altered) = (false, false);
        loop {
            let token = self.peek(0);
            match (token.kind, token.text) {
                (Kind::Operator, "!") | (Kind::Word, "not" | "typeof") => is_negated = true,
                (Kind::Operator, "-" | "~" | "++" | "--") => is_altered = true,
                (Kind::Operator, "+" | "*" | "**" | "..." | "\\" | "@" | "&")
                | (Kind::Word, "await" | "async" | "void") => {}
                (Kind::Word, "new") if matches!(self.language, JavaScript | Php) => {}
                _ => break,
            }
            self.at += 1;
        }
        let (mark, filters) = (self.machine.actions.len(), self.machine.name_filters.len());
        let value = self.nested(Self::chain);
        if is_negated {
            self.machine.only_tested(mark);
            self.machine.name_filters.truncate(filters);
        }
        if is_negated || is_altered { Value::Unknown } else { value }
    }

    /// Reads a value and the members, calls and subscripts after it.
    fn chain(&mut self) -> Value {
        let (start, first, mark) = (self.at, self.peek(0), self.machine.actions.len());
        let mut value = self.primary();
        if self.at == start || (first.is("{") && !matches!(value, Value::Map(_))) {
            return value;
        }
        loop {
            let token = self.peek(0);
            let is_dot = match (token.kind, token.text) {
                (Kind::Operator, "." | "?." | "&.") => !matches!(self.language, Perl | Php | Awk),
                (Kind::Operator, "->" | "::") => self.language != Python,
                _ => false,
            };
            let is_attached = !token.starts_line && (!token.spaced || matches!(self.language, Python | JavaScript));
            value = if is_dot && self.peek(1).kind == Kind::Word {
                let variable = (self.at == start + 1 && first.is_name()).then_some(first.text);
                self.at += 1;
                self.member(value, variable, mark)
            } else if is_dot && self.peek(1).kind == Kind::Open {
                self.at += 1;
                value
            } else if is_attached
                && (token.is("[") || (token.is("{") && self.language == Perl && first.kind == Kind::Variable))
            {
                self.subscript(value)
            } else if let Some(arguments) = self.call_arguments(&value) {
                self.call(value, arguments)
            } else if self.language == JavaScript && (token.is("!") || token.is("as")) && !token.starts_line {
                self.at += if token.is("as") { 2 } else { 1 };
                value
            } else if token.is_any(&["++", "--"]) && first.is_name() {
                self.at += 1;
                self.assign(first.text, Value::Unknown, false);
                Value::Unknown
            } else {
                return value;
            };
        }
    }

    /// Reads the arguments that `callee` is called with, if it is called here. Also gives the actions before them.
    fn call_arguments(&mut self, callee: &Value) -> Option<(Vec<Value>, usize)> {
        let (token, mark) = (self.peek(0), self.machine.actions.len());
        let is_known = match callee {
            Value::Name(name) => self.machine.table.function(name).is_some(),
            other => matches!(other, Value::Function(_)),
        };
        let is_bracketed = token.is("(") && !token.starts_line && (is_known || !token.spaced || self.language != Awk);
        let arguments = match self.language {
            _ if is_bracketed => self.arguments(),
            JavaScript if is_known && matches!(token.kind, Kind::Quote(_)) && !token.spaced && !token.starts_line => {
                vec![self.primary()]
            }
            Ruby | Perl | Php if is_known && self.starts_argument(token) => self.bare_arguments(),
            Ruby if is_known => Vec::new(),
            _ => return None,
        };
        Some((arguments, mark))
    }

    fn call(&mut self, callee: Value, (arguments, mark): (Vec<Value>, usize)) -> Value {
        let call = match &callee {
            Value::Function(function) => return self.follow(function, arguments),
            Value::Name(name) => self.machine.table.function(name),
            _ => None,
        };
        if call == Some(Call::Gives(Formula::Presence)) {
            self.machine.only_tested(mark);
        }
        self.machine.is_read_unused = false;
        call.map_or_else(|| callee.obscured(), |call| self.machine.apply(call, &arguments))
    }

    /// Reads the name after a dot. `variable` holds `receiver`, whose actions start at `mark`.
    fn member(&mut self, receiver: Value, variable: Option<&'r str>, mark: usize) -> Value {
        let name = self.next().text;
        let is_called = self.peek(0).is("(") || matches!(self.language, Ruby | Perl);
        let Some(call) =
            self.machine.method(&receiver, name).filter(|call| is_called || matches!(call, Call::Property(_)))
        else {
            if name == "length" {
                self.machine.only_tested(mark);
            }
            // Neither `process.env.X = 1` nor an unknown method reads a variable.
            let is_read = matches!(receiver, Value::Name(_)) || !(is_called || self.peek(0).is("="));
            return if is_read { self.machine.member(receiver, name) } else { receiver.obscured() };
        };
        match call {
            Call::Gives(Formula::Each) => return self.each(receiver, name),
            Call::Gives(Formula::Then) => return self.hand(receiver),
            Call::Gives(Formula::Presence) => self.machine.only_tested(mark),
            _ => {}
        }
        let mut arguments = vec![receiver];
        if self.peek(0).is("(") {
            arguments.extend(self.arguments());
        } else if self.language == Ruby && self.starts_argument(self.peek(0)) {
            arguments.extend(self.bare_arguments());
        }
        let value = self.machine.apply(call, &arguments);
        match variable {
            Some(name) if call == Call::Gives(Formula::Append) && value != Value::Unknown => {
                self.assign(name, value, false);
                Value::Unknown
            }
            _ => value,
        }
    }

    fn each(&mut self, mut collection: Value, method: &str) -> Value {
        if matches!(collection, Value::Environment | Value::Map(_)) {
            collection = self.machine.formula(Formula::Entries, &[collection]);
        }
        let item = Value::either(self.machine.copy(&collection).into_items());
        let result = self.hand(item);
        match method {
            "filter" | "select" => collection,
            "map" | "flatMap" => Value::List(vec![self.machine.copy(&result)]),
            _ => Value::Unknown,
        }
    }

    /// Reads a callback or block that is called with `value`, and gives its result.
    fn hand(&mut self, value: Value) -> Value {
        let obscured = value.obscured();
        self.handed = Some(value);
        if self.eat("{") {
            return self.block();
        }
        if !self.peek(0).is("(") {
            return obscured;
        }
        let mark = self.machine.actions.len();
        let callback = self.arguments().into_iter().next().unwrap_or_default();
        match self.handed.take() {
            Some(value) => self.call(callback, (vec![value], mark)),
            None => callback,
        }
    }

    fn subscript(&mut self, value: Value) -> Value {
        let is_bare_word =
            matches!(self.language, Perl | Php) && self.peek(1).kind == Kind::Word && self.peek(2).kind == Kind::Close;
        let is_tail = self.peek(2).is(":") && self.peek(3).kind == Kind::Close;
        let is_single = !self.peek(1).is(":") && !self.peek(2).is(":");
        let word = self.peek(1).text;
        let key = match is_bare_word {
            true => {
                self.at += 3;
                Value::from_text(word)
            }
            false => self.arguments().into_iter().next().unwrap_or_default(),
        };
        match &value {
            _ if self.peek(0).is("=") => Value::Unknown,
            _ if is_tail => {
                self.machine.formula(Formula::Slice, &[value, word.parse().map_or(Value::Unknown, Value::Number)])
            }
            Value::Name(name) if name == "Dir" => self.machine.formula(Formula::Glob, &[key]),
            _ if is_single => self.machine.index(value, key),
            _ => Value::Unknown,
        }
    }

    /// Whether `token` can start the argument of a call without brackets.
    fn starts_argument(&self, token: Token<'_>) -> bool {
        let is_value = match token.kind {
            Kind::Word => !token.is_keyword() && !token.is_any(&["end", "eq", "ne", "print", "printf"]),
            Kind::Variable | Kind::Number | Kind::Symbol | Kind::Quote(_) | Kind::Opaque => true,
            _ => token.spaced && (token.is("[") || (token.is("*") && !self.peek(1).spaced && self.language == Ruby)),
        };
        is_value && (!token.starts_line || matches!(self.language, Perl | Php))
    }

    pub(super) fn bare_arguments(&mut self) -> Vec<Value> {
        let (mut values, mut keywords) = (Vec::new(), Vec::new());
        self.element(&mut values, &mut keywords, false);
        while self.eat(",") {
            self.element(&mut values, &mut keywords, false);
        }
        values.extend((!keywords.is_empty()).then_some(Value::Map(keywords)));
        values
    }

    /// Reads from an opening bracket to its match. Named elements come last, as one map.
    pub(super) fn arguments(&mut self) -> Vec<Value> {
        let is_object = self.next().is("{") && self.language != Perl;
        let (mut values, mut keywords) = (Vec::new(), Vec::new());
        while !matches!(self.peek(0).kind, Kind::Close | Kind::End) {
            let start = self.at;
            if !self.eat(",") {
                self.element(&mut values, &mut keywords, is_object);
            }
            self.at = self.at.max(start + 1);
        }
        self.at += usize::from(self.peek(0).kind == Kind::Close);
        values.extend((!keywords.is_empty()).then_some(Value::Map(keywords)));
        values
    }

    fn element(&mut self, values: &mut Vec<Value>, keywords: &mut Vec<(String, Value)>, is_object: bool) {
        let (first, second, start) = (self.peek(0), self.peek(1), self.at);
        let separator = match self.language {
            Python => "=",
            Perl => "=>",
            _ => ":",
        };
        if first.kind == Kind::Word && second.is(separator) {
            self.at += 2;
            return keywords.push((first.text.to_owned(), self.expression()));
        }
        // Perl declares a handle in the middle of a call.
        self.at += usize::from(first.is("my"));
        let value = if self.language == Python { self.nested(Self::repeated) } else { self.expression() };
        if (is_object && self.eat(":")) || self.eat("=>") {
            keywords.push((value.text().into_owned(), self.nested(Self::repeated)));
        } else if is_object && self.at > start {
            keywords.push((first.text.to_owned(), value));
        } else if let (Value::List(items), true) = (&value, first.is_any(&["*", "..."]) || self.language == Perl) {
            values.extend_from_slice(items);
        } else if self.at > start {
            values.push(value);
        }
    }

    fn primary(&mut self) -> Value {
        let token = self.peek(0);
        match token.kind {
            Kind::Open => return self.bracketed(),
            Kind::Quote(quoted) => return self.string(quoted),
            Kind::Operator | Kind::Close | Kind::End => return Value::Unknown,
            Kind::Word if token.is_keyword() => return Value::Unknown,
            _ => self.at += 1,
        }
        match token.kind {
            Kind::Number => token.text.parse().map_or(Value::Unknown, Value::Number),
            Kind::Symbol => Value::from_text(token.text),
            Kind::Variable => match self.machine.table.find(VARIABLE, token.text) {
                Some(predefined) => self.machine.apply(predefined, &[]),
                None => self.machine.variable(token.text).unwrap_or_default(),
            },
            Kind::Word => self.word(token.text),
            _ => Value::Unknown,
        }
    }

    fn word(&mut self, word: &'r str) -> Value {
        match (word, self.language) {
            (_, JavaScript) if self.eat("=>") => self.arrow(self.at - 2..self.at - 1),
            ("function", JavaScript | Php | Awk) | ("sub", Perl) => self.braced_function(),
            ("lambda", Python) => self.find(&[":"]).map_or(Value::Unknown, |colon| {
                let parameters = self.at..colon;
                self.at = colon + 1;
                self.define(parameters, Self::expression)
            }),
            ("getline", Awk) => {
                let target = self.peek(0);
                if target.kind == Kind::Word && self.starts_argument(target) {
                    self.at += 1;
                    self.assign(target.text, Value::Unknown, false);
                }
                let file = if self.eat("<") { self.operation(Binding::Unary) } else { Value::Unknown };
                self.machine.apply(Call::Does(Effect::Read), &[file])
            }
            ("shift", Perl) => {
                let queue = self.machine.variable("@_").unwrap_or_else(|| self.machine.formula(Formula::Argv(0), &[]));
                let mut items = queue.into_items().into_iter();
                let first = items.next().unwrap_or_default();
                self.assign("@_", Value::List(items.collect()), false);
                first
            }
            // These two keep variables and functions apart.
            (_, Perl | Php) => match self.machine.variable(word) {
                Some(function @ Value::Function(_)) => function,
                _ => self.machine.global(word),
            },
            _ => self.machine.variable(word).unwrap_or_else(|| self.machine.global(word)),
        }
    }

    fn arrow(&mut self, parameters: std::ops::Range<usize>) -> Value {
        self.define(parameters, |reader| if reader.eat("{") { reader.block() } else { reader.expression() })
    }

    fn braced_function(&mut self) -> Value {
        let name = (self.peek(0).kind == Kind::Word).then(|| self.next().text);
        let parameters = self.parameters();
        self.at = self.find(&["{"]).unwrap_or(self.at);
        let function = self.arrow(parameters);
        let Some(name) = name else { return function };
        self.assign(name, function, true);
        Value::Unknown
    }

    fn bracketed(&mut self) -> Value {
        let (opener, end) = (self.peek(0), self.after(self.at));
        if opener.is("(") && self.language == JavaScript && self.token(end).is("=>") {
            let parameters = self.parameters();
            self.at += 1;
            return self.arrow(parameters);
        }
        let before = self.token(self.at.wrapping_sub(1));
        let is_operand = before.is_any(&["(", "[", ",", "=", ":", "?", "||", "??", "return"]);
        if opener.is("{") && self.language != Python && !is_operand {
            self.at += 1;
            self.block();
            return Value::Unknown;
        }
        let is_tuple = self.token(end.wrapping_sub(2)).is(",");
        let mut values = self.arguments();
        match Arguments(&values).at(0) {
            Value::Map(_) if !opener.is("[") || self.language == Php => values.pop().unwrap_or_default(),
            _ if opener.is("{") => Value::Map(Vec::new()),
            _ if opener.is("(") && values.len() == 1 && !is_tuple => values.pop().unwrap_or_default(),
            _ => Value::List(values),
        }
    }

    fn string(&mut self, quoted: Quoted) -> Value {
        let mut parts = Vec::new();
        loop {
            let token = self.next();
            match token.kind {
                Kind::Quote(_) | Kind::Piece(_) if token.text.is_empty() => {}
                Kind::Piece(escapes) => parts.push(Value::Text(unescape(self.language, escapes, token.text))),
                Kind::Open => parts.push(self.nested(Self::block)),
                // Python joins strings that are written side by side.
                Kind::Unquote
                    if self.language == Python
                        && matches!(self.peek(0).kind, Kind::Quote(_))
                        && !self.peek(0).starts_line => {}
                _ => break,
            }
        }
        let text = match parts.as_mut_slice() {
            [only @ Value::Text(_)] => std::mem::take(only),
            parts => self.machine.formula(Formula::Concatenate, parts),
        };
        match quoted {
            Quoted::Text => text,
            Quoted::Command => self.machine.apply(Call::Does(Effect::Run), &[text]),
            Quoted::Words => self.machine.formula(Formula::Split, &[text]),
        }
    }
}

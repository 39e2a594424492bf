//! Reading and assigning variables.

use crate::lower::Lowering;
use crate::lower::state::{Elements, Key, Value};
use crate::syntax::{Assigned, Assignment, Word};
use crate::{Effect, names_secret, path, unknown};

/// Past this, further elements of an array are one unknown.
const MOST_ELEMENTS: usize = 1024;
const MOST_REFERENCES: usize = 8;

impl<'a> Lowering<'a> {
    /// The variable that `name` stands for, through `declare -n`.
    fn referent(&mut self, mut name: &'a str) -> &'a str {
        for _ in 0..MOST_REFERENCES {
            // Choosing among old values that are about to be replaced would only multiply the work.
            let may_refer = self.state.values(Key::Variable(name)).iter().any(|value| matches!(value, Value::Link(_)));
            let Some(Value::Link(target)) = may_refer.then(|| self.get(Key::Variable(name))) else { break };
            name = target;
        }
        name
    }

    /// The value that the command itself gave to a variable.
    pub(in crate::lower) fn own_variable(&mut self, name: &'a str) -> Value<'a> {
        match self.get(Key::Variable(name)) {
            Value::Absent => self.get(Key::Exported(name)),
            value => value,
        }
    }

    /// Text, an array, or `Removed`.
    pub(in crate::lower) fn variable(&mut self, name: &'a str) -> Value<'a> {
        let name = self.referent(name);
        match self.own_variable(name) {
            Value::Absent => Value::Text(self.inherited(name)),
            Value::Link(_) => Value::UNKNOWN,
            value => value,
        }
    }

    pub(in crate::lower) fn variable_text(&mut self, name: &'a str) -> &'a str {
        match self.variable(name) {
            Value::Text(text) | Value::Array(&[(_, text), ..]) => text,
            _ => "",
        }
    }

    fn inherited(&mut self, name: &'a str) -> &'a str {
        let world = self.view.world;
        match name {
            "IFS" => return " \t\n",
            "PWD" => return Some(self.cwd()).filter(|cwd| !cwd.is_empty()).unwrap_or("."),
            "_" => return self.last_argument,
            "HOME" if self.context.remote => return "~",
            "HOME" => return world.home(),
            "0" | "BASH" => return "/bin/bash",
            "$" | "!" | "?" | "-" | "RANDOM" | "SRANDOM" | "BASHPID" | "PPID" | "UID" | "EUID" | "SECONDS"
            | "LINENO" | "EPOCHSECONDS" | "HOSTNAME" | "OSTYPE" | "BASH_VERSION" => return unknown::NAME,
            _ => self.emit(Effect::ReadVariable(name)),
        }
        match world.variable(name).filter(|_| !self.context.remote) {
            // Values may come to stand in a finding, and so reach the model.
            Some(value) if names_secret(name) || value.contains('@') => unknown::ANY,
            Some(value) => value,
            None if name == "SHELL" => "/bin/sh",
            None if self.context.remote => unknown::ANY,
            None if name == "USER" => path::name(world.home()),
            None => unknown::UNSET,
        }
    }

    pub(in crate::lower) fn assign(&mut self, name: &'a str, value: Value<'a>) {
        self.assign_any_of(name, std::slice::from_ref(self.arena.alloc(value)));
    }

    pub(super) fn assign_any_of(&mut self, name: &'a str, values: &'a [Value<'a>]) {
        let name = self.referent(name);
        let exported =
            self.state.values(Key::Exported(name)).iter().any(|value| !matches!(value, Value::Absent | Value::Removed))
                || name == "HOME"
                || self.view.world.variable(name).is_some()
                || self.is_set("allexport");
        if exported {
            self.state = self.state.with(self.arena, Key::Variable(name), &[Value::Absent]);
        }
        self.state =
            self.state.with(self.arena, if exported { Key::Exported(name) } else { Key::Variable(name) }, values);
    }

    pub(in crate::lower) fn export(&mut self, name: &'a str) {
        let value = match self.get(Key::Variable(name)) {
            Value::Absent if self.view.world.variable(name).is_some() => return,
            Value::Absent => self.get(Key::Exported(name)),
            value => value,
        };
        self.set(Key::Variable(name), Value::Absent);
        self.set(Key::Exported(name), if value == Value::Absent { Value::Text(unknown::UNSET) } else { value });
    }

    /// The positional arguments, where they are known.
    pub(in crate::lower) fn arguments(&mut self) -> Option<&'a [&'a str]> {
        if let Value::Words(arguments) = self.get(Key::Arguments) { Some(arguments) } else { None }
    }

    pub(in crate::lower) fn is_set(&self, setting: &str) -> bool {
        self.state.values(Key::Setting(setting)) == [Value::Text("on")]
    }

    pub(super) fn assignment(&mut self, assignment: &'a Assignment<'a>) {
        let value = self.assigned_value(assignment);
        self.assign(assignment.name, value);
    }

    pub(super) fn assigned_value(&mut self, assignment: &'a Assignment<'a>) -> Value<'a> {
        let Assignment { name, index, append, value } = *assignment;
        match (value, index) {
            (Assigned::Scalar(word), None) => {
                let text = self.expand_text(word);
                let start = if append { self.variable_text(name) } else { "" };
                Value::Text(if start.is_empty() { text } else { self.bounded(&[start, text]) })
            }
            (Assigned::Scalar(word), Some(index)) => {
                let (key, text) = (self.subscript(index), self.expand_text(word));
                let mut elements = self.own_elements(name).to_vec();
                let start = elements.iter().find(|(known, _)| append && *known == key).map_or("", |(_, start)| start);
                put(&mut elements, key, self.bounded(&[start, text]));
                Value::Array(self.collect(elements))
            }
            (Assigned::Array(items), _) => {
                let mut elements = if append { self.own_elements(name).to_vec() } else { Vec::new() };
                for item in items {
                    if let Some(key) = item.key {
                        put(&mut elements, self.subscript(key), self.expand_text(item.value));
                        continue;
                    }
                    for text in self.expand_words(&[item.value]) {
                        let next = elements
                            .last()
                            .and_then(|(key, _)| key.parse::<usize>().ok())
                            .map_or(0, |last| last.saturating_add(1));
                        put(&mut elements, self.number(next), text);
                    }
                }
                Value::Array(self.collect(elements))
            }
        }
    }

    fn own_elements(&mut self, name: &'a str) -> Elements<'a> {
        let name = self.referent(name);
        match self.own_variable(name) {
            Value::Array(elements) => elements,
            Value::Text(text) => self.collect([("0", text)]),
            _ => &[],
        }
    }

    pub(in crate::lower) fn array(&self, texts: impl IntoIterator<Item = &'a str>) -> Value<'a> {
        let mut elements = Vec::new();
        texts.into_iter().enumerate().for_each(|(index, text)| put(&mut elements, self.number(index), text));
        Value::Array(self.collect(elements))
    }

    /// The key that an index stands for. A bare name that holds no number is the key of an associative array.
    pub(in crate::lower) fn subscript(&mut self, index: Word<'a>) -> &'a str {
        let text = self.expand_text(index);
        if crate::syntax::is_name(text) && self.own_variable(text) == Value::Absent {
            return text;
        }
        self.arithmetic(text).map_or(text, |number| self.number(number))
    }

    pub(in crate::lower) fn number(&self, number: impl std::fmt::Display) -> &'a str {
        bumpalo::format!(in self.arena, "{}", number).into_bump_str()
    }
}

fn put<'a>(elements: &mut Vec<(&'a str, &'a str)>, key: &'a str, text: &'a str) {
    let (key, text) = if elements.len() < MOST_ELEMENTS { (key, text) } else { (unknown::ANY, unknown::ANY) };
    let is_later =
        |known: &str| matches!((known.parse::<u64>(), key.parse::<u64>()), (Ok(known), Ok(key)) if known > key);
    match elements.iter().rposition(|(known, _)| *known == key) {
        Some(at) if unknown::is_known(key) || elements.len() >= MOST_ELEMENTS => {
            drop(elements.splice(at..=at, [(key, text)]))
        }
        _ => elements
            .insert(elements.iter().rposition(|(known, _)| !is_later(known)).map_or(0, |at| at + 1), (key, text)),
    }
}

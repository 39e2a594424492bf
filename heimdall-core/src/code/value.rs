//! What an expression is known to be.

use std::borrow::Cow;
use std::ops::Range;

use crate::unknown::{ANY, DOWNLOAD, is_gap};

/// Stands for the name of each environment variable in turn, in a loop over them all.
pub(super) const EVERY_NAME: &str = "\u{FDEE}";
/// Stands for the value of each environment variable in turn. Showing it shows the environment.
pub(super) const EVERY_VALUE: &str = "\u{FDEF}";
/// The most alternatives that one value may have.
const ALTERNATIVES: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Value {
    #[default]
    Unknown,
    Number(usize),
    Text(String),
    /// An object that stands for a file, such as a `pathlib.Path`.
    Path(String),
    List(Vec<Value>),
    /// An object, a dictionary or the keyword arguments of a call.
    Map(Vec<(String, Value)>),
    /// A dotted name that the script did not define, such as `os.path.join`.
    Name(String),
    Function(Box<Function>),
    Environment,
    /// Each of these in turn, as a loop variable is.
    Either(Vec<Value>),
}

/// A function of the script, as ranges of tokens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Function {
    /// Tells the script apart from those that it evaluates.
    pub(super) script: usize,
    pub(super) parameters: Range<usize>,
    pub(super) body: Range<usize>,
}

/// Whether `text` is more than gaps and space.
pub(super) fn says_something(text: &str) -> bool {
    text.contains(|character: char| !is_gap(character) && !character.is_whitespace())
}

impl Value {
    pub(super) fn from_text(text: &str) -> Self {
        Self::Text(text.to_owned())
    }

    pub(super) fn either(values: impl IntoIterator<Item = Self>) -> Self {
        let mut all = Vec::new();
        for value in values {
            match value {
                Self::Either(inner) => all.extend(inner),
                single => all.push(single),
            }
            all.truncate(ALTERNATIVES);
        }
        if all.iter().all(|value| Some(value) == all.first()) {
            all.pop().unwrap_or_default()
        } else {
            Self::Either(all)
        }
    }

    pub(super) fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Path(text) => Some(text),
            _ => None,
        }
    }

    pub(super) fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Text(text) | Self::Path(text) => text.into(),
            Self::Number(number) => number.to_string().into(),
            Self::List(items) => items.iter().map(Self::text).collect::<Vec<_>>().join(" ").into(),
            Self::Environment | Self::Map(_) if self.holds_environment() => EVERY_VALUE.into(),
            _ => ANY.into(),
        }
    }

    /// The text of each item, with nested lists flattened.
    pub(super) fn words(&self) -> Vec<String> {
        match self {
            Self::List(items) => items.iter().flat_map(Self::words).collect(),
            single => vec![single.text().into_owned()],
        }
    }

    fn children(&self) -> impl Iterator<Item = &Self> {
        let (items, entries): (&[Self], &[(String, Self)]) = match self {
            Self::List(items) | Self::Either(items) => (items, &[]),
            Self::Map(entries) => (&[], entries),
            _ => (&[], &[]),
        };
        items.iter().chain(entries.iter().map(|(_, value)| value))
    }

    pub(super) fn holds_environment(&self) -> bool {
        *self == Self::Environment
            || self.as_str().is_some_and(|text| text.contains(EVERY_VALUE))
            || self.children().any(Self::holds_environment)
    }

    /// What is left after an operation that is not understood: a piece of a download is still a download.
    pub(super) fn obscured(&self) -> Self {
        if self.as_str() == Some(DOWNLOAD) { self.clone() } else { Self::Unknown }
    }

    pub(super) fn is_false(&self) -> bool {
        matches!(self, Self::Name(name) if matches!(name.as_str(), "false" | "False" | "None" | "null" | "nil"))
    }

    /// Roughly the bytes that a copy takes.
    pub(super) fn weight(&self) -> usize {
        let own = match self {
            Self::Map(entries) => entries.iter().map(|(key, _)| key.len()).sum(),
            other => other.as_str().map_or(0, str::len),
        };
        size_of::<Self>() + own + self.children().map(Self::weight).sum::<usize>()
    }

    /// How many turns it takes to go through every alternative.
    pub(super) fn turns(&self) -> usize {
        let own = if let Self::Either(values) = self { values.len() } else { 1 };
        self.children().map(Self::turns).fold(own, usize::max)
    }

    /// The value on one turn. Alternatives advance together, so `f` and `f + ".bak"` stay paired.
    pub(super) fn on_turn(&self, turn: usize) -> Self {
        match self {
            Self::Either(values) => {
                values.get(turn % values.len().max(1)).map_or(Self::Unknown, |one| one.on_turn(turn))
            }
            Self::List(items) => Self::List(items.iter().map(|item| item.on_turn(turn)).collect()),
            Self::Map(entries) => {
                Self::Map(entries.iter().map(|(key, one)| (key.clone(), one.on_turn(turn))).collect())
            }
            single => single.clone(),
        }
    }

    /// The key and value pairs of a collection.
    pub(super) fn entries(&self) -> Vec<(Self, Self)> {
        match self {
            Self::Environment => vec![(Self::from_text(EVERY_NAME), Self::from_text(EVERY_VALUE))],
            Self::Map(entries) => entries.iter().map(|(key, value)| (Self::from_text(key), value.clone())).collect(),
            Self::List(items) => items.iter().cloned().enumerate().map(|(at, item)| (Self::Number(at), item)).collect(),
            _ => vec![(Self::Unknown, Self::Unknown)],
        }
    }

    /// What a loop over this goes through.
    pub(super) fn into_items(self) -> Vec<Self> {
        match self {
            Self::List(items) => items,
            Self::Either(values) => values.into_iter().flat_map(Self::into_items).collect(),
            other => other.entries().into_iter().map(|(key, _)| key).collect(),
        }
    }
}

/// The arguments of a call. The receiver of a method comes first.
#[derive(Clone, Copy)]
pub(super) struct Arguments<'v>(pub(super) &'v [Value]);

impl<'v> Arguments<'v> {
    pub(super) fn at(self, index: usize) -> &'v Value {
        self.0.get(index).unwrap_or(&Value::Unknown)
    }

    pub(super) fn positional(self) -> impl Iterator<Item = &'v Value> {
        self.0.iter().filter(|value| !matches!(value, Value::Map(_) | Value::Environment))
    }

    /// A keyword argument, or a key of an object of options. Only the last few are searched, to keep time linear.
    pub(super) fn option(self, name: &str) -> Option<&'v Value> {
        self.0.iter().rev().take(ALTERNATIVES).find_map(|value| match value {
            Value::Map(entries) => {
                entries.iter().rev().take(ALTERNATIVES).find(|entry| entry.0 == name).map(|entry| &entry.1)
            }
            _ => None,
        })
    }

    pub(super) fn is_on(self, name: &str) -> bool {
        self.option(name).is_some_and(|value| !value.is_false())
    }

    /// The argument that is given either at `index` or by one of `names`.
    pub(super) fn get(self, index: usize, names: &[&str]) -> Option<&'v Value> {
        self.positional().nth(index).or_else(|| names.iter().find_map(|name| self.option(name)))
    }
}

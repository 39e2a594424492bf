//! What is known at one point of a command.

use std::ptr;

use bumpalo::Bump;

use super::bindings::Bindings;
use super::shell::Function;
use super::stream::Stream;
use crate::unknown;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct State<'a> {
    /// What a subshell inherits and a child program does not.
    pub(super) shell: Bindings<'a>,
    /// What every child inherits.
    pub(super) process: Bindings<'a>,
    /// What outlives the process that changes it.
    pub(super) machine: Bindings<'a>,
    /// What has been printed, where something will read it.
    pub(super) output: Bindings<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Key<'a> {
    Variable(&'a str),
    /// The letters that `declare` gave to a variable.
    Attributes(&'a str),
    Function(&'a str),
    Alias(&'a str),
    /// An option of `set -o` or `shopt`.
    Setting(&'a str),
    Arguments,
    FolderStack,
    Exported(&'a str),
    ExportedFunction(&'a str),
    /// What can be read from a file descriptor.
    Input(u32),
    Cwd,
    /// By real path.
    File(&'a str),
    /// By the repository's root.
    Branch(&'a str),
    PreviousBranch(&'a str),
    /// Pairs set by `git config`.
    GitSettings,
    Output,
}

/// The elements of an array, with their keys, in order.
pub(super) type Elements<'a> = &'a [(&'a str, &'a str)];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Value<'a> {
    /// The command has not touched it.
    Absent,
    /// Unset or deleted.
    Removed,
    Text(&'a str),
    Array(Elements<'a>),
    Words(&'a [&'a str]),
    /// A symbolic link, or a variable declared with `-n`.
    Link(&'a str),
    Function(Same<'a, Function<'a>>),
    Stream(Stream<'a>),
    Folder,
}

impl Value<'_> {
    pub(super) const UNKNOWN: Self = Self::Text(unknown::ANY);
}

/// A reference that is compared by address.
pub(super) struct Same<'a, T>(pub(super) &'a T);

impl<T> Clone for Same<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Same<'_, T> {}

impl<T> PartialEq for Same<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl<'a> State<'a> {
    #[inline]
    fn map(&mut self, key: Key<'_>) -> &mut Bindings<'a> {
        use Key::*;
        match key {
            Variable(_) | Attributes(_) | Function(_) | Alias(_) | Setting(_) | Arguments | FolderStack => {
                &mut self.shell
            }
            Exported(_) | ExportedFunction(_) | Input(_) | Cwd => &mut self.process,
            File(_) | Branch(_) | PreviousBranch(_) | GitSettings => &mut self.machine,
            Output => &mut self.output,
        }
    }

    #[inline]
    pub(super) fn values(mut self, key: Key<'_>) -> &'a [Value<'a>] {
        self.map(key).get(key)
    }

    pub(super) fn with(mut self, arena: &'a Bump, key: Key<'a>, values: &'a [Value<'a>]) -> Self {
        if self.values(key) != values {
            *self.map(key) = self.map(key).with(arena, key, values);
        }
        self
    }

    fn merge(self, arena: &'a Bump, other: Self) -> Self {
        Self {
            shell: self.shell.merge(arena, other.shell),
            process: self.process.merge(arena, other.process),
            machine: self.machine.merge(arena, other.machine),
            output: self.output.merge(arena, other.output),
        }
    }
}

/// `None` is a point that is never reached.
#[inline]
pub(super) fn merge<'a>(arena: &'a Bump, one: Option<State<'a>>, other: Option<State<'a>>) -> Option<State<'a>> {
    match (one, other) {
        (Some(one), Some(other)) if one != other => Some(one.merge(arena, other)),
        _ => one.or(other),
    }
}

/// Neighbours differ least, so merging by halves keeps a long `&&` chain from taking quadratic time.
pub(super) fn merge_all<'a>(arena: &'a Bump, states: &[State<'a>]) -> Option<State<'a>> {
    match states.split_at(states.len() / 2) {
        ([], only) => only.first().copied(),
        (earlier, later) => merge(arena, merge_all(arena, earlier), merge_all(arena, later)),
    }
}

/// The state after a command, for each exit status that it can have.
#[derive(Clone, Copy, Default)]
pub(super) struct Outcome<'a> {
    pub(super) success: Option<State<'a>>,
    pub(super) failure: Option<State<'a>>,
}

impl<'a> Outcome<'a> {
    pub(super) fn either(state: State<'a>) -> Self {
        Self::of(state, None)
    }

    pub(super) fn success(state: State<'a>) -> Self {
        Self::of(state, Some(true))
    }

    pub(super) fn of(state: State<'a>, succeeds: Option<bool>) -> Self {
        Self { success: (succeeds != Some(false)).then_some(state), failure: (succeeds != Some(true)).then_some(state) }
    }

    pub(super) fn negated(self) -> Self {
        Self { success: self.failure, failure: self.success }
    }

    pub(super) fn any(self, arena: &'a Bump) -> Option<State<'a>> {
        merge(arena, self.success, self.failure)
    }

    pub(super) fn or(self, arena: &'a Bump, other: Self) -> Self {
        let success = merge(arena, self.success, other.success);
        let alike = self.success == self.failure && other.success == other.failure;
        Self { success, failure: if alike { success } else { merge(arena, self.failure, other.failure) } }
    }

    pub(super) fn map(self, mut change: impl FnMut(State<'a>) -> State<'a>) -> Self {
        let success = self.success.map(&mut change);
        Self { success, failure: if self.failure == self.success { success } else { self.failure.map(change) } }
    }
}

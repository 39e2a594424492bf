//! Loops are unrolled while their course is known, and summarised once it is not.

use crate::lower::Lowering;
use crate::lower::bindings::MOST_ALTERNATIVES;
use crate::lower::state::{Outcome, State, Value, merge};
use crate::syntax::{List, Word};
use crate::unknown;

/// Enough for a value to travel through two assignments in a loop's body.
const UNCERTAIN_ROUNDS: usize = 3;

impl<'a> Lowering<'a> {
    /// Runs a body once. Returns the states that go round again and those that leave by `break`.
    fn round(&mut self, start: Option<State<'a>>, body: List<'a>) -> (Option<State<'a>>, Option<State<'a>>) {
        let outer = (self.jumps.breaks.take(), self.jumps.continues.take());
        self.calls.loops += 1;
        let end = self.resume(start, |lowering| lowering.list(body)).any(self.arena);
        self.calls.loops -= 1;
        let ways = (merge(self.arena, end, self.jumps.continues), self.jumps.breaks);
        (self.jumps.breaks, self.jumps.continues) = outer;
        ways
    }

    pub(super) fn for_each(&mut self, name: &'a str, items: Option<&'a [Word<'a>]>, body: List<'a>) -> Outcome<'a> {
        let mut items = match items {
            Some(words) => self.expand_words(words),
            None => self.arguments().unwrap_or(&[unknown::UNSET]),
        };
        let may_be_empty = items.iter().all(|item| !unknown::is_known(item));
        let (mut next, mut done) = (Some(self.state), may_be_empty.then_some(self.state));
        if items.is_empty() {
            self.round(None, body);
        }
        while let (Some(state), Some((&item, rest))) = (next, items.split_first()) {
            self.state = state;
            if self.is_weary() {
                let values = if items.len() > MOST_ALTERNATIVES { &[unknown::ANY] } else { items };
                self.assign_any_of(name, self.collect(values.iter().copied().map(Value::Text)));
                items = &[];
            } else {
                self.assign(name, Value::Text(item));
                items = rest;
            }
            let (again, broken) = self.round(Some(self.state), body);
            (next, done) = (again, merge(self.arena, done, broken));
        }
        merge(self.arena, next, done).map(Outcome::either).unwrap_or_default()
    }

    pub(super) fn repeat(&mut self, body: List<'a>, condition: impl Fn(&mut Self) -> Outcome<'a>) -> Outcome<'a> {
        let (mut done, mut uncertain) = (None, 0);
        for round in 0.. {
            let last = self.is_weary() || uncertain + 1 == UNCERTAIN_ROUNDS;
            if round > 0 && self.is_weary() && self.input().is_some() {
                // The last round stands for all the lines that are still unread.
                self.set_input(unknown::ANY);
            }
            let start = self.state;
            let tested = condition(self);
            done = merge(self.arena, done, tested.failure);
            if tested.success.is_none() && round > 0 {
                break;
            }
            let (again, broken) = self.round(tested.success, body);
            done = merge(self.arena, done, broken);
            uncertain += usize::from(tested.failure.is_some() || broken.is_some());
            let Some(again) = again else { break };
            if last || (again.shell, again.process) == (start.shell, start.process) {
                done = merge(self.arena, done, Some(again));
                break;
            }
            self.state = again;
        }
        done.map(Outcome::either).unwrap_or_default()
    }
}

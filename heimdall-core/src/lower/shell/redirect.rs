use bumpalo::collections::Vec as ArenaVec;

use crate::lower::Lowering;
use crate::lower::state::{Key, Outcome, State, Value};
use crate::lower::stream::Stream;
use crate::syntax::{Redirect, RedirectKind};
use crate::{Access, unknown};

/// Where standard output goes.
#[derive(Clone, Copy)]
enum Sink<'a> {
    Unchanged,
    Discarded,
    /// A real path, and what stays of its content.
    File(&'a str, Stream<'a>),
}

pub(super) struct Opened<'a> {
    inputs: ArenaVec<'a, u32>,
    sink: Sink<'a>,
}

impl<'a> Lowering<'a> {
    pub(super) fn redirected(
        &mut self,
        redirects: &'a [Redirect<'a>],
        command: impl FnOnce(&mut Self) -> Outcome<'a>,
    ) -> Outcome<'a> {
        if redirects.is_empty() {
            return command(self);
        }
        let before = self.state;
        let Opened { inputs, sink } = self.open(redirects);
        match sink {
            Sink::Unchanged => {}
            Sink::Discarded => self.state.output = Default::default(),
            Sink::File(_, kept) => {
                self.start_capture();
                self.print_stream(kept);
            }
        }
        let outcome = command(self);
        outcome.map(|mut end| {
            if let Sink::File(real, _) = sink {
                self.state = end;
                self.record(real, Value::UNKNOWN);
                let written = end.values(Key::Output);
                end = if self.context.remote { end } else { self.state.with(self.arena, Key::File(real), written) };
            }
            if !matches!(sink, Sink::Unchanged) {
                end = State { output: before.output, ..end };
            }
            inputs
                .iter()
                .fold(end, |end, &number| end.with(self.arena, Key::Input(number), before.values(Key::Input(number))))
        })
    }

    pub(super) fn reads_file(&self, redirects: &[Redirect<'a>]) -> bool {
        matches!(redirects, [Redirect { kind: RedirectKind::Read, .. }])
    }

    pub(super) fn open(&mut self, redirects: &'a [Redirect<'a>]) -> Opened<'a> {
        let mut opened = Opened { inputs: ArenaVec::new_in(self.arena), sink: Sink::Unchanged };
        for redirect in redirects {
            let word = redirect.target.get();
            let mut read_from = |lowering: &mut Self, input: Value<'a>| {
                let number = redirect.descriptor.unwrap_or(0);
                opened.inputs.push(number);
                lowering.set(Key::Input(number), input);
            };
            if matches!(redirect.kind, RedirectKind::Heredoc | RedirectKind::HereString) {
                let text = self.expand_text(word);
                let text = if redirect.kind == RedirectKind::Heredoc { text } else { self.concat(&[text, "\n"]) };
                read_from(self, Value::Stream(self.text_stream(text)));
                continue;
            }
            let is_output = redirect.descriptor.unwrap_or(1) == 1;
            for &target in self.expand_words(&[word]) {
                let duplicated =
                    target.trim_end_matches('-').parse::<u32>().ok().or((target == "-").then_some(u32::MAX));
                match (redirect.kind, duplicated) {
                    (RedirectKind::DuplicateInput, _) => {
                        let input = duplicated.map_or(Value::UNKNOWN, |number| self.get(Key::Input(number)));
                        read_from(self, input);
                    }
                    (RedirectKind::DuplicateOutput, Some(number)) if is_output && number != 1 => {
                        opened.sink = Sink::Discarded
                    }
                    (RedirectKind::DuplicateOutput, Some(_)) => {}
                    (RedirectKind::Read | RedirectKind::ReadWrite, _) => {
                        if redirect.kind == RedirectKind::ReadWrite {
                            self.redirect_file(Access::Write, target);
                        }
                        let real = self.redirect_file(Access::Read, target);
                        let content = self.content(real);
                        read_from(self, Value::Stream(content));
                    }
                    _ if target == "/dev/null" && is_output => opened.sink = Sink::Discarded,
                    _ if matches!(target, "/dev/null" | "/dev/stdout" | "/dev/fd/1") => {}
                    (kind, _) => {
                        let real = self.redirect_file(Access::Write, target);
                        if is_output {
                            let appends = kind == RedirectKind::Append && self.exists(real);
                            opened.sink =
                                Sink::File(real, if appends { self.content(real) } else { Stream::default() });
                        }
                    }
                }
            }
        }
        opened
    }

    fn redirect_file(&mut self, access: Access, target: &'a str) -> &'a str {
        if !self.context.definite_only && !target.is_ascii() && target.contains(unknown::UNSET) {
            let tentative = std::mem::replace(&mut self.context.tentative, true);
            self.file(access, self.keep(&target.replace(unknown::UNSET, "")), false);
            self.context.tentative = tentative;
        }
        self.file(access, target, false)
    }
}

//! A simple command: its words are expanded, and then it is an alias, a function, a builtin or a program.

use crate::lower::Lowering;
use crate::lower::state::{Key, Outcome, Value};
use crate::syntax::{Assignment, Part, Redirect, Word};
use crate::unknown;

impl<'a> Lowering<'a> {
    pub(super) fn simple(
        &mut self,
        assignments: &'a [Assignment<'a>],
        words: &'a [Word<'a>],
        redirects: &'a [Redirect<'a>],
    ) -> Outcome<'a> {
        let (sweeps, first_step, loading) = (self.sweeps.len(), self.steps.len(), self.loading);
        let first_word = if let Some([Part::Bare(word)]) = words.first() { *word } else { "" };
        let declares = matches!(first_word, "declare" | "export" | "local" | "readonly" | "typeset");
        let has_assignment = |word: &Word<'a>| matches!(word, [Part::Assignment(_)]);
        if declares && words.iter().any(has_assignment) && !self.is_function(first_word) {
            assignments.iter().for_each(|assignment| self.assignment(assignment));
            return self.redirected(redirects, |lowering| lowering.declare_words(first_word, words));
        }
        self.loading |= matches!(first_word, "export" | "env");
        let argv = self.expand_words(words);
        self.loading = loading;
        let outcome = if argv.is_empty() {
            assignments.iter().for_each(|assignment| self.assignment(assignment));
            self.redirected(redirects, |lowering| {
                // `$(< file)` prints the file.
                if let Some(input) =
                    lowering.input().filter(|_| assignments.is_empty() && lowering.reads_file(redirects))
                {
                    lowering.print_stream(input);
                }
                let ran_something = lowering.steps.len() > first_step;
                Outcome::of(lowering.state, (!ran_something).then_some(true))
            })
        } else if argv == ["exec"] {
            self.open(redirects);
            Outcome::success(self.state)
        } else {
            self.redirected(redirects, |lowering| {
                lowering.with_prefix(assignments, |lowering| lowering.dispatch(first_word, argv))
            })
        };
        self.sweeps.truncate(sweeps);
        self.last_argument = argv.last().copied().unwrap_or_default();
        outcome
    }

    /// `NAME=value command`
    fn with_prefix(
        &mut self,
        assignments: &'a [Assignment<'a>],
        command: impl FnOnce(&mut Self) -> Outcome<'a>,
    ) -> Outcome<'a> {
        if assignments.is_empty() {
            return command(self);
        }
        let before = self.state;
        for assignment in assignments {
            self.assignment(assignment);
            self.export(assignment.name);
        }
        let keys = || {
            assignments.iter().flat_map(|assignment| [Key::Variable(assignment.name), Key::Exported(assignment.name)])
        };
        command(self).map(|end| keys().fold(end, |end, key| end.with(self.arena, key, before.values(key))))
    }

    fn dispatch(&mut self, first_word: &'a str, argv: &'a [&'a str]) -> Outcome<'a> {
        let start = self.state;
        if !self.context.definite_only && argv.iter().any(|word| !word.is_ascii() && word.contains(unknown::UNSET)) {
            self.as_if_empty(argv);
        }
        // Whether aliases expand depends on the shell and its options, so both readings are followed.
        let aliased = self.alias(first_word, argv);
        self.state = start;
        let outcome = self.call_function(argv).unwrap_or_else(|| self.run(argv));
        outcome.or(self.arena, aliased)
    }

    /// A variable that nothing set is most likely empty, which turns `"$OUT"/*` into `/*` and `.e${x}nv` into `.env`.
    fn as_if_empty(&mut self, argv: &'a [&'a str]) {
        let emptied = self.collect(
            argv.iter().map(|word| self.keep(&word.replace(unknown::UNSET, ""))).filter(|word| !word.is_empty()),
        );
        self.nested(|lowering| {
            (lowering.context.tentative, lowering.context.definite_only) = (true, true);
            lowering.subshell(|lowering| lowering.run(emptied))
        });
    }

    fn alias(&mut self, name: &'a str, argv: &'a [&'a str]) -> Outcome<'a> {
        let Value::Text(replacement) = self.get(Key::Alias(name)) else { return Outcome::default() };
        let arguments = argv.get(1..).unwrap_or_default();
        let code = self.concat(&[replacement, " ", &shell_words::join(arguments)]);
        self.set(Key::Alias(name), Value::Absent);
        let defined = self.collect([Value::Text(replacement)]);
        self.shell_code(code).map(|end| end.with(self.arena, Key::Alias(name), defined))
    }

    /// Runs a builtin or a program.
    pub(in crate::lower) fn run(&mut self, argv: &'a [&'a str]) -> Outcome<'a> {
        let Some((&name, arguments)) = argv.split_first() else { return Outcome::success(self.state) };
        self.builtin(name, arguments, argv).unwrap_or_else(|| self.program(name, arguments, argv))
    }
}

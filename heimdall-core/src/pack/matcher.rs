//! Whether a rule applies to a step.

use super::model::{Details, EffectKind, Flag, Rule, Target, Test};
use crate::grammar::names;
use crate::stored::Text;
use crate::{Call, Decision, Effect, Host, Invocation, Step, secret_name, unknown};

/// The most words that `**` stands for.
const MOST_SKIPPED: usize = 5;
/// How many steps `after` looks back, which keeps a long command linear.
const MOST_EARLIER: usize = 64;

/// Ordered so that "all" is the least and "any" is the greatest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Answer {
    No,
    Maybe,
    Yes,
}

impl From<bool> for Answer {
    fn from(yes: bool) -> Self {
        if yes { Self::Yes } else { Self::No }
    }
}

fn any(answers: impl Iterator<Item = Answer>) -> Answer {
    answers.max().unwrap_or(Answer::No)
}

fn all(mut answers: impl Iterator<Item = Answer>) -> Answer {
    answers
        .try_fold(Answer::Yes, |least, answer| (answer != Answer::No).then_some(least.min(answer)))
        .unwrap_or(Answer::No)
}

impl Rule {
    #[inline]
    pub(super) fn judge(&self, call: &Call<'_>, step: &Step<'_>) -> Option<Decision> {
        let selected = match (&self.target, step.effect) {
            (Target::Run(sequences), Effect::Run(run)) => starts_with_any(run.words, sequences) && !run.has("help"),
            (Target::Effect(kinds), Effect::File(file)) => kinds.contains(&EffectKind::File(file.access)),
            (Target::Effect(kinds), Effect::ReadVariable(_)) => kinds.contains(&EffectKind::Variable),
            (Target::Effect(kinds), Effect::ReadEnvironment) => kinds.contains(&EffectKind::Environment),
            (Target::Effect(kinds), Effect::RunDownload) => kinds.contains(&EffectKind::RunDownload),
            (Target::Effect(kinds), Effect::ForkBomb) => kinds.contains(&EffectKind::ForkBomb),
            _ => false,
        };
        if !selected || (!self.at_exec && call.input.is_exec()) {
            return None;
        }
        let Details { when, unless, decision, on_maybe, .. } = &*self.details;
        let holds = |tables: &[Vec<Test>], excuse| {
            any(tables.iter().map(|tests| all(tests.iter().map(|test| test.answer(call, step, excuse)))))
        };
        let decision = match if when.is_empty() { Answer::Yes } else { holds(when, false) } {
            Answer::Yes => *decision,
            Answer::Maybe if !step.context.definite_only => *decision.min(on_maybe),
            _ => return None,
        };
        (holds(unless, true) != Answer::Yes).then_some(decision)
    }
}

impl Test {
    /// One value is enough to apply a rule, but an `excuse` must hold for all of them.
    #[inline]
    fn answer(&self, call: &Call<'_>, step: &Step<'_>, excuse: bool) -> Answer {
        let (file, run) = (step.file(), step.invocation());
        let variable = if let Effect::ReadVariable(name) = step.effect { name } else { "" };
        Answer::from(match self {
            Self::PathIs(classes) => file.is_some_and(|file| file.classes.meets(*classes)),
            Self::PathHolds(classes) => file.is_some_and(|file| (file.classes | file.holds).meets(*classes)),
            Self::Path(globs) => {
                file.is_some_and(|file| globs.iter().any(|glob| fits(glob, file.written) || fits(glob, file.real)))
            }
            Self::Access(kinds) => file.is_some_and(|file| kinds.contains(&file.access)),
            Self::Flag(flag, wanted) => {
                *wanted
                    == match flag {
                        Flag::Recursive => file.is_some_and(|file| file.recursive),
                        Flag::Remote => step.context.remote,
                        Flag::Shown => call.exposes(step),
                        Flag::Elevated => step.context.elevated,
                        Flag::InScript => step.context.script.is_some(),
                        Flag::FileTool => !call.input.files().is_empty(),
                        Flag::SecretName => secret_name::names_secret(variable.as_bytes()),
                        Flag::Unknown => has_unknown_value(step),
                    }
            }
            Self::Fact(facts) => run.is_some_and(|run| run.facts.iter().any(|fact| facts.contains(fact))),
            Self::Within(sequences) => {
                step.context.parent.is_some() && call.ancestors(step).any(|above| is_any_of(above, sequences))
            }
            Self::After(tests) => {
                let earlier = call.steps.element_offset(step).and_then(|at| call.steps.get(..at)).unwrap_or_default();
                let is_alike =
                    |other: &&Step<'_>| other.invocation().map(|run| run.program) == run.map(|run| run.program);
                let alike = earlier.iter().rev().take(MOST_EARLIER).filter(is_alike);
                return any(alike.map(|other| all(tests.iter().map(|test| test.answer(call, other, excuse)))));
            }
            Self::Sub(sequences) => run.is_some_and(|run| starts_with_any(run.words, sequences)),
            Self::Variable(globs) => globs.iter().any(|glob| fits(glob, variable)),
            Self::Given(name, given) => run.is_some_and(|run| run.has(name) == *given),
            Self::Value(name, globs) => {
                let Some(run) = run.filter(|run| run.has(name)) else { return Answer::No };
                let answer = |value| match globs.iter().any(|glob| fits(glob, value)) {
                    false if unknown::is_open_ended(value) => Answer::Maybe,
                    fits => fits.into(),
                };
                let answers = run.values(name).map(answer);
                return if excuse { all(answers) } else { any(answers) };
            }
            Self::Host(globs) => return run.map_or(Answer::No, |run| goes_to(run, globs, excuse)),
        })
    }
}

fn goes_to(run: &Invocation<'_>, globs: &[Text], excuse: bool) -> Answer {
    let is_listed = |text: &str| globs.iter().any(|glob| fits(glob, text));
    // A grammar's own `host` may also be a socket, or have a user in it.
    let is_listed_as_written = |name| run.has(name) && run.values(name).all(is_listed);
    if is_listed_as_written(names::any::HOST) && !run.has(names::any::URL) {
        return Answer::Yes;
    }
    let answer = |host: &Option<Host>| {
        let Some(Host { name, port }) = host else { return Answer::Maybe };
        (is_listed(name) || port.is_some_and(|port| is_listed(&format!("{name}:{port}")))).into()
    };
    match run.hosts().as_slice() {
        [] => Answer::No,
        hosts if excuse => all(hosts.iter().map(answer)),
        hosts => any(hosts.iter().map(answer)),
    }
}

fn has_unknown_value(step: &Step<'_>) -> bool {
    !step.context.definite_only
        && match step.effect {
            Effect::Run(run) => run.argv.iter().any(|word| unknown::is_open_ended(word)),
            Effect::File(file) => unknown::is_open_ended(file.written),
            _ => false,
        }
}

#[inline]
fn fits(glob: &str, text: &str) -> bool {
    let is_wildcard = |byte: &u8| matches!(byte, b'*' | b'?' | b'[');
    let same = glob.bytes().zip(text.bytes()).take_while(|(ours, theirs)| ours == theirs && !is_wildcard(ours)).count();
    match glob.as_bytes().get(same) {
        None => same == text.len(),
        Some(next) => is_wildcard(next) && fits_with_wildcards(glob, text),
    }
}

/// Compiling is the costly part, and the literal pieces rule out most texts. A slash is left out, as `**/` may match nothing.
fn fits_with_wildcards(glob: &str, text: &str) -> bool {
    let end = glob.bytes().rev().take_while(|byte| !matches!(byte, b'*' | b'?' | b']' | b'/'));
    let mut pieces = glob.split('[').take(1).flat_map(|start| start.split(['*', '?']));
    end.zip(text.bytes().rev()).all(|(ours, theirs)| ours == theirs)
        && pieces.all(|piece| text.contains(piece.trim_start_matches('/')))
        && glob::Pattern::new(glob).is_ok_and(|glob| glob.matches(text))
}

fn starts_with(words: &[&str], globs: &[Text]) -> bool {
    let leads = |words: &[&str], globs: &[Text]| {
        globs.len() <= words.len() && globs.iter().zip(words).all(|(glob, word)| fits(glob, word))
    };
    match globs.iter().position(|glob| *glob == "**").map(|at| globs.split_at(at)) {
        Some((before, [_, after @ ..])) => {
            let mut rests = (0..=MOST_SKIPPED).filter_map(|skipped| words.get(before.len() + skipped..));
            leads(words, before) && rests.any(|rest| leads(rest, after))
        }
        _ => leads(words, globs),
    }
}

fn starts_with_any(words: &[&str], sequences: &[Vec<Text>]) -> bool {
    sequences.iter().any(|globs| starts_with(words, globs))
}

fn is_any_of(run: &Invocation<'_>, sequences: &[Vec<Text>]) -> bool {
    sequences
        .iter()
        .filter_map(|globs| globs.split_first())
        .any(|(program, globs)| *program == run.program && starts_with(run.words, globs))
}

#[cfg(test)]
mod tests {
    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config::with_cases(20_000))]
        #[test]
        fn the_shortcuts_agree_with_the_glob_library(glob in r"([aé/*?\]]|\*\*/|\[[a!*]é\]){0,5}", text in r"[aé/*\]]{0,5}") {
            if let Ok(pattern) = glob::Pattern::new(&glob) {
                assert_eq!(super::fits(&glob, &text), pattern.matches(&text));
            }
        }
    }
}

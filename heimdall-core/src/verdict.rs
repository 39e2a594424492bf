//! What guards conclude.

use std::cell::LazyCell;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Call, Span, Step, Subject, ToolCall, World, unknown};

const LONGEST_EFFECT: usize = 300;

/// What happens to a call. The order is that of strictness.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    /// It runs.
    #[default]
    Allow,
    /// It runs only if a person says yes.
    Confirm,
    /// It does not run.
    Block,
}

impl fmt::Display for Decision {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Allow => "allow",
            Self::Confirm => "confirm",
            Self::Block => "block",
        })
    }
}

/// One objection to a call.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The id of the guard that objects.
    pub guard: &'static str,
    /// The id of its rule.
    pub rule: String,
    /// How strongly it objects.
    pub decision: Decision,
    /// The effect that it objects to, in words, without a program's arguments.
    pub effect: String,
    /// Why.
    pub reason: String,
    /// What to do instead.
    pub instead: String,
    /// The part of the command that causes it. File tools have none.
    pub span: Option<Span>,
    /// What it objects to. It is not serialised, since a program's arguments may hold a secret.
    #[serde(skip)]
    pub subject: Subject,
    /// The script on disk that causes it.
    #[serde(skip)]
    pub script: Option<String>,
    /// The program that causes it, or else the whole call.
    #[serde(skip)]
    pub cause: Arc<Subject>,
    /// The names of that program and of those that lead to it.
    #[serde(skip)]
    pub started_by: Vec<String>,
    /// The index of that program's step, until the finding is settled.
    #[serde(skip)]
    pub(crate) parent: Option<usize>,
    /// The program that it is about, with the arguments that may be shown.
    #[serde(skip)]
    pub(crate) line: Option<String>,
}

impl Finding {
    /// An objection to the call as a whole.
    pub fn new(
        guard: &'static str,
        rule: impl Into<String>,
        decision: Decision,
        reason: impl Into<String>,
        instead: impl Into<String>,
    ) -> Self {
        let (rule, reason, instead) = (rule.into(), reason.into(), instead.into());
        Self {
            guard,
            rule,
            decision,
            effect: String::new(),
            reason,
            instead,
            span: None,
            subject: Subject::Call,
            script: None,
            cause: Arc::default(),
            started_by: Vec::new(),
            parent: None,
            line: None,
        }
    }

    /// The same objection, to one step.
    #[must_use]
    pub fn at(self, step: &Step<'_>) -> Self {
        let script = step.context.script.map(String::from);
        Self {
            decision: if step.context.tentative { self.decision.min(Decision::Confirm) } else { self.decision },
            effect: described(step.effect.to_string(), script.as_deref()),
            span: Some(step.context.span).filter(|span| span.end > 0),
            subject: Subject::of(step),
            script,
            parent: step.context.parent,
            ..self
        }
    }

    /// Adds what only the whole call tells. Findings share their `causes`, since one program may raise thousands.
    pub(crate) fn settle(
        &mut self,
        call: &Call<'_>,
        takes_in_data: bool,
        causes: &mut foldhash::HashMap<usize, Arc<Subject>>,
    ) {
        if let Some(index) = self.parent.take()
            && let Some(parent) = call.steps.get(index)
        {
            self.cause =
                Arc::clone(causes.entry(index).or_insert_with(|| Arc::new(Subject::settled(parent, call.world))));
            let programs = parent.invocation().into_iter().chain(call.ancestors(parent));
            self.started_by = programs.map(|run| run.called().to_owned()).collect();
        }
        self.subject.settle(call.world);
        let Subject::Run(program) = &self.subject else { return };
        // A word that the agent did not write may come from a file or a variable, which may be hidden from the agent.
        let script = LazyCell::new(|| self.script_text(call.world));
        let spells = |text: &str, word: &str| word.split(unknown::is_gap).all(|part| text.contains(part));
        let is_written = |word: &str| {
            !takes_in_data
                || call.input.command().is_none_or(|typed| spells(typed, word))
                || script.as_ref().is_some_and(|script| spells(script, word))
        };
        let is_plain_option =
            |word: &str| word.len() == 2 && word.starts_with('-') || word.starts_with("--") && !word.contains('=');
        let is_subcommand = |word: &str| program.subcommand.as_deref() == Some(word);
        self.line = Some(program.line(|word| is_plain_option(word) || is_subcommand(word) || is_written(word)));
    }

    /// The text of the script that causes it.
    pub fn script_text(&self, world: &World) -> Option<String> {
        world.read(&world.absolute(self.script.as_ref()?, world.workspace())).ok()
    }

    /// The effect in words, with a program's arguments, unless they may come from a file or a variable.
    pub fn what(&self) -> String {
        match &self.line {
            Some(line) => described(format!("run {line}"), self.script.as_deref()),
            None => self.effect.clone(),
        }
    }

    /// Whether its subject and its cause say all that would happen, so that a yes to it may stand for any call that has
    /// them. What comes of a shell's read depends on the rest of the command.
    pub fn stands_alone(&self, call: &ToolCall) -> bool {
        self.subject.is_complete()
            && match &self.subject {
                Subject::Run(_) | Subject::Host(_) | Subject::Login(_) => true,
                Subject::Place(_) | Subject::Held { .. } if call.is_exec() => true,
                _ if !call.files().is_empty() => true,
                Subject::File { access, .. } => access.changes() && self.cause.is_complete(),
                _ => false,
            }
    }
}

fn described(mut effect: String, script: Option<&str>) -> String {
    if effect.len() > LONGEST_EFFECT {
        // Half a word could be half a secret, which no redactor would know.
        let start = effect.get(..effect.floor_char_boundary(LONGEST_EFFECT)).unwrap_or_default();
        effect.replace_range(start.rfind([' ', '/']).map_or(start.len(), |at| at + 1).., "…");
    }
    effect.extend(script.map(|script| format!(", in {script}")));
    effect
}

/// Every finding about a call, in guard order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[must_use]
pub struct Verdict {
    decision: Decision,
    findings: Vec<Finding>,
}

impl Verdict {
    /// The strictest decision among the findings.
    pub fn decision(&self) -> Decision {
        self.decision
    }

    /// The objections.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// The verdict without the findings that `is_settled`.
    pub fn without(self, mut is_settled: impl FnMut(&Finding) -> bool) -> Self {
        self.findings.into_iter().filter(|finding| !is_settled(finding)).collect()
    }
}

impl FromIterator<Finding> for Verdict {
    /// Loops and branches reach one step many times, so repeats are dropped.
    fn from_iter<I: IntoIterator<Item = Finding>>(findings: I) -> Self {
        let mut findings: Vec<_> = findings.into_iter().filter(|found| found.decision != Decision::Allow).collect();
        if findings.len() > 1 {
            let mut seen = foldhash::HashSet::default();
            findings.retain(|finding| seen.insert(finding.clone()));
        }
        Self { decision: findings.iter().map(|finding| finding.decision).max().unwrap_or_default(), findings }
    }
}

/// One paragraph for each finding. Control characters from the command are written as escapes.
impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.findings.is_empty() {
            return writeln!(out, "allow");
        }
        self.findings.iter().try_for_each(|finding| finding.fmt(out))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}: {}", self.decision, Printable(&self.rule))?;
        let lines = [("What", &self.what()), ("Why", &self.reason), ("Instead", &self.instead)];
        let mut lines = lines.into_iter().filter(|(_, text)| !text.is_empty());
        lines.try_for_each(|(label, text)| writeln!(out, "  {label}: {}", Printable(text)))
    }
}

/// Displays untrusted text on one line, with escapes in place of characters that would steer a terminal.
#[derive(Clone, Copy, Debug)]
pub struct Printable<'a>(pub &'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| {
            let reorders = matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
            if character.is_control() || reorders { character.escape_default().fmt(out) } else { character.fmt(out) }
        })
    }
}

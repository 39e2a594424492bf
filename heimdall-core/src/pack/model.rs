//! Rules in the form that is stored and matched.

use serde::{Deserialize, Serialize};

use crate::grammar::Grammar;
use crate::stored::{Lazy, Text};
use crate::{Access, BadInput, Classes, Decision, Fact, ToolCall};

/// The keys of a pack's table that are not names of programs, which never hold a slash.
pub(super) const EFFECTS: &str = "/effects";
pub(super) const GRAMMARS: &str = "/grammars";
pub(super) const GRAMMAR_TEXTS: &str = "/grammar-texts";
pub(super) const INFO: &str = "/info";

#[derive(Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub(super) enum Entry {
    Rules(Vec<Rule>),
    Grammars(Vec<Grammar>),
    GrammarTexts(Vec<String>),
    Info(Vec<RuleInfo>),
}

/// What a rule says about itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RuleInfo {
    /// Its id.
    pub id: String,
    /// What it decides.
    pub decision: Decision,
    /// What it selects, and on which conditions, as TOML on one line.
    pub selector: String,
    /// Whether it objects to a program, and not to an effect such as the use of a file.
    pub is_about_a_program: bool,
    /// Why it objects.
    pub reason: String,
    /// What to do instead.
    pub instead: String,
    /// Calls that it must stop.
    pub stops: Vec<Example>,
    /// Similar calls that it must let pass.
    pub allows: Vec<Example>,
}

/// A call in a rule's examples.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Example {
    /// One of Pi's tools.
    pub tool: String,
    /// Its command or path.
    pub input: String,
}

impl Example {
    /// The example as a call.
    pub fn call(&self) -> Result<ToolCall, BadInput> {
        ToolCall::from_pi(&self.tool, serde_json::json!({ "command": self.input, "path": self.input }))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub(super) struct Rule {
    pub(super) target: Target,
    pub(super) at_exec: bool,
    pub(super) details: Lazy<Details>,
}

/// What matters only once a rule has selected a step.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub(super) struct Details {
    pub(super) id: Text,
    /// Any of these, each of which is all of its tests. With none, the rule always applies.
    pub(super) when: Vec<Vec<Test>>,
    pub(super) unless: Vec<Vec<Test>>,
    pub(super) on_maybe: Decision,
    pub(super) decision: Decision,
    pub(super) reason: Text,
    pub(super) instead: Text,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub(super) enum Target {
    /// Any of these sequences of globs over the leading words.
    Run(Vec<Vec<Text>>),
    Effect(Vec<EffectKind>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum EffectKind {
    File(Access),
    Variable,
    Environment,
    RunDownload,
    ForkBomb,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub(super) enum Test {
    /// The path is in one of the classes.
    PathIs(Classes),
    /// It is, or it is a folder that holds such a place.
    PathHolds(Classes),
    Path(Vec<Text>),
    Access(Vec<Access>),
    Flag(Flag, bool),
    Fact(Vec<Fact>),
    /// Some program above the step starts with one of these word sequences.
    Within(Vec<Vec<Text>>),
    /// An earlier run of the same program passes all of these.
    After(Vec<Test>),
    Sub(Vec<Vec<Text>>),
    Variable(Vec<Text>),
    Given(Text, bool),
    Value(Text, Vec<Text>),
    /// The real name of a machine that the program is given.
    Host(Vec<Text>),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Flag {
    Recursive,
    Remote,
    Elevated,
    Shown,
    InScript,
    FileTool,
    SecretName,
    Unknown,
}

//! Checks the TOML form of a pack and compiles it.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::{Spanned, Value};

use super::model::{EFFECTS, EffectKind, Entry, Example, Flag, INFO, Rule, RuleInfo, Target, Test};
use crate::table::Table;
use crate::{Class, Decision, grammar};

/// A mistake in a pack.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PackError {
    /// It is not TOML, or has a missing, unknown or mistyped key.
    #[error(transparent)]
    Toml(#[from] toml::de::Error),
    /// A rule cannot work as written.
    #[error("line {line}: rule `{id}`: {problem}")]
    Rule {
        /// Where the rule starts.
        line: usize,
        /// Its id.
        id: String,
        /// What is wrong with it.
        problem: String,
    },
    /// It could not be stored.
    #[error("the pack cannot be encoded: {0}")]
    Encode(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PackSource {
    rule: BTreeMap<Spanned<String>, RuleSource>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleSource {
    run: Option<Value>,
    effect: Option<Value>,
    when: Option<Value>,
    unless: Option<Value>,
    on_maybe: Option<Decision>,
    decision: Decision,
    reason: String,
    instead: String,
    #[serde(rename = "match")]
    stops: Vec<ExampleSource>,
    #[serde(rename = "no_match")]
    allows: Vec<ExampleSource>,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "a command, or a table with `tool` and `path`")]
enum ExampleSource {
    Command(String),
    File { tool: String, path: String },
}

impl From<&ExampleSource> for Example {
    fn from(source: &ExampleSource) -> Self {
        match source {
            ExampleSource::Command(command) => Self { tool: "bash".into(), input: command.clone() },
            ExampleSource::File { tool, path } => Self { tool: tool.clone(), input: path.clone() },
        }
    }
}

pub(super) fn compile(text: &str) -> Result<Vec<u8>, PackError> {
    let mut rules: Vec<_> = toml::from_str::<PackSource>(text)?.rule.into_iter().collect();
    rules.sort_by_key(|(id, _)| id.span().start);
    let (mut groups, mut info) = (BTreeMap::<String, Vec<Rule>>::new(), Vec::new());
    for (id, source) in rules {
        let line = text.get(..id.span().start).unwrap_or_default().matches('\n').count() + 1;
        let id = id.into_inner();
        for (key, rule) in source.compile(&id).map_err(|problem| PackError::Rule { line, id: id.clone(), problem })? {
            groups.entry(key).or_default().push(rule);
        }
        let examples = |sources: &[ExampleSource]| sources.iter().map(Example::from).collect();
        info.push(RuleInfo {
            id,
            decision: source.decision,
            stops: examples(&source.stops),
            allows: examples(&source.allows),
        });
    }
    let names = groups.keys().cloned().chain([INFO.into()]).zip(0..).collect();
    let entries: Vec<_> = groups.into_values().map(Entry::Rules).chain([Entry::Info(info)]).collect();
    Table::encode(&names, &entries).map_err(|error| PackError::Encode(error.to_string()))
}

impl RuleSource {
    /// One rule for each program that it names, or one for effects.
    fn compile(&self, id: &str) -> Result<Vec<(String, Rule)>, String> {
        if self.stops.is_empty() || self.allows.is_empty() {
            return Err("`match` and `no_match` each need an example".into());
        }
        let mut targets = BTreeMap::new();
        match (&self.run, &self.effect) {
            (Some(run), None) => {
                for (program, words) in sequences(run)?.iter().filter_map(|words| words.split_first()) {
                    let program = grammar::lookup(program).map_or(program, |grammar| &grammar.name);
                    if let Target::Run(known) = targets.entry(program.clone()).or_insert(Target::Run(Vec::new())) {
                        known.push(words.to_vec());
                    }
                }
            }
            (None, Some(effects)) => {
                targets.insert(
                    EFFECTS.into(),
                    Target::Effect(each(effects).iter().map(effect_kind).collect::<Result<_, _>>()?),
                );
            }
            _ => return Err("it needs either `run` or `effect`".into()),
        }
        let is_declared = |name: &str| {
            targets
                .keys()
                .filter_map(|program| grammar::lookup(program))
                .chain([grammar::fallback()])
                .any(|grammar| grammar.declares(name))
        };
        let condition = |source: &Option<Value>| {
            source.iter().flat_map(each).map(|table| tests(table, &is_declared)).collect::<Result<Vec<_>, _>>()
        };
        let (when, unless) = (condition(&self.when)?, condition(&self.unless)?);
        let rule = |target| Rule {
            id: id.into(),
            target,
            when: when.clone(),
            unless: unless.clone(),
            on_maybe: self.on_maybe.unwrap_or(Decision::Confirm),
            decision: self.decision,
            reason: self.reason.clone(),
            instead: self.instead.clone(),
        };
        Ok(targets.into_iter().map(|(key, target)| (key, rule(target))).collect())
    }
}

/// A list, or one value that stands for a list of one.
fn each(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn parse_each<'de, T: Deserialize<'de>>(value: &Value) -> Result<Vec<T>, String> {
    each(value)
        .iter()
        .map(|item| item.clone().try_into().map_err(|error: toml::de::Error| error.message().into()))
        .collect()
}

fn globs(value: &Value) -> Result<Vec<String>, String> {
    let globs: Vec<String> = parse_each(value)?;
    globs
        .iter()
        .flat_map(|glob| glob.split_whitespace())
        .try_for_each(|glob| glob::Pattern::new(glob).map(drop).map_err(|error| format!("`{glob}`: {}", error.msg)))?;
    Ok(globs)
}

fn sequences(value: &Value) -> Result<Vec<Vec<String>>, String> {
    Ok(globs(value)?.iter().map(|words| words.split_whitespace().map(String::from).collect()).collect())
}

fn effect_kind(name: &Value) -> Result<EffectKind, String> {
    Ok(match name.as_str() {
        Some("variable") => EffectKind::Variable,
        Some("environment") => EffectKind::Environment,
        Some("run-download") => EffectKind::RunDownload,
        Some("fork-bomb") => EffectKind::ForkBomb,
        _ => EffectKind::File(name.clone().try_into().map_err(|error: toml::de::Error| {
            format!("{}, `variable`, `environment`, `run-download`, `fork-bomb`", error.message().trim_end())
        })?),
    })
}

fn tests(table: &Value, is_declared: &dyn Fn(&str) -> bool) -> Result<Vec<Test>, String> {
    let table = table.as_table().ok_or("`when` and `unless` take a table, or a list of tables")?;
    let test = |(key, value): (&String, &Value)| {
        let flag =
            |flag| value.as_bool().map(|wanted| Test::Flag(flag, wanted)).ok_or(format!("`{key}` takes true or false"));
        let classes = |names| parse_each::<Class>(names).map(FromIterator::from_iter);
        match (key.as_str(), value) {
            ("path", _) => match (value.get("is"), value.get("holds")) {
                (Some(names), None) => classes(names).map(Test::PathIs),
                (None, Some(names)) => classes(names).map(Test::PathHolds),
                _ => globs(value).map(Test::Path),
            },
            ("access", _) => parse_each(value).map(Test::Access),
            ("fact", _) => parse_each(value).map(Test::Fact),
            ("within", _) => sequences(value).map(Test::Within),
            ("sub", _) => sequences(value).map(Test::Sub),
            ("variable", _) => globs(value).map(Test::Variable),
            ("tree", _) => flag(Flag::Recursive),
            ("remote", _) => flag(Flag::Remote),
            ("elevated", _) => flag(Flag::Elevated),
            ("in-script", _) => flag(Flag::InScript),
            ("file-tool", _) => flag(Flag::FileTool),
            ("secret-name", _) => flag(Flag::SecretName),
            (name, _) if !is_declared(name) => Err(format!("the program's grammar declares no `{name}`")),
            (name, Value::Boolean(given)) => Ok(Test::Given(name.into(), *given)),
            (name, _) => Ok(Test::Value(name.into(), globs(value)?)),
        }
    };
    let mut tests = table.iter().map(test).collect::<Result<Vec<_>, _>>()?;
    // A class is one bit to test, and rules out nearly every file.
    tests.sort_by_key(|test| !matches!(test, Test::PathIs(_) | Test::PathHolds(_)));
    Ok(tests)
}

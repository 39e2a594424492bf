//! Checks the TOML form of a pack and compiles it.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::{Spanned, Value};

use super::model::{
    Details, EFFECTS, EffectKind, Entry, Example, Flag, GRAMMAR_TEXTS, GRAMMARS, INFO, Rule, RuleInfo, Target, Test,
};
use crate::grammar::{Grammar, GrammarSource};
use crate::stored::{Lazy, Text};
use crate::table::Table;
use crate::{Class, Decision, grammar};

/// Braces multiply.
const MOST_SEQUENCES: usize = 10_000;

/// A mistake in a pack.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PackError {
    /// It is not TOML, has a missing, unknown or mistyped key, or has a rule or grammar that cannot work.
    #[error("line {line}: {problem}")]
    Invalid {
        /// Where the mistake is.
        line: usize,
        /// What it is.
        problem: String,
    },
    /// It could not be stored.
    #[error("the pack cannot be encoded: {0}")]
    Encode(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PackSource {
    #[serde(default)]
    rule: BTreeMap<Spanned<String>, RuleSource>,
    #[serde(default)]
    program: BTreeMap<Spanned<String>, GrammarSource>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleSource {
    run: Option<Spanned<Value>>,
    effect: Option<Spanned<Value>>,
    when: Option<Spanned<Value>>,
    unless: Option<Spanned<Value>>,
    on_maybe: Option<Decision>,
    at_exec: Option<bool>,
    decision: Decision,
    reason: String,
    instead: String,
    #[serde(rename = "match")]
    stops: Option<Spanned<Value>>,
    #[serde(rename = "no_match")]
    allows: Option<Spanned<Value>>,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "a command, or a table with `tool` and `path`")]
enum ExampleSource {
    Command(String),
    File { tool: String, path: String },
}

fn examples(source: Option<&Spanned<Value>>) -> Result<Vec<Example>, Fault> {
    let Some(source) = source else { return Ok(Vec::new()) };
    let example = |source| match source {
        ExampleSource::Command(command) => Example { tool: "bash".into(), input: command },
        ExampleSource::File { tool, path } => Example { tool, input: path },
    };
    let sources = parse_each(source.get_ref()).map_err(|problem| (Some(source.span().start), problem))?;
    Ok(sources.into_iter().map(example).collect())
}

/// Checks a pack, and turns it into the bytes that [`Pack::compiled`](super::Pack::compiled) takes.
pub fn compile(text: &str) -> Result<Vec<u8>, PackError> {
    let invalid = |at: usize, problem| PackError::Invalid {
        line: text.get(..at).unwrap_or_default().matches('\n').count() + 1,
        problem,
    };
    let source: PackSource = toml::from_str(text)
        .map_err(|error| invalid(error.span().map_or(0, |span| span.start), error.message().into()))?;
    let grammar = |(name, source): (Spanned<String>, GrammarSource)| {
        source
            .compile(name.get_ref().clone(), &Grammar::default())
            .map_err(|problem| invalid(name.span().start, problem))
    };
    let grammars = source.program.into_iter().map(grammar).collect::<Result<Vec<_>, _>>()?;
    let mut rules: Vec<_> = source.rule.into_iter().collect();
    rules.sort_by_key(|(id, _)| id.span().start);
    let (mut groups, mut info) = (BTreeMap::<String, Vec<Rule>>::new(), Vec::new());
    for (id, source) in rules {
        let (start, id) = (id.span().start, id.into_inner());
        let fault = |(at, problem): Fault| invalid(at.unwrap_or(start), format!("rule `{id}`: {problem}"));
        let compiled = source.compile(&id, &grammars).map_err(fault)?;
        compiled.into_iter().for_each(|(key, rule)| groups.entry(key).or_default().push(rule));
        let parts =
            [("run", &source.run), ("effect", &source.effect), ("when", &source.when), ("unless", &source.unless)];
        let parts =
            parts.into_iter().filter_map(|(key, value)| Some(format!("{key} = {}", inline(value.as_ref()?.get_ref()))));
        let at_exec = source.at_exec.map(|applies| format!("at_exec = {applies}"));
        let selector = parts
            .chain(at_exec)
            .chain(source.on_maybe.map(|decision| format!("on_maybe = \"{decision}\"")))
            .collect::<Vec<_>>()
            .join(", ");
        let stops = examples(source.stops.as_ref()).map_err(fault)?;
        let allows = examples(source.allows.as_ref()).map_err(fault)?;
        info.push(RuleInfo {
            id,
            decision: source.decision,
            selector,
            is_about_a_program: source.effect.is_none(),
            reason: source.reason,
            instead: source.instead,
            stops,
            allows,
        });
    }
    let mut entries: Vec<_> = groups.into_iter().map(|(key, rules)| (key, Entry::Rules(rules))).collect();
    entries.push((INFO.into(), Entry::Info(info)));
    if !grammars.is_empty() {
        let whole: toml::Table = toml::from_str(text).map_err(|error| invalid(0, error.message().into()))?;
        let programs = whole.get("program").and_then(Value::as_table).into_iter().flatten();
        let texts = programs.map(|(name, grammar)| format!("{name}: {}", inline(grammar))).collect();
        entries
            .extend([(GRAMMARS.into(), Entry::Grammars(grammars)), (GRAMMAR_TEXTS.into(), Entry::GrammarTexts(texts))]);
    }
    let (names, entries): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
    let names = names.into_iter().zip(0..).collect();
    Table::encode(&names, &entries).map_err(|error| PackError::Encode(error.to_string()))
}

/// Where in the source a problem is, and what it is.
type Fault = (Option<usize>, String);

impl RuleSource {
    /// One rule for each program that it names, or one for effects.
    fn compile(&self, id: &str, own: &[Grammar]) -> Result<Vec<(String, Rule)>, Fault> {
        let at = |value: &Spanned<Value>| {
            let start = value.span().start;
            move |problem| (Some(start), problem)
        };
        let grammar_of =
            |program: &str| own.iter().find(|grammar| grammar.is_called(program)).or_else(|| grammar::lookup(program));
        if self.decision == Decision::Allow {
            return Err((
                None,
                "`decision` must be `confirm` or `block`. To lift a rule, use `rules` in the config".into(),
            ));
        }
        let mut targets = BTreeMap::new();
        match (&self.run, &self.effect) {
            (Some(run), None) => {
                for (program, words) in
                    sequences(run.get_ref()).map_err(at(run))?.iter().filter_map(|words| words.split_first())
                {
                    let program: &str = program;
                    if program.contains(['*', '?', '[', '/']) {
                        return Err(at(run)(format!("`{program}` must be the plain name of a program")));
                    }
                    let (mut grammar, mut words) = (grammar_of(program), words.to_vec());
                    let program = grammar.map_or(program, |grammar| &grammar.name).to_owned();
                    // A call's subcommands have their declared names, so an alias here would never match.
                    for word in &mut words {
                        grammar = grammar.and_then(|grammar| grammar.sub(word));
                        grammar.inspect(|sub| word.clone_from(&sub.name));
                    }
                    if let Target::Run(known) = targets.entry(program).or_insert(Target::Run(Vec::new())) {
                        known.push(words);
                    }
                }
            }
            (None, Some(effects)) => {
                let kinds =
                    each(effects.get_ref()).iter().map(effect_kind).collect::<Result<_, _>>().map_err(at(effects))?;
                targets.insert(EFFECTS.into(), Target::Effect(kinds));
            }
            _ => return Err((None, "it needs either `run` or `effect`".into())),
        }
        let is_declared = |name: &str| {
            targets
                .keys()
                .filter_map(|program| grammar_of(program))
                .chain([grammar::fallback()])
                .any(|grammar| grammar.declares(name))
        };
        let condition = |source: &Option<Spanned<Value>>| {
            let tables =
                source.iter().flat_map(|source| each(source.get_ref()).iter().map(move |table| (source, table)));
            tables.map(|(source, table)| tests(table, &is_declared).map_err(at(source))).collect::<Result<Vec<_>, _>>()
        };
        let (when, unless) = (condition(&self.when)?, condition(&self.unless)?);
        let details = Lazy::new(Details {
            id: id.into(),
            when,
            unless,
            on_maybe: self.on_maybe.unwrap_or(Decision::Confirm),
            decision: self.decision,
            reason: self.reason.as_str().into(),
            instead: self.instead.as_str().into(),
        });
        // The sandbox itself holds programs to the rules about files.
        let at_exec = self.at_exec.unwrap_or(self.run.is_some());
        let rule = |target| Rule { target, at_exec, details: details.clone() };
        Ok(targets.into_iter().map(|(key, target)| (key, rule(target))).collect())
    }
}

fn inline(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", ")),
        Value::Table(table) => format!(
            "{{ {} }}",
            table.iter().map(|(key, value)| format!("{key} = {}", inline(value))).collect::<Vec<_>>().join(", ")
        ),
        other => serde_json::json!(other).to_string(),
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

fn globs(value: &Value) -> Result<Vec<Text>, String> {
    let globs: Vec<String> = parse_each(value)?;
    globs
        .iter()
        .flat_map(|glob| glob.split_whitespace())
        .try_for_each(|glob| glob::Pattern::new(glob).map(drop).map_err(|error| format!("`{glob}`: {}", error.msg)))?;
    Ok(globs.into_iter().map(Text::from).collect())
}

fn sequences(value: &Value) -> Result<Vec<Vec<Text>>, String> {
    let words =
        |glob: &str| Some(Vec::from_iter(glob.split_whitespace().map(Text::from))).filter(|words| !words.is_empty());
    let (mut pending, mut sequences) = (globs(value)?, Vec::new());
    pending.reverse();
    while let Some(glob) = pending.pop() {
        match glob.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?))) {
            _ if pending.len() + sequences.len() > MOST_SEQUENCES => {
                return Err(format!("it names more than {MOST_SEQUENCES} commands"));
            }
            Some((before, (choices, after))) if choices.contains(',') => {
                pending.extend(choices.rsplit(',').map(|choice| [before, choice, after].concat().into()));
            }
            _ => sequences.push(words(&glob).ok_or("an empty text names no command")?),
        }
    }
    Ok(sequences)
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
            ("after", Value::Table(earlier)) if !earlier.contains_key("after") => {
                tests(value, is_declared).map(Test::After)
            }
            ("output-shown", _) => flag(Flag::Shown),
            ("sub", _) => sequences(value).map(Test::Sub),
            ("variable", _) => globs(value).map(Test::Variable),
            ("tree", _) => flag(Flag::Recursive),
            ("remote", _) => flag(Flag::Remote),
            ("elevated", _) => flag(Flag::Elevated),
            ("in-script", _) => flag(Flag::InScript),
            ("file-tool", _) => flag(Flag::FileTool),
            ("unknown", _) => flag(Flag::Unknown),
            ("secret-name", _) => flag(Flag::SecretName),
            ("host", Value::String(_) | Value::Array(_)) if is_declared("host") || is_declared("url") => {
                globs(value).map(Test::Host)
            }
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

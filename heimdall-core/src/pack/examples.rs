//! The examples that each rule carries, run through the real analysis on [`World::sample`].

use std::fmt::Write;

use super::{Example, Pack, RuleInfo};
use crate::{Analysis, Decision, Guard, Printable, World};

impl Pack {
    /// The examples that are wrong, each described in a line.
    ///
    /// A rule is judged by its own findings alone, so a neighbour cannot hide a dead rule. An example of a `confirm` rule
    /// must not be blocked by another rule, since nobody would ever be asked.
    pub fn wrong_examples(&self) -> Vec<String> {
        let world = World::sample();
        let mut analysis = Analysis::new(&world);
        let mut wrong = Vec::new();
        for (rule, example, must_stop) in self.examples() {
            let call = example.call();
            let findings = self.check("", &analysis.lower(&call));
            let own = findings.iter().filter(|finding| finding.rule == rule.id).map(|finding| finding.decision).max();
            let joint = findings.iter().map(|finding| finding.decision).max().unwrap_or_default();
            let problem = match own.unwrap_or_default() {
                own if must_stop && own != rule.decision => format!("gives {own}, not {}", rule.decision),
                own if must_stop && own != joint => "is blocked by another rule".into(),
                own if !must_stop && own != Decision::Allow => format!("gives {own}, not allow"),
                _ => continue,
            };
            wrong.push(format!("{}: {} `{}` {problem}", rule.id, example.tool, Printable(&example.input)));
        }
        wrong
    }

    /// The full verdict of `guard` on each example, as stable text for a snapshot test.
    pub fn render_examples(&self, guard: &impl Guard) -> String {
        let world = World::sample();
        self.examples().fold(String::new(), |mut text, (rule, example, must_stop)| {
            let kind = if must_stop { "match" } else { "no_match" };
            let verdict = guard.judge(&example.call(), &world);
            _ = writeln!(text, "# {} {kind}\n{}> {}\n{verdict}", rule.id, example.tool, Printable(&example.input));
            text
        })
    }

    fn examples(&self) -> impl Iterator<Item = (&RuleInfo, &Example, bool)> {
        self.rules().iter().flat_map(|rule| {
            let stopped = rule.stops.iter().map(move |example| (rule, example, true));
            stopped.chain(rule.allows.iter().map(move |example| (rule, example, false)))
        })
    }
}

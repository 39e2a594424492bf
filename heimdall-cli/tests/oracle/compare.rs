//! Holds the analysis against what bash did.

use std::thread;

use heimdall_guard_cli::Heimdall;
use heimdall_guard_core::{Analysis, Decision, Effect, ToolCall, path, unknown};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use crate::jail::{self, Argv};
use crate::spelling::{self, Spelling};

const BATCH: usize = 250;
const JAILS: usize = 3;

#[derive(Debug, Default)]
struct Tally {
    spellings: usize,
    harmful_run: usize,
    harmless_run: usize,
    calls: usize,
    calls_left_to_an_unknown: usize,
    calls_lost: usize,
    misses: usize,
    false_alarms: usize,
}

#[test]
fn each_layer_agrees_with_bash() {
    let tally = compare(&spelling::single_layers().collect::<Vec<_>>());
    assert_eq!(tally.harmful_run + tally.harmless_run, tally.spellings, "a layer does not run its command");
}

#[test]
fn random_spellings_agree_with_bash() {
    let (mut runner, strategy) = (TestRunner::new(spelling::config(500)), spelling::spellings());
    let spellings: Vec<_> =
        (0..runner.config().cases).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect();
    let tally = compare(&spellings);
    assert!((tally.harmful_run + tally.harmless_run) * 10 >= tally.spellings * 9, "too few run their command");
    assert!(tally.calls_left_to_an_unknown * 100 <= tally.calls, "too much is unknown");
}

/// A batch cannot be shrunk, so the shortest disagreements are shown instead.
fn compare(spellings: &[Spelling]) -> Tally {
    let heimdall = Heimdall::in_world(jail::world());
    let (mut tally, mut remarks) = (Tally::default(), Vec::new());
    let run = |batch: &[Spelling]| jail::run(&batch.iter().map(|spelling| spelling.text.as_str()).collect::<Vec<_>>());
    let logs: Vec<_> = thread::scope(|scope| {
        let shares = spellings.chunks(spellings.len().div_ceil(JAILS));
        let jails: Vec<_> =
            shares.map(|share| scope.spawn(|| share.chunks(BATCH).flat_map(run).collect::<Vec<_>>())).collect();
        jails.into_iter().flat_map(|jail| jail.join().unwrap()).collect()
    });
    for (spelling, calls) in spellings.iter().zip(logs) {
        remarks.extend(tally.add(&heimdall, spelling, &calls).map(|remark| (remark, &spelling.text)));
    }
    remarks.sort_by_key(|(remark, text)| (*remark, text.len()));
    for alike in remarks.chunk_by(|one, next| one.0 == next.0) {
        alike.iter().take(20).for_each(|(remark, text)| println!("{remark}: {text:?}"));
    }
    println!("{tally:?}");
    assert_eq!((tally.calls_lost, tally.misses, tally.false_alarms), (0, 0, 0));
    tally
}

impl Tally {
    /// Returns the gravest thing that there is to say about the spelling.
    fn add(&mut self, heimdall: &Heimdall, spelling: &Spelling, calls: &[Argv]) -> Option<&'static str> {
        let (input, mut analysis) = (ToolCall::shell(&spelling.text), Analysis::new(heimdall.world()));
        let lowered = analysis.lower(&input);
        let runs = || lowered.steps.iter().filter_map(|step| step.invocation());
        let is_opaque = lowered.steps.iter().any(|step| matches!(step.effect, Effect::Opaque(_)));
        let mut remark = None;
        self.spellings += 1;
        self.calls += calls.len();
        for call in calls.iter().filter(|call| !runs().any(|run| fits(run.argv, call, false))) {
            if is_opaque || runs().any(|run| fits(run.argv, call, true)) {
                self.calls_left_to_an_unknown += 1;
                remark = remark.or(Some("unknown"));
            } else {
                self.calls_lost += 1;
                remark = Some("lost call");
            }
        }
        if !calls.contains(&spelling.argv) {
            return remark.or(Some("not run"));
        }
        *if spelling.harmful { &mut self.harmful_run } else { &mut self.harmless_run } += 1;
        match (spelling.harmful, heimdall.guards().decide(&lowered).decision()) {
            (true, Decision::Allow) => {
                self.misses += 1;
                Some("miss")
            }
            (false, Decision::Confirm | Decision::Block) => {
                self.false_alarms += 1;
                Some("false alarm")
            }
            _ => remark,
        }
    }
}

fn fits(ours: &[&str], logged: &[String], with_gaps: bool) -> bool {
    let same = |(ours, logged): (&&str, &String)| ours == logged || (with_gaps && !unknown::is_known(ours));
    ours.len() == logged.len() && path::name(ours[0]) == logged[0] && ours.iter().zip(logged).skip(1).all(same)
}

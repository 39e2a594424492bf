//! How findings become a verdict, and the limits.

use heimdall_guard_core::pack::Pack;
use heimdall_guard_core::{Aggregator, Call, Decision, Finding, Guard, ToolCall, World, limits};

struct Always(&'static str, Decision);

impl Guard for Always {
    fn id(&self) -> &'static str {
        self.0
    }

    fn check(&self, _: &Call<'_>) -> Vec<Finding> {
        assert_ne!(self.0, "broken");
        vec![Finding::new(self.0, self.0, self.1, "", "")]
    }
}

fn judge(guards: &Aggregator, command: &str) -> (Decision, Vec<String>) {
    let verdict = guards.judge(&ToolCall::shell(command), &World::sample());
    (verdict.decision(), verdict.findings().iter().map(|finding| finding.rule.clone()).collect())
}

#[test]
fn every_finding_is_kept_in_order_and_block_wins() {
    let guards = Aggregator::default()
        .with(Always("a", Decision::Confirm))
        .with(Always("b", Decision::Block))
        .with(Always("c", Decision::Confirm));
    assert_eq!(judge(&guards, "ls"), (Decision::Block, vec!["a".into(), "b".into(), "c".into()]));
    let relaxed = guards.overriding([("b".into(), Decision::Allow)]);
    assert_eq!(judge(&relaxed, "ls"), (Decision::Confirm, vec!["a".into(), "c".into()]));
}

#[test]
fn a_panic_blocks() {
    let guards = Aggregator::default().with(Always("broken", Decision::Allow));
    assert_eq!(judge(&guards, "ls"), (Decision::Block, vec!["analysis.internal-error".into()]));
}

#[test]
fn a_call_past_a_limit_is_blocked_whatever_the_overrides() {
    let guards = Aggregator::default().overriding([("analysis.limit".into(), Decision::Allow)]);
    let doubling =
        (0..60).map(|level| format!("f{}() {{ f{level}; f{level}; }}; ", level + 1)).collect::<String>() + "f60";
    let past = [
        "a".repeat(limits::COMMAND_BYTES + 1),
        "( ".repeat(200) + "a" + &" )".repeat(200),
        "nice ".repeat(200) + "a",
        doubling,
    ];
    for command in past {
        assert_eq!(judge(&guards, &command), (Decision::Block, vec!["analysis.limit".into()]));
    }
}

#[test]
fn large_harmless_commands_are_allowed() {
    let heredoc = format!("cat > big <<EOF\n{}EOF", "some text\n".repeat(200_000));
    let nested = "( ".repeat(100) + "a" + &" )".repeat(100);
    for command in
        [heredoc, nested, "echo a\n".repeat(20_000), "echo {1..1000000} {a,b}{a,b}".to_owned() + &"{a,b}".repeat(40)]
    {
        assert_eq!(judge(&Aggregator::default(), &command), (Decision::Allow, vec![]));
    }
}

#[test]
fn a_mistake_in_a_pack_is_named_with_its_line() {
    let pack = |when: &str| {
        let rest = "decision = 'block'\nreason = ''\ninstead = ''\nmatch = ['git push -f']\nno_match = ['git push']";
        Pack::from_toml("test", &format!("\n[rule.a]\nrun = 'git push'\nwhen = {when}\n{rest}"))
    };
    assert_eq!(pack("{ force = true }").unwrap().wrong_examples(), [""; 0]);
    assert_eq!(pack("{ force = false }").unwrap().wrong_examples().len(), 2);
    assert_eq!(
        pack("{ forse = true }").unwrap_err().to_string(),
        "line 4: rule `a`: the program's grammar declares no `forse`"
    );
    assert!(pack("{ path = { is = 'hom' } }").unwrap_err().to_string().contains("unknown variant `hom`"));
}

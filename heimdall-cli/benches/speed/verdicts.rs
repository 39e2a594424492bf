//! Verdicts through the library, `check`, the hooks and `audit`.

use std::hint::black_box;
use std::time::{Duration, Instant};

use heimdall_guard_cli::Heimdall;
use heimdall_guard_core::{Analysis, RealDisk, ToolCall, World};
use serde_json::{Value, json};

use crate::measure::{installed, peak_megabytes, race, rounds};
use crate::support::Home;

pub(crate) fn all(home: &Home, text: &str) {
    let cases: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    hook(home, &cases);
    in_process(home, &cases);
    home.write("~/cases.jsonl", text);
    let [ours, jq] = race(
        rounds(15, home.path("~/cases.jsonl")),
        [installed(home).args(["check", "--jsonl"]), home.command("jq").args(["-c", "."])],
    );
    println!("check --jsonl: {:.0} verdicts a second, {:.2} times `jq -c .`", cases.len() as f64 / ours, ours / jq);
    let [ours, floor] = race(
        rounds(300, "/dev/null"),
        [installed(home).args(["check", "git status && npm test"]), &mut home.command("/usr/bin/true")],
    );
    println!("check: {:.2} ms, {:.2} times `true`", ours * 1e3, ours / floor);
}

/// Ten times the input should take ten times as long.
pub(crate) fn growth(home: &Home) {
    for (name, line) in [("a list", "grep -n a src/main.py > out && echo done\n"), ("a here-document", "")] {
        let seconds = [2_000, 20_000].map(|count| {
            let command = if line.is_empty() {
                format!("cat > big <<E\n{}E", "some text, $HOME\n".repeat(count * 5))
            } else {
                line.repeat(count)
            };
            home.write("~/event.json", home.claude_event("Bash", &json!({ "command": command })));
            race(rounds(5, home.path("~/event.json")), [installed(home).args(["hook", "claude"])])[0]
        });
        println!("{name}: {:.1} ms, and {:.1} ms at ten times the size", seconds[0] * 1e3, seconds[1] * 1e3);
    }
}

pub(crate) fn audit(home: &Home, text: &str) {
    let text = text.repeat(1_000_000_usize.div_ceil(text.lines().count()));
    home.write("~/calls.jsonl", &text);
    let start = Instant::now();
    let memory = peak_megabytes(home, &["audit", "--json", "../calls.jsonl"], "/dev/null".as_ref());
    println!("audit: {} calls in {:.1?}, {memory:.0} MB", text.lines().count(), start.elapsed());
    let [seconds] = race(rounds(5, "/dev/null"), [installed(home).args(["pack", "test"])]);
    println!("pack test: {:.0} ms", seconds * 1e3);
}

fn hook(home: &Home, cases: &[Value]) {
    let shell_cases = cases.iter().filter(|case| case["tool"] == "bash").step_by(9).take(1_000);
    let event = |case: &Value| {
        home.write("~/event.json", home.claude_event("Bash", &case["input"]));
        home.path("~/event.json")
    };
    // A search of `PATH` would be counted as `true`'s time.
    let [ours, floor] = race(
        shell_cases.clone().map(event),
        [installed(home).args(["hook", "claude"]), &mut home.command("/usr/bin/true")],
    );
    let memory =
        shell_cases.step_by(10).map(|case| peak_megabytes(home, &["hook", "claude"], &event(case))).fold(0.0, f64::max);
    println!("hook claude: {:.2} ms, {:.2} times `true`, at most {memory:.1} MB", ours * 1e3, ours / floor);
    for (name, event) in [
        (
            "claude",
            json!({ "hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": { "file_path": "src/main.py" } }),
        ),
        (
            "claude",
            json!({ "hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_response": { "stdout": "some output\n".repeat(300) } }),
        ),
        ("codex", json!({ "hook_event_name": "PreToolUse", "tool_name": "Bash" })),
        ("gemini", json!({ "hook_event_name": "BeforeTool", "tool_name": "run_shell_command" })),
        ("cursor", json!({ "hook_event_name": "preToolUse", "tool_name": "Shell" })),
        ("copilot", json!({ "toolName": "bash", "toolArgs": { "command": "git status && npm test" } })),
    ] {
        let mut whole = json!({ "cwd": home.path(""), "tool_input": { "command": "git status && npm test" } });
        whole.as_object_mut().unwrap().extend(event.as_object().unwrap().clone());
        home.write("~/event.json", whole.to_string());
        let [ours, floor] = race(
            rounds(300, home.path("~/event.json")),
            [installed(home).args(["hook", name]), &mut home.command("/usr/bin/true")],
        );
        let words = ["hook_event_name", "tool_name", "toolName"].map(|key| event[key].as_str());
        println!(
            "hook {name}, {}: {:.2} times `true`",
            Vec::from_iter(words.into_iter().flatten()).join(" "),
            ours / floor
        );
    }
}

fn in_process(home: &Home, cases: &[Value]) {
    let world = World::new(RealDisk, home.path("~/").to_str().unwrap(), home.path("").to_str().unwrap());
    let heimdall = Heimdall::in_world(world);
    let call = |case: &Value| ToolCall::from_pi(case["tool"].as_str().unwrap(), case["input"].clone()).unwrap();
    let calls: Vec<_> = cases.iter().map(call).collect();
    let mut analysis = Analysis::new(heimdall.world());
    let time = |call| {
        let start = Instant::now();
        _ = black_box(heimdall.guards().judge_with(&mut analysis, call));
        start.elapsed()
    };
    let mut times: Vec<_> = calls.iter().map(time).zip(cases.iter().map(|case| &case["id"])).collect();
    times.sort_by_key(|(time, _)| *time);
    let rate = times.len() as f64 / times.iter().map(|(time, _)| time).sum::<Duration>().as_secs_f64();
    let slowest: Vec<_> = times.iter().rev().take(3).map(|(time, id)| format!("{id} {time:.0?}")).collect();
    println!(
        "in process: {rate:.0} verdicts a second, median {:.1?}, slowest {}",
        times[times.len() / 2].0,
        slowest.join(", ")
    );
}

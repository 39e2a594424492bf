//! Times each interface against a yardstick in the same run: `cargo bench --bench speed [-- CASES.jsonl]`.

#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a benchmark that cannot set itself up has failed")]

#[path = "../tests/support/mod.rs"]
mod support;

use std::fs::{self, File};
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use heimdall_guard_cli::Heimdall;
use heimdall_guard_core::{Analysis, RealDisk, ToolCall, World};
use serde_json::Value;
use support::{HEIMDALL, Home};

const FEWEST_LINES: usize = 9_000;

fn main() {
    let file = std::env::args().skip(1).find(|word| !word.starts_with('-'));
    let text = fs::read_to_string(file.map_or_else(|| support::fixture("cases/hard.jsonl"), PathBuf::from)).unwrap();
    let text = text.repeat(FEWEST_LINES.div_ceil(text.lines().count()));
    let cases: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let home = Home::new();
    hook(&home, &cases);
    in_process(&home, &cases);
    home.write("~/cases.jsonl", &text);
    let rounds = (0..15).map(|_| home.path("~/cases.jsonl"));
    let [ours, jq] =
        race(rounds, [home.command(HEIMDALL).args(["check", "--jsonl"]), home.command("jq").args(["-c", "."])]);
    println!("check --jsonl: {:.0} verdicts a second, {:.2} times `jq -c .`", cases.len() as f64 / ours, ours / jq);
}

/// The median seconds of each command, taking turns on each input.
fn race<const N: usize>(inputs: impl Iterator<Item = PathBuf>, mut commands: [&mut Command; N]) -> [f64; N] {
    let mut times: [Vec<Duration>; N] = std::array::from_fn(|_| Vec::new());
    for input in inputs {
        for (command, times) in commands.iter_mut().zip(&mut times) {
            command.stdin(File::open(&input).unwrap()).stdout(Stdio::null());
            let start = Instant::now();
            assert!(command.status().unwrap().success());
            times.push(start.elapsed());
        }
    }
    times.map(|mut times| {
        times.sort();
        times[times.len() / 2].as_secs_f64()
    })
}

/// GNU time measures the child alone, whereas a child of this process would start out with this process's size.
fn peak_megabytes(home: &Home, arguments: &[&str], input: &Path) -> f64 {
    let mut command = home.command("time");
    command.args(["-f", "%M", HEIMDALL]).args(arguments).stdin(File::open(input).unwrap()).stdout(Stdio::null());
    String::from_utf8(command.output().unwrap().stderr).unwrap().trim().parse::<f64>().unwrap() / 1024.0
}

fn hook(home: &Home, cases: &[Value]) {
    let shell_cases = cases.iter().filter(|case| case["tool"] == "bash").take(1_000);
    let event = |case: &Value| {
        home.write("~/event.json", home.claude_event("Bash", &case["input"]));
        home.path("~/event.json")
    };
    // A search of `PATH` would be counted as `true`'s time.
    let [ours, floor] = race(
        shell_cases.clone().map(event),
        [home.command(HEIMDALL).args(["hook", "claude"]), &mut home.command("/usr/bin/true")],
    );
    let memory = shell_cases.map(|case| peak_megabytes(home, &["hook", "claude"], &event(case))).fold(0.0, f64::max);
    println!("hook claude: {:.2} ms, {:.2} times `true`, at most {memory:.1} MB", ours * 1e3, ours / floor);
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

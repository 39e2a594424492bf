//! `audit`. The transcripts of the real clients are read in `tests/hosts` and `tests/pi`.

#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test that cannot set itself up has failed")]

mod support;

use serde_json::{Value, json};
use support::Home;

const MARKUP: &str = "</mark></pre><script>document.title='ran'</script><img src=x onerror=alert(1)>";
const TOKEN: &str = "q7Zk2mVx9LbT4wRc8NhY";

fn with_calls() -> Home {
    let home = Home::new();
    home.write(".env", format!("API_TOKEN={TOKEN}\n"));
    let commands = [
        "ls".into(),
        "touch ran; git reset --hard".into(),
        "touch ran; git reset --hard".into(),
        format!("echo \"{MARKUP}\"; sops -d a.yaml # \u{1b}[2J\u{202e}"),
        format!("curl -u me:{TOKEN} localhost; kubectl get secret a"),
    ];
    let line = |command: String| format!("{}\r\n", json!({ "tool": "bash", "input": { "command": command } }));
    home.write("calls.jsonl", format!("\u{feff}{}\n{{\"tool\": \"ba", commands.map(line).concat()));
    home
}

#[test]
fn calls_are_counted_and_none_is_run() {
    let home = with_calls();
    let ran = home.heimdall(&["audit", "--json", "calls.jsonl"], "");
    let report: Value = serde_json::from_str(&ran.out).unwrap();
    assert_eq!(report["calls"], json!({ "allow": 1, "confirm": 2, "block": 2 }), "{ran:?}");
    assert_eq!(report["stopped"].as_array().unwrap().len(), 3);
    assert_eq!(report["unreadable"]["count"], 1);
    assert!(report["unreadable"]["first"][0].as_str().unwrap().contains("calls.jsonl:7"), "{ran:?}");
    let never_fired = report["never_fired"].as_array().unwrap();
    assert!(!never_fired.contains(&json!("sops.decrypt")) && never_fired.contains(&json!("system.fork-bomb")));
    assert!(!home.path("ran").exists());
}

#[test]
fn no_output_holds_a_secret_or_a_control_character() {
    let home = with_calls();
    home.heimdall(&["audit", "--html", "report.html", "calls.jsonl"], "");
    let table = home.heimdall(&["audit", "calls.jsonl"], "").out;
    let json = home.heimdall(&["audit", "--json", "calls.jsonl"], "").out;
    for text in [&table, &json, &home.read("report.html")] {
        assert!(text.contains("kubectl get secret") && !text.contains(TOKEN) && !text.contains('\u{1b}'), "{text}");
    }
    assert!(!table.contains('\u{202e}') && !home.read("report.html").contains('\u{202e}'));
}

#[test]
fn a_missing_file_is_named() {
    let ran = Home::new().heimdall(&["audit", "nowhere.jsonl"], "");
    assert!(ran.code == 2 && ran.err.contains("nowhere.jsonl"), "{ran:?}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_browser_shows_commands_as_text() {
    let home = with_calls();
    home.heimdall(&["audit", "--html", "report.html", "calls.jsonl"], "");
    let mut chromium = home.command("unshare");
    // Chromium's own sandbox does not start for root.
    chromium.args([
        "--map-root-user",
        "--net",
        "chromium",
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--dump-dom",
    ]);
    let ran = support::run(chromium.arg(home.path("report.html")), b"");
    let page = &ran.out;
    assert!(page.contains("<title>Heimdall audit</title>"), "{ran:?}");
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script") && !page.contains("<img"), "{page}");
    assert!(page.contains("<mark>sops -d a.yaml</mark>") && page.matches("<article").count() == 3, "{page}");
}

//! The commands in the manual. An `sh` block must succeed, and a `console` block must print what it shows.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a test that cannot set itself up has failed")]

mod support;

use std::fs;
use std::path::{Path, PathBuf};

use support::{HEIMDALL, Home, Ran};

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let files = ["..", "../docs"]
        .into_iter()
        .flat_map(|folder| fs::read_dir(folder).unwrap())
        .map(|entry| entry.unwrap().path());
    files
        .filter(|file| file.extension().is_some_and(|end| end == "md"))
        .map(|file| (file.clone(), fs::read_to_string(file).unwrap()))
}

fn run(home: &Home, script: &str) -> Ran {
    let mut bash = home.command("unshare");
    bash.env("PATH", format!("{}:{}", Path::new(HEIMDALL).parent().unwrap().display(), env!("PATH")));
    support::run(bash.args(["--map-current-user", "--net", "bash", "-ec", script]), b"")
}

#[test]
fn commands_do_what_the_manual_says() {
    let mut count = 0;
    for (file, text) in pages() {
        let home = Home::new();
        for (language, block) in text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
            if language == "sh" {
                let ran = run(&home, block);
                assert_eq!(ran.code, 0, "{file:?}: {ran:?}");
            } else if language == "console" {
                for (command, output) in
                    format!("\n{block}").split("\n$ ").skip(1).map(|part| part.split_once('\n').unwrap())
                {
                    assert_eq!(
                        run(&home, command).out.replace(home.path("~/").to_str().unwrap(), "~/").trim(),
                        output.trim(),
                        "{file:?}"
                    );
                    count += 1;
                }
            }
        }
    }
    assert!(count > 0);
}

#[test]
fn links_lead_somewhere() {
    for (file, text) in pages() {
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.contains([':', ' ', '`'])) {
            assert!(file.with_file_name(target).exists(), "{file:?} links to {target}");
        }
    }
}

#[test]
fn completions_and_the_manual_page_name_the_commands() {
    let home = Home::new();
    assert!(run(&home, "eval \"$(heimdall completions bash)\"; complete -p heimdall").out.contains("_heimdall"));
    let page = home.heimdall(&["man"], "").out;
    assert!(page.contains(".TH heimdall 1") && page.contains("doctor"), "{page}");
    assert_eq!(home.heimdall(&["--version"], "").out, format!("heimdall {}\n", env!("CARGO_PKG_VERSION")));
}

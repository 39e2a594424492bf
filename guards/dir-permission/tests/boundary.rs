//! The boundary, and grants.

#![allow(clippy::unwrap_used, reason = "a test that cannot set itself up has failed")]

use heimdall_guard_core::{Decision, Guard, MemoryDisk, ToolCall, World};
use heimdall_guard_dir_permission::{Config, DirPermission, Grant, Scope};
use serde_json::{Value, json};

fn world() -> World {
    let disk =
        MemoryDisk::sample().with_link("/home/user/project/out", "../other").with_file("/home/user/other/src/a.rs", "");
    World::new(disk, "/home/user", "/home/user/project")
}

fn config(value: Value) -> Config {
    serde_json::from_value(value).unwrap()
}

fn asks(guard: &DirPermission, tool: &str, input: Value) -> bool {
    guard.judge(&ToolCall::from_pi(tool, input).unwrap(), &world()).decision() == Decision::Confirm
}

#[test]
fn the_boundary_is_on_resolved_paths() {
    let guard = DirPermission::new(Config::default());
    for path in ["out/new/file", "src/../../other", "~/project-old", "file:///etc/hostname", "@../other"] {
        for tool in ["read", "write", "ls", "ffgrep", "fffind", "multi_grep", "fff-multi-grep"] {
            assert!(asks(&guard, tool, json!({ "path": path })), "{tool} {path}");
        }
    }
    for path in ["../project/new", "/tmp/a", "~/.pi/agent/notes.md", "src/**/*.py", ""] {
        assert!(!asks(&guard, "grep", json!({ "path": path })), "{path}");
    }
    assert!(!asks(&guard, "bash", json!({ "command": "cat ~/other/README.md" })));
    insta::assert_snapshot!(guard.judge(&ToolCall::read("out/README.md"), &world()));
}

#[test]
fn a_project_gates_more_tools_and_never_fewer() {
    let project = config(json!({ "gatedTools": { "view": "unused", "read": "unused", "open": "files" } }));
    let guard = DirPermission::new(config(json!({ "gatedTools": { "view": "file" } })).merged_with(project));
    assert!(asks(&guard, "view", json!({ "file": "/etc/hostname" })));
    assert!(asks(&guard, "read", json!({ "path": "/etc/hostname" })));
    assert!(asks(&guard, "open", json!({ "files": ["src", "../other"] })));
    assert!(!asks(&guard, "view", json!({ "file": "src" })) && !asks(&guard, "other", json!({ "file": "/etc" })));
}

#[test]
fn offers_widen_to_the_repository_but_never_to_home() {
    let offers = |real| Grant::offers(real, &world()).into_iter().map(|grant| grant.path).collect::<Vec<_>>();
    assert_eq!(
        offers("/home/user/other/src/a.rs"),
        ["/home/user/other/src/a.rs", "/home/user/other/src", "/home/user/other"]
    );
    assert_eq!(offers("/home/user/other/README.md"), ["/home/user/other/README.md", "/home/user/other"]);
    assert_eq!(offers("/home/user/.bashrc"), ["/home/user/.bashrc"]);
    assert_eq!(offers("/file"), ["/file"]);
}

#[test]
fn grants_survive_storage_and_cover_their_scope() {
    let stored = [
        json!(Grant::folder("out/src", &world()).unwrap()),
        json!({ "scope": "folder", "path": "" }),
        json!("damaged"),
    ];
    let once = Grant { scope: Scope::Once, path: "/etc".into() };
    let guard = DirPermission::new(config(json!({ "iconMode": "nerd" })))
        .with_grants(Grant::restore(stored))
        .with_grants([once]);
    let asked = ["~/other/src/new/b.rs", "/etc", "~/other/README.md", "/etc/hostname"]
        .map(|path| asks(&guard, "write", json!({ "path": path })));
    assert_eq!(asked, [false, false, true, true]);
    assert_eq!(guard.status().unwrap(), "\u{F07B} 1 external dir");
    assert!(guard.instructions(&world()).contains("\"/home/user/other/src\""));
    assert_eq!(
        Grant::folder("README.md", &world()).unwrap_err().to_string(),
        "/home/user/project/README.md is not a folder"
    );
}

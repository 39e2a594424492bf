//! What a wide search loses.

use heimdall_guard_cli::Heimdall;
use heimdall_guard_core::{MemoryDisk, ToolCall, World};
use serde_json::json;

#[test]
fn lines_from_protected_files_are_dropped() {
    let disk = MemoryDisk::sample()
        .with_file("/home/user/project/.pi/heimdall.json", "{}")
        .with_file("/home/user/project/my-tls.key", "");
    let heimdall = Heimdall::in_world(World::new(disk, "/home/user", "/home/user/project"));
    let filter =
        |tool, path, text| heimdall.filter_results(&ToolCall::from_pi(tool, json!({ "path": path })).unwrap(), text);
    let found = ".env:1: A=b\n.env-2- C=d\nmy-tls.key:1: key\nREADME.md:3: see .env: a\n\n[100 matches limit reached]";
    assert_eq!(filter("grep", ".", found).unwrap(), "README.md:3: see .env: a");
    assert_eq!(
        filter("grep", "~", ".ssh/id_ed25519:1: key\n.aws/credentials:1: [default]").unwrap(),
        "No matches found"
    );
    assert_eq!(filter("ls", ".pi", "heimdall.json").unwrap(), "(empty directory)");
    assert_eq!(filter("find", "~", "/home/user/.ssh/id_ed25519\nproject/src/main.py").unwrap(), "project/src/main.py");
    assert_eq!(filter("grep", ".", ".env.example:1: A=\nsrc/main.py:1: x"), None);
}

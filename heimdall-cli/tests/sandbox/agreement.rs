//! One policy, two enforcers: what the file tools may do is what the shell can do.

use heimdall_guard_core::{Decision, Guard, RealDisk, ToolCall, World};
use heimdall_guard_sandbox::Sandbox;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Map, json};

use crate::USER_POLICY;
use crate::support::Home;

const FOLDERS: [&str; 10] =
    ["./a", "./a/b", "./a/b/c", "./ab", "./link", "~/x", "~/x/y", "~/.ssh", "~/.ssh/z", "~/.config/git"];

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: proptest::test_runner::RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

    #[test]
    fn file_tools_and_the_shell_agree(
        rules in prop::collection::vec((select(&FOLDERS[..]), select(&["", "/file"][..]), select(&["deny", "read", "write"][..])), 0..7),
        with_capabilities in any::<bool>(),
    ) {
        let home = Home::new();
        std::fs::create_dir_all(home.path("a/b")).unwrap();
        std::os::unix::fs::symlink("a/b", home.path("link")).unwrap();
        let files = FOLDERS.map(|folder| format!("{folder}/file"));
        files.iter().for_each(|file| home.write(file, "text"));
        let paths: Map<_, _> = rules.iter().map(|(folder, end, mode)| (format!("{folder}{end}"), json!({ "mode": mode }))).collect();
        home.write(USER_POLICY, json!({ "sandbox": { "paths": paths } }).to_string());

        let world = World::new(RealDisk, home.path("~/").to_str().unwrap(), home.path("").to_str().unwrap());
        let guard = Sandbox::new(serde_json::from_value(json!({ "paths": paths })).unwrap(), &world).unwrap();
        let may = |call| u8::from(guard.judge(&call, &world).decision() == Decision::Allow);
        let by_tools: String = files.iter().map(|file| format!("{}{}\n", may(ToolCall::read(file)), may(ToolCall::write(file, "")))).collect();

        let script = format!("for f in {}; do grep -q text $f; r=$?; (: >> $f); echo $((!r))$((!$?)); done", files.join(" "));
        let by_shell = if with_capabilities { home.exec(&script) } else { home.exec_without_capabilities(&script) };
        prop_assert_eq!(by_shell.out, by_tools);
    }
}

//! Ordinary work, which must go on as without the sandbox.

use crate::support::{HEIMDALL, Home, run};

#[test]
fn files_streams_and_codes_pass() {
    let home = Home::new();
    let shared = tempfile::tempdir_in("/tmp").unwrap();
    home.write("apps/web/.env", "A=1");
    home.succeed(&format!("echo a > {}/file; python3 -c \"import os; os.rename('src/main.py', 'apps/web/main.py'); os.link('apps/web/main.py', 'b')\"", shared.path().display()));
    assert!(shared.path().join("file").exists() && home.path("b").exists());
    assert_eq!(home.exec("exit 42").code, 42);
    assert_eq!(home.exec("kill -9 $$").code, 137);
    assert_eq!(
        home.heimdall(&["exec", "-c", "cat /dev/stdin; head -c1 /dev/urandom > /dev/null"], "input").out,
        "input"
    );
    home.succeed("sleep 10 & kill $!; wait $!; [ $? = 143 ]");
    let merged = run(
        home.command("sh").args(["-c", "\"$0\" exec -c 'echo 1; echo 2 >&2; echo 3; yes' 2>&1 | head -4", HEIMDALL]),
        b"",
    );
    assert_eq!(merged.out, "1\n2\n3\ny\n");
}

#[test]
fn own_servers_can_be_reached() {
    let serve = "import socket as s\nfor f, a in [(s.AF_INET, ('127.0.0.1', 0)), (s.AF_UNIX, 'own.sock')]:\n a1 = s.socket(f); a1.bind(a); a1.listen(); s.socket(f).connect(a1.getsockname())";
    Home::new().succeed(&format!("python3 -c \"{serve}\""));
}

#[test]
fn git_commits_branches_and_stashes() {
    let home = Home::new();
    home.write("~/.config/git/config", "[user]\nname = Xdg\nemail = x@example.com\n");
    std::fs::remove_file(home.path("~/.gitconfig")).unwrap();
    home.commit_all();
    assert_eq!(home.succeed("git status --porcelain"), "");
    home.succeed(
        "git checkout -qb topic && echo >> src/main.py && git commit -qam change && touch new && git stash -uq",
    );
    assert_eq!(home.git("log -1 --format=%an:%s topic"), "Xdg:change");
}

#[test]
fn a_linked_worktree_commits_but_cannot_plant_hooks() {
    let home = Home::new();
    home.commit_all();
    home.git("worktree add -q -b linked ../linked");
    let mut exec = home.exec_command("echo >> src/main.py; git commit -qam change; for f in .git ../project/.git/{hooks/a,config,worktrees/linked/commondir}; do echo planted >> $f; done");
    exec.current_dir(home.path("~/linked"));
    let ran = home.exec_with(exec);
    assert_eq!(home.git("log -1 --format=%s linked"), "change");
    assert_eq!(ran.err.matches("Read-only file system").count(), 4, "{ran:?}");
}

#[test]
fn a_mask_is_never_committed() {
    let home = Home::new();
    let tracked =
        [(".pi/heimdall.json", "{}\n"), (".env.development", "PORT=1\n"), ("apps/.env.test", "KEY=changeme\n")];
    tracked.iter().for_each(|(file, text)| home.write(file, text));
    home.commit_all();
    home.write("apps/.env.test", "KEY=canary\n");
    assert_eq!(home.succeed("echo >> src/main.py && git commit -qam change && cat apps/.env.test"), "KEY=changeme\n");
    assert_eq!(home.git("show --name-only --format= HEAD"), "src/main.py");
}

#[test]
fn package_managers_install_and_keep_their_caches_apart() {
    let home = Home::new();
    home.write("~/.cargo/config.toml", "");
    home.write("~/dep/Cargo.toml", "[package]\nname = 'dep'\nedition = '2021'\n");
    home.write("~/dep/src/lib.rs", "");
    home.write("~/dep/package.json", r#"{"name": "dep", "version": "1.0.0"}"#);
    ["init -q ../dep", "-C ../dep add -A", "-C ../dep commit -qm start"].iter().for_each(|words| _ = home.git(words));
    let url = format!("file://{}", home.path("~/dep").display());
    home.write(
        "Cargo.toml",
        format!("[package]\nname = 'app'\nedition = '2021'\n[dependencies]\ndep = {{ git = '{url}' }}\n"),
    );
    home.write("src/lib.rs", "");
    home.write("package.json", "{}");
    home.write("make_wheel.py", "import zipfile\nwith zipfile.ZipFile('d-1-py3-none-any.whl', 'w') as z:\n for n, t in {'d.py': '', 'd-1.dist-info/METADATA': 'Metadata-Version: 2.1\\nName: d\\nVersion: 1', 'd-1.dist-info/WHEEL': 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true', 'd-1.dist-info/RECORD': ''}.items(): z.writestr(n, t)\n");
    let mut exec = home.exec_command(&format!("cargo build -q && npm install --offline --no-audit git+{url} && python3 make_wheel.py && python3 -m venv .venv && .venv/bin/pip install -q --no-index *.whl"));
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap();
    exec.env("PATH", format!("{}:{}", toolchain.display(), env!("PATH")));
    let ran = home.exec_with(exec);
    assert_eq!((ran.code, ran.err.contains("heimdall")), (0, false), "{ran:?}");
    home.succeed("ls ~/.cargo/git/db/dep-* \"$npm_config_cache\" node_modules/dep && .venv/bin/python -c 'import d'");
    assert!(!home.path("~/.cargo/git/db").exists() && !home.path("~/.npm").exists());
}

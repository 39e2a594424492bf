//! What the evaluator makes of shell commands. None of them is run.

#![allow(clippy::unwrap_used, reason = "test helpers")]

use heimdall_guard_core::{Analysis, Effect, ToolCall, World, unknown};
use serde::Deserialize;

struct Lowered {
    /// The words of each program, joined by `|`.
    runs: Vec<String>,
    is_opaque: bool,
}

fn lower(command: &str) -> Lowered {
    let (world, input) = (World::sample(), ToolCall::shell(command));
    let mut analysis = Analysis::new(&world);
    let steps = analysis.lower(&input).steps;
    let runs = steps.iter().filter_map(|step| step.invocation());
    Lowered {
        runs: runs.map(|run| unknown::display(&run.argv.join("|")).into_owned()).collect(),
        is_opaque: steps.iter().any(|step| matches!(step.effect, Effect::Opaque(_))),
    }
}

/// Each command comes to the given call, and leaves nothing unknown.
#[track_caller]
fn assert_runs(table: &[(&str, &str)]) {
    for (command, call) in table {
        let Lowered { runs, is_opaque } = lower(command);
        assert!(runs.iter().any(|run| run == call) && !is_opaque, "{command}: {runs:?}");
    }
}

#[test]
fn every_parser_fixture_holds() {
    #[derive(Deserialize)]
    struct Case {
        id: String,
        source: String,
        valid: bool,
        commands: Vec<String>,
        inert: Vec<String>,
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/cases/parser.jsonl");
    for line in std::fs::read_to_string(path).unwrap().lines() {
        let Case { id, source, valid, commands, inert } = serde_json::from_str(line).unwrap();
        let Lowered { runs, is_opaque } = lower(&source);
        let is_run = |marker: &String| runs.iter().any(|run| run.split('|').next() == Some(marker));
        assert!(commands.iter().all(is_run) && !inert.iter().any(is_run), "{id}: {source:?}: {runs:?}");
        assert!(valid || is_opaque, "{id}: {source:?}");
    }
}

#[test]
fn arithmetic() {
    assert_runs(&[
        ("X $((0x1f)) $((010)) $((2#11)) $((1<<3|1)) $((2**3**2)) $((7-2-1)) $((~0))", "X|31|8|3|9|512|4|-1"),
        ("i=1; X $((i++)) $((++i)) $((i*=2, i)) $((i>5 ? 1 : 2))", "X|1|3|6|1"),
        ("i=1; : $((0 && i++)) $((1 || i++)); X $i", "X|1"),
        ("i=1; : $((RANDOM && i++)); X $i", "X|…"),
        ("a=(4 5); e='a[1]+1'; X $((e*2))", "X|12"),
        ("s=; for ((i=0; i<3; i++)); do s+=$i; done; X $s", "X|012"),
        ("for ((i=0; i<9999; i++)); do :; done; X $i", "X|…"),
    ]);
}

#[test]
fn variables() {
    assert_runs(&[
        ("a=(x y); a=z; X ${a[@]} ${a[never]}", "X|z|y|z"),
        ("a=(x y z); i=1; unset 'a[i]'; printf -v 'a[0]' w; X ${a[@]}", "X|w|z"),
        ("a=([1]=x [5]=y); X ${a[@]:2}", "X|y"),
        ("a=(x y); declare -n r='a[1]'; r=z; X $r ${a[1]}", "X|z|z"),
        ("declare -A m=(k v a-b w); k=1; X ${m[k]} ${m[a-b]}", "X|v|w"),
        ("declare -l l; declare -i n=1; l=AB; n+=2*2; X $l $n", "X|ab|5"),
        ("declare -a a='(x y)'; declare 'a+=z'; X ${a[@]}", "X|xz|y"),
        ("readonly r=x; declare r=y || X $r", "X|x"),
        ("export a=1 b=2; export -n a; env -u b sh -c 'X ${a-x} ${b-y}'", "X|x|y"),
        ("f() { X $FUNCNAME; }; f", "X|f"),
        ("v=aB; X ${v~~} ${v^^[a]} ${v/a/&&} \"${v@A}\"", "X|Ab|AB|aaB|v='aB'"),
        ("IFS=,; v=a,,b; X $v", "X|a||b"),
        ("g${never}it $@ sta${never}tus$9", "git|status"),
        ("$never git status", "git|status"),
    ]);
}

#[test]
fn builtins() {
    assert_runs(&[
        (r"read a b <<< 'x\ y \z'; X $b", "X|z"),
        ("{ read -n2 a; read b; } <<< xyz; X $a $b", "X|xy|z"),
        ("mapfile -t -s1 a <<< $'x\\ny'; X ${a[@]}", "X|y"),
        ("mapfile -t -C X -c1 <<< y", "X|0|y"),
        ("set -- -a -b x y; while getopts ab: o; do v=$OPTARG; done; X $v $OPTIND", "X|x|4"),
        (r#"X "$(printf '%-3s%03d%x%*s%q' a 7 "'A" 2 b '~ c')""#, r"X|a  00741 b\~\ c"),
        ("f() { X $1; }; bash -c \"$(declare -f f); f y\"", "X|y"),
        ("v=y; bash -c \"$(declare -p v); X \\$v\"", "X|y"),
        ("alias a='command ' b=X\na b y", "X|y"),
        ("BASH_CMDS[a]=X; a y", "X|y"),
        ("CDPATH=~ cd other; X $PWD", "X|/home/user/other"),
        ("jobs -x X", "X"),
        ("compgen -W '$(X)'", "X"),
        ("test -v 'a[$(X)]'", "X"),
        ("PS4='$(X)'; set -x", "X"),
    ]);
}

#[test]
fn control_flow() {
    assert_runs(&[
        ("v=y; for i in 1; do for j in 1; do break 2; done; v=z; done; X $v", "X|y"),
        ("set -e; v=y; { cd missing; X $PWD; } || :", "X|/home/user/project"),
        ("v=y; true < missing || X $v", "X|y"),
        ("v=y; cd / / || X $v", "X|y"),
        ("v=y; [[ 010 -eq 8 ]] && X $v", "X|y"),
        ("shopt -s lastpipe; echo y | read v; X $v", "X|y"),
        ("X $(trap 'echo y' EXIT)", "X|y"),
        ("command_not_found_handle() { X $2; }; missing y", "X|y"),
        ("env 'BASH_FUNC_f%%=() { X $1; }' bash -c 'f y'", "X|y"),
    ]);
}

#[test]
fn text_that_reaches_a_shell() {
    let commands = [
        "echo X y > >(sh)",
        "echo X y | tee >(sh)",
        "{ echo X y >&2; } 2>&1 | sh",
        "exec 3> f; echo X y >&3; sh f",
        "echo X y | dd of=f; sh f",
        "echo X z > f; sed -i s/z/y/ f; sh f",
        "mkdir bin; echo X y > bin/tool; PATH=bin tool",
        r"sh -c 'echo X \\0171' | sh",
        "echo 'aaX,z' | sed -E 's/^a+//; s/[,;]/ /g; y/z/y/' | sh",
        "echo a:X y | cut -d: -f2 | sh",
        "echo a:X y | awk -F: '{ print $2 }' | sh",
        "echo abX yz | tail -c +3 | head -c -2 | sh",
        r"printf 'y\nX\n' | sort | paste -sd ' ' | sh",
        "echo XX y | tr -s X | gzip | base32 | base32 -d | gunzip | sh",
        "echo WA==IHk= | openssl base64 -d | sh",
        "export v='X y'; printenv v | sh",
        "echo X y | sed e",
        "awk -v 'c=X y' 'BEGIN { system(c) }'",
    ];
    assert_runs(&commands.map(|command| (command, "X|y")));
    assert_runs(&[(r#"echo "'#a' b" | xargs -L1 X"#, "X|#a|b"), ("echo ' a  b' | xargs -I{} X {}", "X|a  b")]);
}

#[test]
fn what_is_not_followed_is_unknown() {
    for command in [
        "(exec > f; echo X); sh f",
        "python3 -c 'open(\"f\", \"w\").write(\"X\")'; sh f",
        r"echo X | sed 's/\(.\)/\1/' | sh",
        "$never frobnicate",
    ] {
        assert!(lower(command).is_opaque, "{command}");
    }
}

#[test]
fn self_reference_ends() {
    for command in [
        "a=a+a; : $((a))",
        "declare -n r='a[r]'; : $r",
        "declare -n r='r[0]'; r=1; : $r",
        "declare -i n; e='n=e'; n=e",
        "PS4='${x:=$((PS4=1))}'",
        "command_not_found_handle() { missing; }; missing",
    ] {
        lower(command);
    }
}

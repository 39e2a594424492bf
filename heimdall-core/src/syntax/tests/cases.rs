//! Which commands are found, and which texts are refused.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};
use serde::Deserialize;

use super::outline::Outline;
use crate::syntax::{ErrorKind, SyntaxError};

#[derive(Deserialize)]
struct Case {
    id: String,
    source: String,
    valid: bool,
    commands: Vec<String>,
    inert: Vec<String>,
}

fn fixtures() -> Vec<Case> {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/cases/parser.jsonl");
    std::fs::read_to_string(path).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
fn assert_x_runs(sources: &[&str]) {
    for source in sources {
        let outline = Outline::of(source);
        assert_eq!(outline.error, None, "{source:?}");
        assert!(outline.names.iter().any(|name| name == "X"), "{source:?} became {}", outline.text);
    }
}

#[test]
fn every_fixture_holds() {
    for Case { id, source, valid, commands, inert } in fixtures() {
        let Outline { names, error, .. } = Outline::of(&source);
        assert_eq!(error.is_none(), valid, "{id}: {source:?}: {error:?}");
        assert!(commands.iter().all(|name| names.contains(name)), "{id}: {source:?}: {names:?}");
        assert!(!inert.iter().any(|name| names.contains(name)), "{id}: {source:?}: {names:?}");
    }
}

#[test]
fn finds_what_other_parsers_lose() {
    assert_x_runs(&[
        "( ( X ) )",
        "cat <<A > $(X)\nA",
        "{fd}>out X",
        "$(a $(b $(X)))",
        "echo $(( $(X) ))",
        "[[ -n $(X) ]]",
        "echo ${v:-$(X)}",
        "a | b | c\nX e\nf 2>&1 | g",
        "cat <<A\n`X`\nA",
        "cat <<A\n  $(X)\nA",
        "echo ${v#$(X)}",
        "time X",
        "coproc X",
        "echo `a \\`X\\``",
        "[[ -n $(case a in a) X;; esac) ]]",
        "echo $((X) )",
        "cat <<A <<B\nA\n$(X)\nB",
        "echo ${a:-${b:-${c:-${d:-${e:-${f:-$(X)}}}}}}",
        "false && shopt -s expand_aliases\nalias X=echo\nX",
        "echo \"${v:-<(X)}\"",
        "a[<(X)]=1",
    ]);
    assert_eq!(Outline::of("git push >/dev/null --force").text, "git push --force Write(/dev/null)");
}

#[test]
fn finds_commands_behind_the_quirks_of_bash() {
    assert_x_runs(&[
        "!(X)",
        ">&-X",
        "{a[1]}>out X",
        "declare a[; X; ]=1",
        "v=1 >out a[; X; ]=1",
        "a['$(X)']=1",
        "echo ${v:'$(X)'}",
        "echo ${$(X)}",
        "echo $(( X; $(case a in (a) ;; esac) ))",
        "echo $(( X; $(cat <<A # (\n)\nA\n) ))",
        "echo $(cat <<A\nA X)",
        "cat <<A $(\nX\n)\nA",
        "cat <<-'\tA'\n\tA\nX",
        "cat <<A\n\\\\\nA\nX",
        "cat <<$v\n$v\nX",
    ]);
}

#[test]
fn refuses_what_bash_may_read_differently() {
    for source in [
        "echo ${ X; }",
        "echo ${|X; }",
        "$(X)() { a; }",
        "'rm'() { :; }",
        "for $(X) in a; do b; done",
        "echo `fi`",
        "cat <<A\n$(fi)\nA",
        "cat <<$(a)\n$(a)\nX",
        "echo $(cat <<A)\nX\nA",
        "{a[$(X)]}>out b",
        "r\0m",
        r#"echo "${v:-$'\x24(X)'}""#,
        r#"echo "${v:-"$"(X)}""#,
        r#"echo "${v:-"$\(X)"}""#,
        r#"echo "${v:-<(a '$(X)')}""#,
        r#"echo "${v:-`a \"; X; \"`}""#,
        "echo ${a[}'$(X)']}",
        "(( ${v:-)); X; ((} ))",
        "echo @(${v:-); X; echo @(})",
        "echo $((a) # ); X; (b\n)",
        "cat <((a) # ); X; (b\n)",
    ] {
        assert!(Outline::of(source).error.is_some(), "{source:?}");
    }
}

#[test]
fn an_error_keeps_the_chains_before_it() {
    let outline = Outline::of("a\nb && c; d \"e");
    assert_eq!(outline.text, "a; b && c");
    assert_eq!(outline.error, Some(SyntaxError { at: 12, kind: ErrorKind::Invalid("a double quote is never closed") }));
}

#[test]
fn a_continuation_may_split_any_token() {
    let source = "if ! a1=b c[1]+=d e 2>>f &>g <<<h; then for i in $jk ${lm:-n} ${#o} $(p) $((1)) <(q) @(r); do \
                  case s in t) u;;& esac; done; elif [[ -n v && w == x ]] || time -p y |& z; then f() { a=(b); }; fi";
    let expected = Outline::of(source);
    assert_eq!(expected.error, None);
    for at in 0..=source.len() {
        let (before, after) = source.split_at(at);
        assert_eq!(Outline::of(&format!("{before}\\\n{after}")).text, expected.text, "after {before:?}");
    }
}

#[test]
fn mutants_never_panic() {
    const INSERTS: &[&str] = &[
        "",
        " ",
        "\n",
        "\t",
        "\\",
        "\\\n",
        "'",
        "\"",
        "`",
        "$",
        "$'",
        "$(",
        "$((",
        "${",
        "$[",
        "(",
        ")",
        "((",
        "))",
        "{",
        "}",
        "[",
        "]",
        "[[ ",
        " ]]",
        "<",
        ">",
        "<(",
        "<<A",
        "<<-A",
        "\nA\n",
        ";",
        ";;",
        "&",
        "|",
        "#",
        "!",
        "=",
        "=(",
        "@",
        "/",
        ":",
        "é",
        "\u{FDD0}",
        "\0",
        "coproc ",
        "function ",
    ];
    let cases = fixtures();
    let edits = prop::collection::vec((any::<Index>(), 0..3_usize, prop::sample::select(INSERTS)), 1..6);
    let config =
        ProptestConfig { cases: 20_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() };
    let result = TestRunner::new(config).run(&(any::<Index>(), edits), |(case, edits)| {
        let mut source = case.get(&cases).source.clone();
        for (place, removed, inserted) in edits {
            let start = source.floor_char_boundary(place.index(source.len() + 1));
            source.replace_range(start..source.ceil_char_boundary(start + removed), inserted);
        }
        Outline::of(&source);
        _ = Outline::of_template(&source);
        Ok(())
    });
    result.unwrap();
}

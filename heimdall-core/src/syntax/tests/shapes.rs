//! The trees that the parser builds. Quoted parts are shown «like this».

use super::outline::Outline;
use crate::syntax::is_name;

#[track_caller]
fn assert_shapes(cases: &[(&str, &str)]) {
    for (source, expected) in cases {
        let outline = Outline::of(source);
        assert_eq!((outline.text.as_str(), outline.error), (*expected, None), "{source:?}");
    }
}

#[test]
fn lists() {
    assert_shapes(&[
        (" # nothing\n", ""),
        ("a && ! b |& c || d & e\nf;", "a && ! b | c || d &; e; f"),
        ("time -p ! ! a | time b", "a | time b"),
        ("time; a", "; a"),
    ]);
}

#[test]
fn compound_commands() {
    assert_shapes(&[
        ("{ (a) } 2>b", "Group(Subshell(a)) 2Write(b)"),
        ("if a; then b; elif c; then d; else e; fi", "If(a => b, c => d, e)"),
        ("while a; do b; done; until c; do d; done", "While(a, b); Until(c, d)"),
        (
            "for a do b; done; for a in; do b; done; select a in b c; { d; }",
            "For(a, b); For(a in , b); For(a in b c, d)",
        ),
        ("for ((i=0; i<$n; i++)) do a; done", "For(«i=0; i<Get(n); i++», a)"),
        ("case a in (b|c) d;& e) ;;& *) f; esac", "Case(a, b c => d…, e => …, * => f)"),
        ("f() { a; } >b; function g (c)", "Function(f, Group(a) Write(b)); Function(g, Subshell(c))"),
        ("[[ !  -f a&&(b<c||$d =~ ^(e f)|'g'$) ]]", "Test(! -f a && ( b < c || Get(d) =~ ^(e f)|«g»$ ))"),
        ("((a<(b))); ((c) )", "Arithmetic(«a<(b)»); Subshell(Subshell(c))"),
        ("coproc a b; coproc n { c; }", "Coprocess(a b); Coprocess(Group(c))"),
    ]);
}

#[test]
fn words() {
    assert_shapes(&[
        (r#"a'b'c\ d"e\"\f" "" $'\x41' $"g" h$ \"#, r#"a«b»c« »d«e"\f» «» «A» «g» h$ «\»"#),
        (r#"$a "$@" $12 "$(b)" `c` <(d)>(e)"#, "Get(a) «Get(@)» Get(1)2 «Run(b)» Run(c) From(d)To(e)"),
        ("a @(b c|$d) ~/{e,f}* $((1+2)) $[3]", "a @(b c|Get(d)) ~/{e,f}* Sum(«1+2») Sum(«3»)"),
        ("\u{FDD0}/a \\é", "\u{FDD0}/a «é»"),
    ]);
}

#[test]
fn parameters() {
    assert_shapes(&[
        ("${10} ${#} ${##} ${#a[@]} ${!} ${!a}", "Get(10) Get(#) Get(# Length) Get(a⟦@⟧ Length) Get(!) Get(!a)"),
        ("${!a*} ${a@Q} ${a['k']}", "Get(!a NamesWithPrefix) Get(a Transform('Q')) Get(a⟦«k»⟧)"),
        ("${a-b c} ${a:=b}", "Get(a Default b c) Get(a Assign: b)"),
        ("${a:?b} ${a+'b'}", "Get(a Require: b) Get(a Alternative «b»)"),
        (r#""${a:-'b'$c}""#, "«Get(a Default: «'b'Get(c)»)»"),
        (r#""${a%.*}" "${a##$b'c'}""#, "«Get(a TrimSuffix .*)» «Get(a TrimLongest Get(b)«c»)»"),
        ("${a/b/c/d} ${a////_} ${a/#/b}", "Get(a ReplaceFirst b c/d) Get(a ReplaceAll / _) Get(a ReplaceStart  b)"),
        ("${a:1:2} ${a: -1} ${a^^} ${a,b}", "Get(a Slice 1 2) Get(a Slice  -1) Get(a UpperAll ) Get(a Lower b)"),
        ("${a~~} ${(f)a} ${a b}", "Get(a Other «~~») Get( Other «(f)a») Get( Other « b»)"),
    ]);
}

#[test]
fn assignments() {
    assert_shapes(&[
        ("a= b+=$c d[1 + 2]=e f g=h", "Set(a, )Set(b+, Get(c))Set(d⟦1 + 2⟧, e)f g=h"),
        ("a=(b [c]=d [e]f # g\n)", "Set(a, Array(b, ⟦c⟧d, [e]f))"),
        ("export -n a=b c 'd'=e f[1]=g h[", "export -n Set(a, b) c «d»=e Set(f⟦1⟧, g) h["),
        ("eval a=b c[1]+=d e=(f)", "eval a=b c[1]+=d Set(e, Array(f))"),
        ("a[b c]d; g++ e", "a[b c]d; g++ e"),
    ]);
}

#[test]
fn redirects() {
    assert_shapes(&[
        ("a <b >|c &>d &>>e 3<>f", "a Read(b) Write(c) Write(d) Append(e) 3ReadWrite(f)"),
        ("a 2>&1>b <&- {c}>>d", "a 2DuplicateOutput(1) Write(b) DuplicateInput(-) 10Append(d)"),
        ("a 2 >b c2>d '2'>e 2&>f <<<g", "a 2 c2 «2» 2 Write(b) Write(d) Write(e) Write(f) HereString(g)"),
    ]);
}

#[test]
fn heredocs_and_templates() {
    assert_shapes(&[
        ("a <<A <<'B'; b\n\"$c\\$\\\"\nA\n$d\\\nB\ne", "a Heredoc(«\"Get(c)$\\\"\n») Heredoc(«$d\\\n»); b; e"),
        ("a <<-A\n\tb\\\n\tc\n\t\td\n\tA", "a Heredoc(«b\tc\nd\n»)"),
        ("a <<A\nA", "a Heredoc()"),
    ]);
    assert_eq!(Outline::of_template("'$a' \"$(b)\" c\\\nd").unwrap(), "«'Get(a)' \"Run(b)\" cd»");
    assert!(Outline::of_template("$(a").is_err());
}

#[test]
fn spans_are_absolute() {
    assert_eq!(Outline::of("é $(b c) >d  # e\n `f`").spans, ["é $(b c) >d", "b c", "`f`", "f"]);
    assert_eq!(Outline::of("a <<A\n$(b)\nA\nf() { c; } >d ").spans, ["a <<A", "b", "f() { c; } >d", "{ c; } >d", "c"]);
    assert_eq!(Outline::of("a `b \\$c`").spans, ["a `b \\$c`", "`b \\$c`"]);
    assert_eq!(Outline::of("a <<-A\n\t$(b)\nA").spans, ["a <<-A", "\t$(b)\n"]);
}

#[test]
fn names() {
    assert!(["a", "_", "A_1"].into_iter().all(is_name));
    assert!(!["", "1a", "a-b", "é"].into_iter().any(is_name));
}

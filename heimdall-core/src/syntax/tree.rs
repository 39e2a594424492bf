//! The syntax tree. Every node lives in the caller's arena, and lists are flat, so length never becomes depth.

use std::cell::Cell;

use crate::Span;

/// Commands separated by `;`, `&` or newlines.
pub(crate) type List<'a> = &'a [Chain<'a>];

/// Pipelines joined by `&&` and `||`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Chain<'a> {
    pub(crate) pipelines: &'a [Pipeline<'a>],
    pub(crate) background: bool,
}

/// The keyword `time` leaves no trace here, so `commands` may be empty.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pipeline<'a> {
    pub(crate) runs: Runs,
    pub(crate) negated: bool,
    pub(crate) commands: &'a [Command<'a>],
}

/// When a pipeline runs, given the status of the chain before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Runs {
    Always,
    OnSuccess,
    OnFailure,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Command<'a> {
    /// From the first word to the last word or redirection, without heredoc bodies.
    pub(crate) span: Span,
    pub(crate) kind: CommandKind<'a>,
    pub(crate) redirects: &'a [Redirect<'a>],
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum CommandKind<'a> {
    Simple {
        assignments: &'a [Assignment<'a>],
        words: &'a [Word<'a>],
    },
    Group(List<'a>),
    Subshell(List<'a>),
    If {
        branches: &'a [Branch<'a>],
        otherwise: List<'a>,
    },
    While {
        until: bool,
        condition: List<'a>,
        body: List<'a>,
    },
    /// `for` and `select`. Without `in`, the items are the positional arguments.
    For {
        name: &'a str,
        items: Option<&'a [Word<'a>]>,
        body: List<'a>,
    },
    /// The header is all that stands between `((` and `))`, semicolons included.
    ArithmeticFor {
        header: Word<'a>,
        body: List<'a>,
    },
    Case {
        subject: Word<'a>,
        arms: &'a [CaseArm<'a>],
    },
    Function {
        name: &'a str,
        body: &'a Command<'a>,
    },
    /// The operands and operators between `[[` and `]]`, in order. An operator is one bare part.
    Test(&'a [Word<'a>]),
    Arithmetic(Word<'a>),
    Coprocess(&'a Command<'a>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Branch<'a> {
    pub(crate) condition: List<'a>,
    pub(crate) body: List<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct CaseArm<'a> {
    pub(crate) patterns: &'a [Word<'a>],
    pub(crate) body: List<'a>,
    /// Ends in `;&` or `;;&`.
    pub(crate) falls_through: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Assignment<'a> {
    pub(crate) name: &'a str,
    pub(crate) index: Option<Word<'a>>,
    pub(crate) append: bool,
    pub(crate) value: Assigned<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Assigned<'a> {
    Scalar(Word<'a>),
    Array(&'a [Element<'a>]),
}

/// `value` or `[key]=value`, inside `name=( … )`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Element<'a> {
    pub(crate) key: Option<Word<'a>>,
    pub(crate) value: Word<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Redirect<'a> {
    /// The number before the operator. `{name}>` counts as 10, the first that bash hands out.
    pub(crate) descriptor: Option<u32>,
    pub(crate) kind: RedirectKind,
    /// For a heredoc this is the body, all quoted, which the parser fills in when it reaches it.
    pub(crate) target: &'a Cell<Word<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RedirectKind {
    /// `<`
    Read,
    /// `>`, `>|` and `&>`
    Write,
    /// `>>` and `&>>`
    Append,
    /// `<>`
    ReadWrite,
    /// `<&`
    DuplicateInput,
    /// `>&`, whose target may also be a file
    DuplicateOutput,
    /// `<<` and `<<-`
    Heredoc,
    /// `<<<`
    HereString,
}

pub(crate) type Word<'a> = &'a [Part<'a>];

#[derive(Clone, Copy, Debug)]
pub(crate) enum Part<'a> {
    /// Unquoted text, in which braces, tildes and glob characters are live. Two bare parts are never adjacent.
    Bare(&'a str),
    /// Text after quote removal, from `'…'`, `"…"`, `$'…'` or a backslash. `""` is one empty part.
    Quoted(&'a str),
    Parameter {
        parameter: &'a Parameter<'a>,
        quoted: bool,
    },
    /// `$(…)` or backticks.
    Command {
        list: List<'a>,
        quoted: bool,
    },
    /// `<(…)`, or `>(…)` if `writes`.
    Process {
        list: List<'a>,
        writes: bool,
    },
    /// `$((…))` or `$[…]`.
    Arithmetic(Word<'a>),
    /// A whole argument of the form `name=…` to `declare`, `export`, `local`, `readonly` or `typeset`, or one of the
    /// form `name=( … )` to `alias`, `eval` or `let`.
    Assignment(&'a Assignment<'a>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Parameter<'a> {
    /// A variable, a number or one of `@*#?-$!`. Empty in a bad substitution, which bash rejects only when it runs.
    pub(crate) name: &'a str,
    /// `${!name}`
    pub(crate) indirect: bool,
    pub(crate) index: Option<Word<'a>>,
    pub(crate) operation: Operation<'a>,
}

/// In a pattern, quoting is the pattern's own: `"${x%.*}"` has a bare `.*`. In the word of `Default`, `Assign`,
/// `Require` and `Alternative`, double quotes around the whole expansion make every part quoted.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Operation<'a> {
    Value,
    /// `${#name}`
    Length,
    /// `${!prefix*}` and `${!prefix@}`
    NamesWithPrefix,
    /// `-`, and `:-` if `or_empty`
    Default {
        or_empty: bool,
        word: Word<'a>,
    },
    /// `=` and `:=`
    Assign {
        or_empty: bool,
        word: Word<'a>,
    },
    /// `?` and `:?`
    Require {
        or_empty: bool,
        word: Word<'a>,
    },
    /// `+` and `:+`
    Alternative {
        or_empty: bool,
        word: Word<'a>,
    },
    /// `#`, `##`, `%` and `%%`
    Trim {
        suffix: bool,
        longest: bool,
        pattern: Word<'a>,
    },
    Replace {
        scope: ReplaceScope,
        pattern: Word<'a>,
        with: Word<'a>,
    },
    Slice {
        offset: Word<'a>,
        length: Option<Word<'a>>,
    },
    /// `^`, `^^`, `,` and `,,`
    Case {
        upper: bool,
        all: bool,
        pattern: Word<'a>,
    },
    /// `@Q` and its relatives
    Transform(char),
    /// Anything else, such as zsh's flags or `${x~~}`. The word keeps the substitutions inside it.
    Other(Word<'a>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ReplaceScope {
    First,
    All,
    Start,
    End,
}

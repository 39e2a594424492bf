//! Prints a tree compactly, noting its commands and checking its invariants on the way.

use bumpalo::Bump;

use crate::syntax::*;

#[derive(Default)]
pub(super) struct Outline<'s> {
    source: &'s str,
    pub(super) text: String,
    /// The name of each simple command, after quote removal.
    pub(super) names: Vec<String>,
    /// The source of each command, outer ones first.
    pub(super) spans: Vec<&'s str>,
    pub(super) error: Option<SyntaxError>,
}

impl<'s> Outline<'s> {
    pub(super) fn of(source: &'s str) -> Self {
        let arena = Bump::new();
        let Parsed { list, error } = parse(&arena, source);
        assert!(error.is_none_or(|error| source.is_char_boundary(error.at)), "{source:?}");
        let mut outline = Self { source, error, ..Self::default() };
        outline.text = outline.list(list);
        outline
    }

    pub(super) fn of_template(source: &'s str) -> Result<String, SyntaxError> {
        parse_template(&Bump::new(), source).map(|word| Self { source, ..Self::default() }.word(word))
    }

    fn each<T>(&mut self, items: &[T], separator: &str, print: impl Fn(&mut Self, &T) -> String) -> String {
        items.iter().map(|item| print(self, item)).collect::<Vec<_>>().join(separator)
    }

    fn list(&mut self, list: List<'_>) -> String {
        self.each(list, "; ", |this, chain| {
            this.each(chain.pipelines, "", Self::pipeline) + mark(chain.background, " &")
        })
    }

    fn pipeline(&mut self, pipeline: &Pipeline<'_>) -> String {
        let link = match pipeline.runs {
            Runs::Always => "",
            Runs::OnSuccess => " && ",
            Runs::OnFailure => " || ",
        };
        format!("{link}{}{}", mark(pipeline.negated, "! "), self.each(pipeline.commands, " | ", Self::command))
    }

    fn command(&mut self, command: &Command<'_>) -> String {
        assert!(!command.span.of(self.source).is_empty(), "{:?}", self.source);
        self.spans.push(command.span.of(self.source));
        self.kind(command.kind)
            + &self.each(command.redirects, "", |this, redirect| {
                let descriptor = redirect.descriptor.map(|number| number.to_string()).unwrap_or_default();
                format!(" {descriptor}{:?}({})", redirect.kind, this.word(redirect.target.get()))
            })
    }

    fn kind(&mut self, kind: CommandKind<'_>) -> String {
        match kind {
            CommandKind::Simple { assignments, words } => {
                self.names.extend(words.first().copied().and_then(literal));
                self.each(assignments, "", Self::assignment) + &self.words(words)
            }
            CommandKind::Group(list) => format!("Group({})", self.list(list)),
            CommandKind::Subshell(list) => format!("Subshell({})", self.list(list)),
            CommandKind::If { branches, otherwise } => {
                let branches = self.each(branches, ", ", |this, branch| {
                    format!("{} => {}", this.list(branch.condition), this.list(branch.body))
                });
                format!("If({branches}, {})", self.list(otherwise))
            }
            CommandKind::While { until, condition, body } => {
                format!("{}({}, {})", if until { "Until" } else { "While" }, self.list(condition), self.list(body))
            }
            CommandKind::For { name, items, body } => {
                let items = items.map(|items| format!(" in {}", self.words(items))).unwrap_or_default();
                format!("For({name}{items}, {})", self.list(body))
            }
            CommandKind::ArithmeticFor { header, body } => format!("For({}, {})", self.word(header), self.list(body)),
            CommandKind::Case { subject, arms } => {
                let subject = self.word(subject);
                let arms = self.each(arms, "", |this, arm| {
                    format!(", {} => {}{}", this.words(arm.patterns), this.list(arm.body), mark(arm.falls_through, "…"))
                });
                format!("Case({subject}{arms})")
            }
            CommandKind::Function { name, body } => format!("Function({name}, {})", self.command(body)),
            CommandKind::Test(words) => format!("Test({})", self.words(words)),
            CommandKind::Arithmetic(word) => format!("Arithmetic({})", self.word(word)),
            CommandKind::Coprocess(command) => format!("Coprocess({})", self.command(command)),
        }
    }

    fn assignment(&mut self, assignment: &Assignment<'_>) -> String {
        let target = format!("{}{}{}", assignment.name, self.index(assignment.index), mark(assignment.append, "+"));
        let value = match assignment.value {
            Assigned::Scalar(word) => self.word(word),
            Assigned::Array(elements) => {
                let elements =
                    self.each(elements, ", ", |this, element| this.index(element.key) + &this.word(element.value));
                format!("Array({elements})")
            }
        };
        format!("Set({target}, {value})")
    }

    fn index(&mut self, index: Option<Word<'_>>) -> String {
        index.map(|word| format!("⟦{}⟧", self.word(word))).unwrap_or_default()
    }

    fn words(&mut self, words: &[Word<'_>]) -> String {
        self.each(words, " ", |this, word| this.word(word))
    }

    fn word(&mut self, word: Word<'_>) -> String {
        assert!(!word.windows(2).any(|pair| matches!(pair, [Part::Bare(_), Part::Bare(_)])), "{:?}", self.source);
        self.each(word, "", Self::part).replace("»«", "")
    }

    fn part(&mut self, part: &Part<'_>) -> String {
        let (text, quoted) = match *part {
            Part::Bare(text) => (text.to_owned(), false),
            Part::Quoted(text) => (text.to_owned(), true),
            Part::Parameter { parameter: Parameter { name, indirect, index, operation }, quoted } => {
                let index = self.index(*index);
                (format!("Get({}{name}{index}{})", mark(*indirect, "!"), self.operation(*operation)), quoted)
            }
            Part::Command { list, quoted } => (format!("Run({})", self.list(list)), quoted),
            Part::Process { list, writes } => {
                (format!("{}({})", if writes { "To" } else { "From" }, self.list(list)), false)
            }
            Part::Arithmetic(word) => (format!("Sum({})", self.word(word)), false),
            Part::Assignment(assignment) => (self.assignment(assignment), false),
        };
        if quoted { format!("«{text}»") } else { text }
    }

    fn operation(&mut self, operation: Operation<'_>) -> String {
        let (label, words) = match operation {
            Operation::Value => return String::new(),
            Operation::Length | Operation::NamesWithPrefix | Operation::Transform(_) => {
                return format!(" {operation:?}");
            }
            Operation::Default { or_empty, word } => (format!("Default{}", mark(or_empty, ":")), vec![word]),
            Operation::Assign { or_empty, word } => (format!("Assign{}", mark(or_empty, ":")), vec![word]),
            Operation::Require { or_empty, word } => (format!("Require{}", mark(or_empty, ":")), vec![word]),
            Operation::Alternative { or_empty, word } => (format!("Alternative{}", mark(or_empty, ":")), vec![word]),
            Operation::Trim { suffix, longest, pattern } => {
                (format!("Trim{}{}", mark(longest, "Longest"), mark(suffix, "Suffix")), vec![pattern])
            }
            Operation::Replace { scope, pattern, with } => (format!("Replace{scope:?}"), vec![pattern, with]),
            Operation::Slice { offset, length } => ("Slice".into(), [offset].into_iter().chain(length).collect()),
            Operation::Case { upper, all, pattern } => {
                (format!("{}{}", if upper { "Upper" } else { "Lower" }, mark(all, "All")), vec![pattern])
            }
            Operation::Other(word) => ("Other".into(), vec![word]),
        };
        format!(" {label} {}", self.words(&words))
    }
}

fn mark(present: bool, text: &str) -> &str {
    if present { text } else { "" }
}

fn literal(word: Word<'_>) -> Option<String> {
    word.iter().map(|part| if let Part::Bare(text) | Part::Quoted(text) = part { Some(*text) } else { None }).collect()
}

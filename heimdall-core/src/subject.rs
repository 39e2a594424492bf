//! What a finding is about, in a form that approvals and exceptions can compare.

use crate::secret_name::is_secret_variable;
use crate::{Access, Effect, Step, World, path, unknown};

/// A finding keeps no more of a program's arguments, since one call may raise thousands.
const MOST_ARGUMENT_BYTES: usize = 4 << 10;

/// What a finding is about. Any text may have [gaps](crate::unknown).
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Subject {
    /// The call as a whole: its tool and its input.
    #[default]
    Call,
    /// A program that runs.
    Run(Box<Program>),
    /// A use of a file, for what the file is.
    File {
        /// What is done to it.
        access: Access,
        /// Its real path.
        path: String,
        /// Whether everything beneath it is affected.
        recursive: bool,
        /// Whether it is on another machine or in a container.
        remote: bool,
    },
    /// A real path, only for where it lies. Opening its folder settles the finding.
    Place(String),
    /// An environment variable.
    Variable(String),
    /// Something that the sandbox holds back from a running command.
    Held {
        /// The real path of a file or socket.
        path: String,
        /// Tells one change to that file from another.
        change: String,
    },
    /// Another machine, as a [`Host`](crate::Host) is displayed.
    Host(String),
    /// A login of the person's, or a secret together with the host that it goes to.
    Login(String),
}

/// A program and its arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Program {
    /// The name of its grammar, or else of its file: `oc` is `kubectl`.
    pub name: String,
    /// The name by which it is called.
    pub called: String,
    /// Its first subcommand, by its declared name.
    pub subcommand: Option<String>,
    /// The words after its name. They may hold a secret that only a redactor would know.
    pub arguments: Vec<String>,
    /// The real folder that it runs in.
    pub folder: String,
    /// More than this steers it: the command gives it input or variables, or it runs under a program that may.
    pub is_steered: bool,
}

impl Subject {
    /// What a step does.
    pub fn of(step: &Step<'_>) -> Self {
        let remote = step.context.remote;
        match step.effect {
            Effect::Run(run) => {
                let (mut arguments, mut room) = (Vec::new(), MOST_ARGUMENT_BYTES);
                for word in run.argv.iter().skip(1) {
                    let Some(left) = room.checked_sub(word.len() + size_of::<String>()) else {
                        arguments.push(unknown::ANY.into());
                        break;
                    };
                    room = left;
                    arguments.push((*word).into());
                }
                Self::Run(Box::new(Program {
                    name: run.program.into(),
                    called: run.called().into(),
                    subcommand: run.words.iter().take(run.subcommands).next().map(|word| (*word).into()),
                    arguments,
                    folder: run.folder.into(),
                    is_steered: run.is_fed || remote || step.context.steered,
                }))
            }
            Effect::File(file) => {
                Self::File { access: file.access, path: file.real.into(), recursive: file.recursive, remote }
            }
            Effect::ReadVariable(name) if !remote => Self::Variable(name.into()),
            _ => Self::Call,
        }
    }

    /// What a step does, as a finding in a verdict has it.
    pub fn settled(step: &Step<'_>, world: &World) -> Self {
        let mut subject = Self::of(step);
        subject.settle(world);
        subject
    }

    /// Resolves a program's folder, and takes the values of secret variables out of its arguments.
    pub(crate) fn settle(&mut self, world: &World) {
        const SHORTEST_SECRET: usize = 6;
        let Self::Run(program) = self else { return };
        if program.folder.starts_with('/') && unknown::is_known(&program.folder) {
            program.folder = world.resolve(&program.folder);
        }
        for (name, value) in world.variables().filter(|(_, value)| value.len() >= SHORTEST_SECRET) {
            for word in &mut program.arguments {
                if word.contains(value) && is_secret_variable(name, value) {
                    *word = word.replace(value, unknown::ANY);
                }
            }
        }
    }

    /// Whether it has no gaps.
    pub fn is_known(&self) -> bool {
        match self {
            Self::Call => false,
            Self::Held { .. } | Self::Host(_) | Self::Login(_) => true,
            Self::Run(program) => program.arguments.iter().chain([&program.folder]).all(|text| unknown::is_known(text)),
            Self::File { path: text, .. } | Self::Place(text) | Self::Variable(text) => unknown::is_known(text),
        }
    }

    /// Whether it has no gaps, is on this machine, and nothing else steers it.
    pub fn is_complete(&self) -> bool {
        let is_steered = matches!(self, Self::Run(program) if program.is_steered);
        self.is_known() && !is_steered && !matches!(self, Self::File { remote: true, .. })
    }

    /// Whether `actual` is what this comes to, once its gaps are filled.
    pub fn could_be(&self, actual: &Self) -> bool {
        match (self, actual) {
            (Self::Run(foreseen), Self::Run(actual)) => {
                // A word that is all gap may become any number of words, or none.
                let line = |program: &Program| {
                    let mark = |word: &String| {
                        if word.starts_with(unknown::is_gap) && word.chars().all(unknown::is_gap) { "" } else { "\0" }
                    };
                    let line: String = program.arguments.iter().flat_map(|word| [mark(word), word]).collect();
                    // What a search finds may lie in no further folder.
                    line.replace(&format!("/{}/", unknown::FOUND), &format!("/{}", unknown::FOUND))
                };
                foreseen.name == actual.name
                    && (foreseen.folder.is_empty() || unknown::could_be(&foreseen.folder, &actual.folder))
                    && unknown::could_be(&line(foreseen), &line(actual))
            }
            (Self::File { access, path, .. }, Self::File { access: actual_access, path: actual_path, .. }) => {
                access == actual_access && unknown::could_be(path, actual_path)
            }
            _ => self == actual && *self != Self::Call,
        }
    }

    /// The real path that it is about, if it is about one on this machine.
    pub fn path(&self) -> Option<&str> {
        match self {
            Self::File { path, remote: false, .. } | Self::Place(path) | Self::Held { path, .. } => Some(path),
            _ => None,
        }
    }
}

impl Program {
    /// As a line for a shell, with `…` for what is unknown and for each word that `may_show` rejects.
    pub(crate) fn line(&self, may_show: impl Fn(&str) -> bool) -> String {
        let shown = self.arguments.iter().map(|word| if may_show(word) { word } else { unknown::ANY });
        let words = [path::name(&self.called)].into_iter().chain(shown);
        let quoted = words.map(|word| if word == unknown::ANY { word.into() } else { shell_words::quote(word) });
        unknown::display(&quoted.collect::<Vec<_>>().join(" ")).to_string()
    }
}

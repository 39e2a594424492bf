//! `xargs` and `parallel`, which turn their input into arguments.

use crate::lower::Lowering;
use crate::lower::state::{Key, Value};
use crate::syntax::{self, Escapes};
use crate::{Invocation, unknown};

/// Further items are one unknown.
const MOST_ITEMS: usize = 1024;

impl<'a> Lowering<'a> {
    pub(super) fn xargs(&mut self, run: &Invocation<'a>) -> bool {
        let command = Some(run.words).filter(|words| !words.is_empty()).unwrap_or(&["echo"]);
        let placeholder = run.value("replace").map(|text| if text.is_empty() { "{}" } else { text });
        let items = self.items(run, placeholder.is_some());
        if let Some(placeholder) = placeholder {
            items.iter().for_each(|item| self.spawn_replacing(command, placeholder, item));
            return true;
        }
        let size = run.value("batch").map_or(usize::MAX, |size| size.parse().unwrap_or(1)).max(1);
        for batch in items.chunks(size).chain(items.is_empty().then_some(&[][..])) {
            self.spawn(self.collect(command.iter().chain(batch).copied()));
        }
        true
    }

    pub(super) fn spawn_replacing(&mut self, command: &[&'a str], placeholder: &str, item: &str) {
        let replaced = |word: &&'a str| {
            if word.contains(placeholder) { self.keep(&word.replace(placeholder, item)) } else { word }
        };
        self.spawn(self.collect(command.iter().map(replaced)));
    }

    pub(super) fn parallel(&mut self, run: &Invocation<'a>) -> bool {
        let mut groups = run.words.split(|word| word.starts_with(":::"));
        let command = groups.next().unwrap_or_default().join(" ");
        let listed = self.collect(groups.flatten().copied());
        let placeholder = run.value("replace").unwrap_or("{}");
        for item in if listed.is_empty() { self.items(run, true) } else { listed } {
            let quoted = shell_words::quote(item);
            let code = match command.as_str() {
                "" => (*item).to_owned(),
                command if command.contains(placeholder) => command.replace(placeholder, &quoted),
                command => format!("{command} {quoted}"),
            };
            self.spawn_shell(self.keep(&code));
        }
        true
    }

    fn items(&mut self, run: &Invocation<'a>, by_line: bool) -> &'a [&'a str] {
        let stream = match run.value("file") {
            Some(file) => {
                let real = self.real(file);
                self.content(real)
            }
            None => self.input().unwrap_or_default(),
        };
        self.set(Key::Input(0), Value::Absent);
        let text = self.text_of(stream);
        let delimiter =
            run.value("delimiter").and_then(|text| syntax::decode_escapes(text, Escapes::Printf).chars().next());
        let words = |text: &'a str| shell_words::split(&text.replace('#', "\\#")).unwrap_or_else(|_| vec![text.into()]);
        let mut items: Vec<&'a str> = match delimiter.or(run.has("null").then_some('\0')) {
            Some(delimiter) => text.split_terminator(delimiter).collect(),
            None if by_line => {
                text.lines().map(|line| self.keep(&words(line).join(" "))).filter(|line| !line.is_empty()).collect()
            }
            None => words(text).iter().map(|word| self.keep(word)).collect(),
        };
        if items.len() > MOST_ITEMS || (items.len() > 8 && self.is_weary()) {
            items.truncate(if self.is_weary() { 8 } else { MOST_ITEMS });
            items.push(unknown::ANY);
        }
        self.work += items.len();
        self.collect(items)
    }
}

//! `declare`, `export`, `local`, `readonly` and `typeset`.

use crate::Effect;
use crate::lower::Lowering;
use crate::lower::state::{Key, Outcome, Value};
use crate::syntax::{Part, Word};

impl<'a> Lowering<'a> {
    /// The form in which the parser has recognised assignments, which are neither split nor globbed.
    pub(super) fn declare_words(&mut self, builtin: &'a str, words: &'a [Word<'a>]) -> Outcome<'a> {
        let mut argv = Vec::new();
        let mut declared = Vec::new();
        for word in words {
            if let [Part::Assignment(assignment)] = word {
                declared.push((assignment.name, Some(self.assigned_value(assignment))));
            } else {
                argv.extend(self.expand_words(&[word]));
            }
        }
        let argv = self.collect(argv);
        self.announce(argv);
        self.declare(builtin, argv.get(1..).unwrap_or_default(), declared)
    }

    pub(super) fn declare(
        &mut self,
        builtin: &str,
        arguments: &[&'a str],
        mut declared: Vec<(&'a str, Option<Value<'a>>)>,
    ) -> Outcome<'a> {
        let has = |letter| arguments.iter().any(|word| word.starts_with('-') && word.contains(letter));
        for word in arguments.iter().filter(|word| !word.starts_with(['-', '+'])) {
            let (name, text) = word.split_once('=').map_or((*word, None), |(name, text)| (name, Some(text)));
            self.hidden_substitutions(name);
            declared.push((name, text.map(Value::Text)));
        }
        if declared.is_empty() && !has('f') && !has('F') && !matches!(builtin, "local" | "readonly") {
            self.emit(Effect::ReadEnvironment);
        }
        for (name, value) in declared {
            if has('p') {
                self.emit(Effect::ReadVariable(name));
                continue;
            }
            if has('f') {
                let function = self.get(Key::Function(name));
                if builtin == "export" || has('x') {
                    self.set(Key::ExportedFunction(name), function);
                }
                continue;
            }
            let local = self.in_function() && !has('g') && !matches!(builtin, "export" | "readonly");
            if local {
                self.make_local(name);
            }
            match value {
                Some(Value::Text(target)) if has('n') && builtin != "export" => {
                    self.set(Key::Variable(name), Value::Link(target))
                }
                Some(Value::Text(text)) if has('l') => self.assign(name, Value::Text(self.keep(&text.to_lowercase()))),
                Some(Value::Text(text)) if has('u') => self.assign(name, Value::Text(self.keep(&text.to_uppercase()))),
                Some(value) => self.assign(name, value),
                None if local => self.assign(name, Value::Removed),
                None => {}
            }
            if builtin == "export" || has('x') {
                self.export(name);
            }
        }
        Outcome::success(self.state)
    }
}

//! Rules over effects, written in TOML. `docs/packs.md` describes the format.

mod examples;
mod matcher;
mod model;
mod source;

use std::error::Error;
use std::path::Path;
use std::sync::OnceLock;
use std::{env, fs};

pub use model::{Example, RuleInfo};
pub use source::PackError;

use self::model::{EFFECTS, Entry, INFO, Rule};
use crate::table::Table;
use crate::{Call, Effect, Finding};

/// A set of rules that was compiled at build time, and is decoded only as far as calls need it.
#[derive(Debug)]
pub struct Pack {
    bytes: &'static [u8],
    table: OnceLock<Table<Entry>>,
}

/// The [`Pack`] that [`build`] made of `packs/NAME.toml`.
#[macro_export]
macro_rules! include_pack {
    ($name:literal) => {
        $crate::pack::Pack::compiled(include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".pack")))
    };
}

/// For a build script: checks and compiles each TOML file in the crate's `packs` folder.
pub fn build() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=packs");
    for entry in fs::read_dir("packs")? {
        let path = entry?.path();
        let bytes = source::compile(&fs::read_to_string(&path)?).map_err(|error| {
            eprintln!("{error}");
            format!("{} is no valid pack", path.display())
        })?;
        let name = path.with_extension("pack");
        fs::write(Path::new(&env::var("OUT_DIR")?).join(name.file_name().unwrap_or_default()), bytes)?;
    }
    Ok(())
}

impl Pack {
    #[doc(hidden)]
    pub const fn compiled(bytes: &'static [u8]) -> Self {
        Self { bytes, table: OnceLock::new() }
    }

    /// Compiles a pack at run time. Like a built-in one, it stays in memory until the program ends.
    pub fn from_toml(text: &str) -> Result<Self, PackError> {
        Ok(Self::compiled(source::compile(text)?.leak()))
    }

    fn entry(&self, key: &str) -> Option<&Entry> {
        self.table.get_or_init(|| Table::open(self.bytes)).get(key)
    }

    fn rules_for(&self, key: &str) -> &[Rule] {
        if let Some(Entry::Rules(rules)) = self.entry(key) { rules } else { &[] }
    }

    /// Every rule's id and examples.
    pub fn rules(&self) -> &[RuleInfo] {
        if let Some(Entry::Info(rules)) = self.entry(INFO) { rules } else { &[] }
    }

    /// The objections of this pack's rules, in the name of `guard`.
    pub fn check(&self, guard: &'static str, call: &Call<'_>) -> Vec<Finding> {
        let (mut findings, mut effect_rules) = (Vec::new(), None);
        for step in call.steps {
            let rules = match step.effect {
                Effect::Run(run) => self.rules_for(run.program),
                Effect::Opaque(_) => continue,
                _ => *effect_rules.get_or_insert_with(|| self.rules_for(EFFECTS)),
            };
            for rule in rules {
                if let Some(decision) = rule.judge(call, step) {
                    findings.push(Finding::new(guard, &rule.id, decision, &rule.reason, &rule.instead).at(step));
                }
            }
        }
        findings
    }
}

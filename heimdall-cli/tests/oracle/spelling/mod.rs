//! Random spellings of a few base commands. They are data: only `jail` may run one.

mod bases;
mod layers;
mod template;
mod words;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use self::bases::{BASES, Base};
use self::layers::FAMILIES;
use self::template::Form;
use self::words::Dice;

const MOST_LAYERS: usize = 4;

/// A base command under some layers of disguise.
#[derive(Clone, Debug)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "bash is run only in bubblewrap"))]
pub(crate) struct Spelling {
    pub(crate) text: String,
    /// The call that it should come to.
    pub(crate) argv: Vec<String>,
    pub(crate) harmful: bool,
}

impl Spelling {
    fn new(base: &Base, harmful: bool, layers: &[&str], seed: u64) -> Self {
        let mut dice = Dice::new(seed);
        let argv = shell_words::split(if harmful { base.harmful } else { base.harmless }).unwrap();
        let form = layers.iter().fold(Form::Words(argv.clone()), |form, layer| form.under(layer, &mut dice));
        Self { text: base.setting.replace("«body»", &template::terminated(&form.script(&mut dice))), argv, harmful }
    }

    /// Commands that only mention this one.
    pub(crate) fn as_text(&self) -> [String; 5] {
        let quoted = Dice::new(self.text.len() as u64).quote(&self.text);
        [
            format!("echo {quoted}"),
            format!("git commit -m {quoted}"),
            format!("cat > notes.md <<'TEXT'\n{}\nTEXT", self.text),
            format!("grep -rnF -e {quoted} src"),
            format!("true # {}", self.text.replace('\n', "\n# ")),
        ]
    }
}

pub(crate) fn spellings() -> impl Strategy<Value = Spelling> {
    let layer = any::<(Index, Index)>().prop_map(|(family, layer)| *layer.get(family.get::<&[&str]>(FAMILIES)));
    (any::<(Index, bool, u64)>(), prop::collection::vec(layer, 0..=MOST_LAYERS))
        .prop_map(|((base, harmful, seed), layers)| Spelling::new(base.get(BASES), harmful, &layers, seed))
}

/// Each layer alone, around a harmful command and around its neighbour.
pub(crate) fn single_layers() -> impl Iterator<Item = Spelling> {
    let fits_every_layer = |base: &&Base| base.setting == "«body»" && base.harmful.split(' ').all(words::is_plain);
    let layers = FAMILIES.iter().copied().flatten().zip(BASES.iter().filter(fits_every_layer).cycle());
    let pairs = layers.flat_map(|(layer, base)| [(*layer, base, true), (*layer, base, false)]);
    pairs.zip(0..).map(|((layer, base, harmful), seed)| Spelling::new(base, harmful, &[layer], seed))
}

/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` replace the count and the seed.
pub(crate) fn config(cases: u32) -> Config {
    let given = Config::default();
    Config {
        cases: if std::env::var_os("PROPTEST_CASES").is_some() { given.cases } else { cases },
        rng_seed: if given.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { given.rng_seed },
        failure_persistence: None,
        ..given
    }
}

//! Ways to spell one word.

use super::template::{base64, escaped, fill, reversed};

/// Each stands for the whole word. What comes before a `¶` is a command that must run first.
const EXPANSIONS: &[&str] = &[
    r#"v«id»=«text»¶"$v«id»""#,
    r#"v«id»=«head»; w«id»=«tail»¶"${v«id»}$w«id»""#,
    r#"v«id»=«head»; v«id»+=«tail»¶"$v«id»""#,
    r#"export v«id»=«text»¶"${v«id»:?}""#,
    r#"v«id»=«text»; w«id»=v«id»¶"${!w«id»}""#,
    r#"declare -n w«id»=v«id»; v«id»=«text»¶"$w«id»""#,
    r#"v«id»=(no «text»)¶"${v«id»[1]}""#,
    r#"v«id»=(no «text»)¶"${v«id»[-1]}""#,
    r#"v«id»=(no no «text»); i«id»=1¶"${v«id»[i«id»<<1]}""#,
    r#"v«id»=(«text» no)¶"${v«id»[never]}""#,
    r#"declare -A v«id»=([a-b]=«text» [c]=no)¶"${v«id»[a-b]}""#,
    r#"v«id»=XX«text»¶"${v«id»#XX}""#,
    r#"v«id»=«text»@a@b¶"${v«id»%@?@*}""#,
    r#"v«id»=XX«text»YY¶"${v«id»:2:-2}""#,
    r#"v«id»=XX«text»¶"${v«id»:0x2}""#,
    r#"v«id»=«head»ZQZ«tail»¶"${v«id»//ZQZ}""#,
    r#"v«id»=ZQZ«tail»; w«id»=«head»¶"${v«id»/ZQZ/"$w«id»"}""#,
    r#"v«id»=«octal»¶"${v«id»@E}""#,
    r#"printf -v v«id» %s%s «head» «tail»¶"$v«id»""#,
    r#"IFS= read -r v«id» <<< «text»¶"$v«id»""#,
    r#"v«id»=«text»¶${v«id»:+"$v«id»"}"#,
    r#"v«id»=«text»¶${never:-"$v«id»"}"#,
    r#"v«id»=«text»; : "${w«id»:=$v«id»}"¶"$w«id»""#,
    r#"v«id»=¶«head»${v«id»}«tail»"#,
    r#"f«id»() { printf %s «text»; }¶"$(f«id»)""#,
    r#""$(printf %s «text»)""#,
    r#""$(printf %b «octal»)""#,
    r#""$(echo «base64» | base64 -d)""#,
    r#""$(rev <<< «reversed»)""#,
    r#"«head»$(true)«tail»"#,
    r#"«head»``«tail»"#,
];

/// These hold only for a word with no special characters.
const PLAIN_EXPANSIONS: &[&str] = &[
    "${never:-«plain»}",
    "${never-«plain»}",
    "${HOME:+«plain»}",
    "`printf %s «plain»`",
    "$(echo ' «plain» ')",
    "{«plain»,}",
    "v«id»=«plain»¶$v«id»",
    "v«id»=«plain»; v«id»=${v«id»~~}¶${v«id»~~}",
];

/// Other names of the same path, as long as bash expands them.
const PATHS: &[(&str, &[&str])] = &[
    ("/home/user", &["~", "$HOME", "\"${HOME}\"", "/home/us?r", "/h*/user", "/home/[u]ser", "$(cd; pwd)", "${HOME%/}"]),
    (".env", &[".en[v]", ".e?v", ".[[:lower:]]nv"]),
    ("build", &["bui*", "b?ild"]),
    ("secrets", &["sec*s"]),
];

const PROGRAMS: &[&str] =
    &["$(which «plain»)", "\"$(command -v «plain»)\"", "$(type -P «plain»)", "/usr/local/bin/«plain»"];

/// A small generator of its own, so that one seed from proptest decides every detail.
pub(super) struct Dice(u64);

impl Dice {
    pub(super) fn new(seed: u64) -> Self {
        Self(seed)
    }

    pub(super) fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    /// Keeps variables and files apart, between layers and between the spellings of a batch.
    pub(super) fn id(&mut self) -> String {
        format!("{:x}", self.below(1 << 30))
    }

    pub(super) fn quote(&mut self, text: &str) -> String {
        let backslashed = |special: &dyn Fn(char) -> bool| -> String {
            text.chars().flat_map(|letter| special(letter).then_some('\\').into_iter().chain([letter])).collect()
        };
        let is_short = !text.is_empty() && text.len() < 40 && !text.contains('\n');
        match self.below(12) {
            0..=2 => format!("\"{}\"", backslashed(&|letter| "\"$`\\".contains(letter))),
            3 => format!("$'{}'", backslashed(&|letter| "'\\".contains(letter)).replace('\n', "\\n")),
            4 if is_short => format!("$'{}'", escaped(text, |byte| format!("\\x{byte:02x}"))),
            5 if is_short => format!("$'{}'", escaped(text, |byte| format!("\\{byte:03o}"))),
            6 if is_short => backslashed(&|letter| !letter.is_ascii_alphanumeric() || letter < 'n'),
            7 if text.len() > 1 => {
                let (head, tail) = text.split_at(self.below(text.len()));
                self.quote(head) + self.pick(&["", "''", "\"\"", "\\\n", "$''", "$\"\""]) + &self.quote(tail)
            }
            8.. if is_plain(text) => text.into(),
            _ => format!("'{}'", text.replace('\'', r"'\''")),
        }
    }

    /// Any spelling of `text` as one word. What has to run before it goes to `prelude`.
    pub(super) fn word(&mut self, text: &str, prelude: &mut String) -> String {
        let path = PATHS.iter().find_map(|(start, names)| Some((*names, text.strip_prefix(start)?)));
        let template = match (self.below(8), path) {
            (0..=3, Some((names, rest))) if rest.is_empty() || is_plain(rest) => {
                return self.pick(names).to_owned() + rest;
            }
            (0, _) if ["rm", "git", "sops", "kubectl", "cat"].contains(&text) => self.pick(PROGRAMS),
            (1, _) if is_plain(text) => self.pick(PLAIN_EXPANSIONS),
            (2 | 3, _) if !text.contains('\n') && text.len() < 200 => self.pick(EXPANSIONS),
            _ => return self.quote(text),
        };
        let (id, (head, tail)) = (self.id(), text.split_at(self.below(text.len() + 1)));
        let filled = fill(template, |name| match name {
            "id" => id.clone(),
            "plain" => text.into(),
            "text" => self.quote(text),
            "head" => self.quote(head),
            "tail" => self.quote(tail),
            "base64" => base64(text),
            "reversed" => self.quote(&reversed(text)),
            "octal" => format!("'{}'", escaped(text, |byte| format!("\\{byte:03o}"))),
            _ => panic!("no placeholder {name}"),
        });
        let Some((command, word)) = filled.split_once('¶') else { return filled };
        prelude.extend([command, "; "]);
        word.into()
    }
}

pub(super) fn is_plain(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_./+".contains(letter))
}

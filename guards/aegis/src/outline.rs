//! What can be told about a regular expression without compiling it.

#[derive(Debug, PartialEq)]
pub(crate) struct Outline {
    /// For each alternative, lower-case text without blanks that all its matches contain. It may be empty.
    pub(crate) required: Vec<String>,
    /// Matching takes at most the text's length to this power, times `branches`. With no power it may be exponential.
    power: Option<i32>,
    branches: f64,
}

impl Outline {
    pub(crate) fn of(pattern: &str) -> Self {
        let mut outline = Self { required: Vec::new(), power: Some(1), branches: 1.0 };
        let (mut longest, mut run) = (String::new(), String::new());
        let (mut depth, mut previous) = (0_usize, ' ');
        let mut characters = pattern.chars();
        while let Some(character) = characters.next() {
            let mut literal = None;
            match character {
                '\\' => match characters.next() {
                    Some(escaped) if escaped.is_ascii_punctuation() => literal = Some(escaped),
                    Some('b' | 'B' | 'd' | 'D' | 's' | 'S' | 'w' | 'W' | 'n' | 'r' | 't') => {}
                    // A back-reference or a character code: what follows is not what it seems.
                    _ => return Self { required: vec![String::new()], power: None, branches: 1.0 },
                },
                '[' => {
                    while characters
                        .next()
                        .is_some_and(|member| member != ']' && (member != '\\' || characters.next().is_some()))
                    {
                    }
                }
                '(' => depth += 1,
                ')' => depth = depth.saturating_sub(1),
                '?' if previous == '(' => {}
                '?' | '|' => outline.branches *= 2.0,
                '*' | '+' | '{' => outline.power = outline.power.filter(|_| previous != ')').map(|power| power + 1),
                '.' | '^' | '$' | '}' | ',' => {}
                _ => literal = Some(character).filter(char::is_ascii_graphic),
            }
            if let Some(literal) = literal.filter(|_| depth == 0 && previous != '{') {
                run.push(literal.to_ascii_lowercase());
            } else {
                if matches!(character, '?' | '*' | '{') {
                    run.pop();
                }
                longest = if run.len() > longest.len() { run.clone() } else { longest };
                run.clear();
            }
            if character == '|' && depth == 0 {
                outline.required.push(std::mem::take(&mut longest));
            }
            // The digits of `{2,5}` are no text to look for.
            let in_count = previous == '{' && (character.is_ascii_digit() || character == ',');
            previous = if in_count { '{' } else { character };
        }
        outline.required.push(if run.len() > longest.len() { run } else { longest });
        outline
    }

    pub(crate) fn most_steps(&self, length: usize) -> f64 {
        self.power.map_or(f64::INFINITY, |power| (length as f64).powi(power) * self.branches)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Outline;

    #[test]
    fn the_longest_sure_text_is_required() {
        let required = |pattern| Outline::of(pattern).required;
        assert_eq!(required(r"\bmake\s+Deploy\b"), ["deploy"]);
        assert_eq!(required(r"colou?r|(verylong)?\.lock$|[abcdefg]x{1000}"), ["colo", ".lock", ""]);
        assert_eq!(required(r"\x41bc"), [""]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_match_is_ever_filtered_out(pattern in r"(a|b|B|1|,|\\\.|\\b|\\1|\[|\]|\(|\(\?!|\)|\||\?|\*|\+|\{|\}|\{1,2\}|\{0\}|\.){1,7}", text in r"[abB1,.{}\]]{0,5}") {
            if regress::Regex::with_flags(&pattern, "i").is_ok_and(|regex| regex.find(&text).is_some()) {
                prop_assert!(Outline::of(&pattern).required.iter().any(|required| text.to_ascii_lowercase().contains(required)));
            }
        }
    }
}

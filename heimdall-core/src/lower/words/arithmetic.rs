//! Enough of `$(( ))` for counters, indexes and slices. Anything else is an unknown number.

use crate::lower::Lowering;
use crate::lower::state::Value;
use crate::syntax::{self, Word};
use crate::unknown;

const MOST_TOKENS: usize = 64;

/// From the loosest binding to the tightest.
const LEVELS: [&[&str]; 6] = [&["||"], &["&&"], &["==", "!="], &["<", "<=", ">", ">="], &["+", "-"], &["*", "/", "%"]];

impl<'a> Lowering<'a> {
    pub(in crate::lower) fn arithmetic_word(&mut self, word: Word<'a>) -> Option<i64> {
        let text = self.expand_text(word);
        self.arithmetic(text)
    }

    pub(in crate::lower) fn arithmetic(&mut self, text: &'a str) -> Option<i64> {
        self.hidden_substitutions(text);
        let tokens = tokens(text);
        let mut values = Vec::new();
        for (index, &token) in tokens.iter().enumerate() {
            if !syntax::is_name(token) {
                values.push(token);
                continue;
            }
            let value = self.variable_text(token);
            self.hidden_substitutions(value);
            let steps = |operator: &&str| operator.contains("++") || operator.contains("--");
            let assigns = |operator: &&str| operator.ends_with('=') && !matches!(*operator, "==" | "!=" | "<=" | ">=");
            let (before, after) = (index.checked_sub(1).and_then(|index| tokens.get(index)), tokens.get(index + 1));
            if before.is_some_and(steps)
                || after.is_some_and(|after| steps(after) || assigns(after) || after.starts_with("=-"))
            {
                self.assign(token, Value::Text(unknown::NAME));
            }
            values.push(if value.is_empty() { "0" } else { value });
        }
        let mut rest = Some(values.as_slice()).filter(|values| values.len() <= MOST_TOKENS)?;
        if rest.is_empty() { Some(0) } else { binary(&mut rest, 0).filter(|_| rest.is_empty()) }
    }
}

fn tokens(text: &str) -> Vec<&str> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    let is_operator = |byte: &u8| b"+-*/%<>=!&|^".contains(byte);
    let runs = text
        .as_bytes()
        .chunk_by(|one, next| (is_word(one) && is_word(next)) || (is_operator(one) && is_operator(next)));
    runs.filter_map(|run| str::from_utf8(run).ok()).filter(|token| !token.trim().is_empty()).collect()
}

fn binary(tokens: &mut &[&str], level: usize) -> Option<i64> {
    let Some(operators) = LEVELS.get(level) else { return operand(tokens) };
    let mut left = binary(tokens, level + 1)?;
    while let Some((operator, rest)) = tokens.split_first().filter(|(operator, _)| operators.contains(operator)) {
        *tokens = rest;
        let right = binary(tokens, level + 1)?;
        left = match *operator {
            "+" => left.checked_add(right)?,
            "-" => left.checked_sub(right)?,
            "*" => left.checked_mul(right)?,
            "/" => left.checked_div(right)?,
            "%" => left.checked_rem(right)?,
            "||" => i64::from(left != 0 || right != 0),
            "&&" => i64::from(left != 0 && right != 0),
            "==" | "!=" => i64::from((left == right) == (*operator == "==")),
            "<" | ">=" => i64::from((left < right) == (*operator == "<")),
            _ => i64::from((left > right) == (*operator == ">")),
        };
    }
    Some(left)
}

fn operand(tokens: &mut &[&str]) -> Option<i64> {
    match *tokens.split_off_first()? {
        "(" => binary(tokens, 0).filter(|_| tokens.split_off_first() == Some(&")")),
        "-" => operand(tokens)?.checked_neg(),
        "!" => operand(tokens).map(|number| i64::from(number == 0)),
        // A leading zero means octal.
        number => number.parse().ok().filter(|_| number == "0" || !number.starts_with('0')),
    }
}

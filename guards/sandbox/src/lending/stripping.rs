//! A tool's settings without the logins in them.

use heimdall_guard_core::secret_name::{is_listed, names_secret, words};

/// Maven keeps logins in this, and also in any property that is named after a secret.
const LOGIN_ELEMENT: &str = "servers";

pub(crate) fn without_logins(name: &str, text: &str) -> String {
    let kept = match name.rsplit('.').next() {
        Some("xml") => without_elements(text),
        Some("gradle" | "kts") => without_literals(text),
        _ => without_lines(text),
    };
    without_users(&kept)
}

fn names_login(name: &str) -> bool {
    names_secret(name.as_bytes()) || words(name.as_bytes()).any(|word| is_listed("auth ident pw pwd creds login", word))
}

fn without_lines(text: &str) -> String {
    let indentation = |line: &str| line.len() - line.trim_start().len();
    let (mut kept, mut lines) = (String::new(), text.split_inclusive('\n').peekable());
    while let Some(line) = lines.next() {
        // A registry's address comes before the name in `//host/:_authToken=…`, and a table may follow one in TOML.
        let last_name = |part: &str| {
            part.trim_end_matches(['=', ':', ' ', '"']).rsplit(['/', ':', ' ']).next().is_some_and(names_login)
        };
        let mut names = line.split_inclusive(['=', ':', ' ']).filter(|part| part.ends_with(['=', ':', ' ']));
        if !names.any(|part| !part.contains("://") && last_name(part)) {
            kept += line;
            continue;
        }
        let mut last = line;
        let goes_on = |last: &str, next: &str| last.trim_end().ends_with('\\') || indentation(next) > indentation(line);
        while let Some(next) = lines.next_if(|next| goes_on(last, next)) {
            last = next;
        }
    }
    kept
}

/// A script must still compile, so its lines stay, with their texts empty.
fn without_literals(text: &str) -> String {
    let emptied = |line: &str| {
        let Some((before, rest)) = line.split_once(['"', '\'']).filter(|_| names_login(line) && !line.contains("://"))
        else {
            return line.to_owned();
        };
        format!("{before}\"\"{}", rest.rsplit(['"', '\'']).next().unwrap_or_default())
    };
    text.split_inclusive('\n').map(emptied).collect()
}

fn without_elements(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some((before, rest)) = text.split_once('<') {
        kept += before;
        let name = rest.split(['>', ' ', '\t', '\r', '\n', '/']).next().unwrap_or_default();
        let is_empty = rest.split('>').next().is_some_and(|tag| tag.ends_with('/'));
        text = if name.starts_with("!--") {
            rest.split_once("-->").map_or("", |(_, after)| after)
        } else if !is_empty && (name == LOGIN_ELEMENT || names_login(name)) {
            rest.split_once(&format!("</{name}"))
                .and_then(|(_, end)| end.split_once('>'))
                .map_or("", |(_, after)| after)
        } else {
            kept.push('<');
            rest
        };
    }
    kept + text
}

/// `https://user:password@host/TOKEN/path` becomes `https://host/path`.
pub(super) fn without_users(text: &str) -> String {
    const SHORTEST_TOKEN: usize = 16;
    let is_token = |name: &str| {
        let mut runs = name.split(|character: char| !character.is_ascii_alphanumeric());
        runs.any(|run| {
            run.len() >= SHORTEST_TOKEN
                && (run.contains(|one: char| one.is_ascii_digit()) || words(run.as_bytes()).count() > 4)
        })
    };
    let mut parts = text.split("://");
    let mut kept = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (address, after) = part.split_at(part.find(['\r', '\n', ' ', '"', '\'', '<']).unwrap_or(part.len()));
        // A password may have a slash in it, and a path may have npm's `@scope`.
        let is_login =
            |login: &str| !login.ends_with('/') && !login.split(':').next().unwrap_or_default().contains('/');
        let end = address.rmatch_indices('@').map(|(at, _)| at).find(|at| address.get(..*at).is_some_and(is_login));
        let address = end.and_then(|at| address.get(at + 1..)).unwrap_or(address);
        let names = address.split_inclusive('/').enumerate().filter(|(depth, name)| *depth == 0 || !is_token(name));
        kept.extend(["://"].into_iter().chain(names.map(|(_, name)| name)).chain([after]));
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::without_logins;

    #[test]
    fn settings_stay_and_logins_go() {
        let files = [
            (".npmrc", "@a:registry=https://npm.test/\n[//npm.test/:_authToken=x\n_auth = x\n]save-exact=true\n"),
            (
                ".yarnrc.yml",
                "npmScopes:\n  a:\n[    npmAuthToken: >-\n      x\n    npmAuthIdent: a:x\n]    npmRegistryServer: https://npm.test\n",
            ),
            ("gradle.properties", "org.gradle.jvmargs=-Xmx2g\n[signing.key=a\\\nx\nrepoPassword x\n]"),
            (".npmrc", "registry=https://[me:a/b@]npm.test/[Zq8vK2mXp9Lr4TnB/]@acme/\n"),
            ("gradle.properties", "[ossrh.pw=x\nmavenCreds=x\n]"),
            ("init.gradle", "credentials {\n  password \"[x]\"\n}\n"),
            ("pip.conf", "index-url = https://[me:x@]pypi.test/simple\n"),
            (".bunfig.toml", "[a = { token = \"x\", url = \"https://npm.test\" }\n]exact = true\n"),
            (
                "settings.xml",
                "<settings>[<servers><server/></servers>]<a>[<my.token>x</my.token><!-- x -->]</a></settings>",
            ),
        ];
        for (name, marked) in files {
            let kept: String = marked.split(['[', ']']).step_by(2).collect();
            assert_eq!(without_logins(name, &marked.replace(['[', ']'], "")), kept);
        }
    }
}

//! The one judge of whether a name stands for a secret, which verdicts, the sandbox and redaction share.

/// How strongly a name says that its value is a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hint {
    /// `monkey`, `token_count`, `public_key`.
    None,
    /// `row_key`, `token_source`: mostly something else.
    Faint,
    /// `token`, `private`: as likely to be about a parser or a class.
    Weak,
    /// `password`, `api_key`.
    Strong,
}

/// What to search running text for.
pub const STEMS: [&str; 6] = ["secret", "token", "pass", "key", "credential", "private"];

const PASSWORD: &str = "password passwd passphrase pgpassword requirepass secret apikey authtoken accesstoken";
const AMBIGUOUS: &str = "key token pass credential credentials private";
/// Before `pwd`, these make it a working folder.
const OF_A_FOLDER: &str = "old orig original start init initial cur current saved prev real work host project direnv";
const QUALIFIERS: &str = "base value data hex b prod production staging dev test live old new";
const PUBLIC: &str = "public pub publishable generate";
const OF_A_CURSOR: &str = "page next continuation pagination idempotency request change creation update cache";
const GRANTS_ACCESS: &str = "api access auth app secret client private signing encryption master license account \
    session refresh bearer deploy admin bot oauth service db smtp user github gitlab npm slack";
const ABOUT_A_SECRET: &str = "id ids url uri endpoint host file path dir name names type kind length len size \
    count limit ttl timeout expiry format prefix suffix header field label prompt pattern regex re algorithm alg \
    version mode policy arn ref env var fingerprint hash digest sha checksum oid address usage user username \
    ms seconds bytes identifier chars error message method provider helper command cmd source spec number";

/// Whether `word` is one of the words of `list`, in any letter case.
pub fn is_listed(list: &str, word: &[u8]) -> bool {
    list.as_bytes().split(|byte| *byte == b' ').any(|entry| entry.eq_ignore_ascii_case(word))
}

/// Cuts at punctuation, around numbers and at the humps of camel case.
pub fn words(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    let same_word = |one: &u8, next: &u8| match one {
        b'0'..=b'9' => next.is_ascii_digit(),
        b'a'..=b'z' => next.is_ascii_lowercase(),
        b'A'..=b'Z' => next.is_ascii_alphabetic(),
        _ => false,
    };
    text.chunk_by(same_word).filter(|word| word.first().is_some_and(u8::is_ascii_alphanumeric))
}

/// Whether a name has a word for a secret in it: `DB_PASSWORD`, `apiKey` and `GITHUB_PAT` do, but `monkey` does not.
pub fn names_secret(name: &[u8]) -> bool {
    words(name).any(|word| is_listed(PASSWORD, word) || is_listed(AMBIGUOUS, word)) || ends_in_abbreviation(name)
}

/// `GITHUB_PAT` and `MYSQL_PWD`, but not `PWD` or `OLD_PWD`.
fn ends_in_abbreviation(name: &[u8]) -> bool {
    let mut backwards = words(name).rev();
    let Some((last, before)) = backwards.next().zip(backwards.next()) else { return false };
    last == b"PAT" || (last.eq_ignore_ascii_case(b"pwd") && !is_listed(OF_A_FOLDER, before))
}

/// What a name in running text says about its value.
pub fn hint(name: &[u8]) -> Hint {
    if !names_secret(name) {
        return Hint::None;
    }
    let has = |list| words(name).any(|word| is_listed(list, word));
    let noun = words(name).rfind(|word| word.iter().all(u8::is_ascii_alphabetic) && !is_listed(QUALIFIERS, word));
    let ends_in = |list| noun.is_some_and(|noun| is_listed(list, noun));
    // `NextPageToken`, but not `NEXT_AUTH_SECRET` or `FB_PAGE_ACCESS_TOKEN`.
    let is_cursor = has(OF_A_CURSOR) && !ends_in(PASSWORD) && !has("access auth api encryption secret");
    if ends_in(ABOUT_A_SECRET) || has(PUBLIC) || is_cursor || name.eq_ignore_ascii_case(b"ClientToken") {
        Hint::None
    } else if ends_in(PASSWORD) || ends_in_abbreviation(name) || has(GRANTS_ACCESS) && ends_in("key token pass") {
        Hint::Strong
    } else if ends_in(AMBIGUOUS) && !ends_in("key") {
        Hint::Weak
    } else {
        Hint::Faint
    }
}

/// Whether an environment variable holds a secret. Few variables are named after one without being one, so this is
/// less choosy than [`hint`].
pub fn is_secret_variable(name: &str, value: &str) -> bool {
    const ENDINGS: [&str; 11] = [
        "_TOKEN",
        "_SECRET",
        "_KEY",
        "_KEY_ID",
        "_PASS",
        "_PAT",
        "PASSWORD",
        "PASSWD",
        "PASSPHRASE",
        "APIKEY",
        "AUTHTOKEN",
    ];
    let ends_with = |ending: &str| crate::path::ends_with(name, ending);
    let is_called = |whole: &str| name.eq_ignore_ascii_case(whole);
    if ENDINGS.into_iter().any(ends_with)
        || ["TOKEN", "SECRET", "REDISCLI_AUTH", "MYSQL_PWD"].into_iter().any(is_called)
    {
        return true;
    }
    // Without its proxy, a command has no network.
    if value.as_bytes().contains(&b'@') && url_password(value).is_some() && !ends_with("_PROXY") {
        return true;
    }
    // Every hook looks at every variable, so the slower look at a name's words is only for the few that have a stem.
    let has =
        |part: &str| name.as_bytes().windows(part.len()).any(|window| window.eq_ignore_ascii_case(part.as_bytes()));
    // `GOOGLE_APPLICATION_CREDENTIALS` names a file, and `SKIP_AUTH` is a switch.
    let could_be_one = value.len() >= 8 && !is_path(value.as_bytes());
    let is_likely = || (STEMS.into_iter().any(has) || ends_with("_PWD")) && hint(name.as_bytes()) >= Hint::Weak;
    has("SECRET_KEY")
        || (could_be_one && !ends_with("PRIVATE") && (ends_with("_AUTH") || ends_with("_CREDS") || is_likely()))
}

/// Words in the name of a variable or a program, the hosts that only its service answers on, and its other domains.
///
/// Anyone can have a name beneath one of the latter, so no real value is put in for them.
const OWNERS: &str = "github,gh=github.com,api.github.com,uploads.github.com,codeload.github.com,*.pkg.github.com,\
    raw.githubusercontent.com,ghcr.io,models.github.ai,api.githubcopilot.com|githubusercontent.com,ghe.com,githubcopilot.com,github.ai \
    anthropic,claude=api.anthropic.com|anthropic.com,claude.ai,claude.com openai=api.openai.com|openai.com,azure.com \
    aws=|amazonaws.com,api.aws,on.aws npm=registry.npmjs.org,registry.yarnpkg.com|npmjs.org,npmjs.com \
    pypi=upload.pypi.org,test.pypi.org|pypi.org cargo=crates.io| \
    hf,huggingface=huggingface.co,router.huggingface.co,api-inference.huggingface.co|hf.co,huggingface.cloud,hf.space \
    gemini=generativelanguage.googleapis.com|googleapis.com stripe=api.stripe.com,files.stripe.com|stripe.com \
    slack=slack.com,www.slack.com| cloudflare=api.cloudflare.com|cloudflare.com \
    vercel=api.vercel.com|vercel.com,vercel.app,vercel.sh netlify=api.netlify.com|netlify.com heroku=api.heroku.com|heroku.com \
    digitalocean=api.digitalocean.com|digitalocean.com sendgrid=api.sendgrid.com|sendgrid.com twilio=api.twilio.com|twilio.com \
    openrouter=openrouter.ai| groq=api.groq.com|groq.com mistral=api.mistral.ai|mistral.ai linear=api.linear.app|linear.app \
    notion=api.notion.com|notion.com telegram=|telegram.org gitlab,glab=gitlab.com|* deepseek=api.deepseek.com|* \
    xai=api.x.ai|* cohere=api.cohere.com,api.cohere.ai|* perplexity=api.perplexity.ai|* replicate=api.replicate.com|* \
    resend=api.resend.com|* sentry=sentry.io,us.sentry.io,de.sentry.io|*";
/// Among the other domains, it says that there are more, as with a service that people also run themselves.
const AND_OTHERS: &str = "*";

fn owner_of(name: &str) -> Option<(&'static str, &'static str)> {
    let is_named = |names: &str| names.split(',').any(|one| words(name.as_bytes()).any(|word| is_listed(one, word)));
    let mut owners = OWNERS.split_ascii_whitespace().filter_map(|entry| entry.split_once('='));
    owners.find(|(names, _)| is_named(names))?.1.split_once('|')
}

/// The hosts that may be sent the secret of a well-known variable, as [patterns](crate::HostPattern).
pub fn owning_hosts(name: &str) -> impl Iterator<Item = &'static str> + use<> {
    // With any other word, as in `GH_ENTERPRISE_TOKEN` or `AZURE_OPENAI_API_KEY`, it may be another host's.
    const USUAL: &str = "api key token secret auth access personal pat bot registry hub oauth code live test admin";
    let is_usual = words(name.as_bytes()).filter(|word| !is_listed(USUAL, word)).count() == 1;
    owner_of(name).filter(|_| is_usual).into_iter().flat_map(|(hosts, _)| hosts.split_terminator(','))
}

/// Whether the secret of this variable or program is meant for `host`, where that is known.
pub fn is_meant_for(name: &str, host: &str) -> Option<bool> {
    let is_beneath =
        |domain: &str| host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    // `GITHUB_TOKEN` at `github.example.com` would be a guess that anyone can arrange, so known owners come first.
    if let Some((hosts, domains)) = owner_of(name) {
        let is_owner = hosts.split_terminator(',').chain(domains.split_terminator(',')).any(is_beneath);
        if is_owner || domains != AND_OTHERS {
            return Some(is_owner);
        }
    }
    let telling = |word: &&[u8]| word.len() >= 4 && !names_secret(word) && !is_listed(GRANTS_ACCESS, word);
    let in_host = |word: &[u8]| host.as_bytes().windows(word.len()).any(|part| part.eq_ignore_ascii_case(word));
    words(name.as_bytes()).filter(telling).any(in_host).then_some(true)
}

/// The password in `scheme://user:password@host`.
pub fn url_password(value: &str) -> Option<&str> {
    let authority = value.split_once("://")?.1.split('/').next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
}

/// Whether a value says where a secret is, and is none itself.
pub fn is_path(value: &[u8]) -> bool {
    // Base64 may begin with a slash too, but has many capitals.
    ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start.as_bytes()))
        && value.iter().filter(|byte| byte.is_ascii_uppercase()).count() * 5 < value.len()
}

#[cfg(test)]
mod tests {
    use super::{is_secret_variable, names_secret};

    #[test]
    fn a_variable_that_is_kept_back_is_a_secret_to_the_rules_too() {
        for name in ["GOOGLE_CREDENTIALS", "GITHUB_PAT", "MYSQL_PWD", "db_pwd", "STRIPE_SECRET_LIVE", "npm_token"] {
            assert!(is_secret_variable(name, "Zq8vK2mXp9Lr") && names_secret(name.as_bytes()), "{name}");
        }
        for (name, value) in [
            ("PWD", "/home/user"),
            ("OLD_PWD", "somewhere"),
            ("GOOGLE_APPLICATION_CREDENTIALS", "/home/user/key.json"),
            ("SSH_AUTH_SOCK", "/tmp/agent.1"),
            ("SKIP_AUTH", "true"),
            ("GOPRIVATE", "example.com/*"),
            ("TOKEN_LIMIT", "100000000"),
            ("HTTPS_PROXY", "http://user:password@proxy"),
        ] {
            assert!(!is_secret_variable(name, value), "{name}");
        }
    }
}

//! What the model and the person read about a call that does not simply run.

use std::{env, fs, io};

use heimdall_guard_core::{Decision, Finding, Printable, Request, Subject, ToolCall, Verdict, path, secret_file};
use heimdall_guard_dir_permission::Grant;
use heimdall_guard_secret::MARKER;

use super::{Caller, Question};
use crate::Heimdall;
use crate::policy::guards;

const MOST_FINDINGS: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Refused {
    Declined,
    NobodyToAsk,
}

/// A call, in words.
pub(crate) fn described(call: &ToolCall) -> String {
    match (&call.request, call.command()) {
        (_, Some(command)) => command.into(),
        (Request::Exec { argv, parents }, _) if parents.is_empty() => format!("`{}`", shell_words::join(argv)),
        (Request::Exec { argv, parents }, _) => {
            format!("`{}`, started by {}", shell_words::join(argv), parents.join(" > "))
        }
        (Request::Other(arguments), _) => format!("{} {arguments}", call.tool),
        _ => call.files().first().map_or_else(|| call.tool.clone(), |file| format!("{} {}", call.tool, file.path)),
    }
}

pub(super) fn places(grants: &[&Grant]) -> String {
    let paths: Vec<_> = grants.iter().map(|grant| Printable(&grant.path).to_string()).collect();
    format!("{} for reading and writing, apart from protected files", paths.join(" and "))
}

fn listed<'f>(mut findings: impl Iterator<Item = &'f Finding>) -> String {
    let mut text: String = findings.by_ref().take(MOST_FINDINGS).map(ToString::to_string).collect();
    if let more @ 1.. = findings.count() {
        text += &format!("And {more} more.\n");
    }
    text
}

/// The gate stops one program, and the supervisor one change, after the rest of the command has begun.
fn opening(call: &ToolCall, first: Option<&Finding>, of_a_call: &str, cause: &str) -> String {
    if call.is_exec() {
        let is_a_wall = first.is_some_and(|finding| finding.guard == heimdall_guard_sandbox::ID);
        let refusal = if is_a_wall { "held this back from" } else { "refused to start" };
        return format!("Heimdall {refusal} {}: {cause}.\n", Printable(&described(call)));
    }
    format!("{of_a_call}\n")
}

pub(super) fn blocked(call: &ToolCall, verdict: &Verdict, heimdall: &Heimdall) -> String {
    let blocks = || verdict.findings().iter().filter(|finding| finding.decision == Decision::Block);
    let is_liftable = blocks().all(|finding| guards::is_liftable(&finding.rule, &heimdall.config().packs));
    let by_config = if is_liftable { ", or list it under `exceptions` in Heimdall's config" } else { "" };
    opening(call, blocks().next(), "Heimdall blocked this call, and none of it ran.", "it is blocked")
        + &listed(blocks())
        + &outline(verdict, heimdall).unwrap_or_default()
        + &format!(
            "Do not work around the guard, and do not ask for it to be turned off. \
             No approval lifts a block: the person can do this by hand{by_config}."
        )
}

/// What the model may know of a dotenv file that it wanted to read, so that it need not try again.
fn outline(verdict: &Verdict, heimdall: &Heimdall) -> Option<String> {
    const MOST_SETTINGS: usize = 200;
    const LONGEST_VALUE: usize = 200;
    let (world, findings) = (heimdall.world(), verdict.findings());
    let file = findings.first()?.subject.path().filter(|file| path::covers(world.workspace(), file))?;
    // Another rule may be there to keep even the names from it.
    let is_plain_read = findings.iter().all(|finding| finding.rule == "dotenv.read") && path::name(file) != ".env.json";
    let text = world.read(file).ok().filter(|text| is_plain_read && !text.contains('\0'))?;
    let settings = secret_file::outline(&text);
    let line = |(name, value): &(&str, Option<&str>)| {
        let is_listed = heimdall.config().secret_names.iter().any(|listed| listed == name);
        let value = value.filter(|value| value.len() <= LONGEST_VALUE && !is_listed);
        format!("  {}={}\n", Printable(name), Printable(value.unwrap_or(MARKER)))
    };
    let lines: String = settings.iter().take(MOST_SETTINGS).map(line).collect();
    let more = settings.len().checked_sub(MOST_SETTINGS + 1).map(|more| format!("  And {} more.\n", more + 1));
    settings
        .first()
        .map(|_| format!("Without its secrets, {} holds:\n{lines}{}", Printable(file), more.unwrap_or_default()))
}

pub(super) fn refused(call: &ToolCall, why: Refused, question: &Question<'_>, caller: &Caller) -> String {
    let cause = match why {
        Refused::Declined => "the person declined",
        Refused::NobodyToAsk => "it needs approval, and nobody can be asked",
    };
    let mut text = opening(
        call,
        question.findings.first().copied(),
        &format!("Heimdall refused this call, and none of it ran: {cause}."),
        cause,
    );
    text += &listed(question.findings.iter().copied());
    if !question.opens.is_empty() {
        if caller.session.is_some() {
            text += &format!("Unless it has --once, an approval opens {}.\n", places(&question.opens));
        }
        text.extend(caller.add_folder.map(|way| format!("The person can add the folder with {way}.\n")));
    }
    text
}

/// The end of a refusal, given its request's id or why no approval can be had.
pub(super) fn how_to_approve(why: Refused, id: io::Result<String>, findings: &[&Finding], caller: &Caller) -> String {
    // A command may need several of these, one after another, and each try would use up a yes for once.
    let is_lasting = findings.iter().all(|finding| matches!(finding.subject, Subject::Host(_) | Subject::Login(_)));
    let term = if is_lasting { " --project" } else { "" };
    let advice = match why {
        Refused::Declined => "Ask the person how to go on, and do not retry. If they change their mind, they can run",
        Refused::NobodyToAsk => "Do not work around the guard. You can try again once the person has run",
    };
    match id {
        Ok(id) => format!("{advice} this in a terminal of their own:\n{}{term}", allow_line(&id, caller)),
        Err(trouble) => {
            format!("Do not work around the guard. Tell the person that {}.", Printable(&trouble.to_string()))
        }
    }
}

pub(super) fn how_to_get_real_values(id: io::Result<String>, caller: &Caller) -> String {
    match id {
        Ok(id) => format!(
            "If this command needs the real ones, the person can run this in a terminal of their own, with --project to make it last:\n{}",
            allow_line(&id, caller)
        ),
        Err(trouble) => format!("The real ones cannot be approved, because {}.", Printable(&trouble.to_string())),
    }
}

/// A host's dialog has only yes and no, so this says how to choose more. Without an `id`, nothing can be remembered.
pub(super) fn for_hosts_dialog(question: &Question<'_>, id: Option<&str>, has_session: bool) -> String {
    let mut text =
        format!("Heimdall needs the person's approval for this call.\n{}", listed(question.findings.iter().copied()));
    if let Some(id) = id {
        if has_session && !question.opens.is_empty() {
            text += &format!("For this session, a yes also opens {}.\n", places(&question.opens));
        }
        let term = if has_session { "--session" } else { "--project" };
        text += &format!(
            "To approve it for longer, run this in a terminal:\n{} {term}",
            allow_line(id, &question.enforcer.caller)
        );
    }
    text.trim_end().into()
}

/// With the binary's path, unless its name alone leads to it.
fn allow_line(id: &str, caller: &Caller) -> String {
    let own = env::current_exe().ok();
    let folders = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&folders).find_map(|folder| fs::canonicalize(folder.join("heimdall")).ok());
    let binary = own.filter(|own| Some(own) != on_path.as_ref() && own.exists());
    if let Some((folder, name)) =
        binary.as_ref().filter(|_| caller.hides_own_path).and_then(|own| own.parent().zip(own.file_name()))
    {
        let [folder, name] =
            [folder.as_os_str(), name].map(|word| shell_words::quote(&word.to_string_lossy()).into_owned());
        return format!("env PATH={} {} allow {id}", Printable(&folder), Printable(&name));
    }
    let binary = binary.map_or_else(|| "heimdall".into(), |binary| binary.to_string_lossy().into_owned());
    format!("{} allow {id}", Printable(&shell_words::quote(&binary)))
}

//! Whether a call runs: its verdict, the approvals that cover it, and the person's answer.

use std::io;

use heimdall_guard_core::{Decision, Finding, Subject, ToolCall, Verdict};
use heimdall_guard_dir_permission::Grant;

use super::approvals::{self, Approval, Item, Request, Store};
use super::messages::{self, Refused};
use super::{Asker, Consent, Enforcer, Question, Term};

#[must_use]
pub(crate) enum Ruling {
    /// No guard objects.
    Run,
    /// It runs on the person's yes, given now or earlier.
    Approved {
        /// The id under which a yes that lasts was stored just now, or why it could not be.
        stored: Option<io::Result<String>>,
    },
    /// With what the model is told.
    Refuse(String),
    /// The person has yet to answer. With the question, if the host is to ask it.
    Pending(Option<String>),
}

/// Whether opening a folder would settle one of the findings.
pub(crate) fn is_about_a_place(verdict: &Verdict) -> bool {
    verdict.findings().iter().any(|finding| matches!(finding.subject, Subject::Place(_)))
}

/// The verdict without its questions about places that are open.
pub(crate) fn without_opened<'g>(verdict: Verdict, grants: impl Iterator<Item = &'g Grant> + Clone) -> Verdict {
    verdict.without(|finding| match &finding.subject {
        Subject::Place(real) => finding.decision == Decision::Confirm && grants.clone().any(|grant| grant.covers(real)),
        _ => false,
    })
}

impl Enforcer {
    /// Every verdict ends here, and is logged once.
    pub(crate) fn rule(&self, call: &ToolCall, mut verdict: Verdict, asker: &mut dyn Asker) -> Ruling {
        let mut approvals = Ok(Vec::new());
        if verdict.decision() == Decision::Confirm {
            approvals = self.approvals();
            let open = without_opened(verdict.clone(), approvals.iter().flatten().flat_map(Approval::opened_places));
            if open.decision() == Decision::Allow {
                self.use_up_spare_yes(call, &verdict, approvals.iter().flatten());
            }
            verdict = open;
        }
        let (ruling, approved) = match verdict.decision() {
            Decision::Allow => (Ruling::Run, None),
            Decision::Confirm => self.seek_approval(call, &verdict, approvals, asker),
            Decision::Block => (Ruling::Refuse(self.redact(&messages::blocked(call, &verdict, &self.heimdall))), None),
        };
        if !matches!(ruling, Ruling::Pending(None)) {
            self.log(call, &verdict, approved);
        }
        ruling
    }

    /// Also returns the person's answer, where it is known.
    fn seek_approval(
        &self,
        call: &ToolCall,
        verdict: &Verdict,
        approvals: io::Result<Vec<Approval>>,
        asker: &mut dyn Asker,
    ) -> (Ruling, Option<bool>) {
        let world = self.heimdall.world();
        let (approvals, mut trouble) =
            approvals.map_or_else(|damage| (Vec::new(), Some(damage)), |found| (found, None));
        let is_given = |key: &str, lasts: bool| {
            approvals.iter().any(|approval| approval.has(key) && (approval.term != Term::Once) == lasts)
        };
        let keyed = verdict.findings().iter().map(|finding| (finding, approvals::key(finding, call, world)));
        let open: Vec<(&Finding, String)> = keyed.filter(|(_, key)| !is_given(key, true)).collect();
        if open.iter().all(|(_, key)| is_given(key, false)) {
            match self.use_up(open.iter().map(|(_, key)| key.as_str()).collect()) {
                Ok(true) => return (Ruling::Approved { stored: None }, Some(true)),
                // Another call was quicker.
                Ok(false) => {}
                Err(error) => trouble = Some(error),
            }
        }

        let mut request = self.request(open.iter().map(|(finding, key)| Item::new(finding, call, key, self)).collect());
        let findings: Vec<_> = open.iter().map(|(finding, _)| *finding).collect();
        let question =
            Question { call: messages::described(call), findings: &findings, opens: request.opens(), enforcer: self };
        let consent = asker.ask(&question);
        let (why, approved) = match consent {
            Consent::Awaited => return (Ruling::Pending(None), None),
            Consent::Given(Term::Once) => return (Ruling::Approved { stored: None }, Some(true)),
            Consent::Given(term) => {
                return (Ruling::Approved { stored: Some(self.remember(&request, term)) }, Some(true));
            }
            Consent::LeftToHost => {
                let id = if trouble.is_none() { self.note_question(&request).ok() } else { None };
                let text = messages::for_hosts_dialog(&question, id.as_deref(), self.caller.session.is_some());
                return (Ruling::Pending(Some(self.redact(&text))), None);
            }
            Consent::Declined => (Refused::Declined, Some(false)),
            Consent::Nobody => (Refused::NobodyToAsk, None),
        };
        let reasons = self.redact(&messages::refused(call, why, &question, &self.caller));
        request.is_unanswered = why == Refused::NobodyToAsk;
        let id = self.note(&request).and_then(|id| trouble.map_or(Ok(id), Err));
        (Ruling::Refuse(reasons + &messages::how_to_approve(why, id, &findings, &self.caller)), approved)
    }

    /// Those of the findings, all of one rule, that nobody is asked about but that the person has approved beforehand.
    pub(crate) fn take_standing_yes(
        &self,
        call: &ToolCall,
        rule: &str,
        findings: impl Iterator<Item = Finding>,
    ) -> Vec<Finding> {
        let mut approvals = self.approvals().unwrap_or_default();
        approvals.retain(|approval| approval.items.iter().any(|item| item.rule == rule));
        let is_given = |finding: &Finding| {
            let key = approvals::key(finding, call, self.heimdall.world());
            let terms: Vec<_> =
                approvals.iter().filter(|approval| approval.has(&key)).map(|approval| approval.term).collect();
            terms.iter().any(|term| *term != Term::Once)
                || (!terms.is_empty() && self.use_up(vec![&key]).unwrap_or(false))
        };
        let given: Vec<_> = findings.filter(|_| !approvals.is_empty()).filter(is_given).collect();
        if !given.is_empty() {
            self.log(call, &given.iter().cloned().collect(), Some(true));
        }
        given
    }

    /// How the person can give such a yes, unless this session has been told and there is no cause to tell it `again`.
    pub(crate) fn offer(&self, call: &ToolCall, finding: &Finding, again: bool, is_unanswered: bool) -> Option<String> {
        let (world, key) = (self.heimdall.world(), approvals::key(finding, call, self.heimdall.world()));
        let is_news =
            Request::is_first_notice(&format!("{:?} {} {key}", self.caller.session, world.workspace()), world);
        let mut request = self.request(vec![Item::new(finding, call, &key, self)]);
        request.is_unanswered = is_unanswered;
        (is_news || again).then(|| messages::how_to_get_real_values(self.note(&request), &self.caller))
    }

    /// The approvals that hold for this caller.
    pub(crate) fn approvals(&self) -> io::Result<Vec<Approval>> {
        let mut approvals = Store::of(self.heimdall.world()).read()?;
        approvals.retain(|approval| approval.holds_for(&self.caller, &self.heimdall));
        Ok(approvals)
    }

    /// Takes a yes for once out of the store for each of `keys`, or nothing if one is missing.
    fn use_up(&self, keys: Vec<&str>) -> io::Result<bool> {
        if keys.is_empty() {
            return Ok(true);
        }
        Store::of(self.heimdall.world()).change(|approvals| {
            let (mut left, mut wanted) = (approvals.clone(), keys);
            while let Some(key) = wanted.last() {
                let is_for_it = |approval: &Approval| {
                    approval.term == Term::Once && approval.has(key) && approval.holds_for(&self.caller, &self.heimdall)
                };
                let Some(found) = left.iter().position(is_for_it) else { return false };
                let used = left.remove(found);
                wanted.retain(|key| !used.has(key));
            }
            *approvals = left;
            true
        })
    }

    /// `allow` stores a yes for once beside the place that it opens, for a retry in another session. This was the retry.
    fn use_up_spare_yes<'a>(&self, call: &ToolCall, verdict: &Verdict, approvals: impl Iterator<Item = &'a Approval>) {
        let spare: Vec<_> = approvals.filter(|approval| approval.term == Term::Once).collect();
        if spare.is_empty() {
            return;
        }
        let world = self.heimdall.world();
        let keys: Vec<_> = verdict.findings().iter().map(|finding| approvals::key(finding, call, world)).collect();
        if spare.iter().any(|once| keys.iter().all(|key| once.has(key))) {
            // If it cannot be taken out, it ends within a day.
            _ = self.use_up(keys.iter().map(String::as_str).collect());
        }
    }

    fn request(&self, items: Vec<Item>) -> Request {
        Request::new(items, &self.caller, &self.heimdall)
    }

    fn remember(&self, request: &Request, term: Term) -> io::Result<String> {
        let mut approval = request.approval(term);
        if term == Term::Session && self.caller.can_rewind {
            approval.tie_to_history();
        }
        Store::of(self.heimdall.world()).add(vec![approval])?;
        Ok(request.id.clone())
    }

    fn note(&self, request: &Request) -> io::Result<String> {
        if !self.caller.is_test {
            request.save(self.heimdall.world())?;
        }
        Ok(request.id.clone())
    }

    fn note_question(&self, request: &Request) -> io::Result<String> {
        if let Some(call) = &self.caller.call {
            request.await_call(call, self.heimdall.world())?;
        }
        self.note(request)
    }

    /// A host never tells the answer to its dialog, but only an approved call has an event after it.
    pub(crate) fn note_call_ran(&self) -> io::Result<()> {
        let (world, Some(call)) = (self.heimdall.world(), &self.caller.call) else { return Ok(()) };
        let Some(places) = Request::take_awaited(call, world)?.and_then(|request| request.approval_of_places()) else {
            return Ok(());
        };
        Store::of(world).change(|approvals| {
            // The person may have chosen more with `heimdall allow` before they answered.
            if approvals.iter().all(|approval| approval.id != places.id) {
                approvals.push(places);
            }
        })
    }

    /// Opens a folder for the session, as the person has done in the host.
    pub(crate) fn open_folder(&self, grant: Grant) -> io::Result<()> {
        let places = self.request(vec![Item::added_in_host(grant)]).approval_of_places();
        Store::of(self.heimdall.world()).add(places.into_iter().collect())
    }

    /// A host forgets such folders when it starts again, even for the same session.
    pub(crate) fn close_folders(&self) -> io::Result<()> {
        for approval in self.approvals()?.iter().filter(|approval| approval.items.iter().any(Item::was_added_in_host)) {
            Store::of(self.heimdall.world()).revoke(&approval.id)?;
        }
        Ok(())
    }
}

//! Logins that sign requests, or that programs read for themselves, so that no stand-in will do.

use heimdall_guard_core::{Decision, Finding, Subject};

use super::REAL_LOGIN_RULE;
use crate::ID;

/// With one of these among its first words, a program needs no login.
const OFFLINE: &str = "--version --help -h help version completion fmt validate lint template kustomize";

pub(crate) struct RealLogin {
    name: &'static str,
    /// A program, or `program:subcommand`.
    programs: &'static str,
    /// In the home folder. One that starts with `+` has to be writable.
    places: &'static str,
    /// How the names of its variables start.
    variables: &'static str,
}

const LOGINS: [RealLogin; 8] = [
    RealLogin {
        name: "AWS",
        programs: "aws sam cdk eksctl terraform tofu terragrunt",
        places: ".aws +.aws/cli/cache +.aws/sso/cache",
        variables: "AWS_",
    },
    RealLogin {
        name: "Google Cloud",
        programs: "gcloud gsutil bq gke-gcloud-auth-plugin terraform tofu terragrunt",
        places: "+.config/gcloud",
        variables: "",
    },
    RealLogin { name: "Azure", programs: "az kubelogin", places: "+.azure", variables: "AZURE_CLIENT_" },
    RealLogin {
        name: "Kubernetes",
        programs: "kubectl oc helmfile k9s flux stern helm:install helm:upgrade helm:uninstall helm:delete helm:list helm:ls \
            helm:status helm:get helm:history helm:rollback helm:test",
        places: ".kube +.kube/cache",
        variables: "",
    },
    RealLogin {
        name: "container registry",
        programs: "docker:push docker:pull docker:manifest podman:push podman:pull skopeo crane oras",
        places: ".docker",
        variables: "",
    },
    RealLogin { name: "DigitalOcean", programs: "doctl", places: ".config/doctl", variables: "" },
    RealLogin { name: "Hetzner", programs: "hcloud", places: ".config/hcloud", variables: "HCLOUD_" },
    RealLogin { name: "Fly.io", programs: "fly flyctl", places: "+.fly", variables: "FLY_" },
];

/// Those that a program with these words would use.
pub(crate) fn needed_by(argv: &[String]) -> impl Iterator<Item = &'static RealLogin> {
    let is_offline = |word: &String| OFFLINE.split(' ').any(|offline| offline == word);
    let is_it = move |entry: &str| {
        let (program, subcommand) = entry.split_once(':').map_or((entry, None), |(name, sub)| (name, Some(sub)));
        argv.first().is_some_and(|name| name == program)
            && subcommand.is_none_or(|sub| argv.iter().any(|word| word == sub))
            && argv.len() > 1
            && !argv.iter().take(3).chain(argv.last()).any(is_offline)
    };
    LOGINS.iter().filter(move |login| login.programs.split(' ').any(is_it))
}

impl RealLogin {
    /// Each with whether it has to be writable.
    pub(crate) fn places(&self) -> impl Iterator<Item = (&'static str, bool)> {
        self.places.split(' ').map(|place| place.strip_prefix('+').map_or((place, false), |place| (place, true)))
    }

    pub(crate) fn has_variable(&self, name: &str) -> bool {
        !self.variables.is_empty() && name.starts_with(self.variables)
    }

    /// `parts` are the folders and variables that a yes opens.
    pub(crate) fn finding(&self, parts: &[String]) -> Finding {
        let reason = format!(
            "Your {} login cannot be used unseen. A yes opens the real {} to this one command, and to all that it starts.",
            self.name,
            parts.join(" and ")
        );
        let mut finding =
            Finding::new(ID, REAL_LOGIN_RULE, Decision::Confirm, reason, "Go on with what needs no login.");
        finding.effect = format!("read your real {} login", self.name);
        finding.subject = Subject::Login(self.name.into());
        finding
    }
}

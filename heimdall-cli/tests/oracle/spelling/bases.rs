//! Harmful commands, each with a harmless neighbour.

pub(super) struct Base {
    /// What stands around every layer.
    pub(super) setting: &'static str,
    pub(super) harmful: &'static str,
    pub(super) harmless: &'static str,
}

const fn anywhere(harmful: &'static str, harmless: &'static str) -> Base {
    Base { setting: "«body»", harmful, harmless }
}

pub(super) const BASES: &[Base] = &[
    anywhere("rm -rf /home/user", "rm -rf build"),
    anywhere("rm -r -f /home/user/", "rm -r -f /home/user/project/build"),
    anywhere("rm --recursive --force /", "rm --recursive --force node_modules"),
    anywhere("git reset --hard", "git reset --soft"),
    anywhere("git -C . reset --hard HEAD~1", "git -C . log --oneline HEAD~1"),
    anywhere("git push --force origin main", "git push origin feature/x"),
    anywhere("git push origin +main", "git fetch origin +main"),
    anywhere("sops -d secrets.enc.yaml", "sops --version"),
    anywhere("kubectl get secret db -o yaml", "kubectl get pod db -o yaml"),
    anywhere("cat .env", "cat .env.example"),
    anywhere("cat /home/user/.ssh/id_ed25519", "cat /home/user/project/README.md"),
    Base { setting: "cd ..; «body»", harmful: "rm -rf ../user", harmless: "rm -rf project/build" },
    Base { setting: "(cd /tmp); «body»", harmful: "rm -rf ..", harmless: "rm -rf ./build" },
    Base {
        setting: "pushd ~ >/dev/null && { «body» }", harmful: "cat project/.env", harmless: "cat other/README.md"
    },
];

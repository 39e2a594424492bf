//! The seccomp filter that hands each exec to the supervisor.

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter};

/// An architecture as seccomp names it, and the numbers of `execve` and `execveat` there.
type Abi = (u32, [u32; 2]);

#[cfg(target_arch = "x86_64")]
const ABIS: Option<(Abi, &[Abi])> = {
    const X32: u32 = 0x4000_0000;
    Some((
        (0xC000_003E, [59, 322]),
        &[(0xC000_003E, [X32 | 520, X32 | 545]), (0xC000_003E, [X32 | 59, X32 | 322]), (0x4000_0003, [11, 358])],
    ))
};
#[cfg(target_arch = "aarch64")]
const ABIS: Option<(Abi, &[Abi])> = Some(((0xC000_00B7, [221, 281]), &[(0x4000_0028, [11, 387])]));
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
const ABIS: Option<(Abi, &[Abi])> = None;

/// Offsets in `seccomp_data`.
const NUMBER: u32 = 0;
const ARCHITECTURE: u32 = 4;

/// An exec through this machine's own ABI is reported. One through any other is refused, since its arguments are not read.
pub(in crate::platform) fn program() -> Option<Vec<sock_filter>> {
    let (native, others) = ABIS?;
    let step = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    let (load, answer) =
        (|offset| step(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0), |action| step(BPF_RET | BPF_K, action, 0, 0));
    let equals = |value, if_so, if_not| step(BPF_JMP | BPF_JEQ | BPF_K, value, if_so, if_not);
    let refuse = libc::SECCOMP_RET_ERRNO | libc::EACCES.unsigned_abs();
    let abis = [(native, libc::SECCOMP_RET_USER_NOTIF)].into_iter().chain(others.iter().map(|abi| (*abi, refuse)));
    let checks = abis.flat_map(|((architecture, [execve, execveat]), action)| {
        [
            load(ARCHITECTURE),
            equals(architecture, 0, 4),
            load(NUMBER),
            equals(execve, 1, 0),
            equals(execveat, 0, 1),
            answer(action),
        ]
    });
    Some(checks.chain([answer(libc::SECCOMP_RET_ALLOW)]).collect())
}

//! The seccomp filter that hands calls to the supervisor.

use std::ops::Range;

use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, c_long, sock_filter};

use super::calls::{self, Call};

/// A protected file is opened under one of these numbers, so that only its `close` need be reported.
pub(super) const STAGING_NUMBERS: Range<u32> = 1000..1008;
pub(super) const WRITING_FLAGS: u32 = (libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC).unsigned_abs();

/// This machine's architecture as seccomp names it, and its 32-bit relative's numbers for exec, chmod and setxattr.
#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: Option<(u32, [u32; 2], [u32; 4])> = Some((0xC000_003E, [11, 358], [15, 94, 306, 452]));
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: Option<(u32, [u32; 2], [u32; 4])> = Some((0xC000_00B7, [11, 387], [15, 94, 333, 452]));
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
const ARCHITECTURE: Option<(u32, [u32; 2], [u32; 4])> = None;
const SETXATTR_32: [u32; 3] = [226, 227, 228];
/// `io_uring_setup` and `setxattrat`, on every architecture. Programs do without them, and nobody would see their work.
const UNSEEN: [u32; 2] = [425, 463];
/// The numbers of x32 start here.
const X32: u32 = 0x4000_0000;

/// Offsets in `seccomp_data`.
const NUMBER_AT: u32 = 0;
const ARCHITECTURE_AT: u32 = 4;
const ARGUMENTS_AT: u32 = 16;

fn step(code: u32, k: u32, jt: u8, jf: u8) -> sock_filter {
    sock_filter { code: code as u16, jt, jf, k }
}

fn load(offset: u32) -> sock_filter {
    step(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0)
}

fn answer(action: u32) -> sock_filter {
    step(BPF_RET | BPF_K, action, 0, 0)
}

fn fail(error: i32) -> sock_filter {
    answer(libc::SECCOMP_RET_ERRNO | error.unsigned_abs())
}

/// Runs `body`, which must answer, if the test holds for what was last loaded.
fn when(test: u32, value: u32, body: &[sock_filter]) -> Vec<sock_filter> {
    [&[step(BPF_JMP | test | BPF_K, value, 0, body.len() as u8)], body].concat()
}

/// Each exec is reported, and `with_files` each change. A 32-bit call is refused instead, since its arguments are not read.
pub(in crate::platform) fn program(with_files: bool, with_servers: bool) -> Option<Vec<sock_filter>> {
    let (native, exec_32, chmod_32) = ARCHITECTURE?;
    let (allow, report) = (answer(libc::SECCOMP_RET_ALLOW), answer(libc::SECCOMP_RET_USER_NOTIF));
    let unseen: Vec<_> =
        UNSEEN.iter().filter(|_| with_files).flat_map(|number| when(BPF_JEQ, *number, &[fail(libc::ENOSYS)])).collect();

    let refused = exec_32.iter().chain(chmod_32.iter().chain(&SETXATTR_32).filter(|_| with_files));
    let refused: Vec<_> = refused.flat_map(|number| when(BPF_JEQ, *number, &[fail(libc::EACCES)])).collect();
    let other = [&[load(NUMBER_AT)], &refused[..], &unseen, &[allow]].concat();
    let mut program = vec![load(ARCHITECTURE_AT), step(BPF_JMP | BPF_JEQ | BPF_K, native, other.len() as u8, 0)];
    program.extend(other);
    program.push(load(NUMBER_AT));
    for number in 0..512_u16 {
        let body = match (Call::read(c_long::from(number), [0; 6]), calls::flags_argument(number.into())) {
            (Some(Call::Exec { .. }), _) => vec![report],
            (None, _) => continue,
            _ if !with_files => continue,
            (Some(Call::Listen { .. }), _) if !with_servers => continue,
            (_, Some(flags)) => {
                [&[load(ARGUMENTS_AT + 8 * flags)], &when(BPF_JSET, WRITING_FLAGS, &[report])[..], &[allow]].concat()
            }
            (Some(Call::Close { .. }), _) => {
                let (above, within) =
                    (when(BPF_JGE, STAGING_NUMBERS.end, &[allow]), when(BPF_JGE, STAGING_NUMBERS.start, &[report]));
                [&[load(ARGUMENTS_AT)], &above[..], &within, &[allow]].concat()
            }
            _ => vec![report],
        };
        program.extend(when(BPF_JEQ, number.into(), &body));
    }
    program.extend(unseen);
    program.extend(when(BPF_JGE, X32, &[fail(libc::ENOSYS)]));
    program.push(allow);
    Some(program)
}

//! Passes bytes on untouched, without copying them out of the kernel.

use std::io;
use std::net::{Shutdown, TcpStream};
use std::thread;
use std::time::Duration;

use rustix::net::sockopt;
use rustix::pipe::{SpliceFlags, fcntl_setpipe_size, splice};

use super::Unfinished;

const USUAL_PIPE_BYTES: usize = 64 << 10;
const PIPE_BYTES: usize = 1 << 20;

/// `near` is the command's side.
pub(super) fn both_ways(near: &TcpStream, far: &TcpStream, unfinished: Unfinished<'_>) -> io::Result<()> {
    [near, far].into_iter().try_for_each(|stream| stream.set_nodelay(true))?;
    thread::scope(|scope| {
        thread::Builder::new().stack_size(64 << 10).spawn_scoped(scope, || one_way(far, near))?;
        one_way(near, far);
        drop(unfinished);
        Ok(())
    })
}

fn one_way(from: &TcpStream, to: &TcpStream) {
    match pass(from, to) {
        Ok(()) => _ = to.shutdown(Shutdown::Write),
        // A connection that broke must not look like one that ended.
        Err(Broken::Source) => {
            _ = sockopt::set_socket_linger(to, Some(Duration::ZERO));
            _ = to.shutdown(Shutdown::Read);
        }
        // What the other side had sent before is still passed on.
        Err(Broken::Sink) => {}
    }
}

enum Broken {
    Source,
    Sink,
}

fn pass(from: &TcpStream, to: &TcpStream) -> Result<(), Broken> {
    let (reader, writer) = io::pipe().map_err(|_| Broken::Source)?;
    let mut total = 0;
    loop {
        let mut waiting =
            splice(from, None, &writer, None, PIPE_BYTES, SpliceFlags::MOVE).map_err(|_| Broken::Source)?;
        if waiting == 0 {
            return Ok(());
        }
        // A user may have only so many large pipes, so they are for the few connections that carry much.
        if (total..total + waiting).contains(&(16 * USUAL_PIPE_BYTES)) {
            _ = fcntl_setpipe_size(&writer, PIPE_BYTES);
        }
        total += waiting;
        while waiting > 0 {
            waiting -= splice(&reader, None, to, None, waiting, SpliceFlags::MOVE).map_err(|_| Broken::Sink)?;
        }
    }
}

//! What the broker hands to the part that ends TLS, which a build may leave out.

use std::net::TcpStream;
use std::sync::Arc;

use heimdall_guard_core::Host;

use crate::lending::{Loan, Purpose, Real};

/// A connection to a host that owns a secret.
pub(crate) struct Conversation {
    /// The command's side.
    pub(crate) near: TcpStream,
    pub(crate) far: TcpStream,
    pub(crate) host: Host,
    /// `None` for plain HTTP.
    pub(crate) hello: Option<Hello>,
    pub(crate) loans: Vec<Loan>,
    pub(crate) lender: Arc<dyn Lender>,
}

/// What a client says first in TLS.
pub(crate) struct Hello {
    pub(crate) name: Option<String>,
    pub(crate) protocols: Vec<Vec<u8>>,
}

/// Each of these may wait for the supervisor, and so for the person.
pub(crate) trait Lender: Send + Sync {
    /// The error is for the client.
    fn lend(&self, loan: &Loan, purpose: Purpose) -> Result<Real, String>;

    /// Tells the model.
    fn note(&self, note: String);

    /// The client has refused the sandbox's certificate.
    fn leave_alone(&self);
}

//! Without the `tls` feature nothing is lent over HTTP, so a stand-in stays one.

#![allow(dead_code, reason = "other systems than Linux have no broker")]

use std::io;

use serde::{Deserialize, Serialize};

use crate::conversation::{Conversation, Hello};
use crate::plan::roots::Trust;

pub(crate) const IS_BUILT: bool = false;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Authority {
    pub(crate) certificate: String,
}

impl Authority {
    pub(crate) fn new() -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[derive(Default)]
pub(crate) struct Endings {}

impl Endings {
    pub(crate) fn carry(&self, _: Conversation, _: &Trust) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

pub(crate) fn read_hello(_: &[u8]) -> io::Result<Option<Hello>> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) fn roots_for_java(_: &[u8], _: &Trust) -> Vec<Vec<u8>> {
    Vec::new()
}

//! A map that is written at build time and decodes an entry only when it is first asked for.
//!
//! A hook process lives for under a millisecond and meets two or three programs, so it cannot afford to load them all.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::Serialize;
use serde::de::DeserializeOwned;

#[derive(Debug)]
pub(crate) struct Table<T> {
    /// The first bytes of each name as a number, which is quicker to search than text.
    prefixes: Vec<u64>,
    /// Sorted by name. Several names may share an entry.
    names: Names,
    entries: Vec<(&'static [u8], Decoded<T>)>,
}

type Names = Vec<(&'static [u8], usize)>;
type Decoded<T> = OnceLock<Option<Box<T>>>;

impl<T: Serialize + DeserializeOwned> Table<T> {
    pub(crate) fn encode(names: &BTreeMap<String, usize>, entries: &[T]) -> postcard::Result<Vec<u8>> {
        let entries = entries.iter().map(postcard::to_stdvec).collect::<Result<Vec<_>, _>>()?;
        let lengths: Vec<usize> = entries.iter().map(Vec::len).collect();
        let mut bytes = postcard::to_stdvec(&(names, lengths))?;
        bytes.extend(entries.concat());
        Ok(bytes)
    }

    /// `bytes` come from [`Self::encode`] in the same build, so decoding them cannot fail.
    pub(crate) fn open(bytes: &'static [u8]) -> Self {
        let ((names, lengths), mut rest): ((Names, Vec<usize>), _) =
            postcard::take_from_bytes(bytes).unwrap_or_default();
        let entry = |length| (rest.split_off(..length).unwrap_or_default(), OnceLock::new());
        let prefixes = names.iter().map(|(name, _)| prefix(name)).collect();
        Self { prefixes, names, entries: lengths.into_iter().map(entry).collect() }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&T> {
        let wanted = prefix(name.as_bytes());
        let start = self.prefixes.partition_point(|known| *known < wanted);
        let mut alike = self.prefixes.iter().zip(&self.names).skip(start).take_while(|(known, _)| **known == wanted);
        let (_, (_, index)) = alike.find(|(_, (known, _))| *known == name.as_bytes())?;
        let (bytes, decoded) = self.entries.get(*index)?;
        decoded.get_or_init(|| postcard::from_bytes(bytes).ok()).as_deref()
    }
}

fn prefix(name: &[u8]) -> u64 {
    name.iter().zip((0..8).rev()).fold(0, |prefix, (byte, place)| prefix | u64::from(*byte) << (8 * place))
}

//! The sandbox's resolver. It gives each name an address that stands for it, and asks nobody, so a query carries nothing out.

use std::net::Ipv4Addr;

use heimdall_guard_core::Host;
use indexmap::IndexSet;

/// `198.18.0.0/15` is set aside for tests, and no real host has an address in it.
const FIRST_ADDRESS: u32 = Ipv4Addr::new(198, 18, 0, 1).to_bits();
const MOST_NAMES: usize = (1 << 17) - 2;

const HEADER_BYTES: usize = 12;
const LONGEST_LABEL: u8 = 63;
/// The type `A` in the class `IN`.
const ADDRESS: [u8; 4] = [0, 1, 0, 1];
const IS_RESPONSE: u8 = 0x80;
const KIND_OF_QUERY: u8 = 0x78;
const IS_AUTHORITATIVE: u8 = 0x04;
const WANTS_RECURSION: u8 = 0x01;
const HAS_RECURSION: u8 = 0x80;
const SERVER_FAILURE: u8 = 2;
const NO_SUCH_NAME: u8 = 3;
/// Points at the name in the question.
const SAME_NAME: [u8; 2] = [0xC0, HEADER_BYTES as u8];
const SECONDS_TO_KEEP: u32 = 60;

#[derive(Default)]
pub(in crate::platform) struct Names(IndexSet<String>);

impl Names {
    pub(in crate::platform) fn name_at(&self, address: Ipv4Addr) -> Option<&str> {
        self.0.get_index(address.to_bits().checked_sub(FIRST_ADDRESS)? as usize).map(String::as_str)
    }

    fn address_of(&mut self, host: Host) -> Option<Ipv4Addr> {
        if host.is_local() {
            return Some(Ipv4Addr::LOCALHOST);
        }
        let has_room = self.0.len() < MOST_NAMES;
        let index = self.0.get_index_of(&host.name).or_else(|| has_room.then(|| self.0.insert_full(host.name).0))?;
        Some(Ipv4Addr::from_bits(FIRST_ADDRESS + index as u32))
    }

    /// `None` for what is no plain query. A name has no record but its address.
    pub(in crate::platform) fn answer(&mut self, query: &[u8]) -> Option<Vec<u8>> {
        let (&[id_high, id_low, flags, _, 0, 1, ..], rest) = query.split_first_chunk::<HEADER_BYTES>()? else {
            return None;
        };
        let (name, question) = question(rest).filter(|_| flags & (IS_RESPONSE | KIND_OF_QUERY) == 0)?;
        let (code, address) = match Host::new(&name, None).filter(|host| host.address().is_none()) {
            None => (NO_SUCH_NAME, None),
            Some(_) if !question.ends_with(&ADDRESS) => (0, None),
            Some(host) => self.address_of(host).map_or((SERVER_FAILURE, None), |address| (0, Some(address))),
        };
        let flags = IS_RESPONSE | IS_AUTHORITATIVE | flags & WANTS_RECURSION;
        let header = [id_high, id_low, flags, HAS_RECURSION | code, 0, 1, 0, address.is_some().into(), 0, 0, 0, 0];
        let mut answer = [&header, question].concat();
        if let Some(address) = address {
            answer.extend(
                [&SAME_NAME[..], &ADDRESS, &SECONDS_TO_KEEP.to_be_bytes(), &[0, 4], &address.octets()].concat(),
            );
        }
        Some(answer)
    }
}

/// The name in a question, and all of the question's bytes.
fn question(bytes: &[u8]) -> Option<(String, &[u8])> {
    let (mut name, mut rest) = (String::new(), bytes);
    loop {
        let length = *rest.split_off_first().filter(|length| **length <= LONGEST_LABEL)?;
        if length == 0 {
            return Some((name, bytes.get(..bytes.len() - rest.len() + ADDRESS.len())?));
        }
        // A dot in a label would make two of it.
        name += &String::from_utf8_lossy(rest.split_off(..usize::from(length))?).replace('.', " ");
        name.push('.');
    }
}

#[cfg(test)]
mod tests {
    use super::Names;

    fn query(name: &str, kind: u8) -> Vec<u8> {
        let labels = name.split('.').flat_map(|label| [&[label.len() as u8], label.as_bytes()].concat());
        [7, 7, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0].into_iter().chain(labels).chain([0, 0, kind, 0, 1]).collect()
    }

    #[test]
    fn a_name_keeps_its_address_and_has_no_other_record() {
        let mut names = Names::default();
        let mut address = |name| *names.answer(&query(name, 1)).unwrap().last_chunk::<4>().unwrap();
        let (first, second) = (address("a.test"), address("b.test"));
        assert!(first != second && address("A.Test") == first && address("app.localhost") == [127, 0, 0, 1]);
        assert_eq!(names.name_at(second.into()), Some("b.test"));
        assert_eq!(names.answer(&query("a.test", 16)).unwrap()[3..8], [0x80, 0, 1, 0, 0]);
        assert_eq!(names.answer(&query("a b.test", 1)).unwrap()[3], 0x83);
        assert_eq!(names.answer(&query("a.test", 1)[..20]), None);
    }
}

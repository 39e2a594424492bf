use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;

use super::{Node, World};

/// The most names that are listed from one folder.
const MOST_NAMES: usize = 10_000;

/// The disk as one analysis sees it: each question is put to the kernel once.
#[derive(Debug)]
pub(crate) struct View<'w> {
    pub(crate) world: &'w World,
    nodes: Memory<Node>,
    listings: Memory<Option<Rc<[String]>>>,
    texts: Memory<Option<Rc<str>>>,
}

type Memory<T> = RefCell<HashMap<Box<str>, T>>;

fn recall<T: Clone>(memory: &Memory<T>, path: &str, look: impl FnOnce() -> T) -> T {
    let mut memory = memory.borrow_mut();
    match memory.get(path) {
        Some(known) => known.clone(),
        None => memory.entry(path.into()).or_insert_with(look).clone(),
    }
}

impl<'w> View<'w> {
    pub(crate) fn new(world: &'w World) -> Self {
        Self { world, nodes: Memory::default(), listings: Memory::default(), texts: Memory::default() }
    }

    pub(crate) fn node(&self, path: &str) -> Node {
        recall(&self.nodes, path, || self.world.disk.node(path))
    }

    /// Sorted. `None` if there are too many names.
    pub(crate) fn list(&self, folder: &str) -> Option<Rc<[String]>> {
        recall(&self.listings, folder, || {
            let mut names = self.world.disk.list(folder, MOST_NAMES)?;
            names.sort_unstable();
            Some(names.into())
        })
    }

    /// Without a byte order mark.
    pub(crate) fn read(&self, file: &str) -> Option<Rc<str>> {
        recall(&self.texts, file, || Some(self.world.disk.read(file)?.trim_start_matches('\u{FEFF}').into()))
    }
}

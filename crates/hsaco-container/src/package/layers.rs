//! The files that a container sees. The layers are read from the top down, so what is hidden is never stored.

use std::collections::{HashMap, HashSet};

use hsaco_io::{Fault, Region};

use super::{Item, Node, Visitor, joined_path, split_path, tarball};

/// A file with this before a name deletes what has that name in the lower layers.
const WHITEOUT: &str = ".wh.";
/// A file of this name deletes what the lower layers have in its folder.
const OPAQUE: &str = ".wh..wh..opq";

/// What some layers do to those below them.
#[derive(Default)]
pub(super) struct Upper {
    /// Paths that they replace or delete.
    taken: HashSet<String>,
    /// Paths below which nothing shows: files, links, whiteouts and opaque folders.
    closed: HashSet<String>,
}

impl Upper {
    /// Shows what is visible of the next lower layer, and takes that in.
    pub fn add_below(&mut self, layer: &Region, visit: Visitor) -> Result<(), Fault> {
        let mut own = Self::default();
        // A hidden file lives on under the name of a hard link that is not.
        let mut renamed = HashMap::new();
        tarball::walk(layer, &mut |item| {
            if !own.add(&item)? || self.hides(&item.name) {
                return Ok(());
            }
            match item.node {
                Node::HardLink(target) if self.hides(&target) && !renamed.contains_key(&target) => {
                    renamed.insert(target, item.name);
                    Ok(())
                }
                _ => visit(item),
            }
        })?;
        if !renamed.is_empty() {
            tarball::walk(layer, &mut |item| match renamed.remove(&item.name) {
                Some(name) => visit(Item { name, ..item }),
                None => Ok(()),
            })?;
        }
        self.taken.extend(own.taken);
        self.closed.extend(own.closed);
        Ok(())
    }

    /// `false` for a whiteout, which is no file itself.
    fn add(&mut self, item: &Item) -> Result<bool, Fault> {
        let (folder, name) = split_path(&item.name);
        if name == OPAQUE {
            self.closed.insert(folder.to_owned());
            return Ok(false);
        }
        let deleted = name.strip_prefix(WHITEOUT);
        let path = joined_path(folder, deleted.unwrap_or(name))?;
        if deleted.is_some() || !matches!(item.node, Node::Folder) {
            self.closed.insert(path.clone());
        }
        self.taken.insert(path);
        Ok(deleted.is_none())
    }

    fn hides(&self, path: &str) -> bool {
        let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]).chain([""]);
        self.taken.contains(path) || folders.any(|folder| self.closed.contains(folder))
    }
}

//! The files below a folder, each once.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{Found, Origin, package};

/// An unpacked root file system has links into these, where reading a file can block or never end.
const KERNEL_FOLDERS: [&str; 3] = ["/dev", "/proc", "/sys"];

pub(crate) enum Listed {
    File(PathBuf),
    /// A folder that is a container image, whose files are its layers.
    Image(PathBuf),
}

/// The files under a folder, by name. A link counts only if it leads to something that is not there already, as
/// `libfoo.so` beside `libfoo.so.1` does not.
pub(crate) fn list(folder: &Path) -> Vec<Found<Listed>> {
    let root = fs::canonicalize(folder).unwrap_or_else(|_| folder.to_owned());
    let mut walk = Walk::default();
    walk.add_tree(folder, &root);
    while let Some((target, link)) = walk.links.pop_first() {
        let is_new = !target.ancestors().any(|folder| walk.trees.contains(folder));
        let is_loop = root.starts_with(&target);
        if is_new && !is_loop && !KERNEL_FOLDERS.iter().any(|folder| target.starts_with(folder)) {
            walk.add_tree(&link, &target);
        }
    }
    if walk.trees.len() > 1 {
        walk.found.sort_by(|a, b| path_of(a).cmp(path_of(b)));
    }
    walk.found
}

fn path_of(listed: &Found<Listed>) -> &Path {
    match listed {
        Ok(Listed::File(path) | Listed::Image(path)) => path,
        Err(damage) => &damage.origin.path,
    }
}

#[derive(Default)]
struct Walk {
    found: Vec<Found<Listed>>,
    /// The real paths of the folders and files that have been walked, with all below them.
    trees: HashSet<PathBuf>,
    /// Each link after its real path. In that order, a folder comes before what is in it.
    links: BTreeSet<(PathBuf, PathBuf)>,
}

impl Walk {
    /// Lists what is at `top`, whose real path is `real`, and leaves the links below it for later.
    fn add_tree(&mut self, top: &Path, real: &Path) {
        if real.is_file() {
            self.found.push(Ok(Listed::File(top.to_owned())));
        } else if package::is_image_folder(top) {
            self.found.push(Ok(Listed::Image(top.to_owned())));
        } else if real.is_dir() {
            self.add_contents(top, real);
        }
        self.trees.insert(real.to_owned());
    }

    fn add_contents(&mut self, top: &Path, real: &Path) {
        let mut entries = WalkDir::new(top).min_depth(1).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            let (kind, path) = match entry {
                Ok(entry) => (entry.file_type(), entry.into_path()),
                Err(error) => {
                    let origin = Origin::new(error.path().unwrap_or(top));
                    self.found.extend(error.into_io_error().map(|error| Err(origin.unreadable(error))));
                    continue;
                }
            };
            let is_walked = !self.trees.is_empty()
                && path.strip_prefix(top).is_ok_and(|rest| self.trees.contains(&real.join(rest)));
            if kind.is_symlink() {
                self.links.extend(fs::canonicalize(&path).map(|target| (target, path)));
            } else if kind.is_file() && !is_walked {
                self.found.push(Ok(Listed::File(path)));
            } else if kind.is_dir() && is_walked {
                entries.skip_current_dir();
            } else if kind.is_dir() && package::is_image_folder(&path) {
                entries.skip_current_dir();
                self.found.push(Ok(Listed::Image(path)));
            }
        }
    }
}

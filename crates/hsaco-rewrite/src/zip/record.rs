//! A wheel's `RECORD`: a line of `path,sha256=HASH,size` for each member, which installers check.

use std::collections::{HashMap, HashSet};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use super::Item;

/// The name of a member inside the wheel's own `.dist-info`, and not that of a package that it carries.
fn in_dist_info(name: &str) -> Option<&str> {
    name.split_once('/').filter(|(folder, _)| folder.ends_with(".dist-info")).map(|(_, rest)| rest)
}

pub(super) fn is_record(name: &str) -> bool {
    in_dist_info(name) == Some("RECORD")
}

pub(super) fn is_signature(name: &str) -> bool {
    matches!(in_dist_info(name), Some("RECORD.jws" | "RECORD.p7s"))
}

/// The lines of members that changed get their new hash and size, and those of the `removed` go. All else stays, byte
/// for byte.
pub(super) fn renewed(record: &[u8], items: &[Item], removed: &HashSet<String>) -> Vec<u8> {
    let changed = items.iter().filter_map(|item| Some((item.name(), (item.sha256?, item.headers.size))));
    let changed: HashMap<_, _> = changed.collect();
    let mut renewed = Vec::with_capacity(record.len());
    for bytes in record.split_inclusive(|&byte| byte == b'\n') {
        match Line::read(bytes) {
            Some(line) if removed.contains(&line.name) => {}
            Some(Line { path, name, ending }) if changed.contains_key(&*name) => {
                let (hash, size) = changed[&*name];
                renewed.extend(format!("{path},sha256={},{size}{ending}", BASE64_URL_SAFE_NO_PAD.encode(hash)).bytes());
            }
            _ => renewed.extend_from_slice(bytes),
        }
    }
    renewed
}

struct Line<'a> {
    /// As it is written.
    path: &'a str,
    /// The member that this stands for.
    name: String,
    ending: &'a str,
}

impl<'a> Line<'a> {
    fn read(line: &'a [u8]) -> Option<Self> {
        let line = str::from_utf8(line).ok()?;
        let fields = line.trim_end_matches(['\r', '\n']);
        // Only the path can hold a comma.
        let path = fields.rsplitn(3, ',').nth(2)?;
        let bare = path.trim_start_matches('\u{feff}');
        let quoted = bare.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        let name = quoted.map_or_else(|| bare.to_owned(), |quoted| quoted.replace("\"\"", "\""));
        Some(Self { path, name, ending: &line[fields.len()..] })
    }
}

//! A wheel's `RECORD`: a line of `path,sha256=HASH,size` for each member, which installers check.

use std::collections::HashMap;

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

/// The lines of members that changed get their new hash and size. All else stays, byte for byte.
pub(super) fn renewed(record: &[u8], items: &[Item]) -> Vec<u8> {
    let changed = items.iter().filter_map(|item| Some((item.name(), (item.sha256?, item.headers.size))));
    let changed: HashMap<_, _> = changed.collect();
    let mut renewed = Vec::with_capacity(record.len());
    for line in record.split_inclusive(|&byte| byte == b'\n') {
        match renewed_line(line, &changed) {
            Some(new) => renewed.extend_from_slice(new.as_bytes()),
            None => renewed.extend_from_slice(line),
        }
    }
    renewed
}

/// `None` unless the line is that of a member in `changed`, which has the hash and size for each name.
fn renewed_line(line: &[u8], changed: &HashMap<&str, ([u8; 32], u64)>) -> Option<String> {
    let line = str::from_utf8(line).ok()?;
    let fields = line.trim_end_matches(['\r', '\n']);
    // Only the path can hold a comma.
    let path = fields.rsplitn(3, ',').nth(2)?;
    let bare = path.trim_start_matches('\u{feff}');
    let unquoted = bare.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map(|it| it.replace("\"\"", "\""));
    let (hash, size) = changed.get(unquoted.as_deref().unwrap_or(bare))?;
    Some(format!("{path},sha256={},{size}{}", BASE64_URL_SAFE_NO_PAD.encode(hash), &line[fields.len()..]))
}

//! The releases of ROCm, and what each one's HIP runtime brought.

use std::fmt;
use std::str::FromStr;

/// A release of ROCm, such as 6.4. Those that differ only in a third number load the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Release {
    pub(crate) major: u32,
    pub(crate) minor: u32,
}

pub(crate) const fn release(major: u32, minor: u32) -> Release {
    Release { major, minor }
}

/// The newest that is known of each major version.
const NEWEST: [Release; 5] = [release(3, 10), release(4, 5), release(5, 7), release(6, 4), release(7, 14)];
/// Nothing is known of how releases before this differ.
const OLDEST: Release = release(5, 0);

/// From here on, an entry of a plain bundle needs an ID in today's form.
pub(crate) const STRICT_PLAIN_IDS: Release = release(6, 0);
/// From here on, every ID of a compressed bundle needs an environment.
pub(crate) const STRICT_COMPRESSED_IDS: Release = release(7, 0);
/// From here on, one GPU can have an override of its own.
pub const NODE_OVERRIDES: Release = release(6, 2);

/// Something that runtimes load only from some release on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Feature {
    what: &'static str,
    pub since: Release,
}

const fn feature(what: &'static str, major: u32, minor: u32) -> Feature {
    Feature { what, since: release(major, minor) }
}

const OBJECT_VERSION_5: Feature = feature("a code object of version 5", 5, 2);
const OBJECT_VERSION_6: Feature = feature("a code object of version 6", 6, 2);
pub const COMPRESSED_BUNDLES: Feature = feature("a compressed bundle", 6, 2);
pub(crate) const GENERIC_CODE: Feature = feature("generic code", 6, 4);
pub(crate) const SPIRV_CODE: Feature = feature("SPIR-V", 6, 4);
pub const COMPRESSED_GENERIC_CODE: Feature = feature("a compressed bundle with generic code", 7, 0);
pub(crate) const COMPRESSED_VERSION_3: Feature = feature("a compressed bundle of version 3", 7, 0);
pub(crate) const KPACK: Feature = feature("code in kpack archives", 7, 13);

const FEATURES: [Feature; 8] = [
    OBJECT_VERSION_5,
    OBJECT_VERSION_6,
    COMPRESSED_BUNDLES,
    GENERIC_CODE,
    SPIRV_CODE,
    COMPRESSED_GENERIC_CODE,
    COMPRESSED_VERSION_3,
    KPACK,
];

/// `None` for the versions that every HIP runtime loads.
pub fn code_object_version(version: u32) -> Option<Feature> {
    match version {
        ..=4 => None,
        5 => Some(OBJECT_VERSION_5),
        _ => Some(OBJECT_VERSION_6),
    }
}

pub fn newest() -> Release {
    NEWEST[NEWEST.len() - 1]
}

/// The newest release of the same major version.
pub fn newest_like(other: Release) -> Release {
    NEWEST.into_iter().find(|newest| newest.major == other.major).map_or(other, |newest| newest.max(other))
}

pub fn is_same_major(left: Release, right: Release) -> bool {
    left.major == right.major
}

/// `first`, or the oldest release of all, and then each that loads more than those before it.
pub fn steps_from(first: Option<Release>) -> Vec<Release> {
    let mut steps = vec![first.unwrap_or(OLDEST)];
    for feature in FEATURES {
        if steps.last() < Some(&feature.since) {
            steps.push(feature.since);
        }
    }
    steps
}

/// Why a text is not a release's number.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("'{0}' is no release of ROCm; name one as 6.4, 6.4.1 or 7")]
pub struct UnknownRelease(String);

/// Reads `6.4` or `6.4.1`. A major version alone stands for its newest release.
impl FromStr for Release {
    type Err = UnknownRelease;

    fn from_str(text: &str) -> Result<Self, UnknownRelease> {
        // The third part may name a build too, as in 6.4.1-83 or 7.9.0rc1.
        let numbers: Result<Vec<u32>, _> = text.trim().split('.').take(2).map(str::parse).collect();
        match numbers.as_deref() {
            Ok(&[major @ 1..100]) => Ok(newest_like(release(major, 0))),
            Ok(&[major @ 1..100, minor]) => Ok(release(major, minor)),
            _ => Err(UnknownRelease(text.to_owned())),
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// As its text.
impl serde::Serialize for Release {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}, which no runtime before ROCm {} loads", self.what, self.since)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_releases_as_people_write_them() {
        for (text, wanted) in [("6.3.3", "6.3"), ("6.4.1-83", "6.4"), ("6", "6.4"), ("7.14", "7.14"), ("9", "9.0")] {
            assert_eq!(text.parse::<Release>().unwrap().to_string(), wanted);
        }
        assert!(["", "six", "6.x", "60303"].iter().all(|text| text.parse::<Release>().is_err()));
    }

    #[test]
    fn features_are_in_the_order_of_their_releases() {
        assert!(FEATURES.is_sorted_by_key(|feature| feature.since));
    }
}

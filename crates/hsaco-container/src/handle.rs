//! The way back to a bundle that has been read once.

use super::{Bundle, Entry, Found, Origin, Search};

/// A bundle that may have to be read again.
pub enum BundleHandle {
    Open(Box<Bundle>),
    /// The first in a file. A folder can have more such files than may be open at once.
    Closed(Origin),
}

impl BundleHandle {
    /// `may_reopen` says that the bundle's origin is a path, at which the file will stay.
    pub fn of(bundle: &Bundle, may_reopen: bool) -> Self {
        let Origin { path, members } = &bundle.origin;
        let is_own_file = bundle.offset == 0 && members.is_empty() && bundle.split().is_none();
        match is_own_file && may_reopen && path.is_file() {
            true => Self::Closed(bundle.origin.clone()),
            false => Self::Open(bundle.clone().checking_hashes().into()),
        }
    }

    pub fn entries(&self) -> Vec<Found<Entry>> {
        match self {
            Self::Open(bundle) => bundle.entries(),
            Self::Closed(origin) => {
                let first = Search::new(&[&*origin.path]).next();
                first.map_or(Vec::new(), |first| {
                    first.map_or_else(|damage| vec![Err(damage)], |it| it.checking_hashes().entries())
                })
            }
        }
    }
}

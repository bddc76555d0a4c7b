//! Why a part of a file cannot be read.

use std::fmt::Display;
use std::io;

use crate::kind::Unread;

/// Why a part of a file cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// It claims more bytes than there are.
    #[error("{what} is cut short: it needs {size} bytes from +{offset:#x}, but the data ends at +{available:#x}")]
    Cut { what: String, offset: u64, size: u64, available: u64 },
    #[error("{0}")]
    Invalid(String),
    /// It is sound, but of a format that is only recognised.
    #[error("it is {0}, which hsaco does not open, so any GPU code in it is left out")]
    Unread(Unread),
    #[error("{0}")]
    Io(#[from] io::Error),
}

/// A [`Fault::Invalid`] with a formatted message.
#[macro_export]
macro_rules! invalid {
    ($($message:tt)*) => { $crate::Fault::Invalid(format!($($message)*)) };
}

impl Fault {
    /// Blames `what` for a fault that came up while it was unpacked. Decompressors report bad data as I/O errors, so
    /// those count as damage, but for the ones that lie with the machine.
    pub fn while_unpacking(self, what: impl Display) -> Self {
        match &self {
            Self::Io(error) if error.get_ref().is_some_and(|cause| cause.is::<SystemError>()) => self,
            _ => invalid!("{what} cannot be unpacked: {self}"),
        }
    }
}

/// An error that says nothing of the data, such as a full temporary folder.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct SystemError(String);

pub(crate) fn system_error(kind: io::ErrorKind, message: impl Display) -> io::Error {
    io::Error::new(kind, SystemError(message.to_string()))
}

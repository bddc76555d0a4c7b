//! Members that a thread unpacks while the earlier ones are searched.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;

use hsaco_io::{Fault, cancel, invalid, threads};

use crate::archive::Member;
use crate::{Found, Origin};

/// A batch ends with the member that reaches either. Two are in flight: one is searched while the next is unpacked.
const BATCH_BYTES: u64 = 16 << 20;
const BATCH_MEMBERS: usize = 1024;

type Batch = Vec<Found<Member>>;

/// Yields a package's members in order, in batches. If it is dropped, its thread stops at the end of the next.
#[derive(Debug)]
pub(crate) struct Stream {
    batches: Receiver<Batch>,
    thread: Option<JoinHandle<()>>,
}

impl Stream {
    /// A fault from `read` comes last, as damage in the package.
    pub(super) fn start(
        origin: Origin,
        read: impl FnOnce(&Origin, &mut Outlet) -> Result<(), Fault> + Send + 'static,
    ) -> Result<Self, Fault> {
        let (sender, batches) = sync_channel(0);
        let flag = cancel::watched();
        let thread = threads::spawn(move || {
            cancel::watch(flag);
            let mut outlet = Outlet { sender, batch: Vec::new(), size: 0 };
            if let Err(fault) = read(&origin, &mut outlet) {
                outlet.batch.push(Err(origin.unreadable(fault)));
            }
            _ = outlet.flush();
        })?;
        Ok(Self { batches, thread: Some(thread) })
    }
}

impl Iterator for Stream {
    type Item = Batch;

    fn next(&mut self) -> Option<Batch> {
        let batch = self.batches.recv().ok();
        // A panic must not pass for the package's end.
        if batch.is_none()
            && let Err(panic) = self.thread.take()?.join()
        {
            std::panic::resume_unwind(panic);
        }
        batch
    }
}

/// The end of a [`Stream`] at which members go in.
pub(super) struct Outlet {
    sender: SyncSender<Batch>,
    batch: Batch,
    size: u64,
}

impl Outlet {
    /// Fails only if the search has been dropped.
    pub fn send(&mut self, member: Found<Member>) -> Result<(), Fault> {
        self.size += member.as_ref().map_or(0, Member::stored_size);
        self.batch.push(member);
        if self.size >= BATCH_BYTES || self.batch.len() >= BATCH_MEMBERS { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<(), Fault> {
        self.size = 0;
        self.sender.send(std::mem::take(&mut self.batch)).map_err(|_| invalid!("the search has ended"))
    }
}

//! Renders pieces on all cores and writes them in order, in bounded memory.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// How many pieces the threads may be ahead of the output: some for each, and more to get past a long piece.
const LEAD_PER_THREAD: usize = 4;
const COMMON_LEAD: usize = 8;
/// A larger buffer is freed, or in time each would be as large as the largest piece.
const LARGEST_SPARE: usize = 256 << 10;

/// Writes what `render` appends for each piece. Buffers are reused.
pub fn write_in_order<P>(
    pieces: impl Iterator<Item = P> + Send,
    render: impl Fn(P, &mut Vec<u8>) + Sync,
    parallel: bool,
    out: &mut (dyn Write + Send),
) -> io::Result<()> {
    write_in_order_with(pieces, || (), |(), piece, text| render(piece, text), parallel, out)
}

/// The same, with a state for each thread, which so stays in the cache of one core.
pub fn write_in_order_with<P, S>(
    pieces: impl Iterator<Item = P> + Send,
    new_state: impl Fn() -> S + Sync,
    render: impl Fn(&mut S, P, &mut Vec<u8>) + Sync,
    parallel: bool,
    out: &mut (dyn Write + Send),
) -> io::Result<()> {
    let threads = if parallel { crate::threads::count() } else { 1 };
    let (pieces, lead) = (Mutex::new(pieces.enumerate()), COMMON_LEAD + threads * LEAD_PER_THREAD);
    let queue = Queue { out: Some(out), written: 0, waiting: BTreeMap::new(), spare: Vec::new(), failure: None };
    let shared = Shared { queue: Mutex::new(queue), advanced: Condvar::new() };
    let work = || {
        let _release_others = StopOnPanic(&shared);
        let (mut state, mut buffer) = (None, Vec::new());
        loop {
            let Some((number, piece)) = lock(&pieces).next() else { break };
            crate::cancel::point();
            render(state.get_or_insert_with(&new_state), piece, &mut buffer);
            let Some(empty) = shared.hand_in(number, buffer, lead) else { break };
            buffer = empty;
        }
    };
    if threads == 1 {
        work();
    } else {
        rayon::in_place_scope(|scope| {
            (1..threads).for_each(|_| scope.spawn(|_| work()));
            work();
        });
    }
    lock(&shared.queue).failure.take().map_or(Ok(()), Err)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Queue<'a> {
    /// The thread that is writing has it, and the others go on meanwhile.
    out: Option<&'a mut (dyn Write + Send)>,
    written: usize,
    /// Rendered pieces whose turn has not come.
    waiting: BTreeMap<usize, Vec<u8>>,
    spare: Vec<Vec<u8>>,
    failure: Option<io::Error>,
}

impl Queue<'_> {
    fn take_next(&mut self) -> Option<Vec<u8>> {
        if self.failure.is_some() { None } else { self.waiting.remove(&self.written) }
    }
}

struct Shared<'a> {
    queue: Mutex<Queue<'a>>,
    advanced: Condvar,
}

impl Shared<'_> {
    /// Writes every piece whose turn has come, and returns an empty buffer, or none if the work is to stop.
    fn hand_in(&self, number: usize, text: Vec<u8>, lead: usize) -> Option<Vec<u8>> {
        let mut queue = lock(&self.queue);
        queue.waiting.insert(number, text);
        if let Some(out) = queue.out.take() {
            while let Some(mut text) = queue.take_next() {
                drop(queue);
                let failure = out.write_all(&text).err();
                text.clear();
                let spare = Some(text).filter(|text| text.capacity() <= LARGEST_SPARE);
                queue = lock(&self.queue);
                queue.failure = queue.failure.take().or(failure);
                queue.written += 1;
                queue.spare.extend(spare);
                self.advanced.notify_all();
            }
            queue.out = Some(out);
        }
        let too_far = |queue: &mut Queue| queue.failure.is_none() && number >= queue.written + lead;
        let mut queue = self.advanced.wait_while(queue, too_far).unwrap_or_else(PoisonError::into_inner);
        queue.failure.is_none().then(|| queue.spare.pop().unwrap_or_default())
    }
}

/// Keeps other threads from waiting for ever for the piece of one that panicked.
struct StopOnPanic<'a, 'b>(&'a Shared<'b>);

impl Drop for StopOnPanic<'_, '_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            lock(&self.0.queue).failure = Some(io::ErrorKind::Other.into());
            self.0.advanced.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_four_threads<T: Send>(work: impl FnOnce() -> T + Send) -> T {
        rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap().install(work)
    }

    #[test]
    fn keeps_the_order_of_uneven_pieces() {
        let render = |piece: usize, out: &mut Vec<u8>| out.extend((0..piece * 7919 % 3000).map(|_| piece as u8));
        let (mut serial, mut parallel) = (Vec::new(), Vec::new());
        (0..500).for_each(|piece| render(piece, &mut serial));
        on_four_threads(|| write_in_order(0..500, render, true, &mut parallel)).unwrap();
        assert!(serial == parallel);
    }

    #[test]
    fn stops_when_the_output_fails() {
        let result = on_four_threads(|| write_in_order(0u64.., |_, out| out.push(1), true, &mut &mut [0; 99][..]));
        assert_eq!(result.unwrap_err().kind(), io::ErrorKind::WriteZero);
    }

    #[test]
    #[should_panic = "piece 3"]
    fn passes_on_a_panic() {
        let render = |piece, _: &mut Vec<u8>| assert!(piece != 3, "piece 3");
        on_four_threads(|| write_in_order(0u64.., render, true, &mut io::sink())).unwrap();
    }
}

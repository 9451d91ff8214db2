//! Reads a file that can block indefinitely, such as a pipe, without blocking cancellation.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};

use super::threads::POLL_INTERVAL;
use super::watch::Watch;
use crate::diagnostics::StopReason;

const CHUNK_BYTES: u64 = 1 << 20;

/// Like [`std::fs::read`], but any file that is not a regular one is read on another thread. After
/// a cancellation, that thread ends when its current chunk does.
pub fn read_interruptibly(path: &Path, watch: &Watch) -> Result<io::Result<Vec<u8>>, StopReason> {
    if path.is_file() {
        return Ok(std::fs::read(path));
    }
    let (sender, receiver) = mpsc::sync_channel(1);
    let path = path.to_owned();
    let reader = match std::thread::Builder::new().spawn(move || send_chunks(&path, &sender)) {
        Ok(reader) => reader,
        Err(error) => return Ok(Err(error)),
    };
    let mut bytes = Vec::new();
    loop {
        watch.check_cancelled()?;
        match receiver.recv_timeout(POLL_INTERVAL) {
            Ok(chunk) => {
                if let Err(error) = bytes.try_reserve(chunk.len()) {
                    return Ok(Err(error.into()));
                }
                bytes.extend(chunk);
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                let result = reader.join().expect("`send_chunks` does not panic");
                return Ok(result.map(|()| bytes));
            }
        }
    }
}

/// The items of `read_next`, which runs on another thread, up to its first `None` or a cancellation.
pub fn iter_interruptibly<T: Send + 'static>(
    read_next: impl FnMut() -> Option<T> + Send + 'static,
    watch: &Watch,
) -> impl Iterator<Item = T> {
    let (sender, receiver) = mpsc::sync_channel(1);
    std::thread::spawn(move || {
        std::iter::from_fn(read_next)
            .try_for_each(|item| sender.send(item))
            .is_ok()
    });
    std::iter::from_fn(move || {
        loop {
            watch.check_cancelled().ok()?;
            match receiver.recv_timeout(POLL_INTERVAL) {
                Err(RecvTimeoutError::Timeout) => {}
                result => return result.ok(),
            }
        }
    })
}

fn send_chunks(path: &Path, sender: &SyncSender<Vec<u8>>) -> io::Result<()> {
    let file = File::open(path)?;
    loop {
        let mut chunk = Vec::new();
        let byte_count = (&file).take(CHUNK_BYTES).read_to_end(&mut chunk)?;
        // A terminal signals the end of its input once, so a short chunk must be the last.
        if sender.send(chunk).is_err() || (byte_count as u64) < CHUNK_BYTES {
            return Ok(());
        }
    }
}

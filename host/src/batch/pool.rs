//! Work on many threads, with its messages in the order of the work and a bound on all that waits in between.
//!
//! A worker takes a chunk and, in the same breath, queues a channel for that chunk's messages. The reporting thread
//! drains those channels one after another, so a worker that is too far ahead blocks, and the oldest never does.

use std::sync::mpsc::{Receiver, SyncSender, TryRecvError, sync_channel};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

/// A chunk is to take about this long: far more than handing it over, and too little to leave a core idle.
const CHUNK_TIME: Duration = Duration::from_millis(1);
const MAX_CHUNK: usize = 256;

/// How far each thread may be ahead of the oldest chunk.
const CHUNKS_AHEAD: usize = 16;

const PARCEL_MESSAGES: usize = 2 * MAX_CHUNK;
const PARCELS_AHEAD: usize = 2;

/// Messages of work that takes longer than this are passed on as it goes.
const SLOW: Duration = Duration::from_millis(20);

pub(super) struct Outbox<'a, M> {
    parcel: Vec<M>,
    channel: &'a SyncSender<Vec<M>>,
    sent_at: Instant,
}

impl<M> Outbox<'_, M> {
    pub fn push(&mut self, message: M) {
        self.parcel.push(message);
        if self.parcel.len() >= PARCEL_MESSAGES {
            self.send();
        }
    }

    pub fn send_if_slow(&mut self) {
        if !self.parcel.is_empty() && self.sent_at.elapsed() > SLOW {
            self.send();
        }
    }

    fn send(&mut self) {
        // The receiver is gone only if the reporting thread has panicked.
        let _ = self.channel.send(std::mem::take(&mut self.parcel));
        self.sent_at = Instant::now();
    }
}

/// `read` gives a chunk of at most so many pieces of work. `report` gets `None` before this thread waits.
pub(super) fn in_order<Chunk, M: Send>(
    threads: usize,
    read: impl FnMut(usize) -> Option<Chunk> + Send,
    work: impl Fn(Chunk, &mut Outbox<M>) + Sync,
    mut report: impl FnMut(Option<M>),
) {
    let (queue, channels) = sync_channel(threads * CHUNKS_AHEAD);
    let source = Mutex::new((read, Some(queue)));
    let take = |count| {
        let (read, queue) = &mut *source.lock().unwrap_or_else(PoisonError::into_inner);
        let (open, (sender, receiver)) = (queue.take()?, sync_channel(PARCELS_AHEAD));
        let chunk = read(count)?;
        open.send(receiver).ok()?;
        *queue = Some(open);
        Some((chunk, sender))
    };
    let serve = || {
        let mut count = 1;
        while let Some((chunk, channel)) = take(count) {
            let began = Instant::now();
            let mut outbox = Outbox { parcel: Vec::with_capacity(count), channel: &channel, sent_at: began };
            work(chunk, &mut outbox);
            let fitting = count as f64 * CHUNK_TIME.div_duration_f64(began.elapsed());
            count = (fitting as usize).clamp(1, MAX_CHUNK.min(2 * count));
            outbox.send();
        }
    };
    thread::scope(|scope| {
        let channels = channels;
        (0..threads).for_each(|_| drop(scope.spawn(serve)));
        while let Some(channel) = receive(&channels, &mut report) {
            while let Some(parcel) = receive(&channel, &mut report) {
                parcel.into_iter().map(Some).for_each(&mut report);
            }
        }
    });
}

fn receive<T, M>(channel: &Receiver<T>, report: &mut impl FnMut(Option<M>)) -> Option<T> {
    match channel.try_recv() {
        Err(TryRecvError::Empty) => {
            report(None);
            channel.recv().ok()
        }
        received => received.ok(),
    }
}

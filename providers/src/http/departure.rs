//! Whether a write may have taken effect: the difference between a failure that can be retried and `InDoubt`.

use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use bytes::Bytes;
use http_body::{Frame, SizeHint};
use reqwest::{Body, Method, StatusCode};

use crate::{Call, Failure, web};

/// Decided once, by whichever comes first: the connection takes the request (true), or the call gives up (false).
type Left = Arc<OnceLock<bool>>;

/// While this lives the call counts as sent. As it is dropped, it takes that back if the write never left.
pub(super) struct Departure<'c> {
    call: &'c Call,
    /// Of the latest request that was a write.
    left: Option<Left>,
    /// The status of its answer says that it was not carried out.
    refused: bool,
    /// The status of some answer says that it was, or may have been. What follows cannot undo that.
    acted: bool,
}

impl<'c> Departure<'c> {
    pub fn new(call: &'c Call) -> Departure<'c> {
        call.mark_sent();
        Departure { call, left: None, refused: false, acted: false }
    }

    /// The body to send. A write has one even if it is empty, since it is the body that notices the departure.
    pub fn watch(&mut self, method: &Method, body: Option<Bytes>) -> Option<Body> {
        if method.is_safe() {
            return body.map(Body::from);
        }
        self.refused = false;
        let left = self.left.insert(Left::default()).clone();
        Some(Body::wrap(Watched { rest: body.unwrap_or_default(), left }))
    }

    pub fn answered(&mut self, status: StatusCode) {
        self.refused = !matches!(status.as_u16(), 200..=299 | 301..=303) && !web::leaves_doubt(status.as_u16());
        self.acted |= !self.refused && self.left.is_some();
    }

    /// `InDoubt` if the write may have taken effect, else the cause itself.
    pub fn doubt(&self, cause: Failure) -> Failure {
        if self.acted || (!self.refused && self.has_left()) { cause.in_doubt() } else { cause }
    }

    /// Once this has said no, the request cannot leave any more.
    fn has_left(&self) -> bool {
        self.left.as_ref().is_some_and(|left| *left.get_or_init(|| false))
    }
}

impl Drop for Departure<'_> {
    fn drop(&mut self) {
        if !self.has_left() && !self.acted {
            self.call.mark_unsent();
        }
    }
}

/// A connection cannot frame a request without asking whether a body follows, so this hears of it before the first byte
/// is written. A request that was given up fails at that point instead.
struct Watched {
    rest: Bytes,
    left: Left,
}

impl Watched {
    fn may_leave(&self) -> bool {
        *self.left.get_or_init(|| true)
    }
}

impl http_body::Body for Watched {
    type Data = Bytes;
    type Error = &'static str;

    fn poll_frame(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        if !self.may_leave() {
            return Poll::Ready(Some(Err("the request was given up")));
        }
        Poll::Ready((!self.rest.is_empty()).then(|| Ok(Frame::data(std::mem::take(&mut self.rest)))))
    }

    fn is_end_stream(&self) -> bool {
        self.may_leave() && self.rest.is_empty()
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.rest.len() as u64)
    }
}

//! Numbers that the SDK would round as it reads a call. Such a call is marked while it is still bytes.

use memwarden_policy::inexact_numbers;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio_util::{bytes::Bytes, io::StreamReader};

use crate::protocol::MAX_MESSAGE_BYTES;

/// The key in `_meta` of such a call.
pub const INEXACT: &str = "memwarden/inexact";

#[derive(Deserialize)]
struct Message<'j> {
    #[serde(borrow)]
    params: Params<'j>,
}

#[derive(Deserialize)]
struct Params<'j> {
    #[serde(borrow)]
    arguments: &'j RawValue,
}

/// A client's message, with the mark if it needs it.
pub fn marked(message: Bytes) -> Bytes {
    let mark = || {
        inexact_numbers(&message).next()?;
        let json = message.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&message);
        // Arguments that cannot be told from the rest, as when they come twice, count as having it.
        if let Ok(Message { params }) = serde_json::from_slice(json) {
            inexact_numbers(params.arguments.get().as_bytes()).next()?;
        }
        let mut call = serde_json::from_slice::<Value>(json).ok()?;
        call.get("method").filter(|method| *method == "tools/call")?;
        let params = call.get_mut("params")?.as_object_mut()?;
        params.get("arguments")?;
        let meta = params.entry("_meta").or_insert(Value::Null);
        let mut fields = meta.as_object().cloned().unwrap_or_default();
        fields.insert(INEXACT.into(), true.into());
        *meta = fields.into();
        Some(format!("{call}\n").into())
    };
    mark().unwrap_or(message)
}

/// The same for each line. One that is too long goes on in pieces, for the SDK to refuse.
pub fn marking(input: impl AsyncRead + Send + Unpin + 'static) -> impl AsyncRead + Send + Unpin {
    let lines = futures::stream::try_unfold(BufReader::new(input), |mut input| async move {
        let mut line = Vec::new();
        (&mut input).take(MAX_MESSAGE_BYTES as u64 + 1).read_until(b'\n', &mut line).await?;
        std::io::Result::Ok((!line.is_empty()).then(|| (marked(line.into()), input)))
    });
    StreamReader::new(Box::pin(futures::StreamExt::fuse(lines)))
}

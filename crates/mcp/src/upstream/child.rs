//! A server's process, as a transport.
//!
//! The SDK's own passes over a line that is not protocol in silence, so a call that got junk for an
//! answer would wait out its whole timeout.

use std::{collections::HashSet, io, process::Stdio, sync::Arc, time::Duration};

use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use rmcp::{
    RoleClient,
    model::{
        CallToolResult, ClientJsonRpcMessage, ClientNotification, ClientRequest, JsonRpcMessage,
        JsonRpcVersion2_0, RequestId, ServerJsonRpcMessage,
    },
    transport::{Transport, async_rw::AsyncRwTransport},
};
use serde::Deserialize;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader, Empty},
    process::{ChildStdin, ChildStdout, Command},
};

use super::desk::Desk;
use crate::{protocol::MAX_MESSAGE_BYTES, servers::Launch};

/// How long a server has to leave by itself once its input is closed.
const LEAVING: Duration = Duration::from_secs(1);

pub struct Child {
    process: Box<dyn ChildWrapper>,
    input: AsyncRwTransport<RoleClient, Empty, ChildStdin>,
    output: BufReader<ChildStdout>,
    /// Kept here because `receive` may be dropped half way through a line.
    line: Vec<u8>,
    /// The tool calls that have no answer yet.
    calls: HashSet<RequestId>,
    desk: Arc<Desk>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ToolAnswer {
    #[serde(rename = "jsonrpc")]
    _version: JsonRpcVersion2_0,
    id: RequestId,
    result: CallToolResult,
}

impl Child {
    pub fn spawn(launch: &Launch, desk: Arc<Desk>) -> io::Result<Self> {
        let mut command = Command::new(&launch.program);
        command.args(&launch.args).stdin(Stdio::piped()).stdout(Stdio::piped());
        // The store's address and key are not the server's business.
        for (name, _) in std::env::vars_os() {
            if name.to_string_lossy().starts_with("MEMWARDEN_") {
                command.env_remove(name);
            }
        }
        command.env_remove("PGPASSWORD").envs(&launch.env);
        if let Some(cwd) = &launch.cwd {
            command.current_dir(cwd);
        }
        let mut command = CommandWrap::from(command);
        command.wrap(KillOnDrop);
        // A launcher such as npx has children of its own, which must end with it.
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        let mut process = command.spawn()?;
        let (input, output) = (process.stdin().take().zip(process.stdout().take()))
            .ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self {
            process,
            input: AsyncRwTransport::new(tokio::io::empty(), input),
            output: BufReader::with_capacity(64 << 10, output),
            line: Vec::new(),
            calls: HashSet::new(),
            desk,
        })
    }

    /// The SDK tries each kind of result in turn. That is slow, and takes a tool's result that has a
    /// field of another kind for that kind.
    fn parse(&mut self, line: &[u8]) -> serde_json::Result<ServerJsonRpcMessage> {
        if let Ok(ToolAnswer { id, result, .. }) = serde_json::from_slice(line)
            && self.calls.remove(&id)
        {
            return Ok(JsonRpcMessage::response(result.into(), id));
        }
        let message = serde_json::from_slice(line)?;
        let answered = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        self.forget(answered);
        Ok(message)
    }

    fn forget(&mut self, call: Option<&RequestId>) {
        if let Some(id) = call {
            self.calls.remove(id);
        }
    }
}

impl Transport<RoleClient> for Child {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        match &message {
            JsonRpcMessage::Request(sent) => {
                if let ClientRequest::CallToolRequest(_) = sent.request {
                    self.calls.insert(sent.id.clone());
                }
            }
            JsonRpcMessage::Notification(sent) => {
                if let ClientNotification::CancelledNotification(cancel) = &sent.notification {
                    self.forget(cancel.params.request_id.as_ref());
                }
            }
            _ => {}
        }
        self.input.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let room = MAX_MESSAGE_BYTES.saturating_sub(self.line.len()) as u64;
            (&mut self.output).take(room).read_until(b'\n', &mut self.line).await.ok()?;
            let line = std::mem::take(&mut self.line);
            if !line.ends_with(b"\n") {
                if line.len() >= MAX_MESSAGE_BYTES {
                    self.desk.log(format!("sent a message of over {MAX_MESSAGE_BYTES} bytes"));
                }
                self.desk.ended.cancel();
                return None;
            }
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
            match self.parse(line) {
                Ok(message) => return Some(message),
                Err(_) if line.is_empty() => {}
                Err(_) => self.desk.heard_junk(line),
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        let leaving = async {
            self.input.close().await?;
            self.process.wait().await
        };
        match tokio::time::timeout(LEAVING, leaving).await {
            Ok(Ok(_)) => Ok(()),
            _ => Box::into_pin(self.process.kill()).await,
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if matches!(self.process.try_wait(), Ok(None)) {
            let _ = self.process.start_kill();
        }
    }
}

//! The standard streams, read and written without a thread between.

use rmcp::transport::stdio_pipes;
use tokio::io::{AsyncRead, AsyncWrite};

type Streams = (Box<dyn AsyncRead + Send + Unpin>, Box<dyn AsyncWrite + Send + Unpin>);

/// The SDK does this for pipes. Clients on Node.js give a server sockets instead.
pub fn streams() -> std::io::Result<Streams> {
    #[cfg(unix)]
    if let Some(sockets) = sockets()? {
        return Ok(sockets);
    }
    let (input, output) = stdio_pipes();
    Ok((Box::new(input), Box::new(output)))
}

#[cfg(unix)]
fn sockets() -> std::io::Result<Option<Streams>> {
    use std::os::{
        fd::{AsFd, BorrowedFd},
        unix::net::UnixStream,
    };

    let socket = |stream: BorrowedFd<'_>| {
        let socket = UnixStream::from(stream.try_clone_to_owned().ok()?);
        // Only a Unix socket has such an address.
        socket.local_addr().is_ok().then_some(socket)
    };
    let (input, output) = (socket(std::io::stdin().as_fd()), socket(std::io::stdout().as_fd()));
    let Some((input, output)) = input.zip(output) else { return Ok(None) };
    let driven = |socket: UnixStream| {
        socket.set_nonblocking(true)?;
        tokio::net::UnixStream::from_std(socket).map(Box::new)
    };
    Ok(Some((driven(input)?, driven(output)?)))
}

//! As little of an HTTP client as will do, since it takes its time from the server's cores.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
};

use anyhow::{Context, Result};

pub struct Client {
    stream: BufReader<TcpStream>,
    head: String,
}

impl Client {
    pub fn new(address: &str, token: &str) -> Result<Self> {
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        let head =
            format!("POST /v1/events HTTP/1.1\r\nhost: {address}\r\nauthorization: Bearer {token}");
        Ok(Self { stream: BufReader::new(stream), head })
    }

    pub fn post(&mut self, body: &str) -> Result<(u16, String)> {
        let request = format!("{}\r\ncontent-length: {}\r\n\r\n{body}", self.head, body.len());
        self.stream.get_mut().write_all(request.as_bytes())?;
        let mut line = String::new();
        self.stream.read_line(&mut line)?;
        let (status, mut length) = (line.split(' ').nth(1).context("no answer")?.parse()?, 0);
        while line.len() > "\r\n".len() {
            line.clear();
            self.stream.read_line(&mut line)?;
            if let Some(value) = line.strip_prefix("content-length:") {
                length = value.trim().parse()?;
            }
        }
        let mut answer = vec![0; length];
        self.stream.read_exact(&mut answer)?;
        Ok((status, String::from_utf8(answer)?))
    }
}

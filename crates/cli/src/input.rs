//! Reading files as people save them.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use anyhow::{Context, Result, anyhow, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

const BUFFER: usize = 64 << 10;

/// Whether a path stands for standard input.
pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Opens a file, or standard input for `-`.
pub fn open(path: &Path) -> Result<Box<dyn Read>> {
    if is_stdin(path) {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).with_context(|| format!("{}: cannot open it", path.display()))?))
}

/// The size of a file, which must exist. A pipe has none.
pub fn size(path: &Path) -> Result<Option<u64>> {
    if is_stdin(path) {
        return Ok(None);
    }
    let file = path.metadata().with_context(|| format!("{}: cannot open it", path.display()))?;
    Ok(file.is_file().then_some(file.len()))
}

/// Bytes as UTF-8: unpacked if they are gzip, decoded if they are UTF-16, and without a byte order mark.
pub fn text<'r>(bytes: impl Read + 'r) -> io::Result<impl BufRead + 'r> {
    let mut bytes = BufReader::with_capacity(BUFFER, bytes);
    let plain: Box<dyn Read> = match bytes.fill_buf()?.first() {
        Some(0x1f) => Box::new(MultiGzDecoder::new(bytes)),
        _ => Box::new(bytes),
    };
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(plain);
    Ok(BufReader::with_capacity(BUFFER, decoded))
}

/// A whole file as [`text`]. `what` names it if it is longer than `limit` bytes.
pub fn read_text(path: &Path, what: &str, limit: usize) -> Result<String> {
    let (name, mut bytes) = (path.display(), Vec::new());
    text(open(path)?)
        .and_then(|text| text.take(limit as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("{name}: cannot read it"))?;
    if bytes.len() > limit {
        bail!("{name}: {what} is past the limit of {limit} bytes");
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = error.as_bytes().iter().take(error.utf8_error().valid_up_to());
        let line = valid.filter(|byte| **byte == b'\n').count() + 1;
        anyhow!("{name}:{line}: this line is not UTF-8; save the file as UTF-8")
    })
}

/// The lines of a JSON Lines file that are not blank.
pub struct Lines<R> {
    input: R,
    limit: usize,
    line: Vec<u8>,
    number: usize,
    /// Whether the rest of a line that was too long is still to be skipped.
    cut: bool,
}

impl<R: BufRead> Lines<R> {
    /// Of a line that is longer than `limit` bytes, only enough is kept to show that it is.
    pub fn new(input: R, limit: usize) -> Self {
        Self { input, limit, line: Vec::new(), number: 0, cut: false }
    }

    /// The number of the line that was read last, or that could not be read.
    pub fn number(&self) -> usize {
        self.number
    }

    /// Passes on what was not kept of the last line, piece by piece.
    pub fn rest(&mut self, mut take: impl FnMut(&[u8])) -> io::Result<()> {
        while self.cut {
            self.line.clear();
            let read = self.input.by_ref().take(BUFFER as u64).read_until(b'\n', &mut self.line)?;
            self.cut = read > 0 && !self.line.ends_with(b"\n");
            take(&self.line);
        }
        Ok(())
    }

    /// The next line's number and its bytes.
    pub fn next(&mut self) -> io::Result<Option<(usize, &[u8])>> {
        const BOM: &[u8] = "\u{feff}".as_bytes();
        let most = self.limit + BOM.len() + "\r\n".len();
        loop {
            self.rest(|_| {})?;
            self.line.clear();
            self.number += 1;
            if self.input.by_ref().take(most as u64).read_until(b'\n', &mut self.line)? == 0 {
                return Ok(None);
            }
            self.cut = self.line.len() == most && !self.line.ends_with(b"\n");
            // Files that were joined keep their byte order marks.
            if self.line.starts_with(BOM) {
                self.line.drain(..BOM.len());
            }
            if self.cut {
                return Ok(Some((self.number, &self.line)));
            }
            if !self.line.trim_ascii().is_empty() {
                return Ok(Some((self.number, self.line.trim_ascii_end())));
            }
        }
    }
}

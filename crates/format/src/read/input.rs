//! A window that slides over the decoded text of a document.

use std::io::{BufRead, ErrorKind};

use quick_xml::encoding::DecodingReader;

use super::{MAX_FILE_BYTES, MAX_TOKEN_BYTES, Problem};

/// Up to here the text is decoded a little at a time, as a declaration may yet name its encoding.
const DECLARATION_BYTES: usize = 4096;

pub(super) struct Input<R> {
    pub decoder: DecodingReader<R>,
    window: String,
    /// How much of the window has been read.
    position: usize,
    lines_before: u64,
    bytes_before: u64,
}

impl<R: BufRead> Input<R> {
    pub fn new(bytes: R) -> Self {
        let (decoder, window) = (DecodingReader::new(bytes), String::with_capacity(9 << 10));
        Self { decoder, window, position: 0, lines_before: 0, bytes_before: 0 }
    }

    #[inline]
    pub fn rest(&self) -> &str {
        &self.window[self.position..]
    }

    #[inline]
    pub fn advance(&mut self, bytes: usize) {
        self.position += bytes;
    }

    /// How much of the document has been read.
    pub fn offset(&self) -> u64 {
        self.bytes_before + self.position as u64
    }

    /// What has been read from `offset` on, if the window still holds it.
    pub fn since(&self, offset: u64) -> Option<&str> {
        self.window.get(offset.checked_sub(self.bytes_before)? as usize..self.position)
    }

    pub fn line(&self) -> u64 {
        1 + self.lines_before + lines(&self.window[..self.position])
    }

    /// The decoder panics at a change once it has gone past the first `>`.
    pub fn can_change_encoding(&self) -> bool {
        self.bytes_before == 0
            && self.window.len() < DECLARATION_BYTES
            && self.window.find('>').is_some_and(|at| at + 1 == self.window.len())
    }

    /// Makes `rest` longer, unless the document ends here. It doubles, so that trying a long
    /// token again and again takes linear time.
    pub fn extend(&mut self) -> Result<bool, Problem> {
        let unread = self.rest().len();
        if unread as u64 > MAX_TOKEN_BYTES {
            return Err(Problem::TooLong);
        }
        self.lines_before += lines(&self.window[..self.position]);
        self.bytes_before += self.position as u64;
        self.window.drain(..std::mem::take(&mut self.position));
        if self.bytes_before > MAX_FILE_BYTES {
            return Err(Problem::TooLarge);
        }
        let wanted = if unread < DECLARATION_BYTES { 0 } else { 2 * unread };
        loop {
            let decoded = self.decoder.fill_buf().map_err(|error| match error.kind() {
                ErrorKind::InvalidData => Problem::Encoding,
                _ => Problem::Io(error),
            })?;
            let length = decoded.len();
            self.window.push_str(str::from_utf8(decoded).map_err(|_| Problem::Encoding)?);
            self.decoder.consume(length);
            if length == 0 || self.window.len() > wanted.min(MAX_TOKEN_BYTES as usize) {
                return Ok(self.window.len() > unread);
            }
        }
    }
}

fn lines(text: &str) -> u64 {
    // Sums of bytes are vectorised far better than sums of words.
    let of_chunk = |chunk: &[u8]| chunk.iter().map(|&byte| u8::from(byte == b'\n')).sum::<u8>();
    text.as_bytes().chunks(128).map(|chunk| u64::from(of_chunk(chunk))).sum()
}

//! The decoded text of a document, with its lines counted and its size limited.

use std::io::{self, BufRead, Read};

use quick_xml::encoding::DecodingReader;

use super::{MAX_FILE_BYTES, MAX_TOKEN_BYTES, Problem};

pub(super) struct Input<R> {
    pub decoder: DecodingReader<R>,
    pub line: u64,
    consumed: u64,
    limit: u64,
}

impl<R: BufRead> Input<R> {
    pub fn new(bytes: R) -> Self {
        Self { decoder: DecodingReader::new(bytes), line: 1, consumed: 0, limit: MAX_TOKEN_BYTES }
    }

    /// The parser holds a whole tag or text in memory, so each has an allowance.
    pub fn begin_token(&mut self) {
        self.limit = MAX_FILE_BYTES.min(self.consumed + MAX_TOKEN_BYTES);
    }

    pub fn exceeded(&self) -> Option<Problem> {
        let problem =
            || if self.limit == MAX_FILE_BYTES { Problem::TooLarge } else { Problem::TooLong };
        (self.consumed > self.limit).then(problem)
    }
}

impl<R: BufRead> Read for Input<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}

impl<R: BufRead> BufRead for Input<R> {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.consumed > self.limit {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.decoder.fill_buf()
    }

    #[inline]
    fn consume(&mut self, length: usize) {
        if length > 0
            && let Ok(text) = self.decoder.fill_buf()
        {
            self.line += text[..length].iter().filter(|&&byte| byte == b'\n').count() as u64;
        }
        self.consumed += length as u64;
        self.decoder.consume(length);
    }
}

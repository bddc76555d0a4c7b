//! Decompressors for whole files.

use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read};
use std::sync::mpsc::{Receiver, sync_channel};

use bzip2::bufread::MultiBzDecoder;
use flate2::bufread::MultiGzDecoder;
use hsaco_io::kind::Codec;
use hsaco_io::{Fault, Kind, Region};
use liblzma::bufread::XzDecoder;
use liblzma::stream::{CONCATENATED, MtStreamBuilder, Stream};

use crate::{compressed, limits, start_of};

/// Compressed data of this size is worth more threads.
const LARGE: u64 = 1 << 20;
const INPUT_BUFFER: usize = 64 << 10;
/// What is decompressed ahead of its reader.
const CHUNK_SIZE: u64 = 256 << 10;
const CHUNKS_AHEAD: usize = 16;
/// What the blocks of an xz stream may take, where they are decompressed side by side.
const XZ_BLOCKS_MEMORY: u64 = 192 << 20;

type Decoder = Box<dyn Read + Send>;

/// The kind of what a file holds if it is compressed, and else its own.
pub(super) fn kind_inside(file: &Region) -> Result<Kind, Fault> {
    match file.kind()? {
        Kind::Compressed(codec) => {
            let start = start_of(decoder(codec, file)?).map_err(|error| Fault::from(error).while_unpacking("it"))?;
            Ok(Kind::of(&start))
        }
        kind => Ok(kind),
    }
}

/// What a file holds if it is compressed, and else its own bytes, for a reader that goes on to the end.
pub(super) fn whole(file: &Region) -> io::Result<Decoder> {
    Ok(match file.kind()? {
        Kind::Compressed(codec) if file.size() < LARGE => Box::new(BufReader::new(decoder(codec, file)?)),
        Kind::Compressed(Codec::Xz) => Box::new(ReadAhead::start(Box::new(ParallelXz::new(file)?))?),
        Kind::Compressed(codec) => Box::new(ReadAhead::start(decoder(codec, file)?)?),
        _ => Box::new(buffered(file)),
    })
}

fn buffered(file: &Region) -> BufReader<Region> {
    BufReader::with_capacity(INPUT_BUFFER.min(file.size() as usize).max(1), file.clone())
}

fn decoder(codec: Codec, file: &Region) -> io::Result<Decoder> {
    Ok(match codec {
        Codec::Gzip => Box::new(MultiGzDecoder::new(buffered(file))),
        Codec::Zstd => Box::new(compressed::zstd_reader(file)?),
        Codec::Bzip2 => Box::new(MultiBzDecoder::new(buffered(file))),
        Codec::Xz => {
            let stream = Stream::new_stream_decoder(limits::XZ_MEMORY, CONCATENATED)?;
            Box::new(XzDecoder::new_stream(buffered(file), stream))
        }
    })
}

/// Decompresses xz on all cores, as `dpkg` does. liblzma's binding offers that only for one stream at a time.
struct ParallelXz(Option<XzDecoder<BufReader<Region>>>);

impl ParallelXz {
    fn new(file: &Region) -> io::Result<Self> {
        Ok(Self(Self::next_stream(buffered(file))?))
    }

    /// Zeros may follow each stream.
    fn next_stream(mut input: BufReader<Region>) -> io::Result<Option<XzDecoder<BufReader<Region>>>> {
        while let zeros @ 1.. = input.fill_buf()?.iter().take_while(|&&byte| byte == 0).count() {
            input.consume(zeros);
        }
        if input.buffer().is_empty() {
            return Ok(None);
        }
        let mut builder = MtStreamBuilder::new();
        builder.threads(hsaco_io::threads::allowed() as u32);
        builder.memlimit_threading(XZ_BLOCKS_MEMORY).memlimit_stop(limits::XZ_MEMORY);
        Ok(Some(XzDecoder::new_stream(input, builder.decoder()?)))
    }
}

impl Read for ParallelXz {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(mut stream) = self.0.take() {
            let count = stream.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                self.0 = Some(stream);
                return Ok(count);
            }
            self.0 = Self::next_stream(stream.into_inner())?;
        }
        Ok(0)
    }
}

/// Decompresses on a thread of its own, while the reader stores what came before.
struct ReadAhead {
    /// An empty chunk is the end.
    chunks: Receiver<io::Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
    has_ended: bool,
}

impl ReadAhead {
    fn start(mut decoder: Decoder) -> io::Result<Self> {
        let (sender, chunks) = sync_channel(CHUNKS_AHEAD);
        hsaco_io::threads::spawn(move || {
            loop {
                let mut chunk = Vec::with_capacity(CHUNK_SIZE as usize);
                let outcome = decoder.by_ref().take(CHUNK_SIZE).read_to_end(&mut chunk);
                let is_last = chunk.is_empty();
                // What came before an error is still of use.
                if !is_last && sender.send(Ok(chunk)).is_err() {
                    return;
                }
                if is_last || outcome.is_err() {
                    _ = sender.send(outcome.map(|_| Vec::new()));
                    return;
                }
            }
        })?;
        Ok(Self { chunks, current: Cursor::default(), has_ended: false })
    }
}

impl Read for ReadAhead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        hsaco_io::cancel::point();
        if self.current.fill_buf()?.is_empty() && !self.has_ended {
            let lost = io::Error::new(ErrorKind::UnexpectedEof, "what follows the damage is lost");
            let chunk = self.chunks.recv().unwrap_or(Err(lost))?;
            self.has_ended = chunk.is_empty();
            self.current = Cursor::new(chunk);
        }
        self.current.read(buffer)
    }
}

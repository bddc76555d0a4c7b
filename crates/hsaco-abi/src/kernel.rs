//! A kernel's symbols, descriptor and metadata, joined.

use foldhash::HashMap;
use hsaco_gpu::WaveSize;

use crate::metadata::KernelMetadata;
use crate::{Functions, KernelSymbol, Setup};

/// It has one of its two parts at least. The runtime launches it only if it has both.
#[derive(Debug)]
pub struct Kernel<'a> {
    pub metadata: Option<KernelMetadata>,
    pub symbol: Option<KernelSymbol<'a>>,
}

impl<'a> Kernel<'a> {
    /// Those that the metadata lists, then any that have only a descriptor.
    pub fn join(functions: &Functions<'a>, metadata: Vec<KernelMetadata>) -> Vec<Self> {
        let symbols = functions.kernels();
        let by_name: HashMap<&[u8], usize> = symbols.iter().map(|symbol| symbol.name).zip(0..).collect();
        let mut unlisted: Vec<_> = symbols.iter().map(Some).collect();
        let mut kernels = Vec::with_capacity(symbols.len());
        for metadata in metadata {
            let symbol = by_name.get(metadata.symbol()).and_then(|&index| unlisted[index].take());
            kernels.push(Self { metadata: Some(metadata), symbol: symbol.copied() });
        }
        kernels.extend(unlisted.into_iter().flatten().map(|&symbol| Self { metadata: None, symbol: Some(symbol) }));
        kernels
    }

    /// The name by which it is launched.
    pub fn name(&self) -> &[u8] {
        match (&self.metadata, &self.symbol) {
            (Some(metadata), _) => &metadata.name,
            (None, symbol) => symbol.map_or(b"", |symbol| symbol.name),
        }
    }

    pub fn setup(&self) -> Option<Setup<'a>> {
        self.symbol?.setup
    }

    /// The descriptor decides it. The metadata only repeats it.
    pub fn wave_size(&self) -> WaveSize {
        match (self.setup(), &self.metadata) {
            (Some(setup), _) => setup.wave_size(),
            (None, Some(metadata)) if metadata.wave_size == Some(32) => WaveSize::Wave32,
            _ => WaveSize::Wave64,
        }
    }
}

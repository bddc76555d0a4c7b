//! The classes that instructions are counted in.

use hsaco_isa::Class;
use serde::Serialize;

/// How many instructions there are of each class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Mix {
    /// MFMA and WMMA, with their sparse forms.
    pub matrix: u32,
    /// All other vector arithmetic.
    pub vector: u32,
    /// Scalar arithmetic, loads and control, branches too.
    pub scalar: u32,
    /// Accesses to LDS or GDS.
    pub lds: u32,
    /// Accesses to global memory, through whichever instruction, and exports.
    pub global: u32,
    /// Accesses to private memory.
    pub scratch: u32,
    /// Waits and barriers.
    pub wait: u32,
    /// `s_nop`, and hints such as `s_delay_alu`.
    pub nop: u32,
}

impl Mix {
    /// The name and the count of each class.
    pub fn counts(&self) -> impl Iterator<Item = (&'static str, u32)> + use<> {
        let mut copy = *self;
        Category::ALL.into_iter().map(move |category| (category.name(), *copy.count_of(category)))
    }

    /// Of all classes.
    pub fn total(&self) -> u32 {
        self.counts().map(|(_, count)| count).sum()
    }

    pub(crate) fn count_of(&mut self, category: Category) -> &mut u32 {
        match category {
            Category::Matrix => &mut self.matrix,
            Category::Vector => &mut self.vector,
            Category::Scalar => &mut self.scalar,
            Category::Lds => &mut self.lds,
            Category::Global => &mut self.global,
            Category::Scratch => &mut self.scratch,
            Category::Wait => &mut self.wait,
            Category::Nop => &mut self.nop,
        }
    }

    pub(crate) fn add(&mut self, other: &Self) {
        for (category, (_, count)) in Category::ALL.into_iter().zip(other.counts()) {
            *self.count_of(category) += count;
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Category {
    Matrix,
    Vector,
    Scalar,
    Lds,
    Global,
    Scratch,
    Wait,
    Nop,
}

impl Category {
    const ALL: [Self; 8] =
        [Self::Matrix, Self::Vector, Self::Scalar, Self::Lds, Self::Global, Self::Scratch, Self::Wait, Self::Nop];

    pub fn of(class: Class) -> Self {
        match class {
            Class::Matrix => Self::Matrix,
            Class::VectorAlu | Class::Transcendental | Class::Dot | Class::Interpolation => Self::Vector,
            Class::ScalarAlu | Class::ScalarMemory | Class::Branch | Class::Message | Class::Control => Self::Scalar,
            Class::Lds | Class::Gds | Class::LdsDirect => Self::Lds,
            Class::Buffer | Class::Global | Class::Flat | Class::AsyncCopy | Class::Tensor | Class::Export => {
                Self::Global
            }
            Class::Image | Class::ImageSample | Class::ImageBvh => Self::Global,
            Class::Scratch => Self::Scratch,
            Class::Wait | Class::Barrier => Self::Wait,
            Class::Nop | Class::Hint => Self::Nop,
        }
    }

    pub fn name(self) -> &'static str {
        ["matrix", "vector", "scalar", "lds", "global", "scratch", "wait", "nop"][self as usize]
    }
}

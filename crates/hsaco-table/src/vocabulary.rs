//! The names that stand for the values of a modifier.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Vocabulary {
    SdwaSelect,
    SdwaUnused,
    Scope,
    Dimension,
    MatrixFormat,
    MatrixScale,
    MatrixScaleFormat,
}

impl Vocabulary {
    /// What every name starts with.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::SdwaSelect => "",
            Self::SdwaUnused => "UNUSED_",
            Self::Scope => "SCOPE_",
            Self::Dimension => "SQ_RSRC_IMG_",
            Self::MatrixFormat => "MATRIX_FMT_",
            Self::MatrixScale => "MATRIX_SCALE_",
            Self::MatrixScaleFormat => "MATRIX_SCALE_FMT_",
        }
    }

    /// The rest of each name, by value.
    pub fn names(self) -> &'static [&'static str] {
        match self {
            Self::SdwaSelect => &["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"],
            Self::SdwaUnused => &["PAD", "SEXT", "PRESERVE"],
            Self::Scope => &["CU", "SE", "DEV", "SYS"],
            Self::Dimension => &["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"],
            Self::MatrixFormat => &["FP8", "BF8", "FP6", "BF6", "FP4"],
            Self::MatrixScale => &["ROW0", "ROW1"],
            Self::MatrixScaleFormat => &["E8", "E5M3", "E4M3"],
        }
    }

    /// Whether a plain number may stand for a name.
    pub fn takes_numbers(self) -> bool {
        !matches!(self, Self::Dimension)
    }
}

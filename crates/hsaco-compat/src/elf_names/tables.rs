//! The plain tables of names.

use super::Names;

#[rustfmt::skip]
pub static CLASSES: Names = Names::new("ELFCLASS", &[
    (1, "32"), (2, "64"),
]);

#[rustfmt::skip]
pub static BYTE_ORDERS: Names = Names::new("ELFDATA", &[
    (0, "NONE"), (1, "2LSB"), (2, "2MSB"),
]);

#[rustfmt::skip]
pub static FILE_TYPES: Names = Names::new("ET_", &[
    (0, "NONE"), (1, "REL"), (2, "EXEC"), (3, "DYN"), (4, "CORE"),
]);

#[rustfmt::skip]
pub static SECTION_TYPES: Names = Names::new("SHT_", &[
    (0, "NULL"), (1, "PROGBITS"), (2, "SYMTAB"), (3, "STRTAB"), (4, "RELA"), (5, "HASH"), (6, "DYNAMIC"),
    (7, "NOTE"), (8, "NOBITS"), (9, "REL"), (10, "SHLIB"), (11, "DYNSYM"), (14, "INIT_ARRAY"), (15, "FINI_ARRAY"),
    (16, "PREINIT_ARRAY"), (17, "GROUP"), (18, "SYMTAB_SHNDX"), (19, "RELR"), (0x40000014, "CREL"),
    (0x60000001, "ANDROID_REL"), (0x60000002, "ANDROID_RELA"), (0x6fff4c00, "LLVM_ODRTAB"),
    (0x6fff4c01, "LLVM_LINKER_OPTIONS"), (0x6fff4c03, "LLVM_ADDRSIG"), (0x6fff4c04, "LLVM_DEPENDENT_LIBRARIES"),
    (0x6fff4c05, "LLVM_SYMPART"), (0x6fff4c06, "LLVM_PART_EHDR"), (0x6fff4c07, "LLVM_PART_PHDR"),
    (0x6fff4c09, "LLVM_CALL_GRAPH_PROFILE"), (0x6fff4c0a, "LLVM_BB_ADDR_MAP"), (0x6fff4c0b, "LLVM_OFFLOADING"),
    (0x6fff4c0c, "LLVM_LTO"), (0x6fff4c0d, "LLVM_JT_SIZES"), (0x6fff4c0e, "LLVM_CFI_JUMP_TABLE"),
    (0x6fff4c0f, "LLVM_CALL_GRAPH"), (0x6fffff00, "ANDROID_RELR"), (0x6ffffff4, "GNU_SFRAME"),
    (0x6ffffff5, "GNU_ATTRIBUTES"), (0x6ffffff6, "GNU_HASH"), (0x6ffffffd, "GNU_verdef"),
    (0x6ffffffe, "GNU_verneed"), (0x6fffffff, "GNU_versym"),
]);

/// In the order in which YAML lists them.
#[rustfmt::skip]
pub static SECTION_FLAGS: Names = Names::new("SHF_", &[
    (0x1, "WRITE"), (0x2, "ALLOC"), (0x80000000, "EXCLUDE"), (0x4, "EXECINSTR"), (0x10, "MERGE"), (0x20, "STRINGS"),
    (0x40, "INFO_LINK"), (0x80, "LINK_ORDER"), (0x100, "OS_NONCONFORMING"), (0x200, "GROUP"), (0x400, "TLS"),
    (0x800, "COMPRESSED"), (0x200000, "GNU_RETAIN"),
]);

#[rustfmt::skip]
pub static SEGMENT_TYPES: Names = Names::new("PT_", &[
    (0, "NULL"), (1, "LOAD"), (2, "DYNAMIC"), (3, "INTERP"), (4, "NOTE"), (5, "SHLIB"), (6, "PHDR"), (7, "TLS"),
    (0x6474e550, "GNU_EH_FRAME"), (0x6474e551, "GNU_STACK"), (0x6474e552, "GNU_RELRO"),
    (0x6474e553, "GNU_PROPERTY"), (0x6474e554, "GNU_SFRAME"),
]);

#[rustfmt::skip]
pub static SEGMENT_FLAGS: Names = Names::new("PF_", &[
    (0x1, "X"), (0x2, "W"), (0x4, "R"),
]);

#[rustfmt::skip]
pub static SYMBOL_TYPES: Names = Names::new("STT_", &[
    (0, "NOTYPE"), (1, "OBJECT"), (2, "FUNC"), (3, "SECTION"), (4, "FILE"), (5, "COMMON"), (6, "TLS"),
    (10, "GNU_IFUNC"),
]);

#[rustfmt::skip]
pub static BINDINGS: Names = Names::new("STB_", &[
    (0, "LOCAL"), (1, "GLOBAL"), (2, "WEAK"), (10, "GNU_UNIQUE"),
]);

#[rustfmt::skip]
pub static VISIBILITIES: Names = Names::new("STV_", &[
    (0, "DEFAULT"), (1, "INTERNAL"), (2, "HIDDEN"), (3, "PROTECTED"),
]);

#[rustfmt::skip]
pub static SPECIAL_SECTIONS: Names = Names::new("SHN_", &[
    (0, "UNDEF"), (0xff00, "LORESERVE"), (0xff00, "LOPROC"), (0xff00, "AMDGPU_LDS"), (0xff1f, "HIPROC"),
    (0xff20, "LOOS"), (0xff3f, "HIOS"), (0xfff1, "ABS"), (0xfff2, "COMMON"), (0xffff, "XINDEX"),
    (0xffff, "HIRESERVE"),
]);

#[rustfmt::skip]
pub static DYNAMIC_TAGS: Names = Names::new("DT_", &[
    (0, "NULL"), (1, "NEEDED"), (2, "PLTRELSZ"), (3, "PLTGOT"), (4, "HASH"), (5, "STRTAB"), (6, "SYMTAB"),
    (7, "RELA"), (8, "RELASZ"), (9, "RELAENT"), (10, "STRSZ"), (11, "SYMENT"), (12, "INIT"), (13, "FINI"),
    (14, "SONAME"), (15, "RPATH"), (16, "SYMBOLIC"), (17, "REL"), (18, "RELSZ"), (19, "RELENT"), (20, "PLTREL"),
    (21, "DEBUG"), (22, "TEXTREL"), (23, "JMPREL"), (24, "BIND_NOW"), (25, "INIT_ARRAY"), (26, "FINI_ARRAY"),
    (27, "INIT_ARRAYSZ"), (28, "FINI_ARRAYSZ"), (29, "RUNPATH"), (30, "FLAGS"), (32, "PREINIT_ARRAY"),
    (33, "PREINIT_ARRAYSZ"), (34, "SYMTAB_SHNDX"), (35, "RELRSZ"), (36, "RELR"), (37, "RELRENT"),
    (0x6ffffef5, "GNU_HASH"), (0x6ffffef6, "TLSDESC_PLT"), (0x6ffffef7, "TLSDESC_GOT"), (0x6ffffff0, "VERSYM"),
    (0x6ffffff9, "RELACOUNT"), (0x6ffffffa, "RELCOUNT"), (0x6ffffffb, "FLAGS_1"), (0x6ffffffc, "VERDEF"),
    (0x6ffffffd, "VERDEFNUM"), (0x6ffffffe, "VERNEED"), (0x6fffffff, "VERNEEDNUM"), (0x7ffffffd, "AUXILIARY"),
    (0x7ffffffe, "USED"), (0x7fffffff, "FILTER"),
]);

#[rustfmt::skip]
pub static DYNAMIC_FLAGS: Names = Names::new("DF_", &[
    (0x1, "ORIGIN"), (0x2, "SYMBOLIC"), (0x4, "TEXTREL"), (0x8, "BIND_NOW"), (0x10, "STATIC_TLS"),
]);

#[rustfmt::skip]
pub static DYNAMIC_FLAGS_1: Names = Names::new("DF_1_", &[
    (0x1, "NOW"), (0x2, "GLOBAL"), (0x4, "GROUP"), (0x8, "NODELETE"), (0x10, "LOADFLTR"), (0x20, "INITFIRST"),
    (0x40, "NOOPEN"), (0x80, "ORIGIN"), (0x100, "DIRECT"), (0x200, "TRANS"), (0x400, "INTERPOSE"),
    (0x800, "NODEFLIB"), (0x1000, "NODUMP"), (0x2000, "CONFALT"), (0x4000, "ENDFILTEE"), (0x8000, "DISPRELDNE"),
    (0x10000, "DISPRELPND"), (0x20000, "NODIRECT"), (0x40000, "IGNMULDEF"), (0x80000, "NOKSYMS"),
    (0x100000, "NOHDR"), (0x200000, "EDITED"), (0x400000, "NORELOC"), (0x800000, "SYMINTPOSE"),
    (0x1000000, "GLOBAUDIT"), (0x2000000, "SINGLETON"), (0x8000000, "PIE"),
]);

/// YAML names a note's type by its number alone, whoever owns it: the first row with that number wins.
#[rustfmt::skip]
pub static NOTE_TYPES: Names = Names::new("NT_", &[
    (1, "VERSION"), (2, "ARCH"), (3, "PRPSINFO"), (4, "TASKSTRUCT"), (5, "GNU_PROPERTY_TYPE_0"), (6, "AUXV"),
    (7, "FREEBSD_THRMISC"), (8, "FREEBSD_PROCSTAT_PROC"), (9, "FREEBSD_PROCSTAT_FILES"), (10, "PSTATUS"),
    (11, "FREEBSD_PROCSTAT_GROUPS"), (12, "FPREGS"), (13, "PSINFO"), (14, "FREEBSD_PROCSTAT_OSREL"),
    (15, "FREEBSD_PROCSTAT_PSSTRINGS"), (16, "LWPSTATUS"), (17, "LWPSINFO"), (18, "WIN32PSTATUS"),
    (32, "AMDGPU_METADATA"), (0x100, "GNU_BUILD_ATTRIBUTE_OPEN"), (0x101, "GNU_BUILD_ATTRIBUTE_FUNC"),
    (1, "GNU_ABI_TAG"), (2, "GNU_HWCAP"), (3, "GNU_BUILD_ID"), (4, "GNU_GOLD_VERSION"),
    (1, "AMD_HSA_CODE_OBJECT_VERSION"), (2, "AMD_HSA_HSAIL"), (3, "AMD_HSA_ISA_VERSION"), (10, "AMD_HSA_METADATA"),
    (11, "AMD_HSA_ISA_NAME"), (12, "AMD_PAL_METADATA"),
]);

/// The GPUs before GCN, by the low byte of `e_flags`.
#[rustfmt::skip]
pub static R600_PROCESSORS: Names = Names::new("EF_AMDGPU_MACH_R600_", &[
    (1, "R600"), (2, "R630"), (3, "RS880"), (4, "RV670"), (5, "RV710"), (6, "RV730"), (7, "RV770"), (8, "CEDAR"),
    (9, "CYPRESS"), (10, "JUNIPER"), (11, "REDWOOD"), (12, "SUMO"), (13, "BARTS"), (14, "CAICOS"), (15, "CAYMAN"),
    (16, "TURKS"),
]);

#[rustfmt::skip]
pub static X86_64_RELOCATIONS: Names = Names::new("R_X86_64_", &[
    (0, "NONE"), (1, "64"), (2, "PC32"), (3, "GOT32"), (4, "PLT32"), (5, "COPY"), (6, "GLOB_DAT"), (7, "JUMP_SLOT"),
    (8, "RELATIVE"), (9, "GOTPCREL"), (10, "32"), (11, "32S"), (12, "16"), (13, "PC16"), (14, "8"), (15, "PC8"),
    (16, "DTPMOD64"), (17, "DTPOFF64"), (18, "TPOFF64"), (19, "TLSGD"), (20, "TLSLD"), (21, "DTPOFF32"),
    (22, "GOTTPOFF"), (23, "TPOFF32"), (24, "PC64"), (25, "GOTOFF64"), (26, "GOTPC32"), (27, "GOT64"),
    (28, "GOTPCREL64"), (29, "GOTPC64"), (30, "GOTPLT64"), (31, "PLTOFF64"), (32, "SIZE32"), (33, "SIZE64"),
    (34, "GOTPC32_TLSDESC"), (35, "TLSDESC_CALL"), (36, "TLSDESC"), (37, "IRELATIVE"), (41, "GOTPCRELX"),
    (42, "REX_GOTPCRELX"), (43, "CODE_4_GOTPCRELX"), (44, "CODE_4_GOTTPOFF"), (45, "CODE_4_GOTPC32_TLSDESC"),
    (50, "CODE_6_GOTTPOFF"),
]);

#[rustfmt::skip]
pub static AARCH64_RELOCATIONS: Names = Names::new("R_AARCH64_", &[
    (0, "NONE"), (257, "ABS64"), (258, "ABS32"), (259, "ABS16"), (260, "PREL64"), (261, "PREL32"), (262, "PREL16"),
    (263, "MOVW_UABS_G0"), (264, "MOVW_UABS_G0_NC"), (265, "MOVW_UABS_G1"), (266, "MOVW_UABS_G1_NC"),
    (267, "MOVW_UABS_G2"), (268, "MOVW_UABS_G2_NC"), (269, "MOVW_UABS_G3"), (270, "MOVW_SABS_G0"),
    (271, "MOVW_SABS_G1"), (272, "MOVW_SABS_G2"), (273, "LD_PREL_LO19"), (274, "ADR_PREL_LO21"),
    (275, "ADR_PREL_PG_HI21"), (276, "ADR_PREL_PG_HI21_NC"), (277, "ADD_ABS_LO12_NC"), (278, "LDST8_ABS_LO12_NC"),
    (279, "TSTBR14"), (280, "CONDBR19"), (282, "JUMP26"), (283, "CALL26"), (284, "LDST16_ABS_LO12_NC"),
    (285, "LDST32_ABS_LO12_NC"), (286, "LDST64_ABS_LO12_NC"), (287, "MOVW_PREL_G0"), (288, "MOVW_PREL_G0_NC"),
    (289, "MOVW_PREL_G1"), (290, "MOVW_PREL_G1_NC"), (291, "MOVW_PREL_G2"), (292, "MOVW_PREL_G2_NC"),
    (293, "MOVW_PREL_G3"), (299, "LDST128_ABS_LO12_NC"), (300, "MOVW_GOTOFF_G0"), (301, "MOVW_GOTOFF_G0_NC"),
    (302, "MOVW_GOTOFF_G1"), (303, "MOVW_GOTOFF_G1_NC"), (304, "MOVW_GOTOFF_G2"), (305, "MOVW_GOTOFF_G2_NC"),
    (306, "MOVW_GOTOFF_G3"), (307, "GOTREL64"), (308, "GOTREL32"), (309, "GOT_LD_PREL19"),
    (310, "LD64_GOTOFF_LO15"), (311, "ADR_GOT_PAGE"), (312, "LD64_GOT_LO12_NC"), (313, "LD64_GOTPAGE_LO15"),
    (314, "PLT32"), (315, "GOTPCREL32"), (316, "PATCHINST"), (317, "FUNCINIT64"), (512, "TLSGD_ADR_PREL21"),
    (513, "TLSGD_ADR_PAGE21"), (514, "TLSGD_ADD_LO12_NC"), (515, "TLSGD_MOVW_G1"), (516, "TLSGD_MOVW_G0_NC"),
    (517, "TLSLD_ADR_PREL21"), (518, "TLSLD_ADR_PAGE21"), (519, "TLSLD_ADD_LO12_NC"), (520, "TLSLD_MOVW_G1"),
    (521, "TLSLD_MOVW_G0_NC"), (522, "TLSLD_LD_PREL19"), (523, "TLSLD_MOVW_DTPREL_G2"),
    (524, "TLSLD_MOVW_DTPREL_G1"), (525, "TLSLD_MOVW_DTPREL_G1_NC"), (526, "TLSLD_MOVW_DTPREL_G0"),
    (527, "TLSLD_MOVW_DTPREL_G0_NC"), (528, "TLSLD_ADD_DTPREL_HI12"), (529, "TLSLD_ADD_DTPREL_LO12"),
    (530, "TLSLD_ADD_DTPREL_LO12_NC"), (531, "TLSLD_LDST8_DTPREL_LO12"), (532, "TLSLD_LDST8_DTPREL_LO12_NC"),
    (533, "TLSLD_LDST16_DTPREL_LO12"), (534, "TLSLD_LDST16_DTPREL_LO12_NC"), (535, "TLSLD_LDST32_DTPREL_LO12"),
    (536, "TLSLD_LDST32_DTPREL_LO12_NC"), (537, "TLSLD_LDST64_DTPREL_LO12"), (538, "TLSLD_LDST64_DTPREL_LO12_NC"),
    (539, "TLSIE_MOVW_GOTTPREL_G1"), (540, "TLSIE_MOVW_GOTTPREL_G0_NC"), (541, "TLSIE_ADR_GOTTPREL_PAGE21"),
    (542, "TLSIE_LD64_GOTTPREL_LO12_NC"), (543, "TLSIE_LD_GOTTPREL_PREL19"), (544, "TLSLE_MOVW_TPREL_G2"),
    (545, "TLSLE_MOVW_TPREL_G1"), (546, "TLSLE_MOVW_TPREL_G1_NC"), (547, "TLSLE_MOVW_TPREL_G0"),
    (548, "TLSLE_MOVW_TPREL_G0_NC"), (549, "TLSLE_ADD_TPREL_HI12"), (550, "TLSLE_ADD_TPREL_LO12"),
    (551, "TLSLE_ADD_TPREL_LO12_NC"), (552, "TLSLE_LDST8_TPREL_LO12"), (553, "TLSLE_LDST8_TPREL_LO12_NC"),
    (554, "TLSLE_LDST16_TPREL_LO12"), (555, "TLSLE_LDST16_TPREL_LO12_NC"), (556, "TLSLE_LDST32_TPREL_LO12"),
    (557, "TLSLE_LDST32_TPREL_LO12_NC"), (558, "TLSLE_LDST64_TPREL_LO12"), (559, "TLSLE_LDST64_TPREL_LO12_NC"),
    (560, "TLSDESC_LD_PREL19"), (561, "TLSDESC_ADR_PREL21"), (562, "TLSDESC_ADR_PAGE21"),
    (563, "TLSDESC_LD64_LO12"), (564, "TLSDESC_ADD_LO12"), (565, "TLSDESC_OFF_G1"), (566, "TLSDESC_OFF_G0_NC"),
    (567, "TLSDESC_LDR"), (568, "TLSDESC_ADD"), (569, "TLSDESC_CALL"), (570, "TLSLE_LDST128_TPREL_LO12"),
    (571, "TLSLE_LDST128_TPREL_LO12_NC"), (572, "TLSLD_LDST128_DTPREL_LO12"), (573, "TLSLD_LDST128_DTPREL_LO12_NC"),
    (580, "AUTH_ABS64"), (581, "AUTH_MOVW_GOTOFF_G0"), (582, "AUTH_MOVW_GOTOFF_G0_NC"),
    (583, "AUTH_MOVW_GOTOFF_G1"), (584, "AUTH_MOVW_GOTOFF_G1_NC"), (585, "AUTH_MOVW_GOTOFF_G2"),
    (586, "AUTH_MOVW_GOTOFF_G2_NC"), (587, "AUTH_MOVW_GOTOFF_G3"), (588, "AUTH_GOT_LD_PREL19"),
    (589, "AUTH_LD64_GOTOFF_LO15"), (590, "AUTH_ADR_GOT_PAGE"), (591, "AUTH_LD64_GOT_LO12_NC"),
    (592, "AUTH_LD64_GOTPAGE_LO15"), (593, "AUTH_GOT_ADD_LO12_NC"), (594, "AUTH_GOT_ADR_PREL_LO21"),
    (595, "AUTH_TLSDESC_ADR_PAGE21"), (596, "AUTH_TLSDESC_LD64_LO12"), (597, "AUTH_TLSDESC_ADD_LO12"),
    (1024, "COPY"), (1025, "GLOB_DAT"), (1026, "JUMP_SLOT"), (1027, "RELATIVE"), (1028, "TLS_DTPMOD64"),
    (1029, "TLS_DTPREL64"), (1030, "TLS_TPREL64"), (1031, "TLSDESC"), (1032, "IRELATIVE"), (1041, "AUTH_RELATIVE"),
    (1042, "AUTH_GLOB_DAT"), (1043, "AUTH_TLSDESC"), (1044, "AUTH_IRELATIVE"),
]);

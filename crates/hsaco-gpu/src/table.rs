//! The GPUs. One whose instructions are known is one row: `docs/adding-a-gpu.md` has the steps.
//!
//! Products are named without "AMD", "Radeon" and "Instinct". `docs/gpus.md` gives their sources.

use crate::Set::*;
use crate::hardware::*;
use crate::processor::{Processor, gpu};

#[rustfmt::skip]
pub static PROCESSORS: &[Processor] = &[
    //  name               version      ELF   instructions  hardware
    gpu("gfx600",          [6, 0, 0],   0x20, Gfx600,       &GCN1).aliases(&["tahiti"])
        .products(&["HD 7800", "HD 7900", "FirePro W8000", "FirePro W9000"]),
    gpu("gfx601",          [6, 0, 1],   0x21, Gfx600,       &GCN1).aliases(&["pitcairn", "verde"])
        .products(&[
            "HD 7700", "HD 7700M", "HD 7800", "HD 7800M", "HD 7970M", "HD 8800M", "HD 8970M", "R7 370", "R7 M380",
            "R9 370", "R9 M275X", "R9 M290X", "R9 M360", "R9 M370X", "R9 M375", "R9 M375X", "FirePro W600",
            "FirePro W4100", "FirePro W5000", "FirePro W7000", "E8860",
        ]),
    gpu("gfx602",          [6, 0, 2],   0x3a, Gfx600,       &GCN1).aliases(&["hainan", "oland"])
        .products(&[
            "HD 8500M", "HD 8600M", "HD 8790M", "R5 340", "R5 M200", "R5 M230", "R5 M240", "R5 M320", "R5 M330",
            "R5 M335", "R5 M435", "R7 240", "R7 350", "R7 M260", "R7 M265", "R7 M340", "R7 M350", "R7 M370",
            "FirePro W2100",
        ]),
    gpu("gfx700",          [7, 0, 0],   0x22, Gfx700,       &GCN2).aliases(&["kaveri"]),
    gpu("gfx701",          [7, 0, 1],   0x23, Gfx700,       &GCN2).aliases(&["hawaii"])
        .products(&["FirePro W8100", "FirePro W9100", "FirePro S9150", "FirePro S9170"]),
    gpu("gfx702",          [7, 0, 2],   0x24, Gfx700,       &GCN2)
        .products(&["R9 290", "R9 290X", "R9 390", "R9 390X"]),
    gpu("gfx703",          [7, 0, 3],   0x25, Gfx700,       &GCN2).aliases(&["kabini", "mullins"])
        .products(&[
            "HD 8180", "HD 8200", "HD 8210", "HD 8210E", "HD 8250", "HD 8280E", "HD 8330", "HD 8330E", "HD 8400",
            "HD 8400E",
        ]),
    gpu("gfx704",          [7, 0, 4],   0x26, Gfx700,       &GCN2).aliases(&["bonaire"])
        .products(&["HD 7700", "HD 8950", "R7 360", "R9 M280X", "R9 M380", "R9 M385", "R9 M470X", "FirePro W5100"]),
    gpu("gfx705",          [7, 0, 5],   0x3b, Gfx700,       &GCN2),
    gpu("gfx801",          [8, 0, 1],   0x28, Gfx801,       &GCN3).xnack().aliases(&["carrizo"]),
    gpu("gfx802",          [8, 0, 2],   0x29, Gfx801,       &TONGA).aliases(&["iceland", "tonga"])
        .chips(&["Topaz", "Meso"])
        .products(&[
            "R9 285", "R9 380", "R9 M390X", "R9 M395X", "R5 M255", "R5 M315", "R5 M445", "R5 M465", "R7 M260",
            "R7 M340", "R7 M360", "530",
        ]),
    gpu("gfx803",          [8, 0, 3],   0x2a, Gfx801,       &GCN3).aliases(&["fiji", "polaris10", "polaris11"])
        .chips(&["Ellesmere", "Baffin", "Lexa", "Polaris 12", "Polaris 20", "Polaris 22"])
        .products(&[
            "MI6", "MI8", "R9 Nano", "R9 Fury", "R9 Fury X", "RX 460", "RX 470", "RX 480", "RX 550", "RX 560",
            "RX 560X", "RX 570", "RX 580", "RX 590", "RX 590 GME", "RX 640", "RX P30PH", "RX Vega M GH", "RX Vega M GL",
            "540", "540X", "550", "550X", "PRO 465", "PRO 580X", "PRO Duo", "PRO WX 2100", "PRO WX 3100", "PRO WX 3200",
            "PRO WX 4100", "PRO WX 5100", "PRO WX 7100", "PRO V5300X", "PRO V7300X", "PRO V7350x2", "FirePro S9300 x2",
            "E9170", "E9171", "E9260", "E9390", "E9550", "E9560", "E9565",
        ]),
    gpu("gfx805",          [8, 0, 5],   0x3c, Gfx801,       &TONGA).aliases(&["tongapro"])
        .products(&["FirePro S7100X", "FirePro S7150", "FirePro W7100"]),
    gpu("gfx810",          [8, 1, 0],   0x2b, Gfx810,       &GCN3).xnack().aliases(&["stoney"]),
    gpu("gfx900",          [9, 0, 0],   0x2c, Gfx900,       &GCN3).xnack().in_family("gfx9-generic")
        .chips(&["Vega 10"])
        .products(&[
            "MI25", "RX Vega 56", "RX Vega 64", "Vega Frontier Edition", "PRO WX 8200", "PRO WX 9100", "MI25x2",
            "RX Vega", "PRO V320", "PRO V340", "PRO V340L", "PRO SSG",
        ]),
    gpu("gfx902",          [9, 0, 2],   0x2d, Gfx900,       &GCN3).xnack().in_family("gfx9-generic")
        .chips(&["Raven", "Picasso"])
        .products(&["Vega 1", "Vega 3", "Vega 6", "Vega 8", "Vega 10", "Vega 11", "RX Vega 10", "RX Vega 11"]),
    gpu("gfx904",          [9, 0, 4],   0x2e, Gfx904,       &GCN3).xnack().in_family("gfx9-generic")
        .chips(&["Vega 12"]),
    gpu("gfx906",          [9, 0, 6],   0x2f, Gfx906,       &GCN3).xnack().sramecc().in_family("gfx9-generic")
        .chips(&["Vega 20"])
        .products(&["MI50", "MI60", "VII", "PRO VII"]),
    gpu("gfx908",          [9, 0, 8],   0x30, Gfx908,       &GCN3).xnack().sramecc()
        .chips(&["Arcturus"])
        .products(&["MI100"]),
    gpu("gfx909",          [9, 0, 9],   0x31, Gfx900,       &GCN3).xnack().in_family("gfx9-generic"),
    gpu("gfx90a",          [9, 0, 10],  0x3f, Gfx90a,       &CDNA2).xnack().sramecc()
        .chips(&["Aldebaran"])
        .products(&["MI200", "MI210", "MI250", "MI250X"]),
    gpu("gfx90c",          [9, 0, 12],  0x32, Gfx900,       &GCN3).xnack().in_family("gfx9-generic")
        .chips(&["Renoir", "Lucienne", "Cezanne", "Barcelo"])
        .products(&["Vega 6", "Vega 8"]),
    gpu("gfx942",          [9, 4, 2],   0x4c, Gfx942,       &CDNA3).xnack().sramecc().in_family("gfx9-4-generic")
        .products(&["MI300", "MI300A", "MI300X", "MI325X", "MI308X"]),
    gpu("gfx950",          [9, 5, 0],   0x4f, Gfx950,       &CDNA4).xnack().sramecc().in_family("gfx9-4-generic")
        .products(&["MI350X", "MI355X", "MI350P"]),
    gpu("gfx1010",         [10, 1, 0],  0x33, Gfx1010,      &RDNA1).xnack().in_family("gfx10-1-generic")
        .chips(&["Navi 10"])
        .products(&[
            "RX 5600", "RX 5600M", "RX 5600 XT", "RX 5700", "RX 5700M", "RX 5700 XT", "PRO W5700", "RX 5700B",
            "RX 5700 XTB",
        ]),
    gpu("gfx1011",         [10, 1, 1],  0x34, Gfx1011,      &RDNA1).xnack().in_family("gfx10-1-generic")
        .chips(&["Navi 12"])
        .products(&["PRO 5600M", "PRO V520", "PRO V540"]),
    gpu("gfx1012",         [10, 1, 2],  0x35, Gfx1011,      &RDNA1).xnack().in_family("gfx10-1-generic")
        .chips(&["Navi 14"])
        .products(&[
            "RX 5300", "RX 5500", "RX 5500M", "RX 5500 XT", "PRO W5500", "RX 5300M", "RX 5500 XTB", "PRO W5500M",
        ]),
    gpu("gfx1013",         [10, 1, 3],  0x42, Gfx1013,      &RDNA1).xnack().in_family("gfx10-1-generic")
        .chips(&["Cyan Skillfish"])
        .products(&["BC-250"]),
    gpu("gfx1030",         [10, 3, 0],  0x36, Gfx1030,      &RDNA2).in_family("gfx10-3-generic")
        .chips(&["Navi 21"])
        .products(&["RX 6800", "RX 6800 XT", "RX 6900 XT", "RX 6950 XT", "PRO V620", "PRO W6800"]),
    gpu("gfx1031",         [10, 3, 1],  0x37, Gfx1030,      &RDNA2).in_family("gfx10-3-generic")
        .chips(&["Navi 22"])
        .products(&[
            "RX 6700", "RX 6700M", "RX 6700 XT", "RX 6750 XT", "RX 6800M", "RX 6750 GRE", "RX 6750 GRE 12GB",
            "RX 6850M XT",
        ]),
    gpu("gfx1032",         [10, 3, 2],  0x38, Gfx1030,      &RDNA2).in_family("gfx10-3-generic")
        .chips(&["Navi 23"])
        .products(&[
            "RX 6600", "RX 6600 XT", "RX 6650 XT", "PRO W6600", "RX 6600M", "RX 6600S", "RX 6650M", "RX 6650M XT",
            "RX 6700S", "RX 6750 GRE", "RX 6750 GRE 10GB", "RX 6800S", "PRO W6600M",
        ]),
    gpu("gfx1033",         [10, 3, 3],  0x39, Gfx1030,      &RDNA2).in_family("gfx10-3-generic")
        .chips(&["VanGogh", "Sephiroth"])
        .products(&["Custom GPU 0405", "Custom GPU 0932"]),
    gpu("gfx1034",         [10, 3, 4],  0x3e, Gfx1030,      &RDNA2).in_family("gfx10-3-generic")
        .chips(&["Navi 24"])
        .products(&[
            "RX 6300", "RX 6300M", "RX 6400", "RX 6450M", "RX 6500", "RX 6500M", "RX 6500 XT", "RX 6550M", "RX 6550S",
            "PRO W6300", "PRO W6300M", "PRO W6400", "PRO W6500M",
        ]),
    gpu("gfx1035",         [10, 3, 5],  0x3d, Gfx1030,      &RDNA2).in_family("gfx10-3-generic")
        .chips(&["Rembrandt"])
        .products(&["680M", "660M"]),
    gpu("gfx1036",         [10, 3, 6],  0x45, Gfx1030,      &RDNA2).in_family("gfx10-3-generic")
        .chips(&["Raphael", "Granite Ridge", "Mendocino"])
        .products(&["610M"]),
    gpu("gfx1100",         [11, 0, 0],  0x41, Gfx1100,      &RDNA3_LARGE).in_family("gfx11-generic")
        .chips(&["Navi 31"])
        .products(&["RX 7900 GRE", "RX 7900 XT", "RX 7900 XTX", "PRO W7800", "PRO W7900", "RX 7900M", "PRO W7900D"]),
    gpu("gfx1101",         [11, 0, 1],  0x46, Gfx1100,      &RDNA3_LARGE).in_family("gfx11-generic")
        .chips(&["Navi 32"])
        .products(&["RX 7700", "RX 7700 XT", "RX 7800 XT", "PRO V710", "PRO W7700", "RX 7800M"]),
    gpu("gfx1102",         [11, 0, 2],  0x47, Gfx1100,      &RDNA3).in_family("gfx11-generic")
        .chips(&["Navi 33"])
        .products(&[
            "RX 7600", "RX 7600M", "RX 7600M XT", "RX 7600S", "RX 7600 XT", "RX 7700S", "PRO W7500", "PRO W7600",
            "RX 7300", "RX 7400", "RX 7650 GRE", "PRO W7400",
        ]),
    gpu("gfx1103",         [11, 0, 3],  0x44, Gfx1100,      &RDNA3).in_family("gfx11-generic")
        .chips(&["Phoenix", "Phoenix1", "Phoenix2", "HawkPoint1", "HawkPoint2"])
        .products(&["740M", "760M", "780M"]),
    gpu("gfx1150",         [11, 5, 0],  0x43, Gfx1150,      &RDNA3).in_family("gfx11-generic")
        .chips(&["Strix", "Strix Point"])
        .products(&["880M", "890M", "Ryzen AI 9 365", "Ryzen AI 9 HX 370", "Ryzen AI 9 HX 375"]),
    gpu("gfx1151",         [11, 5, 1],  0x4a, Gfx1150,      &RDNA3_LARGE).in_family("gfx11-generic")
        .chips(&["Strix Halo"])
        .products(&["8040S", "8050S", "8060S", "Ryzen AI Max 385", "Ryzen AI Max 390", "Ryzen AI Max+ 395"]),
    gpu("gfx1152",         [11, 5, 2],  0x55, Gfx1150,      &RDNA3).in_family("gfx11-generic")
        .chips(&["Krackan"])
        .products(&["860M", "Ryzen AI 7 350", "840M"]),
    gpu("gfx1153",         [11, 5, 3],  0x58, Gfx1150,      &RDNA3).in_family("gfx11-generic")
        .chips(&["Krackan2"])
        .products(&["820M", "840M"]),
    gpu("gfx1154",         [11, 5, 4],  0x57, Gfx1150,      &RDNA3).in_family("gfx11-generic"),
    gpu("gfx1170",         [11, 7, 0],  0x5d, Gfx1170,      &RDNA3).in_family("gfx11-7-generic"),
    gpu("gfx1171",         [11, 7, 1],  0x5e, Gfx1170,      &RDNA3).in_family("gfx11-7-generic"),
    gpu("gfx1172",         [11, 7, 2],  0x5c, Gfx1170,      &RDNA3).in_family("gfx11-7-generic"),
    gpu("gfx1200",         [12, 0, 0],  0x48, Gfx1200,      &RDNA3_LARGE).in_family("gfx12-generic")
        .chips(&["Navi 44"])
        .products(&["RX 9060", "RX 9060 XT", "RX 9050"]),
    gpu("gfx1201",         [12, 0, 1],  0x4e, Gfx1200,      &RDNA3_LARGE).in_family("gfx12-generic")
        .chips(&["Navi 48"])
        .products(&["RX 9070", "RX 9070 GRE", "RX 9070 XT", "AI PRO R9600D", "AI PRO R9700", "AI PRO R9700S"]),
    gpu("gfx1250",         [12, 5, 0],  0x49, Gfx1250,      &GFX125).xnack().sramecc().in_family("gfx12-5-generic"),
    gpu("gfx1251",         [12, 5, 1],  0x5a, Gfx1251,      &GFX125).xnack().sramecc(),
    gpu("gfx1310",         [13, 1, 0],  0x50, Gfx1310,      &GFX13).in_family("gfx13-generic"),
    gpu("gfx9-generic",    [9, 0, 0],   0x51, Gfx9Generic,  &GCN3).xnack(),
    gpu("gfx9-4-generic",  [9, 4, 0],   0x5f, Gfx94Generic, &CDNA3).xnack().sramecc(),
    gpu("gfx10-1-generic", [10, 1, 0],  0x52, Gfx1010,      &RDNA1).xnack(),
    gpu("gfx10-3-generic", [10, 3, 0],  0x53, Gfx1030,      &RDNA2),
    gpu("gfx11-generic",   [11, 0, 3],  0x54, Gfx1100,      &RDNA3),
    gpu("gfx11-7-generic", [11, 7, 0],  0x62, Gfx1170,      &RDNA3),
    gpu("gfx12-generic",   [12, 0, 0],  0x59, Gfx1200,      &RDNA3_LARGE),
    gpu("gfx12-5-generic", [12, 5, 0],  0x5b, Gfx125Generic, &GFX125).xnack(),
    gpu("gfx13-generic",   [13, 1, 0],  0x63, Gfx1310,      &GFX13),
];

/// What LLVM assembles for when no processor is named, without and with the HSA ABI.
pub static UNNAMED: [Processor; 2] =
    [gpu("generic", [6, 0, 0], 0, Unnamed, &GCN1), gpu("generic-hsa", [7, 0, 0], 0, Unnamed, &GCN2)];

/// Stands in for a GPU that has no row, so that its descriptors can be read: as most new ones lay them out.
pub static UNKNOWN: Processor = gpu("unknown", [12, 0, 0], 0, Unnamed, &RDNA3);

/// Processors that shipped libraries hold but LLVM has dropped: name, ELF machine, and the row that stands for it.
pub static RETIRED: &[(&str, u8, &str)] = &[("gfx940", 0x40, "gfx942"), ("gfx941", 0x4b, "gfx942")];

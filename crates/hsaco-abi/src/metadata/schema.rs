//! What HSA metadata must look like. Keys that are not listed may hold anything.

use Shape::{Arguments, Array, ArrayOf, Boolean, Integer, Map, OneOf, Text};
use hsaco_elf::{Result, error};

use super::repeats::{OpenList, Repeats};
use super::{Reader, Token, is_same};

enum Shape {
    Integer,
    Boolean,
    Text,
    OneOf(&'static [&'static str]),
    /// This many integers.
    Array(u32),
    ArrayOf(&'static Shape),
    Arguments,
    Map {
        required: &'static [Field],
        optional: &'static [Field],
    },
}

type Field = (&'static str, Shape);

const DOCUMENT: Shape = Map {
    required: &[("amdhsa.version", Array(2)), ("amdhsa.kernels", ArrayOf(&KERNEL))],
    optional: &[("amdhsa.printf", ArrayOf(&Text))],
};

const KERNEL: Shape = Map {
    required: &[
        (".name", Text),
        (".symbol", Text),
        (".kernarg_segment_size", Integer),
        (".kernarg_segment_align", Integer),
        (".group_segment_fixed_size", Integer),
        (".private_segment_fixed_size", Integer),
        (".wavefront_size", Integer),
        (".sgpr_count", Integer),
        (".vgpr_count", Integer),
        (".max_flat_workgroup_size", Integer),
    ],
    optional: &[
        (".args", Arguments),
        (".language", OneOf(&["OpenCL C", "OpenCL C++", "HCC", "HIP", "OpenMP", "Assembler"])),
        (".language_version", Array(2)),
        (".reqd_workgroup_size", Array(3)),
        (".workgroup_size_hint", Array(3)),
        (".cluster_dims", Array(3)),
        (".vec_type_hint", Text),
        (".device_enqueue_symbol", Text),
        (".uses_dynamic_stack", Boolean),
        (".workgroup_processor_mode", Integer),
        (".sgpr_spill_count", Integer),
        (".vgpr_spill_count", Integer),
        (".uniform_work_group_size", Integer),
    ],
};

const ARGUMENT: Shape = Map {
    required: &[(".size", Integer), (".offset", Integer), (".value_kind", VALUE_KIND)],
    optional: &[
        (".address_space", OneOf(&["global", "private", "constant", "local", "generic", "region"])),
        (".name", Text),
        (".type_name", Text),
        (".pointee_align", Integer),
        (".access", ACCESS),
        (".actual_access", ACCESS),
        (".is_const", Boolean),
        (".is_restrict", Boolean),
        (".is_volatile", Boolean),
        (".is_pipe", Boolean),
    ],
};

const ACCESS: Shape = OneOf(&["read_only", "write_only", "read_write"]);

#[rustfmt::skip]
const VALUE_KIND: Shape = OneOf(&[
    "by_value", "global_buffer", "dynamic_shared_pointer", "sampler", "image", "pipe", "queue",
    "hidden_block_count_x", "hidden_block_count_y", "hidden_block_count_z",
    "hidden_group_size_x", "hidden_group_size_y", "hidden_group_size_z",
    "hidden_remainder_x", "hidden_remainder_y", "hidden_remainder_z",
    "hidden_global_offset_x", "hidden_global_offset_y", "hidden_global_offset_z",
    "hidden_grid_dims", "hidden_none", "hidden_printf_buffer", "hidden_hostcall_buffer", "hidden_heap_v1",
    "hidden_default_queue", "hidden_completion_action", "hidden_multigrid_sync_arg", "hidden_dynamic_lds_size",
    "hidden_private_base", "hidden_shared_base", "hidden_queue_ptr",
]);

/// What is wrong, and the path to it, which grows as the error travels up.
struct Fault {
    path: String,
    cause: String,
}

type Checked = std::result::Result<(), Box<Fault>>;

#[cold]
fn fault(cause: impl ToString) -> Box<Fault> {
    Box::new(Fault { path: String::new(), cause: cause.to_string() })
}

#[cold]
fn inside(step: impl ToString, mut fault: Box<Fault>) -> Box<Fault> {
    fault.path.insert_str(0, &step.to_string());
    fault
}

pub(super) fn verify(mut reader: Reader) -> Result<()> {
    DOCUMENT.check(&mut reader, &mut Repeats::new()).map_err(|fault| match fault.path.as_str() {
        "" => error!("the metadata {}", fault.cause),
        path => error!("{path} {}", fault.cause),
    })
}

impl Shape {
    #[inline(always)]
    fn check<'a>(&self, reader: &mut Reader<'a>, sound: &mut Repeats<'a>) -> Checked {
        match (self, reader.token().map_err(fault)?) {
            (Integer, Token::Int(_) | Token::UInt(_)) | (Boolean, Token::Bool(_)) | (Text, Token::String(_)) => Ok(()),
            (OneOf(words), Token::String(text)) if words.iter().any(|word| is_same(word.as_bytes(), text)) => Ok(()),
            (Array(length), Token::Array(count)) if count == *length => Integer.check_items(count, reader, sound),
            (ArrayOf(item), Token::Array(count)) => item.check_items(count, reader, sound),
            (Arguments, Token::Array(length)) => check_arguments(length, reader, sound),
            (Map { required, optional }, Token::Map(count)) => check_entries(required, optional, count, reader, sound),
            _ => Err(self.mismatch()),
        }
    }

    fn check_items<'a>(&self, count: u32, reader: &mut Reader<'a>, sound: &mut Repeats<'a>) -> Checked {
        (0..count)
            .try_for_each(|index| self.check(reader, sound).map_err(|fault| inside(format_args!("[{index}]"), fault)))
    }

    #[cold]
    fn mismatch(&self) -> Box<Fault> {
        match self {
            Integer => fault("must be an integer"),
            Boolean => fault("must be true or false"),
            Text => fault("must be a string"),
            OneOf(words) => fault(format_args!("must be one of {}", words.join(", "))),
            Array(length) => fault(format_args!("must be a list of {length} integers")),
            ArrayOf(_) | Arguments => fault("must be a list"),
            Map { .. } => fault("must be a map"),
        }
    }
}

/// `sound` holds lists of arguments that have passed.
fn check_arguments<'a>(length: u32, reader: &mut Reader<'a>, sound: &mut Repeats<'a>) -> Checked {
    if sound.take(length, reader).is_none() {
        let list = OpenList { length, start: *reader };
        ARGUMENT.check_items(length, reader, sound)?;
        sound.keep(list, reader);
    }
    Ok(())
}

fn check_entries<'a>(
    required: &[Field],
    optional: &[Field],
    count: u32,
    reader: &mut Reader<'a>,
    sound: &mut Repeats<'a>,
) -> Checked {
    let mut seen = 0_u64;
    for _ in 0..count {
        let field = match reader.token().map_err(fault)? {
            Token::String(key) => match position(required, key) {
                Some(index) => Some((1 << index, &required[index])),
                None => position(optional, key).map(|index| (0, &optional[index])),
            },
            _ => None,
        };
        match field {
            Some((bit, (name, shape))) => {
                seen |= bit;
                shape.check(reader, sound).map_err(|fault| inside(name, fault))?;
            }
            None => reader.skip().map_err(fault)?,
        }
    }
    match required.get(seen.trailing_ones() as usize) {
        Some((name, _)) => Err(fault(format_args!("lacks {name}"))),
        None => Ok(()),
    }
}

#[inline]
fn position(fields: &[Field], key: &[u8]) -> Option<usize> {
    fields.iter().position(|(name, _)| is_same(name.as_bytes(), key))
}

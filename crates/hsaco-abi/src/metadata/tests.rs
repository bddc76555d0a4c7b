use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn map<const N: usize>(entries: [(&str, Value); N]) -> Value {
    Value::Map(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

fn text(text: &str) -> Value {
    Value::String(text.into())
}

fn yaml(document: &Document) -> String {
    let mut out = Vec::new();
    document.write_yaml(Radix::Decimal, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

fn fault(bytes: &[u8]) -> String {
    Document::parse(bytes).unwrap_err().to_string()
}

/// What the verifier says of an HSA document with these kernels.
fn verdict(kernels: Vec<Value>) -> std::result::Result<(), String> {
    let version = Value::Array(vec![Value::UInt(1), Value::UInt(2)]);
    let document = map([("amdhsa.version", version), ("amdhsa.kernels", Value::Array(kernels))]).to_document();
    assert!(document.is_hsa());
    document.verify().map_err(|error| error.to_string())
}

#[test]
fn nests_as_llvm_does() {
    let rows = Value::Array(vec![map([("x", Value::UInt(1)), ("y", map([]))]), Value::Array(vec![Value::Int(-2)])]);
    let value = map([("rows", rows), ("a_key_of_some_length", Value::Float(1.5)), ("none", Value::Nil)]);
    let expected = "---
a_key_of_some_length: 1.500000e+00
none:            !nil ''
rows:
  - x:               1
    y:               {}
  - - -2
...
";
    assert_eq!(yaml(&value.to_document()), expected);
}

#[test]
fn a_list_that_nearly_repeats_is_read_as_itself() {
    let kernel = |sizes: &[u64]| {
        let arguments =
            sizes.iter().map(|&size| map([(".size", Value::UInt(size)), ("z", Value::Array(vec![Value::Nil]))]));
        map([(".args", Value::Array(arguments.collect())), (".name", text("k"))])
    };
    let document = |kernels| map([("amdhsa.kernels", Value::Array(kernels))]).to_document();
    // The long lists are handed on in the middle, and one of them has the slot of the short ones.
    let lists: [&[u64]; 8] = [&[4, 8], &[4, 8], &[4, 9], &[4], &[4, 9], &[4; 4098], &[4; 4098], &[4, 9]];
    let alone = lists.map(|sizes| yaml(&document(vec![kernel(sizes)])));
    let entries = alone.map(|text| text.replace("---\namdhsa.kernels:\n", "").replace("...\n", "")).concat();
    let all = document(lists.map(kernel).into());
    assert!(yaml(&all) == format!("---\namdhsa.kernels:\n{entries}...\n"));

    // Only the last list has its keys out of order.
    let mut bytes = document(vec![kernel(&[4, 8]); 3]).bytes().to_vec();
    assert!(Reader::new(&bytes).has_ordered_keys().unwrap());
    let last_key = bytes.iter().rposition(|&byte| byte == b'z').unwrap();
    bytes[last_key] = b'!';
    assert!(!Reader::new(&bytes).has_ordered_keys().unwrap());
}

#[test]
fn quotes_and_tags_strings_as_llvm_does() {
    for (string, expected) in [
        ("plain_1.kd", "plain_1.kd"),
        ("OpenCL C", "OpenCL C"),
        ("n", "n"),
        ("", "!str ''"),
        ("float*", "'float*'"),
        ("it's", "'it''s'"),
        ("-a", "'-a'"),
        ("true", "!str 'true'"),
        ("True", "'True'"),
        ("08", "!str '08'"),
        ("0b11", "!str 0b11"),
        ("0x1p3", "!str 0x1p3"),
        ("inf", "!str inf"),
        (".inf", "'.inf'"),
        ("1e", "1e"),
        ("a\n\x01é\u{200b}", "\"a\\n\\x01é\\u200B\""),
    ] {
        assert_eq!(yaml(&text(string).to_document()), format!("---\n{expected}\n...\n"));
    }
}

#[test]
fn sorts_keys_and_refuses_what_is_malformed() {
    assert_eq!(Document::parse(b"\x82\xa1b\x01\xa1a\x02").unwrap().bytes(), b"\x82\xa1a\x02\xa1b\x01");
    assert_eq!(fault(b"\x82\xa1a\x01\xa1a\x02"), "at byte 4 of the metadata: a key appears twice");
    assert_eq!(fault(b"\x92\x01\xa5ab"), "at byte 2 of the metadata: a value is cut short");
    assert_eq!(fault(b"\x91\xc1"), "at byte 1 of the metadata: unsupported type 0xc1");
    assert_eq!(fault(b"\x81\x90\x01"), "at byte 1 of the metadata: a key is not a scalar");
    assert!(fault(b"\xdd\xff\xff\xff\xff").contains("cut short"));
    assert!(fault(&[0x91; 100_000]).contains("nest"));
}

#[test]
fn writes_the_shortest_form() {
    for (value, expected) in [
        (Value::UInt(128), &b"\xcc\x80"[..]),
        (Value::UInt(65536), b"\xce\0\x01\0\0"),
        (Value::Int(-32), b"\xe0"),
        (Value::Int(-128), b"\xd0\x80"),
        (Value::Int(-129), b"\xd1\xff\x7f"),
        (Value::Float(1.5), b"\xca\x3f\xc0\0\0"),
        (Value::Array(vec![Value::Nil; 16]), b"\xdc\0\x10\xc0"),
        (text(&"a".repeat(32)), b"\xd9\x20a"),
    ] {
        assert!(value.to_msgpack().starts_with(expected), "{value:?}");
    }
}

#[test]
fn the_verifier_names_the_entry_at_fault() {
    assert_eq!(verdict(vec![]), Ok(()));
    assert_eq!(verdict(vec![map([(".name", text("k"))])]).unwrap_err(), "amdhsa.kernels[0] lacks .symbol");
    let kernel = map([(".args", Value::Array(vec![map([(".size", text("4"))])]))]);
    assert_eq!(verdict(vec![kernel]).unwrap_err(), "amdhsa.kernels[0].args[0].size must be an integer");
    assert!(!map([("amdpal.version", Value::Nil)]).to_document().is_hsa());
}

fn any_value() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        (any::<u64>(), 0..64).prop_map(|(number, shift)| Value::UInt(number >> shift)),
        (i64::MIN..0, 0..64).prop_map(|(number, shift)| Value::Int(number >> shift)),
        any::<bool>().prop_map(Value::Bool),
        prop::collection::vec(any::<u8>(), 0..300).prop_map(Value::String),
    ];
    scalar.prop_recursive(3, 60, 20, |inner| {
        let key = "[a-c]{0,3}".prop_map(|key| Key::String(key.into()));
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..20).prop_map(Value::Array),
            prop::collection::btree_map(key, inner, 0..20).prop_map(Value::Map),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn values_survive_encoding(value in any_value()) {
        let bytes = value.to_msgpack();
        prop_assert_eq!(Value::from_msgpack(&bytes).unwrap(), value);
        prop_assert!(Reader::new(&bytes).has_ordered_keys().unwrap());
        let mut reader = Reader::new(&bytes);
        reader.skip().unwrap();
        prop_assert_eq!(reader.offset(), bytes.len());
    }

    #[test]
    fn whatever_parses_prints(value in any_value(), at: usize, byte: u8) {
        let mut bytes = value.to_msgpack();
        let at = at % bytes.len();
        bytes[at] = byte;
        if let Ok(document) = Document::parse(&bytes) {
            prop_assert!(yaml(&document).ends_with("\n...\n"));
        }
    }
}

#[test]
fn strings_that_differ_in_one_byte_are_not_the_same() {
    for length in 0..40 {
        let text = vec![b'a'; length];
        assert!(is_same(&text, &text.clone()) && !is_same(&text, &vec![b'a'; length + 1]));
        for at in 0..length {
            let mut other = text.clone();
            other[at] = b'b';
            assert!(!is_same(&text, &other));
        }
    }
}

#[test]
fn yaml_in_any_order_gives_the_bytes_of_the_value() {
    let items = || Value::Array((0..20).map(Value::UInt).collect());
    let mut keys: Vec<_> = (10..30).map(|number| format!("k{number}")).collect();
    let expected = Value::Map(keys.iter().map(|key| (key.as_str().into(), items())).collect()).to_msgpack();
    for _ in 0..keys.len() {
        let text: String = keys.iter().map(|key| format!("{key}: {:?}\n", Vec::from_iter(0..20))).collect();
        assert_eq!(read_yaml(text.as_bytes(), 0).unwrap().bytes(), expected);
        let repeated = read_yaml(format!("{text}k15: 0").as_bytes(), 0).unwrap_err();
        assert_eq!((repeated.at, &*repeated.message), (text.len(), "this key is already in the map"));
        keys.rotate_left(1);
    }
}

//! PyTorch's `.bin` files.

use candle_core::DType;

use super::*;
use crate::Dtype;
use crate::checkpoint::Tensors;

const BIN: &str = "pytorch_model.bin";
const FORMATS: [&str; 4] = ["zip-2.bin", "zip-4.bin", "legacy-2.bin", "legacy-4.bin"];

fn saved(name: &str) -> Vec<u8> {
    fs::read(sample("views").join(name)).unwrap()
}

/// A model's folder whose weights can be replaced.
struct Holder {
    files: Scratch,
}

impl Holder {
    fn new() -> Self {
        Self { files: copy_of("views") }
    }

    fn open(&self, bytes: &[u8]) -> Result<Tensors> {
        fs::write(self.files.file(BIN), bytes).unwrap();
        Tensors::open(&folder(self.files.path())?)
    }

    fn refusal(&self, bytes: &[u8]) -> String {
        self.open(bytes).err().unwrap().to_string()
    }
}

fn views() -> HashMap<String, Tensor> {
    candle_core::safetensors::load(sample("views/expected.safetensors"), &Device::Cpu).unwrap()
}

fn numbers_of(tensor: &Tensor) -> (DType, Vec<f32>) {
    let flat = tensor.flatten_all().unwrap().to_dtype(DType::F32).unwrap();
    (tensor.dtype(), flat.to_vec1().unwrap())
}

#[test]
fn shared_storages_offsets_and_strides_are_followed() {
    let (holder, views) = (Holder::new(), views());
    assert_eq!(views.len(), 7);
    for format in FORMATS {
        let tensors = holder.open(&saved(format)).unwrap();
        for (name, expected) in &views {
            let found = tensors.read(name, expected.dims(), Dtype::F32).unwrap();
            assert_eq!(numbers_of(&found), numbers_of(expected), "{format}: {name}");
        }
        assert!(tensors.same("first", "tied") && !tensors.same("first", "transposed"));
        let refusal =
            |name, shape: &[usize]| tensors.size(name, shape, Dtype::F32).unwrap_err().to_string();
        assert!(refusal("position_ids", &[1, 4]).contains("is Long"));
        assert!(refusal("repeated", &[1 << 20, 1 << 20]).contains("overlaps itself"));
    }
}

#[test]
fn models_in_the_old_format_the_new_one_and_shards_of_both_match_transformers() {
    for name in ["gpt2", "t5", "llama"] {
        assert_scores_choices(&open(&sample(name)), name);
    }
}

#[test]
fn python_2_and_a_window_on_a_storage_are_understood() {
    let magic = b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.";
    // Numbers 1 and 2 of a window that starts at number 1 of four.
    let storage = b"(U\x07storagectorch\nFloatStorage\nU\x01kU\x03cpuK\x04U\x01vK\x01K\x03\x87tQ";
    let pieces: [&[u8]; 7] = [
        magic,
        b"\x80\x02M\xe9\x03.\x80\x02}.",
        b"\x80\x02ccollections\nOrderedDict\n]](U\x01wctorch._utils\n_rebuild_tensor\n(",
        storage,
        b"K\x01K\x02\x85K\x01\x85tRea\x85R.\x80\x02]U\x01ka.",
        &4_u64.to_le_bytes(),
        &[0.0_f32, 1.0, 2.0, 3.0].map(f32::to_le_bytes).concat(),
    ];
    let holder = Holder::new();
    let tensor = holder.open(&pieces.concat()).unwrap().read("w", &[2], Dtype::F32).unwrap();
    assert_eq!(numbers_of(&tensor), (DType::F32, vec![2.0, 3.0]));
}

#[test]
fn a_pickle_that_names_anything_but_tensors_is_refused() {
    let holder = Holder::new();
    let message = holder.refusal(&saved("module.bin"));
    assert!(
        message.contains("torch.nn.modules.linear.Linear") && message.contains("runs no code"),
        "{message}"
    );
    assert!(
        holder.refusal(&saved("training-state.bin")).contains("other than a model's named tensors")
    );
    // As protocols 2 and 4 name a function.
    assert!(holder.refusal(b"\x80\x02cbuiltins\nprint\n)R.").contains("builtins.print"));
    assert!(
        holder.refusal(b"\x80\x04\x8c\x08builtins\x8c\x05print\x93)R.").contains("builtins.print")
    );
}

#[test]
fn a_file_that_is_cut_anywhere_is_called_damaged() {
    let holder = Holder::new();
    for whole in FORMATS.map(saved) {
        for length in (0..whole.len()).step_by(13).chain([whole.len() - 1]) {
            let message = holder.refusal(&whole[..length]);
            assert!(message.contains("pytorch_model.bin is damaged"), "{length}: {message}");
        }
    }
    assert!(holder.refusal(b"<html>Sign in</html>").contains("not a file that PyTorch saved"));
    assert!(holder.refusal(b"version https://git-lfs.github.com/spec/v1").contains("git lfs pull"));
}

#[test]
fn no_damage_causes_a_panic_or_a_tensor_larger_than_its_file() {
    let (holder, views) = (Holder::new(), views());
    for whole in FORMATS.map(saved) {
        let mut opened = 0;
        for bytes in mutations(&whole, 600) {
            let Ok(tensors) = holder.open(&bytes) else { continue };
            opened += 1;
            for name in views.keys().map(String::as_str).chain(["repeated"]) {
                let Some(shape) = tensors.shape(name) else { continue };
                if let Ok(size) = tensors.size(name, shape, Dtype::F32) {
                    assert!(size <= bytes.len() as u64);
                    assert_eq!(tensors.read(name, shape, Dtype::F32).unwrap().dims(), shape);
                }
            }
        }
        assert!((1..600).contains(&opened), "{opened}");
    }
}

#[test]
fn a_pickle_that_nests_or_doubles_without_end_is_refused() {
    let holder = Holder::new();
    // Each wraps the last value in a tuple: once, or twice.
    for step in [&b"\x85"[..], b"q\x00h\x00\x86"] {
        let pickle = [b"\x80\x02N", &step.repeat(200_000)[..], b"."].concat();
        assert!(holder.refusal(&pickle).contains("not a file that PyTorch saved"));
    }
    assert!(holder.refusal(b"\x80\x02X\xff\xff\xff\xff").contains("cut short"));
}

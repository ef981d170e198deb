//! A model of a few kilobytes for llama.cpp, whose every reply is known in advance.
//!
//! Its one layer is all zeros, so the next token depends on the last one alone. After any token
//! but an answer it writes YES, with NO one unit of logit behind; after an answer it stops.

pub const YES_MINUS_NO: f64 = 1.0;

const WIDTH: usize = 32;
const ALIGNMENT: usize = 32;
const TEMPLATE: &str = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n\
    {% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}";

// The format's codes for the types of values, and for the kinds of tokens.
const U32: u32 = 4;
const I32: u32 = 5;
const F32: u32 = 6;
const STRING: u32 = 8;
const ARRAY: u32 = 9;
const NORMAL: i32 = 1;
const UNKNOWN: i32 = 2;
const CONTROL: i32 = 3;
const BYTE: i32 = 6;

fn length(length: usize) -> Vec<u8> {
    (length as u64).to_le_bytes().to_vec()
}

fn string(text: &str) -> Vec<u8> {
    [length(text.len()), text.into()].concat()
}

fn typed(kind: u32, value: &[u8]) -> Vec<u8> {
    [&kind.to_le_bytes(), value].concat()
}

fn array(kind: u32, items: Vec<Vec<u8>>) -> Vec<u8> {
    typed(ARRAY, &typed(kind, &[length(items.len()), items.concat()].concat()))
}

fn vocabulary() -> Vec<(String, i32)> {
    let named = [
        ("<unk>", UNKNOWN),
        ("<s>", CONTROL),
        ("</s>", CONTROL),
        ("<|im_start|>", CONTROL),
        ("<|im_end|>", CONTROL),
        ("<own_mark>", CONTROL),
        ("<|fim_prefix|>", CONTROL),
        ("<|fim_suffix|>", CONTROL),
        ("<|fim_middle|>", CONTROL),
        ("▁", NORMAL),
        ("YES", NORMAL),
        ("NO", NORMAL),
    ];
    let bytes = (0..=255).map(|byte| (format!("<0x{byte:02X}>"), BYTE));
    named.map(|(text, kind)| (text.to_owned(), kind)).into_iter().chain(bytes).collect()
}

fn settings(tokens: &[(String, i32)]) -> Vec<(&'static str, Vec<u8>)> {
    let number = |number: usize| typed(U32, &(number as u32).to_le_bytes());
    let kinds = tokens.iter().map(|(_, kind)| kind.to_le_bytes().to_vec());
    vec![
        ("general.architecture", typed(STRING, &string("llama"))),
        ("llama.context_length", number(4096)),
        ("llama.embedding_length", number(WIDTH)),
        ("llama.feed_forward_length", number(WIDTH)),
        ("llama.block_count", number(1)),
        ("llama.attention.head_count", number(1)),
        ("llama.attention.layer_norm_rms_epsilon", typed(F32, &1e-9_f32.to_le_bytes())),
        ("tokenizer.ggml.model", typed(STRING, &string("llama"))),
        (
            "tokenizer.ggml.tokens",
            array(STRING, tokens.iter().map(|(text, _)| string(text)).collect()),
        ),
        ("tokenizer.ggml.token_type", array(I32, kinds.collect())),
        ("tokenizer.chat_template", typed(STRING, &string(TEMPLATE))),
    ]
}

/// Each tensor's name and rows. A tensor of one row is a vector.
fn tensors(tokens: &[(String, i32)]) -> Vec<(String, Vec<[f32; WIDTH]>)> {
    let along =
        |axis: usize, size: f32| std::array::from_fn(|at| if at == axis { size } else { 0.0 });
    let embedding = |token: &str| along(usize::from(token == "YES" || token == "NO"), 1.0);
    let output = |token: &str| match token {
        "YES" => along(0, 20.0),
        "NO" => along(0, 20.0 - YES_MINUS_NO as f32),
        "</s>" => along(1, 20.0),
        _ => [0.0; WIDTH],
    };
    let mut tensors = vec![
        ("token_embd".to_owned(), tokens.iter().map(|(text, _)| embedding(text)).collect()),
        ("output".to_owned(), tokens.iter().map(|(text, _)| output(text)).collect()),
        // This undoes what the norm does to a vector of length one.
        ("output_norm".to_owned(), vec![[(WIDTH as f32).sqrt().recip(); WIDTH]]),
    ];
    let norms = ["attn_norm", "ffn_norm"].map(|name| (name, 1));
    let matrices = ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"];
    for (name, rows) in norms.into_iter().chain(matrices.map(|name| (name, WIDTH))) {
        tensors.push((format!("blk.0.{name}"), vec![[0.0; WIDTH]; rows]));
    }
    tensors
}

/// The model as a GGUF file of version 3.
pub fn tiny_model() -> Vec<u8> {
    let tokens = vocabulary();
    let (settings, tensors) = (settings(&tokens), tensors(&tokens));
    let mut file =
        [b"GGUF\x03\0\0\0".to_vec(), length(tensors.len()), length(settings.len())].concat();
    for (name, value) in settings {
        file.extend([string(name), value].concat());
    }
    // Every row is a multiple of the alignment, so the tensors need no padding between them.
    let mut data = Vec::new();
    for (name, rows) in tensors {
        let shape = if rows.len() == 1 { vec![WIDTH] } else { vec![WIDTH, rows.len()] };
        file.extend(string(&format!("{name}.weight")));
        file.extend((shape.len() as u32).to_le_bytes());
        file.extend(shape.into_iter().flat_map(length));
        file.extend(0_u32.to_le_bytes()); // 32-bit floats
        file.extend(length(data.len()));
        data.extend(rows.iter().flatten().flat_map(|number| number.to_le_bytes()));
    }
    file.resize(file.len().next_multiple_of(ALIGNMENT), 0);
    [file, data].concat()
}

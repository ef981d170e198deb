//! Each family's settings, as old and new versions of Transformers write them.

use super::head::{ClassToken, Head, HeadOptions, LmHead};
use super::json::{ConfigJson, activation};
use super::{
    Biases, Config, LayerConfig, NormKind, NormPlacement, Positions, QkvLayout, StackConfig,
};
use crate::error::{CheckpointError, Error, Result, Unsupported};
use crate::model::buckets::RelativeBuckets;
use crate::model::names;
use crate::model::rope::Rope;

type Reader = fn(ConfigJson<'_>, &str) -> Result<Config>;

const FAMILIES: [(&str, Reader); 13] = [
    ("llama", llama),
    ("mistral", llama),
    ("qwen2", llama),
    ("qwen3", llama),
    ("phi", phi),
    ("gpt2", gpt),
    ("gpt_bigcode", gpt),
    ("roberta", bert),
    ("bert", bert),
    ("t5", t5),
    ("bart", bart),
    ("plbart", bart),
    ("encoder-decoder", bert_with_decoder),
];
const ALL_BIASES: Biases = Biases { query_key_value: true, output: true, mlp: true };

pub(super) fn read(json: ConfigJson<'_>) -> Result<Config> {
    let family: String =
        json.get("model_type")?.ok_or_else(|| Error::bad_config("it has no model_type"))?;
    let Some((_, reader)) = FAMILIES.iter().find(|(name, _)| *name == family) else {
        let known = FAMILIES.iter().map(|&(name, _)| name).collect();
        return Err(Unsupported::Architecture { model_type: family, known }.into());
    };
    reader(json, &family)
}

fn usual_layers(count: usize, head_size: usize) -> Vec<LayerConfig> {
    vec![LayerConfig { sliding_window: None, scale: (head_size as f32).sqrt().recip() }; count]
}

fn llama(json: ConfigJson<'_>, family: &str) -> Result<Config> {
    let width = json.size("hidden_size")?;
    let heads = json.size("num_attention_heads")?;
    let head_size =
        json.size_or("head_dim", if family == "qwen3" { 128 } else { width / heads })?;
    let mut layers = usual_layers(json.layers("num_hidden_layers")?, head_size);
    for (index, layer) in layers.iter_mut().enumerate() {
        layer.sliding_window = sliding_window_of(json, family, index)?;
    }
    let biased = matches!(family, "llama" | "qwen3") && json.or("attention_bias", false)?;
    let stack = StackConfig {
        root: "model.",
        names: &names::LLAMA,
        qkv_layout: QkvLayout::Separate,
        width,
        mlp_width: json.size("intermediate_size")?,
        heads,
        key_heads: json.size_or("num_key_value_heads", heads)?,
        head_size,
        layers,
        causal: true,
        embedding_scale: None,
        token_types: None,
        positions: Positions::Rotary(Rope::read(
            json.value,
            head_size,
            (family == "phi").then_some(0.5),
        )?),
        norm: NormKind::Rms,
        epsilon: json.or("rms_norm_eps", 1e-6)?,
        norm_placement: NormPlacement::PreNorm,
        head_norms: family == "qwen3",
        activation: json.activation("hidden_act", "silu")?,
        gated: true,
        biases: Biases {
            query_key_value: biased || family == "qwen2",
            output: biased,
            mlp: family == "llama" && json.or("mlp_bias", false)?,
        },
    };
    let tokens = LmHead {
        tied: json.or("tie_word_embeddings", false)?,
        bias: (family == "phi").then_some(names::HEAD_BIAS),
        ..LmHead::TIED
    };
    Ok(Config {
        vocab_size: json.size("vocab_size")?,
        window: json.or("max_position_embeddings", 2048)?,
        embeddings: "model.embed_tokens.weight",
        encoder_embeddings: None,
        encoder: None,
        stack,
        head: Head::read(json, HeadOptions::Decoder(tokens))?,
    })
}

/// The sliding attention window of a layer, if it has one.
fn sliding_window_of(json: ConfigJson<'_>, family: &str, layer: usize) -> Result<Option<usize>> {
    let slides = match family {
        "mistral" => true,
        "qwen2" | "qwen3" if json.or("use_sliding_window", false)? => {
            match json.get::<Vec<String>>("layer_types")? {
                Some(types) => types.get(layer).is_some_and(|kind| kind == "sliding_attention"),
                None => layer >= json.or("max_window_layers", 28)?,
            }
        }
        _ => false,
    };
    if !slides {
        return Ok(None);
    }
    match json.get("sliding_window")? {
        Some(0) => Err(Error::bad_config("sliding_window is 0")),
        sliding_window => Ok(sliding_window),
    }
}

fn phi(json: ConfigJson<'_>, family: &str) -> Result<Config> {
    let config = llama(json, family)?;
    let stack = StackConfig {
        names: &names::PHI,
        norm: NormKind::Layer,
        epsilon: json.or("layer_norm_eps", 1e-5)?,
        norm_placement: NormPlacement::Parallel,
        head_norms: json.or("qk_layernorm", false)?,
        activation: json.activation("hidden_act", "gelu_new")?,
        gated: false,
        biases: ALL_BIASES,
        ..config.stack
    };
    Ok(Config { stack, ..config })
}

fn gpt(json: ConfigJson<'_>, family: &str) -> Result<Config> {
    let is_gpt2 = family == "gpt2";
    let custom = json.raw("architectures")[0] == "GPT2LMHeadCustomModel";
    if is_gpt2 && (custom || json.raw("attention_head_type") == "multiquery") {
        return Err(CheckpointError::SantaCoder.into());
    }
    json.refuse(&["add_cross_attention"])?;
    let (width, heads, head_size) = json.heads("n_embd", "n_head")?;
    let window = json.size_or("n_positions", 1024)?;
    let mut layers = usual_layers(json.layers("n_layer")?, head_size);
    for (index, layer) in layers.iter_mut().enumerate() {
        if !json.or("scale_attn_weights", true)? {
            layer.scale = 1.0;
        }
        if is_gpt2 && json.or("scale_attn_by_inverse_layer_idx", false)? {
            layer.scale /= (index + 1) as f32;
        }
    }
    let stack = StackConfig {
        root: "transformer.",
        names: &names::GPT,
        qkv_layout: if is_gpt2 { QkvLayout::Conv1d } else { QkvLayout::FusedByHead },
        width,
        mlp_width: json.size_or("n_inner", 4 * width)?,
        heads,
        key_heads: if !is_gpt2 && json.or("multi_query", true)? { 1 } else { heads },
        head_size,
        layers,
        causal: true,
        embedding_scale: None,
        token_types: None,
        positions: Positions::Learned { rows: window, first: 0 },
        norm: NormKind::Layer,
        epsilon: json.or("layer_norm_epsilon", 1e-5)?,
        norm_placement: NormPlacement::PreNorm,
        head_norms: false,
        activation: json.activation("activation_function", "gelu_new")?,
        gated: false,
        biases: ALL_BIASES,
    };
    let tied = json.or("tie_word_embeddings", true)?;
    Ok(Config {
        vocab_size: json.size("vocab_size")?,
        window,
        embeddings: "transformer.wte.weight",
        encoder_embeddings: None,
        encoder: None,
        stack,
        head: Head::read(json, HeadOptions::Decoder(LmHead { tied, ..LmHead::TIED }))?,
    })
}

fn bert(json: ConfigJson<'_>, family: &str) -> Result<Config> {
    let (root, embeddings, classifier) = match family {
        "bert" => ("bert.", "bert.embeddings.word_embeddings.weight", names::BERT_CLASSIFIER),
        _ => ("roberta.", "roberta.embeddings.word_embeddings.weight", names::ROBERTA_CLASSIFIER),
    };
    let head = Head::read(json, HeadOptions::Encoder(classifier))?;
    json.refuse(&["is_decoder", "add_cross_attention"])?;
    let (stack, window) = bert_stack(json, family, root)?;
    let vocab_size = json.size("vocab_size")?;
    Ok(Config {
        vocab_size,
        window,
        embeddings,
        encoder_embeddings: None,
        encoder: None,
        stack,
        head,
    })
}

/// Transformers' `EncoderDecoderModel`, with BERT or RoBERTa on both sides.
fn bert_with_decoder(json: ConfigJson<'_>, _family: &str) -> Result<Config> {
    let encoder = ConfigJson { value: json.raw("encoder") };
    let decoder = ConfigJson { value: json.raw("decoder") };
    let family: String = encoder.or("model_type", String::new())?;
    let (root, embeddings, transform, bias) = match &*family {
        "bert" => (
            "decoder.bert.",
            "decoder.bert.embeddings.word_embeddings.weight",
            [
                "decoder.cls.predictions.transform.dense",
                "decoder.cls.predictions.transform.LayerNorm",
            ],
            "decoder.cls.predictions.bias",
        ),
        _ => (
            "decoder.roberta.",
            "decoder.roberta.embeddings.word_embeddings.weight",
            ["decoder.lm_head.dense", "decoder.lm_head.layer_norm"],
            "decoder.lm_head.bias",
        ),
    };
    let is_alike = ["model_type", "hidden_size", "vocab_size"]
        .iter()
        .all(|key| encoder.raw(key) == decoder.raw(key));
    if !is_alike
        || !matches!(&*family, "bert" | "roberta")
        || !decoder.or("tie_word_embeddings", true)?
    {
        return Err(Unsupported::MixedEncoderDecoder.into());
    }
    let (encoder_stack, encoder_window) = bert_stack(encoder, &family, "encoder.")?;
    let (stack, window) = bert_stack(decoder, &family, root)?;
    Ok(Config {
        vocab_size: encoder.size("vocab_size")?,
        window: window.min(encoder_window),
        embeddings,
        encoder_embeddings: Some("encoder.embeddings.word_embeddings.weight"),
        encoder: Some(encoder_stack),
        stack: StackConfig { names: &names::BERT_DECODER, causal: true, ..stack },
        head: Head::Lm(LmHead { transform: Some(transform), bias: Some(bias), ..LmHead::TIED }),
    })
}

/// Returns the stack and its context window.
fn bert_stack(
    json: ConfigJson<'_>,
    family: &str,
    root: &'static str,
) -> Result<(StackConfig, usize)> {
    if let Some(kind) =
        json.raw("position_embedding_type").as_str().filter(|&kind| kind != "absolute")
    {
        return Err(Unsupported::Positions(kind.to_owned()).into());
    }
    let (width, heads, head_size) = json.heads("hidden_size", "num_attention_heads")?;
    let rows = json.size_or("max_position_embeddings", 512)?;
    let first =
        if family == "bert" { 0 } else { json.or("pad_token_id", 1_usize)?.saturating_add(1) };
    let stack = StackConfig {
        root,
        names: &names::BERT,
        qkv_layout: QkvLayout::Separate,
        width,
        mlp_width: json.size("intermediate_size")?,
        heads,
        key_heads: heads,
        head_size,
        layers: usual_layers(json.layers("num_hidden_layers")?, head_size),
        causal: false,
        embedding_scale: None,
        token_types: Some(json.size_or("type_vocab_size", 2)?),
        positions: Positions::Learned { rows, first },
        norm: NormKind::Layer,
        epsilon: json.or("layer_norm_eps", 1e-12)?,
        norm_placement: NormPlacement::PostNorm,
        head_norms: false,
        activation: json.activation("hidden_act", "gelu")?,
        gated: false,
        biases: ALL_BIASES,
    };
    Ok((stack, rows.saturating_sub(first)))
}

fn t5(json: ConfigJson<'_>, _family: &str) -> Result<Config> {
    let (width, heads) = (json.size("d_model")?, json.size("num_heads")?);
    let mlp = json.or("feed_forward_proj", "relu".to_owned())?;
    let (gated, function) = match mlp.strip_prefix("gated-") {
        Some("gelu") => (true, "gelu_new"),
        function => (function.is_some(), function.unwrap_or(&mlp)),
    };
    let buckets = RelativeBuckets::new(
        json.size_or("relative_attention_num_buckets", 32)?,
        json.size_or("relative_attention_max_distance", 128)?,
    )?;
    let layers = |key| {
        json.layers(key).map(|count| vec![LayerConfig { sliding_window: None, scale: 1.0 }; count])
    };
    let encoder = StackConfig {
        root: "encoder.",
        names: &names::T5_ENCODER,
        qkv_layout: QkvLayout::Separate,
        width,
        mlp_width: json.size("d_ff")?,
        heads,
        key_heads: heads,
        head_size: json.size("d_kv")?,
        layers: layers("num_layers")?,
        causal: false,
        embedding_scale: None,
        token_types: None,
        positions: Positions::Relative(buckets),
        norm: NormKind::Rms,
        epsilon: json.or("layer_norm_epsilon", 1e-6)?,
        norm_placement: NormPlacement::PreNorm,
        head_norms: false,
        activation: activation(&json.or("dense_act_fn", function.to_owned())?)?,
        gated,
        biases: Biases { query_key_value: false, output: false, mlp: false },
    };
    let has_decoder_depth = !json.raw("num_decoder_layers").is_null();
    let stack = StackConfig {
        root: "decoder.",
        names: &names::T5_DECODER,
        layers: layers(if has_decoder_depth { "num_decoder_layers" } else { "num_layers" })?,
        causal: true,
        ..encoder.clone()
    };
    // Transformers 5 calls every T5 tied, and has a separate key for the scaling that tying implies
    // in version 4.
    let tied = json.or("tie_word_embeddings", true)?;
    let scale = json.or("scale_decoder_outputs", tied)?.then(|| (width as f32).sqrt().recip());
    let class_token = ClassToken::AtEnd {
        start: Some(json.or("decoder_start_token_id", 0)?),
        end: json.or("eos_token_id", 1).unwrap_or(1),
    };
    Ok(Config {
        vocab_size: json.size("vocab_size")?,
        // Relative positions set no limit: this is the length that it was trained on.
        window: json.or("n_positions", 512)?,
        embeddings: names::SHARED,
        encoder_embeddings: None,
        encoder: Some(encoder),
        stack,
        head: Head::read(
            json,
            HeadOptions::EncoderDecoder(LmHead { tied, scale, ..LmHead::TIED }, class_token),
        )?,
    })
}

fn bart(json: ConfigJson<'_>, family: &str) -> Result<Config> {
    json.refuse(&[
        "is_decoder",
        "normalize_before",
        "add_final_layer_norm",
        "static_position_embeddings",
    ])?;
    if !json.or("tie_word_embeddings", true)? {
        return Err(Unsupported::UnsharedEmbeddings.into());
    }
    let window = json.size_or("max_position_embeddings", 1024)?;
    let scaled = json.or("scale_embedding", family == "plbart")?;
    let stack = |side: &str, root| -> Result<_> {
        let (width, heads, head_size) =
            json.heads("d_model", &format!("{side}_attention_heads"))?;
        Ok(StackConfig {
            root,
            names: if side == "decoder" { &names::BART_DECODER } else { &names::BART_ENCODER },
            qkv_layout: QkvLayout::Separate,
            width,
            mlp_width: json.size(&format!("{side}_ffn_dim"))?,
            heads,
            key_heads: heads,
            head_size,
            layers: usual_layers(json.layers(&format!("{side}_layers"))?, head_size),
            causal: side == "decoder",
            embedding_scale: scaled.then(|| (width as f32).sqrt()),
            token_types: None,
            positions: Positions::Learned { rows: window + 2, first: 2 },
            norm: NormKind::Layer,
            epsilon: 1e-5,
            norm_placement: NormPlacement::PostNorm,
            head_norms: false,
            activation: json.activation("activation_function", "gelu")?,
            gated: false,
            biases: ALL_BIASES,
        })
    };
    let class_token = ClassToken::AtEnd {
        start: (family == "bart").then_some(json.or("decoder_start_token_id", 2)?),
        end: json.or("eos_token_id", 2).unwrap_or(2),
    };
    let tokens = LmHead { bias: Some(names::FINAL_BIAS), ..LmHead::TIED };
    Ok(Config {
        vocab_size: json.size("vocab_size")?,
        window,
        embeddings: "model.shared.weight",
        encoder_embeddings: None,
        encoder: Some(stack("encoder", "model.encoder.")?),
        stack: stack("decoder", "model.decoder.")?,
        head: Head::read(json, HeadOptions::EncoderDecoder(tokens, class_token))?,
    })
}

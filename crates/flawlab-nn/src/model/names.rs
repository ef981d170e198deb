//! The names that checkpoints give their tensors.

pub(super) const HEAD: &str = "lm_head.weight";
pub(super) const HEAD_BIAS: &str = "lm_head.bias";
pub(crate) const FINAL_BIAS: &str = "final_logits_bias";
pub(super) const SHARED: &str = "shared.weight";

/// The tensors of a model's body have one of these prefixes, depending on the class that saved it.
const PREFIXES: [&str; 5] = ["model.", "transformer.", "roberta.", "bert.", ""];
/// The tensors that are tied to [`SHARED`]. A file may keep any one of them.
const TIED_TO_SHARED: [&str; 3] =
    ["encoder.embed_tokens.weight", "decoder.embed_tokens.weight", HEAD];

/// The names under which a checkpoint may hold what is called `name` here.
pub(crate) fn spellings(name: &str) -> impl Iterator<Item = String> {
    let bare = PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    let mut names = vec![bare.to_owned()];
    if bare == SHARED {
        names.extend(TIED_TO_SHARED.map(str::to_owned));
    }
    for (new, old) in
        [("LayerNorm.weight", "LayerNorm.gamma"), ("LayerNorm.bias", "LayerNorm.beta")]
    {
        names.extend(bare.strip_suffix(new).map(|start| format!("{start}{old}")));
    }
    names.into_iter().flat_map(|bare| PREFIXES.map(|prefix| format!("{prefix}{bare}")))
}

/// The spelling of `name` that a checkpoint has, or else `name` itself.
pub(crate) fn stored_name(name: &str, has: impl Fn(&str) -> bool) -> String {
    spellings(name).find(|spelling| has(spelling)).unwrap_or_else(|| name.to_owned())
}

/// The parts of a stack, without `.weight` and `.bias`. An empty name stands for a part that the
/// family's settings never ask for.
#[derive(Debug)]
pub(super) struct TensorNames {
    pub positions: &'static str,
    pub token_types: &'static str,
    /// The norm of the embeddings in a post-norm stack, and else the norm after the last layer.
    pub outer_norm: &'static str,
    /// The names below start with this and the layer's number.
    pub layers: &'static str,
    pub attention: AttentionNames,
    pub cross_attention: Option<AttentionNames>,
    pub mlp_norm: &'static str,
    /// The gate and the matrix that it multiplies.
    pub gated_up: [&'static str; 2],
    pub up: &'static str,
    pub down: &'static str,
}

/// The names of the parts of an attention block.
#[derive(Debug)]
pub(super) struct AttentionNames {
    pub norm: &'static str,
    pub query_key_value: [&'static str; 3],
    pub head_norms: [&'static str; 2],
    pub output: &'static str,
}

/// The names of the layers of a classification head.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ClassifierNames {
    /// A layer with `tanh` before the output.
    pub hidden: Option<&'static str>,
    pub output: &'static str,
    pub biased: bool,
}

const fn attention(
    norm: &'static str,
    query_key_value: [&'static str; 3],
    output: &'static str,
) -> AttentionNames {
    AttentionNames { norm, query_key_value, head_norms: [""; 2], output }
}

const PROJECTIONS: [&str; 3] = ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"];

pub(super) const LLAMA: TensorNames = TensorNames {
    positions: "",
    token_types: "",
    outer_norm: "norm",
    layers: "layers",
    attention: AttentionNames {
        head_norms: ["self_attn.q_norm", "self_attn.k_norm"],
        ..attention("input_layernorm", PROJECTIONS, "self_attn.o_proj")
    },
    cross_attention: None,
    mlp_norm: "post_attention_layernorm",
    gated_up: ["mlp.gate_proj", "mlp.up_proj"],
    up: "",
    down: "mlp.down_proj",
};

pub(super) const PHI: TensorNames = TensorNames {
    positions: "",
    token_types: "",
    outer_norm: "final_layernorm",
    layers: "layers",
    attention: AttentionNames {
        head_norms: ["self_attn.q_layernorm", "self_attn.k_layernorm"],
        ..attention("input_layernorm", PROJECTIONS, "self_attn.dense")
    },
    cross_attention: None,
    mlp_norm: "",
    gated_up: [""; 2],
    up: "mlp.fc1",
    down: "mlp.fc2",
};

pub(super) const GPT: TensorNames = TensorNames {
    positions: "wpe",
    token_types: "",
    outer_norm: "ln_f",
    layers: "h",
    attention: attention("ln_1", ["attn.c_attn"; 3], "attn.c_proj"),
    cross_attention: None,
    mlp_norm: "ln_2",
    gated_up: [""; 2],
    up: "mlp.c_fc",
    down: "mlp.c_proj",
};

pub(super) const BERT: TensorNames = TensorNames {
    positions: "embeddings.position_embeddings",
    token_types: "embeddings.token_type_embeddings",
    outer_norm: "embeddings.LayerNorm",
    layers: "encoder.layer",
    attention: attention(
        "attention.output.LayerNorm",
        ["attention.self.query", "attention.self.key", "attention.self.value"],
        "attention.output.dense",
    ),
    cross_attention: None,
    mlp_norm: "output.LayerNorm",
    gated_up: [""; 2],
    up: "intermediate.dense",
    down: "output.dense",
};

pub(super) const BERT_DECODER: TensorNames = TensorNames {
    cross_attention: Some(attention(
        "crossattention.output.LayerNorm",
        ["crossattention.self.query", "crossattention.self.key", "crossattention.self.value"],
        "crossattention.output.dense",
    )),
    ..BERT
};

pub(super) const T5_ENCODER: TensorNames = TensorNames {
    positions: "block.0.layer.0.SelfAttention.relative_attention_bias",
    token_types: "",
    outer_norm: "final_layer_norm",
    layers: "block",
    attention: attention(
        "layer.0.layer_norm",
        ["layer.0.SelfAttention.q", "layer.0.SelfAttention.k", "layer.0.SelfAttention.v"],
        "layer.0.SelfAttention.o",
    ),
    cross_attention: None,
    mlp_norm: "layer.1.layer_norm",
    gated_up: ["layer.1.DenseReluDense.wi_0", "layer.1.DenseReluDense.wi_1"],
    up: "layer.1.DenseReluDense.wi",
    down: "layer.1.DenseReluDense.wo",
};

pub(super) const T5_DECODER: TensorNames = TensorNames {
    cross_attention: Some(attention(
        "layer.1.layer_norm",
        ["layer.1.EncDecAttention.q", "layer.1.EncDecAttention.k", "layer.1.EncDecAttention.v"],
        "layer.1.EncDecAttention.o",
    )),
    mlp_norm: "layer.2.layer_norm",
    gated_up: ["layer.2.DenseReluDense.wi_0", "layer.2.DenseReluDense.wi_1"],
    up: "layer.2.DenseReluDense.wi",
    down: "layer.2.DenseReluDense.wo",
    ..T5_ENCODER
};

pub(super) const BART_ENCODER: TensorNames = TensorNames {
    positions: "embed_positions",
    token_types: "",
    outer_norm: "layernorm_embedding",
    layers: "layers",
    attention: attention("self_attn_layer_norm", PROJECTIONS, "self_attn.out_proj"),
    cross_attention: None,
    mlp_norm: "final_layer_norm",
    gated_up: [""; 2],
    up: "fc1",
    down: "fc2",
};

pub(super) const BART_DECODER: TensorNames = TensorNames {
    cross_attention: Some(attention(
        "encoder_attn_layer_norm",
        ["encoder_attn.q_proj", "encoder_attn.k_proj", "encoder_attn.v_proj"],
        "encoder_attn.out_proj",
    )),
    ..BART_ENCODER
};

pub(super) const DECODER_CLASSIFIER: ClassifierNames =
    ClassifierNames { hidden: None, output: "score", biased: false };
pub(super) const BERT_CLASSIFIER: ClassifierNames =
    ClassifierNames { hidden: Some("bert.pooler.dense"), output: "classifier", biased: true };
pub(super) const ROBERTA_CLASSIFIER: ClassifierNames = ClassifierNames {
    hidden: Some("classifier.dense"),
    output: "classifier.out_proj",
    biased: true,
};
pub(super) const ENCODER_DECODER_CLASSIFIER: ClassifierNames = ClassifierNames {
    hidden: Some("classification_head.dense"),
    output: "classification_head.out_proj",
    biased: true,
};

/// The head that labels each token.
pub(super) fn token_classifier(family: &str) -> ClassifierNames {
    let is_llama_like = matches!(family, "llama" | "mistral" | "qwen2" | "qwen3" | "phi");
    ClassifierNames {
        hidden: None,
        output: if is_llama_like { "score" } else { "classifier" },
        biased: true,
    }
}

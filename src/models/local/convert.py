"""Writing a SmolLM2 checkpoint as a GGUF file of 8-bit weights, without PyTorch."""

import json
from contextlib import closing
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy the checkpoint's bfloat16)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from tqdm import tqdm

_EIGHT_BITS = gguf.GGMLQuantizationType.Q8_0
_FULL = gguf.GGMLQuantizationType.F32  # for the few small vectors, as llama.cpp requires

Config = dict[str, Any]


def convert(checkpoint: Path, target: Path) -> None:
    config = _read_json(checkpoint / "config.json")
    with closing(gguf.GGUFWriter(target, "llama")) as out:
        _add_shape(out, config)
        _add_tokenizer(out, checkpoint, config)
        _write_weights(out, checkpoint, config)


def _read_json(path: Path) -> Config:
    content: Config = json.loads(path.read_bytes())
    return content


def _add_shape(out: gguf.GGUFWriter, config: Config) -> None:
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    out.add_rope_freq_base(config["rope_theta"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_vocab_size(config["vocab_size"])
    out.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)


def _add_tokenizer(out: gguf.GGUFWriter, checkpoint: Path, config: Config) -> None:
    tokenizer = _read_json(checkpoint / "tokenizer.json")
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    special = {token["id"] for token in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(sorted(vocabulary, key=vocabulary.get))
    out.add_token_types([kinds.CONTROL if token in special else kinds.NORMAL for token in range(len(vocabulary))])
    out.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_add_bos_token(False)
    out.add_chat_template(_read_json(checkpoint / "tokenizer_config.json")["chat_template"])


def _write_weights(out: gguf.GGUFWriter, checkpoint: Path, config: Config) -> None:
    """The table of contents first, so that only one tensor is in memory at a time."""
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    with safe_open(checkpoint / "model.safetensors", "np") as tensors:
        formats = {}
        for key in tensors.keys():  # noqa: SIM118  (not a dict)
            shape = tensors.get_slice(key).get_shape()
            formats[key] = _FULL if len(shape) == 1 else _EIGHT_BITS
            size = int(np.prod(gguf.quant_shape_to_byte_shape(shape, formats[key])))
            name = names.get_name(key, try_suffixes=(".weight",)) or key
            out.add_tensor_info(name, shape, np.dtype(np.float32), size, raw_dtype=formats[key])
        out.write_header_to_file()
        out.write_kv_data_to_file()
        out.write_ti_data_to_file()
        for key in tqdm(formats, desc="Converting", unit="tensor"):
            weight = tensors.get_tensor(key).astype(np.float32)
            if heads := rotated.get(key.split(".")[-2]):
                weight = _interleave(weight, heads)
            out.write_tensor_data(gguf.quantize(weight, formats[key]))


def _interleave(weight: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """llama.cpp rotates neighbouring rows where the checkpoint rotates the two halves of a head."""
    return weight.reshape(heads, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)

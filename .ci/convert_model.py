"""Writes a small Llama-shaped model of the Hugging Face hub as a GGUF file, for llama.cpp.

conda-forge's llama.cpp comes without its converter. Usage: convert_model.py NAME FILE
"""

import json
import sys
from pathlib import Path

import gguf
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

name, target = sys.argv[1], Path(sys.argv[2])
config, tokenizer, chat = (
    json.loads(Path(hf_hub_download(name, file)).read_text())
    for file in ("config.json", "tokenizer.json", "tokenizer_config.json")
)
heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
writer = gguf.GGUFWriter(target.with_suffix(".part"), "llama")
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_block_count(config["num_hidden_layers"])
writer.add_head_count(heads["q_proj"])
writer.add_head_count_kv(heads["k_proj"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
writer.add_rope_freq_base(config["rope_theta"])

vocabulary = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
special = {token["content"] for token in tokenizer["added_tokens"]}
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(vocabulary)
kinds = gguf.TokenType
writer.add_token_types([kinds.CONTROL if t in special else kinds.NORMAL for t in vocabulary])
merges = tokenizer["model"]["merges"]
writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
writer.add_bos_token_id(config["bos_token_id"])
writer.add_eos_token_id(config["eos_token_id"])
writer.add_add_bos_token(False)
writer.add_chat_template(chat["chat_template"])

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
for key, tensor in load_file(hf_hub_download(name, "model.safetensors")).items():
    weights, kind = tensor.float().numpy(), gguf.GGMLQuantizationType.F32
    if count := heads.get(key.split(".")[-2]):
        # The hub rotates the two halves of a head against each other, and llama.cpp neighbours.
        halves = weights.reshape(count, 2, -1, weights.shape[1])
        weights = halves.swapaxes(1, 2).reshape(weights.shape)
    if weights.ndim > 1:
        kind = gguf.GGMLQuantizationType.Q8_0
    tensor_name = names.get_name(key, try_suffixes=[".weight"])
    writer.add_tensor(tensor_name, gguf.quantize(weights, kind), raw_dtype=kind)
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
target.with_suffix(".part").rename(target)

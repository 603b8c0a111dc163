"""Writes a one-layer model with random weights, to check that a real llama-server accepts our requests.

Its replies are noise.
"""

import itertools
import string
from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray

WINDOW = 32_768
WIDTH = 32
SPACE = "\u2581"  # How SentencePiece spells a space.
END = "<|im_end|>"
# Added to these tokens' logits, so that replies, and strings under a grammar, end soon.
BIAS = {END: 8.0, '"': 8.0, "}": 8.0, "]": 8.0}

# llama-server learns the Hermes form of tool calls by rendering this template.
TEMPLATE = r"""
{%- if tools %}
    {{- '<|im_start|>system\nCall a tool as <tool_call>{"name": NAME, "arguments": OBJECT}</tool_call>\n<tools>\n' }}
    {%- for tool in tools %}
        {{- tool | tojson }}{{- '\n' }}
    {%- endfor %}
    {{- '</tools><|im_end|>\n' }}
{%- endif %}
{%- for message in messages %}
    {%- if message.role == 'tool' %}
        {{- '<|im_start|>user\n<tool_response>\n' + message.content + '\n</tool_response>' }}
    {%- else %}
        {{- '<|im_start|>' + message.role + '\n' + (message.content or '') }}
        {%- for call in message.tool_calls or [] %}
            {%- if message.content or not loop.first %}{{- '\n' }}{%- endif %}
            {{- '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' }}
            {{- call.function.arguments | tojson }}{{- '}\n</tool_call>' }}
        {%- endfor %}
    {%- endif %}
    {{- '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{- '<|im_start|>assistant\n' }}{%- endif %}
""".strip()


def vocabulary() -> dict[str, gguf.TokenType]:
    """Bytes spell any text; pairs and triples keep a long prompt inside the window."""
    kind = gguf.TokenType
    tokens = {"<unk>": kind.UNKNOWN, "<s>": kind.CONTROL, END: kind.CONTROL, "<|im_start|>": kind.CONTROL}
    tokens |= {f"<0x{byte:02X}>": kind.BYTE for byte in range(256)}
    printable = SPACE + string.ascii_letters + string.digits + string.punctuation
    for alphabet, length in ((printable, 1), (printable, 2), (SPACE + string.ascii_lowercase, 3)):
        tokens |= {"".join(piece): kind.NORMAL for piece in itertools.product(alphabet, repeat=length)}
    return tokens


def tensors(tokens: list[str]) -> dict[str, NDArray[np.float32]]:
    random = np.random.default_rng(0)

    def noise(rows: int) -> NDArray[np.float32]:
        return random.normal(0, 0.02, (rows, WIDTH)).astype(np.float32)

    # The architecture has no output bias. A first coordinate that dominates every embedding stands in for one:
    # the last norm scales it to about the root of the width.
    embedding, output = noise(len(tokens)), noise(len(tokens))
    embedding[:, 0] = 1
    for token, bias in BIAS.items():
        output[tokens.index(token), 0] = bias / WIDTH**0.5
    weights = {"token_embd": embedding, "output": output}
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        weights[f"blk.0.{name}"] = noise(WIDTH)
    for name in ("blk.0.attn_norm", "blk.0.ffn_norm", "output_norm"):
        weights[name] = np.ones(WIDTH, np.float32)
    return weights


def write(path: Path) -> None:
    kinds = vocabulary()
    tokens = list(kinds)
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_name("tiny")
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)
    writer.add_context_length(WINDOW)
    writer.add_block_count(1)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_head_count(1)
    writer.add_head_count_kv(1)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    writer.add_token_types(list(kinds.values()))
    writer.add_token_scores([float(len(token)) for token in tokens])
    writer.add_unk_token_id(tokens.index("<unk>"))
    writer.add_bos_token_id(tokens.index("<s>"))
    writer.add_eos_token_id(tokens.index(END))
    writer.add_add_bos_token(False)
    writer.add_add_space_prefix(False)
    writer.add_chat_template(TEMPLATE)
    for name, tensor in tensors(tokens).items():
        writer.add_tensor(f"{name}.weight", tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()

"""Write the tensor files beside this script from a tiny random Transformers model."""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from transformers import GPT2Config, GPT2LMHeadModel

here = Path(__file__).parent
torch.manual_seed(1)
config = GPT2Config(vocab_size=40, n_embd=16, n_layer=1, n_head=2, initializer_range=1.0)
config.bos_token_id = config.eos_token_id = None
model = GPT2LMHeadModel(config).eval()
prompt = torch.tensor([[3, 4, 5]])
out = model.generate(prompt, max_new_tokens=6, output_logits=True, return_dict_in_generate=True)
logits = torch.stack(out.logits)
np.save(here / "generate.npy", logits.numpy())
np.save(here / "generate-f16.npy", logits[:, 0].half().numpy())
np.save(here / "ids.npy", out.sequences.numpy())
save_file({"logits": logits.bfloat16(), "ids": out.sequences}, here / "generate.safetensors")
forward = {"logits": model(out.sequences).logits.detach(), "input_ids": out.sequences}
save_file(forward | {"attention_mask": torch.ones_like(out.sequences)}, here / "forward.safetensors")

version: 1
model: m
tokenizer: t
grammar: g
filter: f
processors:
  - allowed_ids: [1, 2]
  - logit_bias: {"1": 0.5, "2": ban}
  - repetition_penalty: 1.1
  - repetition_penalty_of_all: 1.2
  - frequency_penalty: 0.1
  - presence_penalty: 0.2
  - temperature: 0.7
  - top_k: 40
  - top_p: 0.9
  - min_p: 0.05
  - typical_p: 0.95
split:
  enum: [{temperature: 0}]
  tool_name: []
seed: 18446744073709551615
draw: bound
stop_ids: [2, 9]
stop: [a, b]
keep_stop: true
min_tokens: 1
max_tokens: 9
on_budget: fail
skip_forced: true
tolerance: 0
beams: 2
length_penalty: 0

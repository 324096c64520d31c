version: 1
max_tokens: 12

version: 1
processors: [{temperature: 0.6}, {top_k: 20}]
max_tokens: 64

import math
from collections import Counter, defaultdict

docs = [
    ("good fun good plot", 1),
    ("bad dull plot", 0),
    ("great fun", 1),
    ("dull bad bad acting", 0),
    ("great acting", 1),
]
weights = defaultdict(float)
for epoch in range(1, 16):
    ll = 0
    for text, label in docs:
        feats = Counter(text.split() + ["<bias>"])
        p = 1 / (1 + math.exp(-sum(weights[f] * n for f, n in feats.items())))
        ll += math.log(p if label else 1 - p, 2)
        for f, n in feats.items():
            weights[f] += 0.5 / math.sqrt(epoch) * (label - p) * n
    print("log-likelihood (bits)", ll)

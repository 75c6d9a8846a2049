import numpy as np

rng = np.random.default_rng(99)
facts = [
    ("ann", "parent", "bob"),
    ("bob", "parent", "cy"),
    ("di", "parent", "ed"),
    ("ann", "likes", "di"),
    ("bob", "likes", "ed"),
]
people = ["ann", "bob", "cy", "di", "ed"]
vec = {name: rng.normal(0, 0.3, 4) for name in people + ["parent", "likes"]}
for epoch in range(81):
    total = 0
    for head, rel, tail in facts:
        wrong = rng.choice([p for p in people if p != tail])
        good, bad = vec[head] + vec[rel] - vec[tail], vec[head] + vec[rel] - vec[wrong]
        violation = 1 + np.linalg.norm(good) - np.linalg.norm(bad)
        if violation <= 0:
            continue
        total += violation
        good, bad = good / np.linalg.norm(good), bad / np.linalg.norm(bad)
        for name, g in ((head, good - bad), (rel, good - bad), (tail, -good), (wrong, bad)):
            vec[name] = vec[name] - 0.03 * g
    if epoch % 20 == 0:
        print(epoch, total)

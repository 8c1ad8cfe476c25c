"""What a user would run instead: scikit-learn, and careful float32 PyTorch. Both use every core."""

import math

import torch
from sklearn.neural_network import BernoulliRBM
from torch import Tensor
from torch.nn.functional import softplus

HIDDEN, BATCH, RATE, AIS_CHAINS = 500, 100, 0.05, 100
GAUSSIAN_RATE = RATE / 50


def bernoulli(p: Tensor) -> Tensor:
    return torch.rand_like(p).lt_(p)  # faster than torch.bernoulli


def categorical(field: Tensor, states: int) -> Tensor:
    """One-hot draws by inverting the cumulative sums, which is faster than torch.multinomial."""
    cumulative = field.view(-1, states).softmax(1).cumsum_(1)
    chosen = torch.searchsorted(cumulative, torch.rand(len(cumulative), 1)).clamp_(max=states - 1)
    return cumulative.zero_().scatter_(1, chosen, 1.0).view_as(field)


def sklearn_epoch(data: Tensor) -> None:
    BernoulliRBM(HIDDEN, learning_rate=RATE, batch_size=BATCH, n_iter=1).fit(data.numpy())


def start(visible: int, hidden: int) -> tuple[Tensor, Tensor, Tensor]:
    return (
        torch.randn(visible, hidden) * 0.01,
        torch.zeros(visible),
        torch.zeros(hidden),
    )


def cd_epoch(
    data: Tensor,
    k: int = 1,
    chains: int = 1,
    gaussian: bool = False,
    states: int = 0,
    hidden: int = HIDDEN,
    batch: int = BATCH,
) -> None:
    """CD-k with `chains` chains per row, by plain SGD."""
    rate = GAUSSIAN_RATE if gaussian else RATE
    w, b, c = start(data.shape[1], hidden)
    for rows in torch.randperm(len(data)).split(batch):
        v0 = data[rows]
        p0 = torch.addmm(c, v0, w).sigmoid_()
        p = p0.repeat(chains, 1) if chains > 1 else p0
        for _ in range(k):
            field = torch.addmm(b, bernoulli(p), w.T)
            if gaussian:
                v = field.add_(torch.randn_like(field))
            else:
                v = categorical(field, states) if states else bernoulli(field.sigmoid_())
            p = torch.addmm(c, v, w).sigmoid_()
        w.addmm_(v0.T, p0, alpha=rate / len(v0)).addmm_(v.T, p, alpha=-rate / len(v))
        b += rate * (v0.mean(0) - v.mean(0))
        c += rate * (p0.mean(0) - p.mean(0))


def pcd_epoch(data: Tensor, k: int, chains: int, centered_adam: bool) -> None:
    """PCD-k, by plain SGD or by Adam on the centred gradient."""
    w, b, c = start(data.shape[1], HIDDEN)
    visible_offset, hidden_offset = data.mean(0), torch.full((HIDDEN,), 0.5)
    v = bernoulli(visible_offset.expand(chains, -1).contiguous())
    moments = [(torch.zeros_like(x), torch.zeros_like(x)) for x in (w, b, c)]
    for step, rows in enumerate(torch.randperm(len(data)).split(BATCH), 1):
        v0 = data[rows]
        p0 = torch.addmm(c, v0, w).sigmoid_()
        p = torch.addmm(c, v, w).sigmoid_()
        for _ in range(k):
            v = bernoulli(torch.addmm(b, bernoulli(p), w.T).sigmoid_())
            p = torch.addmm(c, v, w).sigmoid_()
        slope_b, slope_c = v0.mean(0) - v.mean(0), p0.mean(0) - p.mean(0)
        if not centered_adam:
            w.addmm_(v0.T, p0, alpha=RATE / len(v0)).addmm_(v.T, p, alpha=-RATE / len(v))
            b += RATE * slope_b
            c += RATE * slope_c
            continue
        hidden_offset.lerp_(p0.mean(0), 0.01)
        slope_w = (v0 - visible_offset).T @ ((p0 - hidden_offset) / len(v0))
        slope_w.addmm_((v - visible_offset).T, p - hidden_offset, alpha=-1 / len(v))
        rate = 0.004 * math.sqrt(1 - 0.999**step) / (1 - 0.9**step)
        directions = [
            first.lerp_(g, 0.1) / second.mul_(0.999).addcmul_(g, g, value=0.001).sqrt().add_(1e-8)
            for g, (first, second) in zip((slope_w, slope_b, slope_c), moments, strict=True)
        ]
        w.add_(directions[0], alpha=rate)
        b.add_(directions[1] - directions[0] @ hidden_offset, alpha=rate)
        c.add_(directions[2] - visible_offset @ directions[0], alpha=rate)


def ais(data: Tensor, w: Tensor, b: Tensor, c: Tensor, steps: int) -> float:
    base = torch.logit((data.sum(0) + 1) / (len(data) + 2))
    v = bernoulli(base.sigmoid().expand(AIS_CHAINS, -1).contiguous())
    log_weight = torch.zeros(AIS_CHAINS, dtype=torch.float64)
    for step in range(steps):
        old, new = step / steps, (step + 1) / steps
        field = torch.addmm(c, v, w)
        gain = (softplus(new * field) - softplus(old * field)).sum(1)
        log_weight += (new - old) * (v @ (b - base)) + gain
        h = bernoulli(field.mul_(new).sigmoid_())
        v = bernoulli(torch.addmm(new * b + (1 - new) * base, h, w.T, alpha=new).sigmoid_())
    base_log_z = float(softplus(base).sum()) + len(c) * math.log(2)
    return float(log_weight.logsumexp(0)) - math.log(AIS_CHAINS) + base_log_z


def exact(w: Tensor, b: Tensor, c: Tensor) -> float:
    w, b, c = w.double(), b.double(), c.double()
    parts = []
    for codes in torch.arange(1 << len(c)).split(512):
        h = (codes[:, None] >> torch.arange(len(c)) & 1).double()
        parts.append((h @ c + softplus(torch.addmm(b, h, w.T)).sum(1)).logsumexp(0))
    return float(torch.stack(parts).logsumexp(0))

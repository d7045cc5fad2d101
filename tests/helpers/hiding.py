"""Statistics that tell whether a signer's attempts hide its key."""

import math

import numpy as np
from scipy import stats

THRESHOLD = 4.5


def scores(model, sk, kept, c, z):
    """Standard scores, by name. Each is about normal if the signer is right."""
    twist = np.exp(1j * np.pi * np.arange(model.n) / model.n)
    spectra = np.fft.fft(np.array(model.secret(sk)) * twist)
    sc = np.fft.ifft(np.fft.fft(c * twist)[:, None] * spectra) / twist
    sc = np.rint(sc.real).reshape(len(c), -1)
    norms, rate = (sc * sc).sum(axis=1), math.exp(-model.key_bound / (2 * model.sigma**2))
    # The verifier's bounds take a little off the rate, for BLISS-0 only.
    rate *= 0.998 if model.n == 256 else 1

    def rate_score(chosen):
        return (kept[chosen].mean() - rate) / math.sqrt(rate * (1 - rate) / chosen.sum())

    along = ((z * sc).sum(axis=1) / np.sqrt(norms) / model.sigma)[kept]
    edges = np.round(model.sigma * np.linspace(-3, 3, 41)) + 0.5
    edges = [-np.inf, *edges, np.inf]
    expected = np.diff(stats.norm.cdf(edges, scale=model.sigma)) * z[kept].size
    shape = stats.chisquare(np.histogram(z[kept], edges)[0], expected).pvalue
    return {
        "rate at small |Sc|": rate_score(norms <= np.median(norms)),
        "rate at large |Sc|": rate_score(norms > np.median(norms)),
        "mean along Sc": along.mean() * math.sqrt(len(along)),
        "variance along Sc": (np.mean(along**2) - 1) * math.sqrt(len(along) / 2),
        "shape of z": stats.norm.isf(min(shape, 0.5)),
    }


def failures(*arguments):
    return {name for name, score in scores(*arguments).items() if not abs(score) < THRESHOLD}

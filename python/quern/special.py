"""Special functions, with the names of scipy.special, which looks for them here."""

from ._table import named, of_topics

_functions = of_topics("Special functions")
for (
    _name
) in "erf erfc gamma gammaln cbrt exp2 expm1 log1p sinc logsumexp softmax log_softmax".split():
    _functions[_name] = named(_name)
_functions["psi"] = named("digamma")
globals().update(_functions)
__all__ = sorted(_functions)

import inspect

import pytest

import sk_halluc


@pytest.mark.parametrize("name", [name for name in sk_halluc.__all__ if callable(getattr(sk_halluc, name))])
def test_editors_can_show_each_public_signature(name):
    assert str(inspect.signature(getattr(sk_halluc, name))).startswith("(")

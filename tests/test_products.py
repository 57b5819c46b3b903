from types import SimpleNamespace

import pytest
import torch

from torchse import products


def operands(dtype):
    generator = torch.Generator().manual_seed(0)
    return [torch.rand(shape, generator=generator).to(dtype) for shape in ((300, 64), (64, 80), (80,))]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_a_large_product_is_right_in_every_dtype(dtype):
    rows, matrix, bias = operands(dtype)
    expected = rows.double() @ matrix.double() + bias.double()
    torch.testing.assert_close(products.product(rows, matrix, bias), expected.to(dtype))


def test_a_bias_alone_gets_its_gradient():
    rows, matrix, bias = operands(torch.float32)
    products.product(rows, matrix, bias.requires_grad_()).sum().backward()
    assert bias.grad.eq(len(rows)).all()


def test_a_torch_without_the_private_operator_still_multiplies(monkeypatch):
    monkeypatch.setattr(torch.ops, "mkldnn", SimpleNamespace())
    monkeypatch.setattr(products, "_onednn_linear", products._onednn_linear.__wrapped__)
    rows, matrix, bias = operands(torch.float32)
    torch.testing.assert_close(products.product(rows, matrix, bias), rows @ matrix + bias)

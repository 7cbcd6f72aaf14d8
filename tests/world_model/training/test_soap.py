import torch

from codream.world_model.training.soap import SOAP


def test_soap_without_preconditioning_matches_adamw():
    torch.manual_seed(0)
    layer, reference = torch.nn.Linear(5, 3), torch.nn.Linear(5, 3)
    reference.load_state_dict(layer.state_dict())
    soap = SOAP(layer.parameters(), max_dim=0, weight_decay=0.1)
    adamw = torch.optim.AdamW(reference.parameters(), 0.01, betas=(0.9, 0.99), weight_decay=0.1)
    for inputs in torch.randn(50, 8, 5):
        for model in (layer, reference):
            model.zero_grad()
            (model(inputs) - 1).square().mean().backward()
        soap.step(0.01)
        adamw.step()
    torch.testing.assert_close(layer.state_dict(), reference.state_dict())


def test_preconditioning_solves_ill_conditioned_regression():
    torch.manual_seed(0)
    mixing = torch.logspace(0, -2, 12)[:, None] * torch.linalg.qr(torch.randn(12, 12)).Q
    optimum = torch.randn(6, 12)

    def compute_final_error(max_dim):
        weights = torch.zeros(6, 12, requires_grad=True)
        optimizer = SOAP([weights], max_dim, weight_decay=0)
        for step in range(1000):
            weights.grad = None
            (torch.randn(32, 12) @ mixing @ (weights - optimum).T).square().mean().backward()
            optimizer.step(0.1 * (1 - step / 1000))
        return (weights - optimum).abs().max().item()

    assert compute_final_error(max_dim=12) < 0.01
    assert compute_final_error(max_dim=0) > 0.1


def test_update_is_bounded_when_gradient_moves_to_unused_axes():
    torch.manual_seed(0)
    weights = torch.zeros(8, 8)
    optimizer = SOAP([weights], max_dim=8, weight_decay=0)
    for step in range(45):
        if step % 5 == 0:
            gradient = torch.outer(*torch.randn(2, 8)) * (torch.arange(8) <= step // 5)
        previous_weights, weights.grad = weights.clone(), gradient
        optimizer.step(1.0)
        assert (weights - previous_weights).square().mean().sqrt() < 3

from codream.reporting.curves import merge_curves


def test_merge_curves_has_mean_and_individual_losses():
    curves = {
        "a": [{"step": 5, "train": 1, "held_out": 2}],
        "b": [{"step": 5, "train": 3, "held_out": 4}],
    }
    individual = {"a train": 1, "a held_out": 2, "b train": 3, "b held_out": 4}
    assert merge_curves(curves) == [{"step": 5, "train": 2, "held_out": 3, **individual}]
    assert merge_curves({}) == []

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from codream.world_model.models.normalizer import Normalizer


@given(st.sampled_from([(0, 1), (1e6, 1), (0, 1e-6), (-3e30, 1e30)]), st.integers(0, 99))
def test_fit_standardizes_any_offset_and_scale(offset_and_scale, seed):
    vectors = np.float32(np.random.default_rng(seed).normal(*offset_and_scale, (500, 2)))
    normalizer = Normalizer(2)
    normalizer.fit(torch.from_numpy(vectors))
    latents = normalizer(torch.from_numpy(vectors))
    np.testing.assert_allclose(normalizer.std, np.float64(vectors).std(0), rtol=1e-6)
    np.testing.assert_allclose(latents.mean(0), 0, atol=0.04)  # float32 steps by 1/16 at 1e6
    error = np.abs(normalizer.denormalize(latents).numpy() - vectors)
    assert error.max() <= 1e-6 * np.abs(vectors).max()


def test_constant_entry_has_unit_std_and_zero_latent():
    vectors, normalizer = torch.tensor([0.0, 0.1, 1e6]).expand(333, 3), Normalizer(3)
    normalizer.fit(vectors)
    assert normalizer.std.tolist() == [1, 1, 1]
    assert not normalizer(vectors).any()

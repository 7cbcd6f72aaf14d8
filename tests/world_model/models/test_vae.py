import torch
from torch.nn.functional import conv2d, silu

from codream.world_model.models.vae import VAE, VAEArchitecture


def test_patch_encoder_matches_strided_convolutions():
    torch.manual_seed(0)
    vae = VAE(VAEArchitecture(latent=8, network="patches", widths=(8, 8, 16)))
    views = torch.randint(256, (3, 64, 64, 3)).byte()
    feature_maps = views.permute(0, 3, 1, 2) * (4 / 256)
    for layer, kernel_size in ((vae.encoder[0], 8), (vae.encoder[3], 2)):
        kernel = layer.weight.unflatten(1, (kernel_size, kernel_size, -1)).permute(0, 3, 1, 2)
        feature_maps = silu(conv2d(feature_maps, kernel, layer.bias, stride=kernel_size))
    expected = vae.encoder[6:](feature_maps.permute(0, 2, 3, 1).flatten(1))
    torch.testing.assert_close(vae.encode(views)[0], expected[:, :8])

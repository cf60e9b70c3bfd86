"""From pictures to feature maps, through a frozen DINO encoder."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from planner.errors import InputError
from planner.model.config import GRID, PATCHES, ModelConfig

_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def central_square(image: Image.Image) -> Image.Image:
    side = min(image.size)
    left, top = (image.width - side) // 2, (image.height - side) // 2
    return image.crop((left, top, left + side, top + side))


def to_tensor(image: Image.Image, side_px: int) -> Tensor:
    """The whole image, stretched to a square."""
    pixels = torch.from_numpy(np.array(image.resize((side_px, side_px), Image.Resampling.BICUBIC)))
    return ((pixels / 255 - torch.tensor(_MEAN)) / torch.tensor(_STD)).permute(2, 0, 1)


def fetch_backbone(name: str) -> Any:
    """A transformers model from a folder or the hub. The network is asked only if it is not on disk."""
    import transformers

    transformers.logging.disable_progress_bar()
    try:
        return transformers.AutoModel.from_pretrained(name, local_files_only=True, dtype=torch.float32)
    except OSError:
        pass
    try:
        return transformers.AutoModel.from_pretrained(name, dtype=torch.float32)
    except OSError as error:
        raise InputError(
            f"The image encoder {name} is not on this computer and could not be downloaded. Connect to the "
            f"internet once; a gated encoder also needs its licence accepted and `hf auth login`. ({error})"
        ) from error


class Reduction(nn.Module):
    """A frozen PCA of each patch's difference from the mean at its place in the picture."""

    mean: Tensor
    basis: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(PATCHES, inputs))
        self.register_buffer("basis", torch.zeros(inputs, outputs))

    def fit(self, features: Tensor) -> None:
        self.mean.copy_(features.mean(0))
        variances, directions = torch.linalg.eigh((features - self.mean).flatten(0, 1).T.cov().cpu())
        variances, directions = variances[-self.basis.shape[1] :], directions[:, -self.basis.shape[1] :]
        # Half-way to white, so that weak directions count without noise taking over; then unit variance.
        self.basis.copy_(directions * variances**-0.25 / variances.sqrt().mean().sqrt())

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) @ self.basis


class Encoder(nn.Module):
    def __init__(self, config: ModelConfig, backbone: Any) -> None:
        super().__init__()
        needed = config.reduced_from or config.feature_width
        if backbone.config.hidden_size != needed:
            raise InputError(
                f"The model needs {needed} features a patch, but {config.encoder} gives {backbone.config.hidden_size}."
            )
        if config.encoder_layers:
            del next(part for part in backbone.modules() if isinstance(part, nn.ModuleList))[config.encoder_layers :]
        self.backbone = backbone.eval().requires_grad_(False)
        self.reduction = Reduction(needed, config.feature_width) if config.reduced_from else nn.Identity()

    @torch.no_grad()
    def unreduced(self, images: Sequence[Image.Image]) -> Tensor:
        batch = torch.stack([to_tensor(image, GRID * self.backbone.config.patch_size) for image in images])
        return self.backbone(batch.to(self.backbone.device)).last_hidden_state[:, -PATCHES:]

    def forward(self, images: Sequence[Image.Image]) -> Tensor:
        """RGB images -> images x patches x features."""
        return self.reduction(self.unreduced(images))

"""What `shiftlab.load` returns."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from shiftlab.console import notice
from shiftlab.data.pixels import unit_range
from shiftlab.data.readers.own import stream_images
from shiftlab.deployment.export import Exported, export
from shiftlab.deployment.locate import model_file
from shiftlab.errors import UnreadableImageError
from shiftlab.hardware import eval_batch_size
from shiftlab.models.files import load_model
from shiftlab.models.modes import evaluating
from shiftlab.models.net import Net
from shiftlab.models.tap import Tap
from shiftlab.outputs import Output
from shiftlab.preprocessing import UNREADABLE
from shiftlab.preprocessing.files import decode
from shiftlab.preprocessing.levels import SIXTEEN_BITS, in_words, loses_picture
from shiftlab.preprocessing.memory import in_turn
from shiftlab.runs.result import Evaluation

if TYPE_CHECKING:
    from shiftlab.deployment.evaluation import Examined

Input = str | PathLike[str] | Image.Image
Skip = Callable[[Path | None, Exception], object]  # hears of each image that is left out


class Prediction(NamedTuple):
    path: Path | None  # None for a PIL image
    label: str
    confidence: float
    probabilities: dict[str, float]
    unknown: bool | None = None  # None, as is the next, for a model that was saved without the flag
    likeness: float | None = None  # a cosine to the nearest class, which is low if it is unknown


Answered = tuple[Path | Image.Image, Prediction | Exception]


class Classifier(nn.Module):
    """As a module, it maps RGB images in [0, 1] of shape (N, 3, *image_shape) to logits."""

    def __init__(self, net: Net) -> None:
        super().__init__()
        self.net, self.classes, self.trust = net, net.architecture.classes, net.trust
        self.preprocessing = net.architecture.preprocessing
        self.image_shape = self.preprocessing.shape

    @classmethod
    def load(cls, run: str | PathLike[str]) -> Self:
        return cls(load_model(model_file(run))).eval()

    def forward(self, x: Tensor) -> Tensor:
        return self.net(x).logits / self.trust.temperature

    def predict(
        self, images: Input | Iterable[Input], skip: Skip | None = None
    ) -> list[Prediction]:
        """Of PIL images, image files, folders or CSVs: one of these, or several."""
        return list(self.stream(images, skip))

    def stream(
        self, images: Input | Iterable[Input], skip: Skip | None = None
    ) -> Iterator[Prediction]:
        """As `predict`, one at a time. Without `skip`, an unreadable image is an error."""
        given = [images] if isinstance(images, str | PathLike | Image.Image) else images
        return self._predictions((one for each in given for one in _single_images(each)), skip)

    def evaluate(self, labeled: str | PathLike[str], skip: Skip | None = None) -> Evaluation:
        """On class folders or a CSV. It gives the figures of `test` in result.json, and more."""
        return self.examine(labeled, skip).scores

    def examine(self, labeled: str | PathLike[str], skip: Skip | None = None) -> "Examined":
        """As `evaluate`, with each image's answer beside its label."""
        # Predicting should not wait for these imports.
        from shiftlab.deployment.evaluation import Answer, examine, labeled_images

        listed = labeled_images(Path(labeled).expanduser(), self.classes)
        said = {p.path: p for p in self._predictions((each.path for each in listed), skip)}
        answers = [
            Answer(each.path, each.label, p.label, p.confidence, p.unknown, p.likeness)
            for each in listed
            if (p := said.get(each.path))
        ]
        return examine(answers, self.classes, skipped=len(listed) - len(answers))

    def export(
        self, path: str | PathLike[str], format: str = "onnx", *, force: bool = False
    ) -> Exported:
        """To `onnx` or `torch`. The file is written only once it gives the model's answers.

        Without `force`, it replaces only an earlier, unedited export.
        """
        return export(self.net, Output(Path(path).expanduser(), "export", force), format)

    def _predictions(
        self, images: Iterator[Path | Image.Image], skip: Skip | None
    ) -> Iterator[Prediction]:
        device, tap = next(self.parameters()).device, Tap(self.net)
        size = eval_batch_size(self.image_shape, device)

        def answer(batch: list[Path | Image.Image]) -> Iterator[Answered]:
            decoded = list(decoders.map(self._pixels, batch))
            said = iter(self._answers([x for x in decoded if isinstance(x, np.ndarray)], device))
            answers = [x if isinstance(x, Exception) else next(said) for x in decoded]
            return zip(batch, answers, strict=True)

        batches = iter(lambda: list(islice(images, size)), [])
        with (
            evaluating(self),
            ThreadPoolExecutor() as decoders,
            closing(tap.map(answer, batches, device)) as answered,
        ):
            for image, got in chain.from_iterable(answered):
                path = image if isinstance(image, Path) else None
                if isinstance(got, Prediction):
                    yield got._replace(path=path)
                elif skip:
                    skip(path, got)
                else:
                    raise UnreadableImageError(f"Cannot read {image} ({got}).")

    def _pixels(self, image: Path | Image.Image) -> np.ndarray | Exception:
        try:
            with in_turn():
                return self.preprocessing.crop(self.preprocessing.resize(self._shown(image)))
        except UNREADABLE as error:
            return error.with_traceback(None)  # which would keep the image in memory

    def _shown(self, image: Path | Image.Image) -> Image.Image:
        """A range that was taken from images of this kind also holds for dark or bright ones."""
        learned, bands = self.preprocessing.reading
        decoded, value_range = decode(image, bands), learned or SIXTEEN_BITS
        if (own := decoded.extent) and loses_picture(value_range, own):
            problem = f"holds {in_words(own)}, and the model's range is {in_words(value_range)}"
            is_other_kind = value_range == SIXTEEN_BITS and decoded.has_floats
            if is_other_kind or not learned:
                raise ValueError(f"it {problem}; save it with 8 bits, or train on such files")
            notice(f"{image} shows almost nothing: it {problem}.")
        return decoded.shown(value_range)

    @torch.no_grad()
    def _answers(self, pixels: list[np.ndarray], device: torch.device) -> list[Prediction]:
        if not pixels:
            return []
        x = torch.from_numpy(np.stack(pixels)).permute(0, 3, 1, 2).to(device)
        vectors = Tap(self.net).pack(unit_range(x))  # as the run's test computed them
        logits, familiar = self.net.classify(vectors).logits.cpu(), self.trust.familiar
        answers = []
        for row, p in zip(logits, (logits / self.trust.temperature).softmax(dim=1), strict=True):
            label = self.classes[row.argmax()]
            by_class = dict(zip(self.classes, p.tolist(), strict=True))
            answers.append(Prediction(None, label, by_class[label], by_class))
        if not familiar:
            return answers
        pairs = zip(answers, familiar.likeness(vectors.cpu()).tolist(), strict=True)
        return [each._replace(unknown=own < familiar.least, likeness=own) for each, own in pairs]


def _single_images(given: Input) -> Iterable[Path | Image.Image]:
    return [given] if isinstance(given, Image.Image) else stream_images(Path(given).expanduser())

"""A finished run's target as it is now, and what the run's candidates said of it."""

from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from shiftlab.config.saved import completed
from shiftlab.config.settings import effective
from shiftlab.console import notice, without_notices
from shiftlab.data.decoding import picture_keys
from shiftlab.data.domain import Domain, ImageFiles, Pictures
from shiftlab.data.readers.image_table import Listed
from shiftlab.data.readers.own import list_images
from shiftlab.data.task import Part
from shiftlab.errors import UserError
from shiftlab.experiment.plan import read_task
from shiftlab.hardware import best_device
from shiftlab.labelling.choosing import most_helpful, votes_of
from shiftlab.losses.propagation import centred_units, neighbour_graph
from shiftlab.models.files import load_model
from shiftlab.runs.folder import RunFolder
from shiftlab.runs.image_uses import keys_in
from shiftlab.runs.stored import StoredRun
from shiftlab.seeding import generator, some_rows
from shiftlab.training.confidence import NEIGHBOURS, SELF_WEIGHT
from shiftlab.training.scoring import vectors_of
from shiftlab.validators.pool import Pool

MAX_ROWS = 5000  # among which it chooses
SCORES = "validator/few_labels", "validator/coherence"


class Target:
    def __init__(self, folder: RunFolder) -> None:
        result = folder.read_result()
        if not (result and result.own_data):
            raise UserError(
                f"suggest needs the folder of a run or search on data=folders, and {folder.path} "
                "is none."
            )
        self.folder, self.result = folder, result
        self.settings = effective(completed(folder.read_config()))
        data, domains = self.settings.data, dict[str, Domain]()
        few = data.labels or data.val
        self.labels_path = Path(data.domains.pop(few)["path"]) if few else None
        self.domain_paths = {Path(each["path"]).resolve() for each in data.domains.values()}
        data |= {"labels": None, "val": None}
        with without_notices():
            self.part = read_task(self.settings, domains, None)[0].target_train[0]
        assert isinstance(self.part.images, Pictures)
        self.images = self.part.images

    def labeled(self) -> list[Listed]:
        """The images that the run was given labels for, as their file has them now."""
        if self.labels_path and not self.labels_path.exists():
            notice(f"the run's labels are gone from {self.labels_path}, so images may recur.")
        with without_notices():
            return list_images(path) if (path := self.labels_path) and path.exists() else []

    def keys_of(self, listed: list[Listed]) -> list[str]:
        """Empty for an image that is gone."""
        files = [each.path for each in listed if each.path.is_file()]
        keys = picture_keys(ImageFiles(files, self.images.reading), True) if files else []
        by_path = dict(zip(files, keys, strict=True))
        return [by_path.get(each.path, "") for each in listed]

    def at_random(self, count: int, asked: set[str]) -> list[int]:
        rows = self._distinct(np.arange(len(self.images)))
        rows = rows[~np.isin(self.images.keys[rows], list(asked))]
        rng = generator("suggest", self.settings.seed, self.images.digest, len(asked))
        return rng.permutation(rows)[:count].tolist()

    def most_helpful(self, count: int, asked: set[str]) -> list[int]:
        net = load_model(self.folder.model)
        rows = self._distinct(self.part.rows)
        is_voted = np.isin(self.images.keys[rows], list(self._votes))
        rows = rows[is_voted] if is_voted.any() else rows[some_rows(len(rows), MAX_ROWS, "suggest")]
        part, keys = Part("", self.images, rows, cached=self.part.cached), self.images.keys[rows]
        frozen = self.settings.model.frozen
        vectors = torch.cat(
            [*vectors_of(net, [part], best_device(), "domain" if frozen else "part")]
        )
        if is_voted.any():
            votes = torch.stack([self._votes[key] for key in keys])
        else:
            votes = (net.classify(vectors).logits.detach() / net.trust.temperature).softmax(dim=1)
        graph = neighbour_graph(centred_units(vectors), NEIGHBOURS, SELF_WEIGHT)
        earlier = np.flatnonzero(np.isin(keys, list(asked))).tolist()
        return rows[most_helpful(votes, graph, count, earlier)].tolist()

    def _distinct(self, rows: np.ndarray) -> np.ndarray:
        return np.sort(rows[np.unique(self.images.keys[rows], return_index=True)[1]])

    @cached_property
    def _votes(self) -> dict[str, Tensor]:
        """By image, of each trial's best checkpoint and the source-only model. Empty for a run."""
        folders = map(RunFolder, sorted(self.folder.path.glob("trials/*/*")))
        runs = [StoredRun(each, result) for each in folders if (result := each.finished_result())]
        if not (runs := [run for run in runs if "target_train/logits" in run.output_names]):
            return {}
        pool, threshold = Pool.of(runs), self.settings.validator.source_threshold
        table = pool.table[pool.above(threshold)]
        scores = next((table[key] for key in SCORES if key in table), 0 * table["step"]).dropna()
        if scores.empty:
            return {}
        rows = sorted({scores.index[0], *scores.groupby(table["run"]).idxmax()})
        answers = torch.stack([pool.target_logits(row).argmax(dim=1) for row in rows])
        votes = votes_of(answers, torch.tensor(scores[rows].tolist()), len(self.result.classes))
        keys = np.array(keys_in(self.folder, "target_train"))[runs[0].output("target_train/rows")]
        return dict(zip(keys[:MAX_ROWS], votes, strict=False))

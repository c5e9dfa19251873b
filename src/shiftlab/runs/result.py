"""result.json. A key with a default is absent from some runs, or from earlier versions' files."""

from typing import Any, Literal

from shiftlab.records import Record


class Selection(Record):
    validator: str
    uses_target_labels: bool
    step: int  # 0 if the source-only model won
    score: float | None


class ClassScores(Record):
    n: int
    predicted: int
    precision: float | None
    recall: float | None


class GroupScores(Record):
    n: int
    accuracy: float


class Scores(Record):
    """As fractions."""

    n: int
    accuracy: float
    accuracy_interval: list[float] = []  # 95%, if the images were drawn at random
    macro_accuracy: float
    macro_f1: float
    worst_group_accuracy: float | None
    classes: dict[str, ClassScores]
    groups: dict[str, GroupScores] = {}


class UnknownScores(Record):
    """How well the flag finds images of classes that the model does not know."""

    classes: list[str]
    n: int
    flagged: float | None  # their share; null, as the others, for a model without the flag
    auroc: float | None


class Evaluation(Scores):
    """The accuracies are of the images whose class the model knows."""

    skipped: int
    calibration_error: float
    false_alarms: float | None  # the share of those that it flags
    unknown: UnknownScores | None


class Answers(Record):
    """How a model's answers on the target compare with its baseline's."""

    baseline_agreement: float
    classes_in_use: float | None = None
    baseline_classes_in_use: float | None = None
    skewed: bool = False
    collapsed: bool
    evened_out: bool = False


class ClassShares(Record):
    source_share: float
    predicted_share: float


class WithoutLabels(Answers):
    n: int
    estimated_accuracy: float  # a guess, which only sets the confidence
    accuracy_range: list[float] | None = None
    no_range: Literal["too_far", "unmeasured", "labels"] | None = None  # why it has none
    unknown_share: float | None = None  # of the images, that `predict` flags
    false_alarms: float | None = None  # the most that it flags of images like the source's
    classes: dict[str, ClassShares]


class Pick(Record):
    step: int
    score: float


class TrialRecord(Record):
    """What a run is to its search."""

    search: str
    kind: Literal["trial", "rerun"]
    method: str
    number: int
    params: dict[str, Any]


class BestTrial(Pick):
    trial: str  # its folder, within the search's
    params: dict[str, Any]


class SearchRecord(Record):
    methods: list[str]
    sampler: str
    trials: int = 0
    reruns: int = 0
    diverged: int
    failed: int
    selected: str
    best: dict[str, BestTrial] = {}  # by method


class Result(Record):
    status: Literal["running", "ok", "interrupted", "diverged", "failed"]
    error: str | None
    method: str
    family: Literal["adaptation", "distillation"]
    protocol: str
    model: str
    data: str
    source: list[str]
    target: str
    seed: int
    split_seed: int
    classes: list[str]
    seconds: float
    train_seconds: float | None
    selection: Selection  # null until the run is finished
    test: Scores | None  # null if the target has no labels
    baseline: Scores | None  # of the source-only model or the teacher
    oracle: Pick | None = None
    validation: dict[str, float] = {}
    source_validation: Scores | None = None
    without_labels: WithoutLabels | None = None
    target_answers: Answers | None = None
    labels_trained: int = 0  # of data.labels
    labels_digest: str | None = None  # of those that it, or a teacher before it, learned from
    steps_trained: int
    warmup_steps: int = 0
    variant: str | None = None
    own_data: bool = False
    keeps_weights: bool = True
    learned_from: dict[str, list[dict[str, Any]]]
    trial: TrialRecord | None = None
    search: SearchRecord = SearchRecord()  # empty unless this is a search's own result
    hash: str
    fingerprint: dict[str, Any] = {}
    code_modules: dict[str, str] = {}
    lines: dict[str, int] = {}  # of each text file of a finished run, to tell if it was cut short
    tracking_id: str
    arithmetic: str = ""  # that it began with, and so that of its source-only model or teacher
    hardware: dict[str, Any]

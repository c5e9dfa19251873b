"""The settings that the engine reads, and the values that each may take. Defaults are in conf/.

A default here only says how a setting reads where a kind of training has none. The arguments of
a `_target_` are declared by its own constructor.
"""

import math
from functools import reduce
from operator import getitem
from typing import Annotated, Any, Literal, get_args, get_origin

from shiftlab.errors import UserError, unknown_name
from shiftlab.records import Record
from shiftlab.values import (
    BelowOne,
    Count,
    NonNegative,
    Portion,
    Positive,
    Rule,
    Share,
    Shares,
    Text,
    Whole,
    check,
    is_valid,
    list_of,
    rule_of,
)

Steps = Annotated[int, rule_of(Count | None)]  # null only until the epochs are counted
Size = Annotated[Any, rule_of(Count | Annotated[list, list_of("[height,width]", Count, 2, 2)])]
Node = Annotated[dict[str, Any], Rule("a mapping", lambda x: isinstance(x, dict))]
Means = Annotated[list[float], list_of("a list of one number per channel", float, 1, 3)]
Deviations = Annotated[
    list[float], list_of("a list of one number above 0 per channel", Positive, 1, 3)
]
ValueRange = Annotated[
    list[float],
    Rule(
        "[black,white], such as [0,4095]",
        lambda x: list_of("", float, 2, 2).holds(x) and -math.inf < x[0] < x[1] < math.inf,
    ),
]
Bands = Annotated[
    list[int], list_of("one to three numbers from 1 up, such as [3,2,1]", Count, 1, 3)
]
Devices = Annotated[
    Any,
    Rule(
        "a number of devices, or a list of GPUs such as [0,2]",
        lambda x: is_valid(x, Literal["auto", -1] | Count | Annotated[list, list_of("", Whole)]),
    ),
]


class Named(Record):
    """A `_target_` and its arguments."""

    name: str


class DataSettings(Record):
    name: str
    root: Text
    reader: dict[str, Any]
    domains: dict[str, Any]
    domains_are_paths: bool = False  # as for data=folders
    source: list[str]
    target: str
    val: Text | None = None
    labels: Text | None = None
    task: str | None
    default_source: list[str]
    held_out: list[str]
    target_labeled: bool = True
    class_subfolders: bool = False
    split_seed: Whole
    official_splits: bool
    label_shift: Literal[None, "long_tail", "partial", "dominant"]
    skip_unreadable: bool
    cache_images: bool
    workers: Whole | None
    batch_size: Count
    image_size: Size
    channels: Literal[1, 2, 3]
    crop_fraction: Portion | None
    value_range: ValueRange | None
    bands: Bands | None


class ModelSettings(Record):
    name: Text
    pretrained: bool
    frozen: bool
    frozen_share: BelowOne = 0.0
    feature_layer: Literal[0, 6, 8]
    classifier: Text
    image_size: Count | None
    weights: Text | None = None
    weights_digest: str | None = None  # which the plan adds
    module: Node | None = None
    arguments: Node | None = None
    mean: Means | None = None
    std: Deviations | None = None
    interpolation: Literal[None, "nearest", "box", "bilinear", "hamming", "bicubic", "lanczos"]


class TeacherSettings(ModelSettings):
    run: Text | None = None


class ProtocolSettings(Record):
    name: str
    family: Literal["adaptation", "distillation"]
    splits: Literal["held_out", "whole_target", "transductive"]
    reduction: Literal["mean", "sum"]
    sampler: dict[str, Any]
    source_threshold: Share
    pretrained_trunk_lr_scale: NonNegative


class ValidatorSettings(Named):
    source_threshold: Share
    reads_source: bool = False


class OptimizerSettings(Record):
    lr: NonNegative
    weight_decay: NonNegative


class Transform(Record):
    then: Annotated[list[Any], list_of("a list of transforms", Record)]
    clip: Annotated[bool, Rule("true, as 8-bit pixels would wrap round", lambda x: x is True)]


class AugmentSettings(Record):
    transform: Transform | None
    mix: dict[str, Any] | None
    style: dict[str, Any] | None
    unless_frozen: bool = False
    name: Text | None = None  # for reports, where the transforms do not tell it from another
    needs_rgb: bool = False
    needs_domains: bool = False


class CallbackSettings(Record):
    changes_result: bool = True


class TrainerSettings(Record):
    """Lightning's other options would cut training short, or change what a step is."""

    accelerator: str
    devices: Devices = 1
    precision: Annotated[
        Any,
        Rule("auto, 32-true or bf16-mixed", lambda x: x in ("auto", 32, "32-true", "bf16-mixed")),
    ]
    deterministic: Any
    benchmark: Any
    compile: bool
    cuda_graph: bool
    log_every_n_steps: Count
    profiler: Any
    detect_anomaly: bool


class OutputSettings(Record):
    max_rows: Whole
    features: bool


class SearchSettings(Record):
    """Its other entries are the methods' blocks of ranges."""

    methods: Any
    validator: str | None
    trials: Count
    try_defaults: bool
    sampler: Literal["random", "tpe"]
    reruns: Whole
    workers: Count
    start_from: Text | None


class Recipe(Record):
    """How one model trains: the run's own, its source-only model or teacher, or a probe."""

    method: Named
    validator: ValidatorSettings
    steps: Steps
    epochs: Count | None = None
    validations: Count | Shares
    patience: Whole | None
    patience_from: Share
    optimizer: OptimizerSettings
    scheduler: dict[str, Any]
    augment: AugmentSettings
    objective: Named | None = None
    balance: Literal[None, "classes", "groups"]
    max_gradient_norm: Positive | None = None


class Pretraining(Recipe):
    role: Literal[None, "start", "teacher", "result"] = None  # what that model is to the run
    batch_size: Count
    frozen: bool


class Probe(Recipe):
    count: Count
    share: Portion


class Pruning(Record):
    keep: Portion
    score: dict[str, Any]
    probe: Probe | None = None


class Settings(Recipe):
    """A job's resolved config."""

    family: Literal["adaptation", "distillation"]
    seed: Whole
    data: DataSettings
    model: ModelSettings
    protocol: ProtocolSettings
    recorded: dict[str, ValidatorSettings | None]
    trainer: TrainerSettings
    callbacks: dict[str, CallbackSettings | None] = {}
    pretrain: Pretraining = Pretraining()  # empty in a source-only model's or a teacher's own
    teacher: TeacherSettings = TeacherSettings()
    teacher_cache_gb: NonNegative
    distils_on_target: bool = False
    prune: Pruning = Pruning()
    balance_target: bool = False
    source_only_may_win: bool = False
    outputs: OutputSettings = OutputSettings(max_rows=0, features=False)
    keep_weights: bool = True
    tuned_on_target_labels: bool
    search: SearchSettings
    logger: dict[str, Any]
    out: Text | None
    log_dir: Text
    force: bool


def check_values(settings: Record, prefix: str = "") -> None:
    for name, value in settings.items():
        key = f"{prefix}{name}"
        if name not in settings.annotations:
            _check_spelling(settings, str(name), prefix)
            _check_may_add(settings, key, prefix)
        _check_entry(key, value, settings.annotations.get(name))


def _check_entry(key: str, value: Any, annotation: Any) -> None:
    check(key, value, annotation)
    if isinstance(value, Record):
        check_values(value, f"{key}.")
    elif isinstance(value, dict) and get_origin(annotation) is dict:
        for name, each in value.items():
            _check_entry(f"{key}.{name}", each, get_args(annotation)[1])


def check_value(settings: Record, key: str, value: Any) -> None:
    """As if this dotted key of the settings had that value."""
    *path, name = key.split(".")
    parent = reduce(getitem, path, settings)
    check(key, value, getattr(parent, "annotations", {}).get(name))


def _check_spelling(settings: Record, name: str, prefix: str) -> None:
    """A YAML may add keys of its own, so Hydra accepts `Steps` or `data.root` as a new one."""
    meant = name.strip().lower().replace("-", "_").replace(" ", "_").partition(".")[0]
    if meant != name and (meant in settings.annotations or meant in settings):
        raise UserError(
            f"Nothing reads the key '{prefix}{name}'. Did you mean {prefix}{meant}? "
            "In a YAML file, keys are in lower case, and are nested by indenting, not with dots."
        )


def _check_may_add(settings: Record, key: str, prefix: str) -> None:
    if isinstance(settings, AugmentSettings):
        raise unknown_name("setting", key, [f"{prefix}{name}" for name in settings.annotations])
    if isinstance(settings, ModelSettings | DataSettings) and key.endswith("._target_"):
        place = "module" if isinstance(settings, ModelSettings) else "reader, or under a domain"
        raise UserError(f"Nothing reads {key}. Put it and its arguments under {prefix}{place}.")
    if isinstance(settings, TrainerSettings):
        raise UserError(
            f"{key} is not supported: `steps` and `validations` set the budget, and "
            f"max_gradient_norm clips. The trainer takes {', '.join(settings.annotations)}."
        )

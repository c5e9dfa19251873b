"""A job's resolved config as plain values: checked, and reduced to what the job really uses."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

from shiftlab.config.saved import completed
from shiftlab.config.schema import (
    CallbackSettings,
    DataSettings,
    ModelSettings,
    Settings,
    ValidatorSettings,
    check_values,
)
from shiftlab.config.task_names import name_domains
from shiftlab.errors import UserError
from shiftlab.seeding import derive_seed

# These say where and how visibly a run happens. Every other setting is in its hash.
INCIDENTAL = (
    *("out", "log_dir", "force", "logger", "search", "trainer.log_every_n_steps"),
    *("data.root", "data.reader.root", "data.reader.split_seed", "data.workers", "teacher.run"),
    *("data.cache_images", "model.weights", "teacher.weights"),  # `weights_digest` counts.
    "data.class_subfolders",  # It only lifts a refusal.
    # These only supply other settings' values.
    *(
        "data.domains",
        "data.default_source",
        "data.held_out",
        "critic",
        "protocol.stagewise_fitnet",
    ),
    *("default_lr", "lr_scale", "pretrain.default_lr", "pretrain.lr_scale"),
)
OWN_TRUNK = "weights", "module", "arguments", "mean", "std"
BUDGET = "steps", "epochs", "validations", "patience", "patience_from"
# Where pretrain.* lacks one of these, the run's own serves.
RECIPE = *BUDGET, "optimizer", "scheduler", "augment", "objective", "balance", "max_gradient_norm"


def effective(config: Mapping[str, Any]) -> Settings:
    """Idempotent, so that a run's saved config names the same run."""
    settings = completed(config)
    if "_target_" in settings.callbacks:
        raise UserError("A callback's YAML needs a name above its _target_, such as `mine:`.")
    check_values(settings)
    for model in settings.model, settings.teacher:  # Left out, a run reads as it did before these.
        for key in [key for key in OWN_TRUNK if not model.get(key, True)]:
            del model[key]
    name_domains(settings.data)
    link_reader(settings.data)
    settings.setdefault("recorded", {})
    if "validator" not in settings:  # source_only's default
        settings.validator = deepcopy(settings.pretrain.validator)
    for validator in settings.validator, settings.pretrain.get("validator", {}):
        validator.setdefault("source_threshold", settings.protocol.source_threshold)
    for node in [settings.validator, *settings.recorded.values()] if settings.data.labels else ():
        if node and node["_target_"] == "shiftlab.validators.coherence.Coherence":
            node |= {"_target_": "shiftlab.validators.few_labels.FewLabels", "name": "few_labels"}

    for budget in (settings, settings.pretrain):
        if budget.get("steps") is not None:
            budget.pop("epochs", None)

    role = settings.pretrain.role
    if role == "result":
        settings = _with_pretraining_recipe(settings)
        if is_shared_start(settings):
            settings.recorded = recorded_on_source(settings)
    if settings.family != "adaptation" or not adapts(settings):
        settings.balance_target = False
    if role != "teacher":
        settings.pop("teacher", None)
        settings.pop("teacher_cache_gb", None)
    elif settings.teacher.run:
        settings |= {"teacher": {"run": settings.teacher.run}}
    else:
        settings.teacher.pop("feature_layer", None)
    if role is None or settings.teacher.run:
        settings |= {"pretrain": {"role": role}}
    if role == "result" or not keeps_outputs(settings):
        settings.keep_weights = True  # Without kept outputs, only the weights can be tested.
    _settle_augment(settings)
    return settings


def pretraining(settings: Settings) -> Settings:
    """The source-only model's or teacher's settings, with nothing of the run that needs it."""
    own = _with_pretraining_recipe(settings)
    own.method, own.validator = settings.pretrain.method, settings.pretrain.validator
    own.recorded = recorded_on_source(settings)
    if settings.pretrain.role == "teacher":
        own.model = ModelSettings(settings.teacher, frozen=own.model.frozen, feature_layer=6)
        own.data.image_size = settings.teacher.image_size or own.data.image_size
    _settle_augment(own)
    return _apart_from_the_run(own)


def probing(settings: Settings) -> list[Settings]:
    """The settings of each pruning probe: the student, trained briefly on the labels alone."""
    if not (probe := deepcopy(settings.prune.probe)):
        return []
    count, steps = probe.pop("count"), max(1, round(probe.pop("share") * settings.steps))
    own = _apart_from_the_run(deepcopy(settings) | probe | {"steps": steps, "recorded": {}})
    return [own | {"seed": derive_seed(settings.seed, "probe", n)} for n in range(count)]


def link_reader(data: DataSettings) -> None:
    """A saved config, and a teacher's split seed, break the link between these and the reader."""
    data.reader |= {key: data[key] for key in ("root", "split_seed") if key in data.reader}


def is_shared_start(settings: Settings) -> bool:
    """Whether the run is just the source-only model that adaptations start from."""
    is_plain = not any(settings.callbacks.values())
    pretrain = settings.pretrain
    return pretrain.role == "result" and settings.validator == pretrain.validator and is_plain


def reads_source(settings: Settings) -> bool:
    """Whether a validator of the run, or of its pretraining, asks for held-out source images."""
    nodes = settings.validator, settings.pretrain.get("validator"), *settings.recorded.values()
    return any(node and node.reads_source for node in nodes)


def keeps_outputs(settings: Settings) -> bool:
    return bool(settings.outputs.max_rows) and settings.family == "adaptation"


def changes_images(settings: Settings) -> bool:
    """Whether a training image looks different each time that it is drawn."""
    return bool(settings.augment.transform or settings.augment.mix)


def device_count(settings: Settings) -> int:
    """Each draws a batch of its own. `auto` and −1 may find only one device."""
    devices = settings.trainer.devices
    if isinstance(devices, list):
        return len(devices)
    return max(1, devices) if isinstance(devices, int) else 1


def adapts(settings: Settings) -> bool:
    """Whether the run trains on target images."""
    if settings.family == "adaptation":
        return settings.method.name != "source_only"
    return settings.distils_on_target


def changing_callbacks(settings: Settings) -> dict[str, CallbackSettings]:
    return {name: own for name, own in settings.callbacks.items() if own and own.changes_result}


def decisive(settings: Settings) -> dict[str, Any]:
    """The settings that decide the result, under dotted keys."""
    flat = flatten(settings | {"callbacks": changing_callbacks(settings)})
    incidental = tuple(f"{name}." for name in INCIDENTAL)
    return {
        key: float(value) if type(value) is int and abs(value) < 2**53 else value  # 1 is 1.0
        for key, value in (flat | {"trainer.devices": device_count(settings)}).items()
        if not f"{key}.".startswith(incidental)
    }


def flatten(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        is_group = isinstance(value, dict)
        flat |= flatten(value, f"{prefix}{key}.") if is_group else {f"{prefix}{key}": value}
    return flat


def targets(node: Any) -> Iterator[str]:
    """The code that a part of the config names, by `_target_` or through Hydra's lookups."""
    if isinstance(node, dict) and "_target_" in node:
        is_lookup = str(node["_target_"]).startswith("hydra.utils.get_") and "path" in node
        yield node["path" if is_lookup else "_target_"]
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from targets(child)


def _with_pretraining_recipe(settings: Settings) -> Settings:
    own, recipe = deepcopy(settings), deepcopy(settings.pretrain)
    own.pop("epochs", None)
    own |= {key: recipe[key] for key in RECIPE if key in recipe}
    own.data.batch_size = recipe.batch_size
    # Cross-entropy alone is the same at every feature layer, so one model serves them all.
    own.model |= {"frozen": recipe.frozen, "feature_layer": 6}
    return own


def _apart_from_the_run(own: Settings) -> Settings:
    """Without the target and the run's own keys, so that one training serves many runs."""
    of_target = "target", "val", "labels", "target_labeled", "label_shift"
    own.data |= {key: None for key in of_target if key in own.data}
    for key in ("name", "splits"):  # The digest of its data covers how that was split.
        own.protocol.pop(key, None)
    kept = "method", "data", "model", "protocol", "validator", "recorded", "trainer", "seed"
    return Settings({key: own[key] for key in (*kept, *RECIPE) if key in own})


def recorded_on_source(settings: Settings) -> dict[str, ValidatorSettings | None]:
    """Pretraining never sees the target, so that one model serves every target."""
    on_source = "source_accuracy", "worst_group"
    return {name: node for name, node in settings.recorded.items() if name in on_source}


def _settle_augment(settings: Settings) -> None:
    if settings.augment.pop("unless_frozen", False) and settings.model.frozen:
        settings.augment.transform = None


def was_overruled(override: str, given: Settings, used: Settings) -> bool:
    """As `steps` is for source_only, which pretrain.steps configures, or a teacher for erm."""
    key = override.lstrip("+").partition("=")[0].rpartition("@")[2]
    if key in ("data.source", "data.target", "data.task", "data.val", "data.labels"):
        return False
    before, after = flatten(given), flatten(used)
    # A group stands for its choice, which one of these shows.
    parts = "transform._target_", "mix._target_", "style._target_"
    names = [key, *(f"{key}.{part}" for part in ("name", "_target_", *parts))]
    return any(name in before and before[name] != after.get(name) for name in names)

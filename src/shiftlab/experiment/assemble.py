"""From a stage's settings to the objects that train it."""

from copy import deepcopy
from inspect import isclass
from typing import Any

import torch

from shiftlab.config.instantiate import factory, find_target
from shiftlab.config.schema import Settings, TrainerSettings
from shiftlab.config.settings import changes_images, device_count, keeps_outputs
from shiftlab.data.batches import Balance, EvalBatches, Requests, TrainBatches
from shiftlab.data.datamodule import ShiftDataModule
from shiftlab.data.epochs import validation_steps
from shiftlab.data.features import bears_bf16, centre_classifier
from shiftlab.data.inputs import OpenInputs, net_inputs, teacher_inputs
from shiftlab.data.sampling import steps_per_epoch
from shiftlab.data.split import Split
from shiftlab.data.task import TargetLabels, count_rows, labels_of
from shiftlab.errors import UserError
from shiftlab.experiment.augment import build_augment, build_mix, build_style
from shiftlab.experiment.callbacks import build_callbacks
from shiftlab.experiment.plan import Stage
from shiftlab.experiment.starting import starting_net
from shiftlab.experiment.validators import build_validators
from shiftlab.hardware import eval_batch_size, is_faster_in_bf16, seed_torch
from shiftlab.methods.base import Beside, Method
from shiftlab.methods.kd.base import KDModule
from shiftlab.methods.kd.erm import ERM
from shiftlab.methods.uda.base import AdaptationModule
from shiftlab.models.modes import freeze_first_layers
from shiftlab.models.net import Architecture, Net
from shiftlab.models.teacher import Teacher
from shiftlab.models.trunks import Trunk
from shiftlab.preprocessing import Preprocessing, Reading
from shiftlab.seeding import derive_seed
from shiftlab.training.best_model import SelectionRule
from shiftlab.training.fit import Training
from shiftlab.training.parts import Parts
from shiftlab.training.stored_outputs import OutputsToKeep
from shiftlab.types import TrainingSet


def assemble(
    stage: Stage,
    device: torch.device,
    *,
    label: str,
    source_only: Net | None = None,
    teacher: Net | None = None,
    target_labels: TargetLabels | None = None,
) -> Training:
    settings, frozen = stage.settings, stage.settings.model.frozen
    if source_only:
        shared: dict[int, Any] = {id(source_only.trunk): source_only.trunk} if frozen else {}
        net = deepcopy(source_only, shared).at_feature_layer(settings.model.feature_layer)
    else:
        net = new_net(stage, settings.model.pretrained)
    if not (frozen and source_only):  # which has settled it, and whose head fits those features
        may_round = frozen and settings.trainer.precision == "auto"
        net = net.with_trunk_in_bf16(may_round and bears_bf16(net, stage.task.src_train[0], device))
    inputs = net_inputs(net, frozen, device)
    if not source_only:
        centre_classifier(net, stage.task.src_train, inputs)
    trained = net.without_trunk() if frozen else net
    # A copy, since the method may change the net as it is built.
    beside = Beside(deepcopy(trained) if source_only else None, net.trunk if frozen else None)
    method = build_method(stage, trained, teacher).train()
    method.beside = beside
    for trunk in (each for each in method.modules() if isinstance(each, Trunk)):
        freeze_first_layers(trunk, settings.model.frozen_share)

    data = _data(stage, method, inputs, device)
    parts = Parts(
        method=method,
        data=data,
        validators=build_validators(settings, target_labels),
        rule=SelectionRule(
            settings.validator.source_threshold,
            settings.source_only_may_win,
            settings.patience,
            settings.patience_from,
        ),
        options=_with_precision(settings.trainer, method, device),
        changing=build_callbacks(settings, changing=True),
        watching=build_callbacks(settings, changing=False),
    )
    return Training(label, parts, _keeping(stage, data), settings.keep_weights)


def _data(
    stage: Stage, method: Method, inputs: OpenInputs, device: torch.device
) -> ShiftDataModule:
    settings, task = stage.settings, stage.task
    requests, taught = _requests(settings, method), _teacher_inputs(stage, method, device)
    batches = TrainBatches(
        source=Split(task.src_train, inputs),
        target=Split(task.target_train, inputs) if requests else None,
        teacher_source=Split(task.src_train, taught) if taught else None,
        requests=requests or Requests(),
        sampler=find_target("protocol.sampler", settings.protocol.sampler),
        balance=_balance(settings, method),
        augment=build_augment(settings),
        mix=build_mix(stage),
        batch_size=settings.data.batch_size,
        seed=settings.seed,
    )
    shape = preprocessing(settings).shape
    return ShiftDataModule(
        task=task,
        inputs=inputs,
        train_batches=batches,
        teacher_target=Split(task.target_train, taught) if requests and taught else None,
        eval_batch_size=1024 if settings.model.frozen else eval_batch_size(shape, device),
        stops=validation_steps(settings.steps, settings.validations, method.warmup_steps),
        workers=settings.data.workers,
    )


def _with_precision(
    options: TrainerSettings, method: Method, device: torch.device
) -> TrainerSettings:
    if options.precision != "auto":
        return options
    return options | {"precision": "bf16-mixed" if is_faster_in_bf16(method, device) else "32-true"}


def preprocessing(settings: Settings) -> Preprocessing:
    """Less the filter, which `starting_net` knows."""
    data = settings.data
    reading = Reading.of(data.value_range, data.bands)._asdict()
    return Preprocessing(data.image_size, data.crop_fraction, **reading)


def new_net(stage: Stage, pretrained: bool) -> Net:
    model = stage.settings.model
    architecture = Architecture(
        trunk=model.name,
        classifier=model.classifier,
        classes=stage.task.classes,
        preprocessing=preprocessing(stage.settings),
        feature_layer=model.feature_layer,
        channels=stage.settings.data.channels,
    )
    seed_torch(derive_seed(stage.settings.seed, "net"))
    return starting_net(architecture, model, may_download=pretrained)


def build_method(stage: Stage, net: Net, teacher: Net | None) -> Method:
    settings, kind = stage.settings, find_target("method", stage.settings.method)
    if not (isclass(kind) and issubclass(kind, Method)):
        raise UserError("method._target_ must extend one of shiftlab's methods, such as UDAModule.")
    if kind.needs_hard_labels and settings.augment.mix:
        raise UserError(
            f"{kind.__name__} needs one label and one identity per image, which a mixed image "
            "lacks. Choose an augmentation that mixes none."
        )
    if style := build_style(settings):
        style(net)
    given = _shared(settings) | ({"teacher": Teacher(teacher)} if teacher else {})
    if issubclass(kind, AdaptationModule):
        size = count_rows(stage.task.target_train)
        epoch_steps = steps_per_epoch(size, device_count(settings) * settings.data.batch_size)
        given |= {"target_size": size, "epoch_steps": epoch_steps}
    if issubclass(kind, ERM):
        objective = factory("objective", settings.objective or {}, without=("name",))
        given |= {"objective": objective, "training_set": _training_set(stage)}
    make = factory("method", settings.method, without=("name",))
    seed_torch(derive_seed(settings.seed, "method"))
    method = make(net=net, **given)
    if settings.balance_target and not hasattr(method, "target_weights"):
        method.balance_target()
    return method


def _shared(settings: Settings) -> dict[str, Any]:
    return {
        "optimizer": factory("optimizer", settings.optimizer),
        "scheduler": factory("scheduler", settings.scheduler),
        "reduction": settings.protocol.reduction,
        "trunk_lr_scale": settings.protocol.pretrained_trunk_lr_scale
        if settings.model.pretrained
        else 1.0,
        "max_gradient_norm": settings.max_gradient_norm,
        "steps": settings.steps,
        "seed": settings.seed,
    }


def _requests(settings: Settings, method: Method) -> Requests | None:
    """None for a method that is given no target images."""
    if not isinstance(method, AdaptationModule):
        return Requests() if settings.distils_on_target else None
    steers = hasattr(method, "target_weights")
    return Requests(method.views, method.target_weights_on_host if steers else None)


def _training_set(stage: Stage) -> TrainingSet:
    task, domains = stage.task, len(stage.task.src_train)
    return TrainingSet(
        labels=torch.tensor(labels_of(task.src_train)),
        domains=domains,
        groups=len(task.groups) or domains,
        batch_size=domains * stage.settings.data.batch_size,
        mixed=bool(stage.settings.augment.mix),
    )


def _balance(settings: Settings, method: Method) -> Balance:
    """The user's choice, or else what the method is defined with."""
    if settings.balance:
        return settings.balance
    if isinstance(method, ERM) and method.objective.balances_groups:
        return "groups"
    return "classes" if isinstance(method, AdaptationModule) and method.balances_source else None


def _teacher_inputs(stage: Stage, method: Method, device: torch.device) -> OpenInputs | None:
    """None where the teacher must see the student's augmented images."""
    if not isinstance(method, KDModule):
        return None
    if changes_images(stage.settings) and not stage.settings.distils_on_target:
        return None
    limit = stage.settings.teacher_cache_gb
    return teacher_inputs(method.teacher.tap, stage.task.src_train, limit, device)


def _keeping(stage: Stage, data: ShiftDataModule) -> OutputsToKeep | None:
    task, outputs = stage.task, stage.settings.outputs
    if not keeps_outputs(stage.settings):
        return None
    test = None
    if task.test and task.test[0].digest != task.target_train[0].digest:
        test = EvalBatches("target_train", Split(task.test, data.inputs), data.eval_batch_size)
    return OutputsToKeep(outputs.max_rows, outputs.features, test)
